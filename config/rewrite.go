package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"cairn/encoding/words"
)

// ErrNoFile is the result of Rewrite on a server that was started without a file.
var ErrNoFile error = replyError("The server is running without a config file")

const rewriteHeading = "# Added by CONFIG REWRITE"

// Accounts is the part of the configuration that ACL commands change.
type Accounts struct {
	Users         [][]string // the arguments of each user line
	StalePassword bool       // whether requirepass no longer is the default user's password
}

// Rewrite atomically updates the configuration file to give the current
// settings. It touches only the lines of settings that differ, and leaves out
// what came from the environment, which is where secrets are kept out of files.
func (l *Live) Rewrite(accounts Accounts) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.Load()
	if c.File == "" {
		return ErrNoFile
	}
	path, err := filepath.EvalSymlinks(c.File)
	if err != nil {
		return err
	}
	doc, stored, err := readDocument(path)
	if err != nil {
		return err
	}
	for _, s := range catalog() {
		v := c.values[s.name]
		if s.name == "requirepass" && accounts.StalePassword {
			v.text = ""
		}
		if s.is(repeated) || v.source == fromEnvironment || v.text == stored.values[s.name].text {
			continue
		}
		args := []string{v.text}
		if fields := strings.Fields(v.text); s.is(list) && len(fields) > 0 && strings.Join(fields, " ") == v.text {
			args = fields
		}
		doc.replace(s.name, args)
	}
	doc.replace("user", accounts.Users...)
	return renameio.WriteFile(path, doc.bytes(), 0o600, renameio.WithExistingPermissions())
}

// document is a configuration file being edited.
type document struct {
	lines      [][]string // what each original line has become
	directives []Directive
	added      []string
}

// readDocument returns the file at path, and the settings that it gives alone.
func readDocument(path string) (*document, *Config, error) {
	lines, err := ReadLines(path)
	if err != nil {
		return nil, nil, err
	}
	directives, err := parseLines(path, lines)
	if err != nil {
		return nil, nil, err
	}
	expanded, err := expandIncludes(directives)
	if err != nil {
		return nil, nil, err
	}
	stored := Default()
	if err := stored.applyAll(expanded); err != nil {
		return nil, nil, err
	}
	return &document{lines: slices.Collect(slices.Chunk(lines, 1)), directives: directives}, stored, nil
}

// replace makes the given lines the only mentions of a setting. They take the
// place of its last mention, unless an include that follows could override them.
func (doc *document) replace(name string, lines ...[]string) {
	place := &doc.added
	for i, d := range doc.directives {
		switch canonical(d.Name) {
		case name:
			if name == "dir" && slices.ContainsFunc(doc.directives[i:], Directive.isInclude) {
				continue // the include's path may start from it
			}
			place = &doc.lines[d.Line-1]
			*place = nil
		case "include":
			place = &doc.added
		}
	}
	for _, args := range lines {
		*place = append(*place, name+" "+words.Join(args))
	}
}

func (doc *document) bytes() []byte {
	lines := slices.Concat(doc.lines...)
	if len(doc.added) > 0 && !slices.Contains(lines, rewriteHeading) {
		lines = append(lines, "", rewriteHeading)
	}
	return []byte(strings.Join(append(lines, doc.added...), "\n") + "\n")
}
