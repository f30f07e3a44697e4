version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
    - depguard
  settings:
    depguard:
      rules:
        storage-knows-no-protocol:
          files: ["**/engine/**", "**/ttlindex/**", "**/encoding/**"]
          deny:
            - pkg: cairn/server
              desc: imports run cmd > server > engine > ttlindex > encoding
            - pkg: github.com/tidwall/redcon
              desc: nothing in or below engine knows RESP
        server-knows-no-pebble:
          files: ["**/server/**", "!$test"]
          deny:
            - pkg: github.com/cockroachdb/pebble
              desc: nothing above engine knows Pebble
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    staticcheck:
      # ST1005 objects to capitals and full stops in errors, and Redis's error texts have both.
      checks: [all, -ST1000, -ST1003, -ST1005, -QF1008]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
