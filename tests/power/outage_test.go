// Package power cuts the power under a running server, by copying what its disk
// would hold just before a filesystem operation, and starts a server on each copy.
package power

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
)

// verdict judges a server that was started after a cut.
type verdict func(*embedded.Server) error

// moment is a part of the work, by which cuts are aimed and counted.
type moment struct {
	name string
	// oneIn says how rare cuts are among its operations that change the disk.
	oneIn int
}

// outages is a disk that loses power, in copies, while it goes on working.
type outages struct {
	t *testing.T
	// during returns the moment that an operation belongs to. Calls do not overlap.
	during func(errorfs.Op) moment
	// recovery is the start that follows a cut. It has about fifty operations.
	recovery moment
	// promised returns the test of all that clients have been told so far.
	promised func() verdict

	mu     sync.Mutex
	random *rand.Rand
	cuts   tally
}

// watch returns disk, with cuts. The operation waits while a cut is checked,
// which gives a reply that was sent too early the time to arrive.
func (o *outages) watch(disk *vfs.MemFS) vfs.FS {
	return beforeWrites(disk, func(op errorfs.Op) {
		o.mu.Lock()
		defer o.mu.Unlock()
		now := o.during(op)
		if o.t.Failed() || o.random.IntN(now.oneIn) != 0 {
			return
		}
		time.Sleep(time.Millisecond)
		judge := o.promised() // before the copy, so that all of it was promised in time
		if err := o.cut(now, disk, judge); err != nil {
			o.t.Errorf("%s, at operation %d on %s: %v", now.name, op.Kind, op.Path, err)
		}
	})
}

func beforeWrites(disk vfs.FS, call func(errorfs.Op)) vfs.FS {
	return errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose && op.Kind != errorfs.OpFileFlush {
			call(op)
		}
		return nil
	}))
}

// crash returns what is left of disk, with none, some or all of its unsynced data.
func (o *outages) crash(when moment, disk *vfs.MemFS) *vfs.MemFS {
	o.cuts[when.name]++
	kept := []int{0, 0, 30, 70, 100}[o.random.IntN(5)]
	return disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: o.random})
}

// cut checks one crash of disk, and any that then interrupt the recovery.
func (o *outages) cut(when moment, disk *vfs.MemFS, judge verdict) error {
	var (
		left        = o.crash(when, disk)
		mu          sync.Mutex
		interrupted []*vfs.MemFS
	)
	err := restart(beforeWrites(left, func(errorfs.Op) {
		mu.Lock()
		defer mu.Unlock()
		if o.random.IntN(o.recovery.oneIn) == 0 {
			interrupted = append(interrupted, o.crash(o.recovery, left))
		}
	}), judge)
	if err != nil {
		return err
	}
	for _, again := range interrupted {
		if err := restart(again, judge); err != nil {
			return fmt.Errorf("after a second cut, during recovery: %w", err)
		}
	}
	return nil
}

// restart audits the store as it was found, and again once the work that the
// cut interrupted has been finished.
func restart(disk vfs.FS, judge verdict) error {
	if err := engine.SettleRebuild(engine.Options{FS: disk, Dir: embedded.Dir}); err != nil {
		return err
	}
	s, err := embedded.Start(engine.Options{FS: disk, Idle: true})
	if err != nil {
		return err
	}
	ctx := context.Background()
	return errors.Join(s.Store.Audit(ctx, nil), s.Store.Reclaim(ctx), judge(s), s.Store.Audit(ctx, nil), s.Stop())
}
