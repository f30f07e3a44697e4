//go:build apps

// Package apps runs programs built on Node.js and Python libraries against the server.
// Each program takes the server's address, checks its own results, and exits 0 if they are right.
package apps

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"cairn/tests/internal/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func TestApps(t *testing.T) {
	for program, interpreter := range map[string]string{"bullmq.js": "node", "scan-iterators.js": "node", "sessions.js": "node", "rq_jobs.py": "python3"} {
		t.Run(program, func(t *testing.T) {
			server := servers.Cairn(t).Run(t)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if output, err := exec.CommandContext(ctx, interpreter, program, server.Addr).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
