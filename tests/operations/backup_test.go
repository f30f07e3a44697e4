package operations

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// cairn runs a subcommand, and returns all that it prints.
func cairn(t *testing.T, args ...string) (string, error) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), servers.Cairn(t).Path, args...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// restore follows docs/operations.md: it copies a backup into the dir of a stopped server.
func restore(t *testing.T, backup string) *servers.Server {
	t.Helper()
	server := start(t)
	servers.Must(t, server.Stop())
	servers.Must(t, os.RemoveAll(server.Dir))
	servers.Must(t, os.CopyFS(server.Dir, os.DirFS(backup)))
	servers.Must(t, server.Launch())
	return server
}

func TestBackupUnderWrites(t *testing.T) {
	server := start(t, "--requirepass", "secret", "--appendfsync", "no")
	c, writer := server.Connect(t), server.Connect(t)
	c.Call("AUTH", "secret")
	writer.Call("AUTH", "secret")
	mustRepeat(t, c, 0, 1000, setNoise(1000))
	c.Call("COMPACT")

	var writing sync.WaitGroup
	writing.Go(func() {
		for err := error(nil); err == nil; { // until the connection is closed
			_, err = writer.Pipeline([]string{"MULTI"}, []string{"INCR", "count"}, []string{"RPUSH", "list", "item"}, []string{"EXEC"})
		}
	})
	defer writing.Wait()
	defer writer.Close()
	servers.Eventually(t, "the writer is under way", func() bool { return c.Call("GET", "count").Int() > 1000 })

	acknowledged := c.Call("GET", "count").Int()
	byCommand := c.Call("BACKUP").Text
	_, port, _ := strings.Cut(server.Addr, ":")
	byProgram, err := cairn(t, "backup", "--port", port, "--requirepass", "secret", "nightly")
	if err != nil || byProgram != filepath.Join(server.Dir, "backups", "nightly") {
		t.Fatalf("cairn backup: %v: %s", err, byProgram)
	}
	if output, err := cairn(t, "backup", "--port", port, "--requirepass", "secret", "nightly"); err == nil || !strings.Contains(output, "exists already") {
		t.Errorf("a second backup of one name: %v: %s", err, output)
	}
	servers.Must(t, writer.Close())
	c.Call("FLUSHALL")
	c.Call("COMPACT")

	for _, backup := range []string{byCommand, byProgram} {
		if output, err := cairn(t, "check", backup); err != nil || !strings.Contains(output, "1002 keys") {
			t.Errorf("cairn check: %v: %s", err, output)
		}
		restored := restore(t, backup).Connect(t)
		if count, items := restored.Call("GET", "count").Int(), restored.Call("LLEN", "list").Int(); count != items || count < acknowledged {
			t.Errorf("the backup has %d increments and %d items, of at least %d", count, items, acknowledged)
		}
		restored.Expect(wire.Quote(wire.Noise(7, 1000)), "GET", key(7))
	}
}

func TestBackupWithoutANameTakesTheTime(t *testing.T) {
	server := start(t)
	_, port, _ := strings.Cut(server.Addr, ":")
	if output, err := cairn(t, "backup", "--port", port); err != nil || filepath.Dir(output) != filepath.Join(server.Dir, "backups") {
		t.Errorf("cairn backup: %v: %s", err, output)
	}
}

// Whoever pipes "cairn export -" into another program must not be left with a message for a copy.
func TestExportRefusesADashForAFile(t *testing.T) {
	if output, err := cairn(t, "export", "--dir", t.TempDir(), "-"); err == nil || !strings.Contains(output, "standard input and output") {
		t.Errorf("cairn export: %v: %s", err, output)
	}
}

func TestCheckNamesADamagedFile(t *testing.T) {
	server := start(t)
	c := server.Connect(t)
	// Small values are kept in tables, and large ones in blob files.
	mustRepeat(t, c, 0, 1000, setNoise(100))
	mustRepeat(t, c, 1000, 2000, setNoise(1000))
	c.Call("COMPACT")
	backup := c.Call("BACKUP").Text
	for _, kind := range []string{"sst", "blob"} {
		t.Run(kind, func(t *testing.T) {
			dir := t.TempDir()
			servers.Must(t, os.CopyFS(dir, os.DirFS(backup)))
			number := damage(t, dir, kind)
			if output, err := cairn(t, "check", dir); err == nil || !strings.Contains(output, number) {
				t.Errorf("cairn check: %v: %s", err, output)
			}
		})
	}
}

func TestCheckRefusesWhatItCannotRead(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for dir, want := range map[string]string{start(t).Dir: "in use", missing: "no store"} {
		if output, err := cairn(t, "check", dir); err == nil || !strings.Contains(output, want) {
			t.Errorf("cairn check %s: %v: %s", dir, err, output)
		}
	}
	if _, err := os.Stat(missing); !errors.Is(err, os.ErrNotExist) {
		t.Error("cairn check made a directory")
	}
}

func TestDamageIsReportedAndSparesOtherKeys(t *testing.T) {
	server := start(t)
	mustRepeat(t, server.Connect(t), 0, 1000, setNoise(1000))
	servers.Must(t, server.Stop())
	damage(t, server.Dir, "blob")
	servers.Must(t, server.Launch())
	c, failed := server.Connect(t), 0
	for i := range 1000 {
		reply, err := c.Do("GET", key(i))
		if servers.Must(t, err); reply.Kind == wire.Error {
			failed++
		} else if reply.Text != wire.Noise(i, 1000) {
			t.Fatalf("%s is %.80s", key(i), reply)
		}
	}
	if counted := c.Figure("corruptions"); failed == 0 || failed > 100 || counted == 0 {
		t.Errorf("%d reads failed, and INFO counts %d", failed, counted)
	}
}

func dataFilePaths(t *testing.T, dir, extension string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "cairn-data", "*."+extension))
	if servers.Must(t, err); len(paths) == 0 {
		t.Fatal("the store has no such file")
	}
	return paths
}

// damage flips a bit in a data file with the given extension, and returns the file's number.
func damage(t *testing.T, dir, extension string) string {
	t.Helper()
	path := dataFilePaths(t, dir, extension)[0]
	data, err := os.ReadFile(path)
	servers.Must(t, err)
	data[len(data)/3] ^= 1
	servers.Must(t, os.WriteFile(path, data, 0o600))
	return strings.TrimSuffix(filepath.Base(path), "."+extension)
}
