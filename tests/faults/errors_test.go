package faults

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/wire"
)

func TestFailedReadIsAnErrorAndIsNotRemembered(t *testing.T) {
	d := newSample(t)
	for _, every := range []int64{1, 2, 3, 4} {
		var failing atomic.Bool
		var reads atomic.Int64
		s := embedded.MustStart(t, engine.Options{Idle: true, FS: errorfs.Wrap(synced(d.closed), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if failing.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsRead && reads.Add(1)%every == 0 {
				return syscall.EIO
			}
			return nil
		}))})
		failing.Store(true)
		if d.read(t, s) == 0 && every == 1 {
			t.Error("every read failed, but no command did")
		}
		failing.Store(false)
		if failed := d.read(t, s); failed > 0 {
			t.Errorf("%d commands still fail on a disk that works again", failed)
		}
		s.Finish(t)
	}
}

// A compaction that took a failed read for the end of a file would drop the rest for good.
func TestFailedReadDuringCompactionLosesNothing(t *testing.T) {
	d := newSample(t)
	for nth := int64(1); ; nth += 1 + nth/8 {
		var left atomic.Int64
		disk := synced(d.crashed)
		s := embedded.MustStart(t, engine.Options{Idle: true, FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileReadAt && left.Add(-1) == 0 {
				return syscall.EIO
			}
			return nil
		}))})
		left.Store(nth)
		err := s.Store.Compact(t.Context())
		reached := left.Swap(0) <= 0
		if err != nil && !strings.Contains(err.Error(), syscall.EIO.Error()) || !reached && nth == 1 {
			t.Errorf("read %d was reached: %v, and the compaction ended with: %v", nth, reached, err)
		}
		s.Finish(t)
		s = embedded.MustStart(t, engine.Options{Idle: true, FS: disk})
		if failed := d.read(t, s); failed > 0 {
			t.Errorf("after read %d failed, %d commands do", nth, failed)
		}
		if s.Finish(t); !reached {
			return
		}
	}
}

// A failure at any read of a start must not pass for an empty store or a short log.
func TestFailedReadDuringRecovery(t *testing.T) {
	d := newSample(t)
	for nth := int64(1); ; nth++ {
		var reads atomic.Int64
		disk := synced(d.crashed)
		s, err := embedded.Start(engine.Options{Idle: true, FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			// A directory is only opened to be synced, which makes that part of a write.
			if op.Kind.ReadOrWrite() == errorfs.OpIsRead && op.Kind != errorfs.OpOpenDir && reads.Add(1) == nth {
				return syscall.EIO
			}
			return nil
		}))})
		reached := reads.Swap(nth) >= nth
		if err != nil {
			s = embedded.MustStart(t, engine.Options{Idle: true, FS: synced(disk)})
		}
		if failed := d.read(t, s); failed > 0 {
			t.Errorf("after read %d failed, %d commands do", nth, failed)
		}
		if s.Finish(t); !reached {
			return
		}
	}
}

// writeFault fails a few operations of some kinds on the files that match a pattern.
type writeFault struct {
	files string
	kinds []errorfs.OpKind
	err   error
	stops bool
}

func TestFailedWriteIsNeverAcknowledged(t *testing.T) {
	var (
		create = []errorfs.OpKind{errorfs.OpCreate, errorfs.OpReuseForWrite}
		write  = []errorfs.OpKind{errorfs.OpFileWrite}
		fsync  = []errorfs.OpKind{errorfs.OpFileSync, errorfs.OpFileSyncData}
	)
	for name, fault := range map[string]writeFault{
		"log create":      {"*.log", create, syscall.EIO, true},
		"log write":       {"*.log", write, syscall.EIO, true},
		"log fsync":       {"*.log", fsync, syscall.EIO, true},
		"log fsync full":  {"*.log", fsync, syscall.ENOSPC, true},
		"log write full":  {"*.log", write, syscall.ENOSPC, false},
		"witness write":   {"CAIRN_MANIFEST.new", write, syscall.EIO, true},
		"directory fsync": {embedded.Dir, fsync, syscall.EIO, true},
		"manifest write":  {"MANIFEST-*", write, syscall.EIO, true},
		"manifest fsync":  {"MANIFEST-*", fsync, syscall.EIO, true},
		"manifest full":   {"MANIFEST-*", write, syscall.ENOSPC, false},
		"table create":    {"*.sst", create, syscall.EIO, false},
		"table write":     {"*.sst", write, syscall.EIO, false},
		"table fsync":     {"*.sst", fsync, syscall.EIO, false},
		"table full":      {"*.sst", write, syscall.ENOSPC, false},
		"blob write":      {"*.blob", write, syscall.EIO, true},
		"blob fsync":      {"*.blob", fsync, syscall.EIO, true},
		"blob full":       {"*.blob", write, syscall.ENOSPC, false},
	} {
		t.Run(name, func(t *testing.T) { fault.run(t, engine.SyncAlways) })
		if fault.files == "*.log" { // whose fsync then has another way
			t.Run(name+" under everysec", func(t *testing.T) { fault.run(t, engine.SyncEverySecond) })
		}
	}
}

func (f writeFault) run(t *testing.T, durability engine.Durability) {
	var left atomic.Int64
	disk, stopped := vfs.NewCrashableMem(), make(chan error, 1)
	var stop sync.Once
	s := embedded.MustStart(t, engine.Options{
		FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if match, _ := path.Match(f.files, path.Base(op.Path)); match && slices.Contains(f.kinds, op.Kind) && left.Add(-1) >= 0 {
				return f.err
			}
			return nil
		})),
		Durability: durability,
		Fatal: func(err error) {
			stop.Do(func() { stopped <- err })
			select {} // as good as an exit
		},
	})
	c := s.Connect(t)
	c.Call("SET", "count", "0")
	left.Store(2)
	var acknowledged atomic.Int64
	value, finished := noise(newRandom(), 100_000), make(chan error, 1)
	go func() { finished <- writeUntilFlushed(c.Conn, value, &acknowledged) }()
	select {
	case err := <-stopped:
		if !f.stops || !strings.Contains(err.Error(), f.err.Error()) {
			t.Errorf("the server stopped with: %v", err)
		}
		time.Sleep(20 * time.Millisecond) // for any reply that should not come
	case err := <-finished:
		if err != nil || f.stops || left.Load() > 0 {
			t.Fatalf("the server did not stop; %d faults are unused, and the client ended with: %v", left.Load(), err)
		}
		defer s.Finish(t)
	}

	least, kept := acknowledged.Load(), vfs.CrashCloneCfg{}
	if durability != engine.SyncAlways {
		kept = vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: newRandom()} // as after an exit
	}
	s = embedded.MustStart(t, engine.Options{FS: disk.CrashClone(kept)})
	c = s.Connect(t)
	count := c.Call("GET", "count").Int()
	if count < least {
		t.Errorf("%d transactions were acknowledged, and %d kept", least, count)
	}
	for i := range count {
		if c.Call("GET", fmt.Sprint("key", i)).Text != value {
			t.Errorf("key%d is wrong", i)
		}
	}
	s.Finish(t)
}

// writeUntilFlushed writes enough to start a new log, and then has it all moved to tables.
func writeUntilFlushed(conn *wire.Conn, value string, acknowledged *atomic.Int64) error {
	for i := range 12 {
		replies, err := conn.Pipeline(wire.Words("MULTI"), wire.Words("SET key%d %s", i, value), wire.Words("INCR count"), wire.Words("EXEC"))
		if err != nil || replies[3].Kind != wire.Array {
			return errors.Join(err, fmt.Errorf("replies: %v", replies))
		}
		acknowledged.Add(1)
	}
	_, err := conn.Must("COMPACT")
	return err
}
