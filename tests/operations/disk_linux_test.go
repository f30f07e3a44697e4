package operations

import (
	"errors"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var fillDisk = flag.Bool("disk", false, "run the tests of a full disk, which mount a filesystem and so need root")

const diskBytes = 600 << 20

// startOnSmallDisk also returns the root of the ext4 filesystem that holds the server's dir.
func startOnSmallDisk(t *testing.T) (server *servers.Server, root string) {
	t.Helper()
	if !*fillDisk {
		t.Skip("needs -disk")
	}
	run := func(name string, args ...string) {
		if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", name, err, output)
		}
	}
	image, root := filepath.Join(t.TempDir(), "image"), t.TempDir()
	// With no blocks reserved, the disk fills for root as it does for others.
	run("mkfs.ext4", "-q", "-m", "0", image, strconv.Itoa(diskBytes>>10)+"k")
	run("mount", "-o", "loop", image, root)
	t.Cleanup(func() { run("umount", root) })
	return start(t, "--dir", filepath.Join(root, "data")), root
}

// expectService checks what has to work on a full disk. It deletes two keys.
func expectService(t *testing.T, c servers.Client, first, valueBytes int) {
	t.Helper()
	c.Expect(wire.Quote(wire.Noise(first, valueBytes)), "GET", key(first))
	c.Expect("1", "DEL", key(first))
	c.Expect("1", "PEXPIRE", key(first+1), "50")
	keys := c.Call("DBSIZE").Int()
	servers.Eventually(t, "the key expires", func() bool { return c.Figure("expired_keys") > 0 && c.Call("DBSIZE").Int() <= keys })
	c.Expect("0", "EXISTS", key(first), key(first+1))
}

func TestDiskFilledByWrites(t *testing.T) {
	// Small values are kept in tables, and large ones in blob files.
	for _, valueBytes := range []int{400, 10_000} {
		t.Run(strconv.Itoa(valueBytes), func(t *testing.T) {
			server, _ := startOnSmallDisk(t)
			c := server.Connect(t)
			refusal, stored := repeat(t, c, 0, math.MaxInt32, setNoise(valueBytes))
			expectDiskFull(t, refusal)
			if t.Logf("stored %d MB", stored*valueBytes>>20); stored*valueBytes < diskBytes/3 {
				t.Error("that is less than a third of the disk")
			}
			expectService(t, c, 10, valueBytes)
			server.Kill()
			servers.Must(t, server.Launch())
			c = server.Connect(t)
			expectService(t, c, stored-2, valueBytes)

			mustRepeat(t, c, 0, stored/2, func(i int) []string { return []string{"DEL", key(i)} })
			// The space itself comes back, not only permission to write.
			for next := 0; next < stored/4; {
				expectWritesToResume(t, c)
				if refusal, next = repeat(t, c, next, stored/4, setNoise(valueBytes)); refusal != "" {
					expectDiskFull(t, refusal)
				}
			}
			servers.Must(t, server.Stop())
		})
	}
}

// takeAllSpace appends to a file until nothing more fits.
func takeAllSpace(t *testing.T, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	servers.Must(t, err)
	defer file.Close()
	for _, size := range []int{1 << 20, 1 << 10} {
		block := make([]byte, size)
		for err = nil; err == nil; {
			_, err = file.Write(block)
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		servers.Must(t, file.Sync())
	}
}

func TestDiskFilledByAnotherProgram(t *testing.T) {
	const valueBytes, keys = 1000, 50_000
	server, root := startOnSmallDisk(t)
	c, other := server.Connect(t), filepath.Join(root, "other")
	mustRepeat(t, c, 0, keys, setNoise(valueBytes))

	// The writer does not wait for the server to notice.
	takeAllSpace(t, other)
	refusal, stored := repeat(t, c, keys, math.MaxInt32, setNoise(valueBytes))
	expectDiskFull(t, refusal)
	expectService(t, c, 10, valueBytes)
	for i, stop := range []func() error{func() error { server.Kill(); return nil }, server.Stop} {
		servers.Must(t, stop())
		takeAllSpace(t, other)
		servers.Must(t, server.Launch())
		c = server.Connect(t)
		expectService(t, c, stored-2*(i+1), valueBytes)
	}

	servers.Must(t, os.Remove(other))
	expectWritesToResume(t, c)
	servers.Must(t, server.Stop())
	if output, err := cairn(t, "check", filepath.Join(root, "data")); err != nil {
		t.Errorf("cairn check: %v: %s", err, output)
	}
}

func TestDiskWithNoSpaceEvenForDeletes(t *testing.T) {
	server, root := startOnSmallDisk(t)
	c, deleter, other := server.Connect(t), server.Connect(t), filepath.Join(root, "other")
	const keys = 2000
	long := func(i int) string { return wire.Noise(i, 20_000) } // so that deleting it takes space
	mustRepeat(t, c, 0, keys, func(i int) []string { return []string{"SET", long(i), "v"} })
	c.Call("SET", "kept", "v")

	// The other program takes each piece of the ballast as it is given up.
	deleted := 0
	for refusal := ""; !strings.Contains(refusal, "completely full"); {
		if deleted == keys {
			t.Fatal("the ballast did not run out")
		}
		takeAllSpace(t, other)
		time.Sleep(150 * time.Millisecond)
		refusal, deleted = repeat(t, deleter, deleted, deleted+10, func(i int) []string { return []string{"DEL", long(i)} })
	}
	c.Expect("+PONG", "PING")
	c.Expect(`"v"`, "GET", "kept")
	if c.Figure("disk_full") != 1 {
		t.Error("INFO does not say that the disk is full")
	}

	servers.Must(t, os.Remove(other))
	expectWritesToResume(t, c)
	c.Expect("0", "EXISTS", long(deleted-1))
	c.Expect("1", "EXISTS", long(deleted))
	servers.Must(t, server.Stop())
}
