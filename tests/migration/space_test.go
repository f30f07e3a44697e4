package migration

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cairn/tests/internal/servers"
)

// No disk has this much room to spare.
const hugeReserve = "1000000gb"

func TestCopyWaitsForAFullDisk(t *testing.T) {
	c := servers.Cairn(t).With("--disk-reserve", hugeReserve).Run(t).Connect(t)
	c.Call("REPLICAOF", "127.0.0.1", scriptedSource(t, full+"$27\r\n"+keys+"\xff"+strings.Repeat("\x00", 8)))
	servers.Eventually(t, "it names the disk", func() bool { return strings.Contains(c.Call("INFO", "replication").Text, "nearly full") })
	if stopped := info(t, c, "replication", "master_link_stopped"); stopped != "0" {
		t.Fatal("it has given up")
	}
	c.Expect("+OK", "CONFIG", "SET", "disk-reserve", "1mb")
	servers.Eventually(t, "it has the copy", func() bool { return c.Call("GET", "new").Text == "v" })
}

func TestFullDiskCanBeExportedToAnother(t *testing.T) {
	s := servers.Cairn(t).Run(t)
	s.Connect(t).Call("SET", "k", "v")
	servers.Must(t, s.Stop())
	export := []string{"export", "--dir", s.Dir, "--disk-reserve", hugeReserve}
	refused(t, append(export, dumpOf(s)), "nearly full")

	var own, other syscall.Stat_t
	if syscall.Stat(s.Dir, &own) != nil || syscall.Stat("/dev/shm", &other) != nil || own.Dev == other.Dev {
		t.Skip("there is no second filesystem")
	}
	elsewhere, err := os.MkdirTemp("/dev/shm", "cairn-test-")
	if err != nil {
		t.Skip("the second filesystem takes no files:", err)
	}
	defer os.RemoveAll(elsewhere)
	run(t, servers.Cairn(t).Path, append(export, filepath.Join(elsewhere, "dump.rdb"))...)
}
