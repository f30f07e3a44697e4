package operations

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

func TestRootDoesNotSilentlyLockOutTheServiceUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can write in another user's store")
	}
	giveAway := func(path string) {
		if err := os.Chown(path, 65534, 65534); err != nil {
			t.Skip("there is no other user here:", err)
		}
	}
	server := start(t)
	server.Connect(t).Call("SAVE")
	servers.Must(t, server.Stop())
	file := filepath.Join(server.Dir, "dump.rdb")

	giveAway(filepath.Join(server.Dir, "cairn-data"))
	for _, job := range []string{"import", "export"} {
		if output, err := cairn(t, job, "--dir", server.Dir, file); err == nil || !strings.Contains(output, "sudo -u") {
			t.Errorf("cairn %s: %v: %s", job, err, output)
		}
	}
	servers.Must(t, server.Launch())
	servers.Eventually(t, "the server warns", func() bool { return strings.Contains(server.Log(), "chown -R") })

	empty := t.TempDir()
	giveAway(empty)
	if output, err := cairn(t, "import", "--dir", empty, file); err != nil || !strings.Contains(output, "chown -R") {
		t.Errorf("a first import: %v: %s", err, output)
	}
}
