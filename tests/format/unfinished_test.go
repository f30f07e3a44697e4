package format

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/list"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
)

// unfinishedDir is what a crash leaves while a large value is being built. It cannot be part of
// storedDir: no start may follow the spill, and a spill is too large to keep in a log.
const unfinishedDir = "testdata/format-1-unfinished"

func TestRegenerateUnfinished(t *testing.T) {
	if !*regenerate {
		t.Skip("needs -regenerate")
	}
	disk := vfs.NewCrashableMem()
	s := start(t, disk, new(embedded.Clock))
	run(s.Connect(t), "SET kept v")
	var crashed vfs.FS
	_, err := s.Store.Update(engine.Exclusive, nil, func(txn *engine.Txn) error {
		l := list.Open(txn.NewValue(encoding.List))
		for range 2000 {
			l.Push(list.Right, []byte(text(400)))
		}
		compactErr := s.Store.Compact(t.Context())
		crashed = disk.CrashClone(vfs.CrashCloneCfg{})
		return compactErr
	})
	servers.Must(t, errors.Join(err, s.Stop()))
	keep(t, crashed, unfinishedDir)
}

func TestUnfinishedValueBecomesGarbage(t *testing.T) {
	disk, clock := copyOf(t, unfinishedDir), new(embedded.Clock)
	expectRows := func(when, want string) {
		t.Helper()
		rows, _ := kindsOfRows(t, disk)
		got := ""
		for _, prefix := range []encoding.Prefix{encoding.PrefixBuilding, encoding.PrefixGarbage, encoding.PrefixMember} {
			if rows[prefix] {
				got += string(rune(prefix))
			}
		}
		if got != want {
			t.Fatalf("%s, it has rows of the kinds %q; want %q", when, got, want)
		}
	}
	expectRows("as stored", "bm")
	start(t, disk, clock).Finish(t)
	expectRows("after a start", "gm")

	s := start(t, disk, clock)
	c := s.Connect(t)
	runMany(c, "SADD new", "m#") // under the same ID, it would go with the garbage
	servers.Must(t, s.Store.Reclaim(t.Context()))
	if found := len(c.Call("SMEMBERS", "new").Strings()); found != many {
		t.Errorf("a new set has %d of its %d members", found, many)
	}
	c.Expect("1", "DEL", "new")
	c.Expect(`["kept"]`, "KEYS", "*")
	servers.Must(t, s.Store.Reclaim(t.Context()))
	s.Finish(t)
	expectRows("after reclaiming", "")
}
