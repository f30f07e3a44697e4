// Package format checks that this build reads a directory that an earlier one wrote. A failure
// means that the disk format has changed, and that users' data would not open.
package format

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
)

var regenerate = flag.Bool("regenerate", false, "write the stored directories anew; never do so for a format that has been released")

const (
	storedDir   = "testdata/format-1"
	storedBytes = 500_000
)

// start serves a store that does no background work, so that garbage and overdue keys stay.
func start(t *testing.T, disk vfs.FS, clock *embedded.Clock) *embedded.Server {
	t.Helper()
	return embedded.MustStart(t, engine.Options{FS: disk, Clock: clock.Now, Idle: true})
}

func copyOf(t *testing.T, dir string) vfs.FS {
	t.Helper()
	disk := vfs.NewMem()
	if found, err := vfs.Clone(vfs.Default, disk, dir, embedded.Dir); !found || err != nil {
		t.Fatalf("copying %s: found %v, %v", dir, found, err)
	}
	return disk
}

// keep replaces dir with the store on disk.
func keep(t *testing.T, disk vfs.FS, dir string) {
	t.Helper()
	servers.Must(t, os.RemoveAll(dir))
	_, err := vfs.Clone(disk, vfs.Default, embedded.Dir, dir, vfs.CloneSkip(func(path string) bool {
		return filepath.Base(path) == "ballast" || filepath.Base(path) == "LOCK"
	}))
	servers.Must(t, err)
}

// kindsOfRows returns which kinds of row a stopped store has, and which of them have been merged into.
func kindsOfRows(t *testing.T, disk vfs.FS) (rows, merged map[encoding.Prefix]bool) {
	t.Helper()
	rows, merged = map[encoding.Prefix]bool{}, map[encoding.Prefix]bool{}
	db, err := pebble.Open(embedded.Dir, &pebble.Options{FS: disk, ReadOnly: true, Merger: &pebble.Merger{
		Name: "cairn.v1",
		Merge: func(key, value []byte) (pebble.ValueMerger, error) {
			merged[encoding.Prefix(key[0])] = true
			return pebble.DefaultMerger.Merge(key, value)
		},
	}})
	servers.Must(t, err)
	all, err := db.NewIter(nil)
	servers.Must(t, err)
	for all.First(); all.Valid(); all.Next() {
		rows[encoding.Prefix(all.Key()[0])] = true
	}
	servers.Must(t, all.Close())
	servers.Must(t, db.Close())
	return rows, merged
}

// TestRegenerate comes first, so that the other tests check what it wrote.
func TestRegenerate(t *testing.T) {
	if !*regenerate {
		t.Skip("needs -regenerate")
	}
	disk, clock := vfs.NewCrashableMem(), new(embedded.Clock)
	s := start(t, disk, clock)
	c := s.Connect(t)
	writeCompacted(c)
	servers.Must(t, s.Store.Compact(t.Context()))
	writeFlushed(c)
	s.Finish(t)

	s = start(t, disk, clock)
	writeLogged(s.Connect(t))
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	s.Finish(t)
	keep(t, crashed, storedDir)
}

// The stored directory is compared with a fresh store that is given the same history.
func TestStoredDirectoryReadsAndGoesOn(t *testing.T) {
	clock := new(embedded.Clock)
	stored, fresh := start(t, copyOf(t, storedDir), clock), start(t, vfs.NewMem(), clock)
	old, now := stored.Connect(t), fresh.Connect(t)
	writeCompacted(now)
	writeFlushed(now)
	writeLogged(now)
	check := func(when string) {
		t.Helper()
		servers.Must(t, stored.Store.Audit(t.Context(), nil))
		expectSameContents(t, when, old, now)
	}
	tidy := func() {
		for _, s := range []*engine.Store{stored.Store, fresh.Store} {
			servers.Must(t, s.Sweep(t.Context()))
			servers.Must(t, s.Reclaim(t.Context()))
			servers.Must(t, s.Compact(t.Context()))
		}
	}

	check("as stored")
	old.Expect("395", "FCALL", "length", "1", "large:deep")
	old.Expect("3", "PFCOUNT", "small:sparse", "missing") // with two keys, it stores no count
	old.Expect(`["z" "1" "a" "2"]`, "HGETALL", "small:hash")

	clock.Advance(time.Second)
	tidy()
	check("after the first deadlines")
	goOn(old)
	goOn(now)
	check("after more writes")
	clock.Advance(2 * time.Hour)
	tidy()
	check("after later deadlines")
	old.Expect(`["f1" "f9"]`, "EVAL", "local fields=redis.call('HKEYS','large:timed') table.sort(fields) return fields", "0")
	stored.Finish(t)
	fresh.Finish(t)
}

// The tests below keep a regenerated directory from losing what it is there for.

func TestStoredDirectoryHasBothFormsOfEachType(t *testing.T) {
	s := start(t, copyOf(t, storedDir), new(embedded.Clock))
	defer s.Finish(t)
	type form struct {
		kind  encoding.Type
		large bool
	}
	forms, keys := map[form]bool{}, s.Connect(t).Call("KEYS", "[sl][ma][ar][lg][le]:*").Strings()
	servers.Must(t, s.Store.View(func(txn *engine.Txn) error {
		for _, name := range keys {
			k := txn.Peek(0, []byte(name))
			if forms[form{k.Type(), k.HasRows()}] = true; k.HasRows() != strings.HasPrefix(name, "large:") {
				t.Errorf("%q does not have the form that its name says", name)
			}
		}
		return nil
	}))
	if len(forms) != 2*6 {
		t.Errorf("it has these forms: %v", forms)
	}
}

func TestStoredDirectoryHasEachKindOfFile(t *testing.T) {
	sizes, total := map[string]int64{}, int64(0)
	servers.Must(t, filepath.Walk(storedDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			sizes[filepath.Ext(path)] += info.Size()
			total += info.Size()
		}
		return err
	}))
	if sizes[".sst"] == 0 || sizes[".blob"] == 0 || sizes[".log"] == 0 || total > storedBytes {
		t.Errorf("it has %d bytes, in these files: %v", total, sizes)
	}
}

func TestStoredDirectoryHasEachKindOfRow(t *testing.T) {
	rows, merged := kindsOfRows(t, copyOf(t, storedDir))
	for _, prefix := range []encoding.Prefix{
		encoding.PrefixKey, encoding.PrefixMember, encoding.PrefixDeadline, encoding.PrefixCounts,
		encoding.PrefixGarbage, encoding.PrefixStore, encoding.PrefixMeta,
	} {
		if !rows[prefix] {
			t.Errorf("it has no %c row", prefix)
		}
	}
	if !merged[encoding.PrefixKey] || !merged[encoding.PrefixMember] {
		t.Error("it lacks a patched record or a patched row")
	}
}
