package engine

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestStartLeavesCompactionForLater(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := openSmall(t, disk)
	s.compactions.open.Store(false)
	for i := range l0CompactSublevels {
		must(t, s.db.Flush())
		swap(t, s, "key", strings.Repeat("x", i+1))
	}
	must(t, s.Sync())
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	must(t, s.Close())

	var tables atomic.Int64
	opened, compacting := make(chan struct{}), make(chan struct{})
	s = openSmall(t, errorfs.Wrap(crashed, errorfs.InjectorFunc(func(op errorfs.Op) error {
		// The first table is that of the replayed log.
		if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst") && tables.Add(1) == 2 {
			select {
			case <-opened:
			case <-time.After(20 * time.Second):
				t.Error("the start waits for a compaction")
			}
			close(compacting)
		}
		return nil
	})))
	close(opened)
	select {
	case <-compacting:
	case <-time.After(time.Minute):
		t.Error("no compaction followed the start")
	}
	must(t, s.Close())
}

func TestEarlyCloseOfAStalledStoreEnds(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := openSmall(t, disk)
	s.compactions.open.Store(false)
	for i := 0; s.db.Metrics().Levels[0].Sublevels < l0StopSublevels-1; i++ {
		swap(t, s, "key", strings.Repeat("x", i+1))
		must(t, s.db.Flush())
	}
	swap(t, s, "key", "in the log")
	must(t, s.Sync())
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	s.compactions.open.Store(true)
	must(t, s.compactions.grant(t.Context()))
	must(t, s.Close())

	closed := make(chan error)
	go func(s *Store) { closed <- s.Close() }(openSmall(t, crashed))
	select {
	case err := <-closed:
		must(t, err)
	case <-time.After(20 * time.Second):
		t.Fatal("Close waits for a compaction that nobody starts")
	}
}

func TestFailingFlushDoesNotSpin(t *testing.T) {
	var failing atomic.Bool
	var failures atomic.Int64
	s := openSmall(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, tableSuffix) && failing.Load() {
			failures.Add(1)
			return errorfs.ErrInjected
		}
		return nil
	})))
	swap(t, s, "key", "kept")
	failing.Store(true)
	start := time.Now()
	flushed, err := s.db.AsyncFlush()
	must(t, err)
	for failures.Load() < 3 {
		time.Sleep(time.Millisecond)
	}
	if took := time.Since(start); took < 2*restAfterFailure {
		t.Errorf("%d attempts in %v", failures.Load(), took)
	}
	failing.Store(false)
	<-flushed
	if got := swap(t, s, "key", ""); got != "kept" {
		t.Errorf("the key holds %q", got)
	}
	must(t, s.Close())
}

func TestFlushThatKeepsFailingHoldsUpNeitherCancellationNorClose(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var failing atomic.Bool
	disk := watchedDisk(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, tableSuffix) && failing.Load() {
			cancel()
			return errorfs.ErrInjected
		}
		return nil
	})
	s := openSmall(t, disk)
	swap(t, s, "key", "kept")
	failing.Store(true)
	if err := s.Compact(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("the compaction gave %v", err)
	}
	must(t, s.Close())
	failing.Store(false)
	s = openSmall(t, disk)
	if got := swap(t, s, "key", ""); got != "kept" {
		t.Errorf("the key holds %q", got)
	}
	must(t, s.Close())
}
