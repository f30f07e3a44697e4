// Package power cuts the power under a running server, by copying what its disk
// would hold just before a filesystem operation, and starts a server on each copy.
package power

import (
	"context"
	"errors"
	"flag"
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

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	minCuts   = flag.Int("cuts", 0, "go on to further seeds until each test has checked this many power cuts")
)

// verdict judges a server that was started after a cut.
type verdict func(*embedded.Server) error

// outages is a disk that loses power, in copies, while it goes on working.
type outages struct {
	t *testing.T
	// oneIn says how rare cuts are among the operations that change the disk.
	oneIn int
	// promised returns the test of all that clients have been told so far.
	promised func() verdict

	mu     sync.Mutex
	random *rand.Rand
	cuts   int
}

// eachSeed calls run with one seed, or as many as -cuts asks for.
func eachSeed(t *testing.T, oneIn int, run func(o *outages, seed uint64)) {
	cuts, seed := 0, *firstSeed
	for ; !t.Failed() && cuts < max(*minCuts, 1); seed++ {
		o := &outages{t: t, oneIn: oneIn, random: rand.New(rand.NewPCG(seed, 0))}
		run(o, seed)
		cuts += o.cuts
	}
	t.Logf("checked %d power cuts, with seeds %d to %d", cuts, *firstSeed, seed-1)
}

// watch returns disk, with cuts. The operation waits while a cut is checked,
// which gives a reply that was sent too early the time to arrive.
func (o *outages) watch(disk *vfs.MemFS) vfs.FS {
	return beforeWrites(disk, func(op errorfs.Op) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.t.Failed() || o.random.IntN(o.oneIn) != 0 {
			return
		}
		time.Sleep(time.Millisecond)
		judge := o.promised() // before the copy, so that all of it was promised in time
		if err := o.cut(disk, judge, true); err != nil {
			o.t.Errorf("at operation %d on %s: %v", op.Kind, op.Path, err)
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
func (o *outages) crash(disk *vfs.MemFS) *vfs.MemFS {
	kept := []int{0, 0, 30, 70, 100}[o.random.IntN(5)]
	return disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: o.random})
}

// cut checks one crash of disk, and sometimes a second one during the recovery.
func (o *outages) cut(disk *vfs.MemFS, judge verdict, mayRepeat bool) error {
	left := o.crash(disk)
	o.cuts++
	var (
		mu     sync.Mutex
		second *vfs.MemFS
		until  = o.random.IntN(150) // a recovery has about a third as many operations
	)
	err := restart(beforeWrites(left, func(errorfs.Op) {
		mu.Lock()
		defer mu.Unlock()
		if until--; until == 0 && mayRepeat {
			second = o.crash(left)
		}
	}), judge)
	if err == nil && second != nil {
		if err := o.cut(second, judge, false); err != nil {
			return fmt.Errorf("after a second cut, during recovery: %w", err)
		}
	}
	return err
}

// restart audits the store as it was found, and again once the work that the
// cut interrupted has been finished.
func restart(disk vfs.FS, judge verdict) error {
	s, err := embedded.Start(engine.Options{FS: disk, Idle: true})
	if err != nil {
		return err
	}
	ctx := context.Background()
	return errors.Join(s.Store.Audit(ctx, nil), s.Store.Reclaim(ctx), judge(s), s.Store.Audit(ctx, nil), s.Stop())
}
