package power

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// numberedWrite is about a kilobyte of log.
func numberedWrite(i int) []string { return wire.Words("SET key%d %s", i, strings.Repeat("x", 1000)) }

// holdsPrefix wants the first numbered writes, least of them or more, and no other.
func holdsPrefix(least int64) verdict {
	return func(s *embedded.Server) error {
		conn, err := wire.Dial(s.Addr, 2)
		if err != nil {
			return err
		}
		defer conn.Close()
		size, err := conn.Must("DBSIZE")
		if err != nil {
			return err
		}
		if size.Int() < least {
			return fmt.Errorf("%s of %d acknowledged writes were kept", size, least)
		}
		first := wire.Words("EXISTS none")
		for i := range size.Int() {
			first = append(first, fmt.Sprint("key", i))
		}
		found, err := conn.Must(first...)
		if err == nil && !found.Equal(size) {
			return fmt.Errorf("of the %s keys that were kept, only %s are among the first", size, found)
		}
		return err
	}
}

// Records after a hole claim that it was synced, so Pebble would refuse the log.
// That only shows in a log of several blocks, which is longer than the mixed work
// leaves unsynced. Under everysec, a slow machine would sync it meanwhile.
func TestRelaxedLogMayHaveAHole(t *testing.T) {
	hole := moment{name: "a long log that was never synced"}
	eachSeed(t, 5, hole, func(o *outages, _ uint64) {
		disk := vfs.NewCrashableMem()
		s := embedded.MustStart(t, engine.Options{FS: disk, Durability: engine.SyncNever, Idle: true})
		defer s.Finish(t)
		c := s.Connect(t)
		for i := range 150 {
			c.Call(numberedWrite(i)...)
		}
		for range 15 {
			if err := o.cut(hole, disk, holdsPrefix(0)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// An empty store is a prefix too, so the other tests would pass if everysec never synced.
func TestEverysecSyncsTheLastWriteUnasked(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := embedded.MustStart(t, engine.Options{FS: disk, Durability: engine.SyncEverySecond, Idle: true})
	defer s.Finish(t)
	c := s.Connect(t)
	for i := range 2 {
		c.Call(numberedWrite(i)...)
		servers.Eventually(t, "the write outlasts a power cut", func() bool {
			return restart(disk.CrashClone(vfs.CrashCloneCfg{}), holdsPrefix(int64(i+1))) == nil
		})
	}
}

// Besides Pebble, two things write to logs: zeros go ahead of one that is synced
// often, and a compaction empties those that wait to be reused.
func TestLogsArePaddedEmptiedAndReused(t *testing.T) {
	var (
		writing  = moment{"small writes beside a compaction", 80}
		padding  = moment{"padding a log", 1}
		emptying = moment{"emptying or reusing a log", 1}
	)
	eachSeed(t, 10, writing, func(o *outages, _ uint64) {
		special, left := writing, 0
		o.during = func(op errorfs.Op) moment {
			// What follows the operation is as telling as what precedes it.
			switch {
			case op.Kind == errorfs.OpFileWriteAt:
				special, left = padding, 4
			case op.Kind == errorfs.OpReuseForWrite, op.Kind == errorfs.OpRename && strings.Contains(op.Path, ".log"):
				special, left = emptying, 3
			}
			if left--; left >= 0 {
				return special
			}
			return writing
		}
		var acknowledged atomic.Int64
		o.promised = func() verdict { return holdsPrefix(acknowledged.Load()) }
		s := embedded.MustStart(t, engine.Options{FS: o.watch(vfs.NewCrashableMem()), Idle: true})
		c := s.Connect(t)
		var compacting sync.WaitGroup
		for i := range 200 {
			c.Call(numberedWrite(i)...)
			switch acknowledged.Add(1) {
			case 60:
				compacting.Go(func() {
					if err := s.Store.Compact(t.Context()); err != nil {
						t.Error(err)
					}
				})
			case 140:
				compacting.Wait()
			}
		}
		s.Finish(t)
		if !t.Failed() && (o.cuts[padding.name] == 0 || o.cuts[emptying.name] == 0) {
			t.Errorf("the work did not reach both moments: %v", o.cuts)
		}
	})
}
