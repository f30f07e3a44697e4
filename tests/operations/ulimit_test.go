package operations

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// startLimited starts Cairn under the limit of a ulimit option, which its restarts are free of.
func startLimited(t *testing.T, limit string) *servers.Server {
	t.Helper()
	cairn, dir := servers.Cairn(t).With("--maxmemory", "64mb"), t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nmkdir %q 2>/dev/null && ulimit %s\nexec %q \"$@\"\n", filepath.Join(dir, "started"), limit, cairn.Path)
	cairn.Path = filepath.Join(dir, "limited")
	servers.Must(t, os.WriteFile(cairn.Path, []byte(script), 0o700))
	return cairn.Run(t)
}

func TestClientsLeaveDescriptorsToTheStore(t *testing.T) {
	server := startLimited(t, "-n 256")
	c, refused := server.Connect(t), 0
	c.Expect("+PONG", "PING")
	for range 300 {
		if _, err := server.Connect(t).Must("PING"); err != nil {
			refused++
		}
	}
	if refused == 0 || refused == 300 || !strings.Contains(server.Log(), "limit on open files") {
		t.Errorf("%d of 300 clients were refused, and the log has:\n%s", refused, server.Log())
	}
	for i := range 1000 { // several memtables
		c.Expect("+OK", "SET", key(i), wire.Noise(i, 20_000))
	}
	c.Expect("+OK", "COMPACT")
}

func TestOpenFilesAreWarnedOfOnlyWhenMaxClientsIsSet(t *testing.T) {
	server := startLimited(t, "-n 256")
	c := server.Connect(t)
	for _, step := range []struct {
		setting, value string
		warnings       int
	}{{"timeout", "100", 1}, {"maxclients", "10", 1}, {"maxclients", "5000", 2}, {"timeout", "200", 2}} {
		c.Call("CONFIG", "SET", step.setting, step.value)
		if n := strings.Count(server.Log(), "limit on open files"); n != step.warnings {
			t.Errorf("after setting %s to %s the log has %d warnings, want %d", step.setting, step.value, n, step.warnings)
		}
	}
}

func TestFailedWriteOfTheLogEndsTheProcess(t *testing.T) {
	server := startLimited(t, "-f 2048")
	c, acknowledged := server.Connect(t), 0
	for ; acknowledged < 1000; acknowledged++ {
		if _, err := c.Must("SET", key(acknowledged), wire.Noise(acknowledged, 20_000)); err != nil {
			break
		}
	}
	servers.Eventually(t, "the server has stopped", func() bool { return !server.Running() })
	if log := server.Log(); !strings.Contains(log, "can no longer be trusted") || !strings.Contains(log, "file too large") {
		t.Errorf("the log does not give the cause:\n%s", log)
	}
	servers.Must(t, server.Launch())
	c = server.Connect(t)
	for i := range acknowledged {
		if c.Call("GET", key(i)).Text != wire.Noise(i, 20_000) {
			t.Fatalf("write %d of the %d acknowledged is lost", i, acknowledged)
		}
	}
}
