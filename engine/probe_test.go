package engine

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/encoding"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func openSmall(t *testing.T, disk vfs.FS) *Store {
	t.Helper()
	s, err := Open(Options{Dir: "store", FS: disk, MemoryBytes: 32 << 20, Idle: true})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// swap gives a key a body, or deletes it if that is empty, and returns the old body.
func swap(t *testing.T, s *Store, name, body string) (old string) {
	t.Helper()
	_, err := s.Update(Exclusive, [][]byte{[]byte(name)}, func(txn *Txn) error {
		k := txn.Key(0, []byte(name))
		if old = string(k.Body()); body == "" {
			k.Delete()
		} else {
			k.Overwrite(encoding.String).Save([]byte(body))
		}
		return nil
	})
	must(t, err)
	return old
}

// The values outgrow the row cache, so reads meet the filter and the shared
// iterators while flushes and builds replace them.
func TestReadsSeeTheLastWriteWhileTheShortcutsAreRenewed(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	var writers, renewer sync.WaitGroup
	var done atomic.Bool
	renewer.Go(func() {
		for !done.Load() {
			must(t, s.buildPresence(t.Context()))
			must(t, s.db.Flush())
			time.Sleep(time.Millisecond)
		}
	})
	for writer := range uint64(4) {
		writers.Go(func() {
			random, model := rand.New(rand.NewPCG(writer, 0)), map[string]string{}
			for i := 0; i < 3000 && !t.Failed(); i++ {
				name, body := fmt.Sprint(writer, ":", random.IntN(400)), ""
				if random.IntN(4) > 0 {
					body = strings.Repeat(fmt.Sprintf("%8d", i), 1+random.IntN(3000))
				}
				if old := swap(t, s, name, body); old != model[name] {
					t.Errorf("step %d: %s held %.8q, want %.8q", i, name, old, model[name])
				}
				model[name] = body
			}
		})
	}
	writers.Wait()
	done.Store(true)
	renewer.Wait()
	must(t, s.Close())
}

func TestReaderFromBeforeACommitIsNotTrustedThoughAFlushOvertookThat(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	flushed := s.recent.flushed.Add(10)
	swap(t, s, "key", "value")
	txn := s.Begin()
	if s.recent.inTables(txn.recordKey((*s.databases.Load())[0], []byte("key")), flushed) {
		t.Error("the write passes for one that the reader sees")
	}
	txn.End()
	must(t, s.Close())
}

func TestFruitlessSearchesBringAFilterThatEndsThem(t *testing.T) {
	disk := vfs.NewMem()
	s := openSmall(t, disk)
	swap(t, s, "kept", "value")
	must(t, s.Close())
	s = openSmall(t, disk)
	s.stop() // or the store's own renewals could be holding some of the count
	for i := range 2000 {
		swap(t, s, fmt.Sprint("absent:", i), "")
	}
	must(t, s.renewReaders(t.Context()))
	must(t, s.refreshPresence(t.Context()))
	for i := range 2000 {
		swap(t, s, fmt.Sprint("new:", i), "value")
	}
	must(t, s.renewReaders(t.Context()))
	if searches := s.presence.fruitless.Load(); searches > 20 {
		t.Errorf("2000 new keys took %d searches", searches)
	}
	if old := swap(t, s, "kept", ""); old != "value" {
		t.Errorf("the key from before the filter holds %q", old)
	}
	must(t, s.Close())
}

func TestDeclaredKeysAreReadFromDiskSideBySide(t *testing.T) {
	var reading atomic.Int64
	var overlapped atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt && strings.HasSuffix(op.Path, blobSuffix) {
			overlapped.CompareAndSwap(false, reading.Add(1) > 1)
			time.Sleep(time.Millisecond)
			reading.Add(-1)
		}
		return nil
	}))
	s := openSmall(t, disk)
	var names [][]byte
	for i := range 200 {
		names = append(names, fmt.Appendf(nil, "key:%d", i))
		swap(t, s, string(names[i]), strings.Repeat(string(names[i]), 1000))
	}
	must(t, s.Close())
	s = openSmall(t, disk)
	overlapped.Store(false)
	_, err := s.Update(Shared, names, func(txn *Txn) error {
		for _, name := range names {
			if body := txn.Read(0, name).Body(); !bytes.Equal(body, bytes.Repeat(name, 1000)) {
				t.Errorf("%s holds %.16q", name, body)
			}
		}
		return nil
	})
	must(t, err)
	if !overlapped.Load() {
		t.Error("the values were read one at a time")
	}
	must(t, s.Close())
}

func TestWriteIsNotedAsAnUnusedSlotComesToLookNew(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	// The next stamp is the first that is half of all stamps past an unused slot.
	s.recent.base -= 1 << 31 << stampShift
	s.recent.flushed.Store(1<<31 - 1)
	s.recent.any.Store(1<<31 - 1)
	update(t, s, "key", func(k *Key) { putRows(k.Overwrite(encoding.Hash), 2500) })
	update(t, s, "key", func(k *Key) {
		for _, key := range [][]byte{k.row.key, k.storedKey([]byte("0"))} {
			if s.recent.inTables(key, s.recent.flushed.Load()) {
				t.Errorf("row %q passes for flushed", key)
			}
		}
	})
	must(t, s.Close())
}

func TestPrefetchLogsABugButNotAFailedRead(t *testing.T) {
	for cause, want := range map[any]bool{Unwind{ErrStorage}: false, "a bug": true} {
		var log bytes.Buffer
		s := newStore(Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
		func() {
			defer s.containPrefetch()
			panic(cause)
		}()
		if logged := log.Len() > 0; logged != want {
			t.Errorf("%v: logged is %t", cause, logged)
		}
	}
}

func TestWriteThatChangesNothingSendsNoSearchToTheMemtables(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	swap(t, s, "key", "same")
	swap(t, s, "key", "same")
	if other := encoding.PrefixMeta.Named("other"); !s.recent.inTables(other, s.recent.flushed.Load()) {
		t.Error("a row that was never written passes for a recent one")
	}
	must(t, s.Close())
}
