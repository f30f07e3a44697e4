package migration

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
)

func TestFileInAndOut(t *testing.T) {
	withEachPeer(t, func(t *testing.T, p peer, program servers.Program) {
		source := filled(t, program, newTraffic(1))
		source.Connect(t).Call("SAVE")
		want := p.view.read(t, source)

		cairn := servers.Cairn(t)
		s := startedOn(t, cairn, func(dir string) { run(t, cairn.Path, "import", "--dir", dir, dumpOf(source)) })
		p.view.expect(t, s, want)
		s.StopAndAudit(t)

		back := startedOn(t, program, func(dir string) {
			args := []string{"export", "--dir", s.Dir, filepath.Join(dir, "dump.rdb")}
			if p.name == "valkey-9" { // the others need only the oldest version that holds their data
				args = append(args, "--rdb-version", p.rdbVersion)
			}
			run(t, cairn.Path, args...)
		})
		p.view.expect(t, back, want)
	})
}

func TestAppendOnlyFilesOnFirstStart(t *testing.T) {
	withEachPeer(t, func(t *testing.T, p peer, program servers.Program) {
		for _, preamble := range []string{"yes", "no"} {
			program := program.With("--appendonly", "yes", "--aof-use-rdb-preamble", preamble)
			tr := newTraffic(2)
			tr.avoid = p.misreplayed
			source := filled(t, program, tr)
			c := source.Connect(t)
			c.Call("SAVE") // a snapshot that the log leaves behind
			c.Call("BGREWRITEAOF")
			servers.Eventually(t, "the rewrite has ended", func() bool { return info(t, c, "persistence", "aof_rewrite_in_progress") == "0" })
			tr.send(t, c, 1000)
			servers.Must(t, source.Restart()) // the log keeps less of a stream's history than memory does
			v := p.view.logged()
			want := v.read(t, source)
			servers.Must(t, source.Stop())

			s := startedOn(t, servers.Cairn(t).With("--appendonly", "yes"), func(dir string) { servers.Must(t, os.CopyFS(dir, os.DirFS(source.Dir))) })
			v.expect(t, s, want)
			s.StopAndAudit(t)
		}
	})
}

func TestFirstStartImportsOnce(t *testing.T) {
	source := servers.LiveRedis(t).Run(t)
	source.Connect(t).Call("MSET", "a", "1", "b", "2")
	source.Connect(t).Call("SAVE")
	dump := read(t, dumpOf(source))

	s := emptyDirectory(t, servers.Cairn(t))
	write(t, dumpOf(s), dump[:len(dump)-1])
	for range 2 {
		if s.Launch() == nil || !strings.Contains(s.Log(), "ends too soon") {
			t.Fatal("it started beside a damaged file")
		}
	}
	write(t, dumpOf(s), dump)
	servers.Must(t, s.Launch())
	s.Connect(t).Expect("2", "DEL", "a", "b")
	servers.Must(t, s.Restart())
	s.Connect(t).Expect("0", "DBSIZE")
	if !bytes.Equal(read(t, dumpOf(s)), dump) {
		t.Error("the file changed")
	}
}

func TestLogIsReplayedWithoutExpiry(t *testing.T) {
	source := servers.LiveRedis(t).With("--appendonly", "yes").Run(t)
	c := source.Connect(t)
	c.Call("MULTI")
	c.Call("SET", "kept", "1", "PX", "200")
	c.Call("INCR", "kept")
	c.Call("PERSIST", "kept")
	c.Call("SET", "gone", "1", "PX", "200")
	c.Call("INCR", "gone")
	c.Call("EXEC")
	servers.Must(t, source.Stop())
	time.Sleep(250 * time.Millisecond)

	cairn := servers.Cairn(t)
	s := cairn.Run(t)
	s.Connect(t).Call("SET", "old", "1")
	servers.Must(t, s.Stop())
	run(t, cairn.Path, "import", "--replace", "--dir", s.Dir, filepath.Join(source.Dir, "appendonlydir"))
	servers.Must(t, s.Launch())
	s.Connect(t).Expect(`["2" nil nil]`, "MGET", "kept", "gone", "old")
}

func TestRefusedImportLeavesTheStore(t *testing.T) {
	source := servers.LiveRedis(t).Run(t)
	c := source.Connect(t)
	c.Call("RPUSH", "queue", "first", "second")
	c.Call("SAVE")
	good := read(t, dumpOf(source))
	c.Call("ARSET", "slots", "0", "x")
	c.Call("SAVE")

	cairn := servers.Cairn(t)
	s := filled(t, cairn, newTraffic(3))
	want := latest.read(t, s)
	servers.Must(t, s.Stop())

	file := filepath.Join(t.TempDir(), "input")
	replace := []string{"import", "--replace", "--dir", s.Dir, file}
	for content, reasons := range map[string][]string{
		string(good[:len(good)-15]):                          {`"queue"`, "ends too soon"},
		strings.Replace(string(good), "first", "frost", 1):   {"checksum"},
		string(read(t, dumpOf(source))):                      {`"slots"`, "array", "--skip-unsupported"},
		string(good) + "*2\r\n$4\r\nINCR\r\n$5\r\nqueue\r\n": {"INCR", `"queue"`, "WRONGTYPE"},
		string(good) + "*2\r\n$3\r\nDEL\r\n$5\r\nqu":         {"ends inside a command"},
		string(good) + "*1\r\n$5\r\nMULTI\r\n":               {"ends inside a transaction"},
		"":                                                   {"empty"},
		"hello\n":                                            {"neither"},
	} {
		write(t, file, []byte(content))
		refused(t, replace, reasons...)
	}
	write(t, file, good)
	refused(t, []string{"import", "--dir", s.Dir, file}, "--replace")
	servers.Must(t, s.Launch())
	latest.expect(t, s, want)
	servers.Must(t, s.Stop())

	if output := run(t, cairn.Path, "import", "--replace", "--skip-unsupported", "--dir", s.Dir, dumpOf(source)); !strings.Contains(output, `"slots"`) {
		t.Errorf("the skipped key is not listed:\n%s", output)
	}
	servers.Must(t, s.Launch())
	s.Connect(t).Expect(`["queue"]`, "KEYS", "*")
	s.Connect(t).Expect(`[]`, "FUNCTION", "LIST")
}

func TestSnapshotsOfARunningServer(t *testing.T) {
	redis := servers.LiveRedis(t)
	s := filled(t, servers.Cairn(t), newTraffic(4))
	c, want := s.Connect(t), latest.read(t, s)
	host, port := hostPort(s)
	for name, save := range map[string]func(){
		"SAVE": func() { c.Expect("+OK", "SAVE") },
		"BGSAVE": func() {
			c.Call("BGSAVE")
			servers.Eventually(t, "BGSAVE has ended", func() bool { return info(t, c, "persistence", "rdb_bgsave_in_progress") == "0" })
		},
		"redis-cli": func() { run(t, "redis-cli", "-h", host, "-p", port, "--rdb", dumpOf(s)) },
	} {
		t.Log(name)
		save()
		run(t, "redis-check-rdb", dumpOf(s))
		back := startedOn(t, redis, func(dir string) { servers.Must(t, os.Rename(dumpOf(s), filepath.Join(dir, "dump.rdb"))) })
		latest.expect(t, back, want)
	}
}

func TestSnapshotIsConsistentWhileWritesGoOn(t *testing.T) {
	redis := servers.LiveRedis(t)
	s := servers.Cairn(t).Run(t)
	round := func(n int) []string {
		args := []string{"MSET"}
		for i := range 2000 {
			args = append(args, "k"+strconv.Itoa(i), strconv.Itoa(n))
		}
		return args
	}
	c, writer := s.Connect(t), s.Connect(t)
	c.Call(round(0)...)
	c.Call("BGSAVE")
	for n := 1; n == 1 || info(t, c, "persistence", "rdb_bgsave_in_progress") == "1"; n++ {
		writer.Call(round(n)...)
	}
	back := startedOn(t, redis, func(dir string) { servers.Must(t, os.Rename(dumpOf(s), filepath.Join(dir, "dump.rdb"))) })
	b := back.Connect(t)
	values := b.Call(append([]string{"MGET"}, b.Call("KEYS", "*").Strings()...)...).Sorted().Strings()
	if len(values) != 2000 || values[0] != values[1999] {
		t.Errorf("%d keys, from rounds %s to %s", len(values), values[0], values[len(values)-1])
	}
}

func TestCrashDuringTheSwapLosesNothing(t *testing.T) {
	s := servers.Cairn(t).Run(t)
	s.Connect(t).Call("SET", "k", "imported")
	servers.Must(t, s.Stop())
	store := filepath.Join(s.Dir, "cairn-data")
	servers.Must(t, os.Rename(store, store+".imported"))
	servers.Must(t, os.Mkdir(store+".replaced", 0o700))
	servers.Must(t, s.Launch())
	s.Connect(t).Expect(`"imported"`, "GET", "k")
	if left, _ := filepath.Glob(store + ".*"); len(left) > 0 {
		t.Errorf("left %q", left)
	}
}

func TestSkippedKeysMayBeRenamedAndRestored(t *testing.T) {
	source := servers.LiveRedis(t).With("--appendonly", "yes").Run(t)
	c := source.Connect(t)
	c.Call("MSET", "renamed", "stale", "restored", "stale", "kept", "1")
	c.Call("ARSET", "slots", "0", "x")
	c.Expect("+OK", "RESTORE", "restored", "0", c.Call("DUMP", "slots").Text, "REPLACE")
	c.Expect("+OK", "RENAME", "slots", "renamed")
	c.Call("INCR", "kept")
	servers.Must(t, source.Stop())

	cairn := servers.Cairn(t)
	s := startedOn(t, cairn, func(dir string) {
		output := run(t, cairn.Path, "import", "--skip-unsupported", "--dir", dir, filepath.Join(source.Dir, "appendonlydir"))
		if !strings.Contains(output, `Skipped "renamed"`) || !strings.Contains(output, `Skipped "restored"`) {
			t.Errorf("a skipped key is not listed:\n%s", output)
		}
	})
	s.Connect(t).Expect(`[nil nil "2"]`, "MGET", "renamed", "restored", "kept")
}

func TestFileBesideAStoreWithoutKeys(t *testing.T) {
	s := servers.Cairn(t).Run(t)
	c := s.Connect(t)
	c.Call("SET", "k", "v")
	c.Call("SAVE")
	c.Call("FLUSHALL")
	c.Call("FUNCTION", "LOAD", library)
	servers.Must(t, s.Stop())
	refused(t, []string{"import", "--dir", s.Dir, dumpOf(s)}, "1 function libraries", "--replace")
	servers.Must(t, s.Launch())
	s.Connect(t).Expect("42", "FCALL", "answer", "0")
	if !strings.Contains(s.Log(), "run cairn import") {
		t.Errorf("no warning of the file:\n%s", s.Log())
	}
}

func TestImportDoesNotUndoACutOver(t *testing.T) {
	source := servers.LiveRedis(t).Run(t)
	source.Connect(t).Call("SET", "k", "imported")
	source.Connect(t).Call("SAVE")
	host, port := hostPort(source)
	cairn := servers.Cairn(t)
	s := cairn.With("--replicaof", host+" "+port).Run(t)
	s.Connect(t).Expect("+OK", "REPLICAOF", "NO", "ONE")
	servers.Must(t, s.Stop())

	run(t, cairn.Path, "import", "--replace", "--dir", s.Dir, dumpOf(source))
	servers.Must(t, s.Launch())
	c := s.Connect(t)
	if role := info(t, c, "replication", "role"); role != "master" {
		t.Errorf("the forgotten setting has made it a %s", role)
	}
	c.Expect(`"imported"`, "GET", "k")
}
