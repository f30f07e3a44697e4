package power

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// The chores of the mixed work each fit in one batch. These take several, and a
// cut between two of them must strand no row, count or deadline.
func TestLongChoresAreCutShort(t *testing.T) {
	var (
		filling    = moment{"filling a store for a long chore", 500}
		sweeping   = moment{"inside a long sweep", 8}
		flushing   = moment{"inside FLUSHDB", 1}
		reclaiming = moment{"reclaiming a flushed database", 12}
	)
	const lasting, expiring = 5000, 1200
	eachSeed(t, 5, filling, func(o *outages, _ uint64) {
		var (
			clock embedded.Clock
			now   atomic.Pointer[moment]
			holds atomic.Pointer[verdict]
		)
		enter := func(next moment, judge verdict) { holds.Store(&judge); now.Store(&next) }
		enter(filling, func(*embedded.Server) error { return nil })
		o.during = func(errorfs.Op) moment { return *now.Load() }
		o.promised = func() verdict { return *holds.Load() }
		s := embedded.MustStart(t, engine.Options{FS: writtenBack{o.watch(vfs.NewCrashableMem())}, Clock: clock.Now, Idle: true})
		defer s.Finish(t)
		c := s.Connect(t)
		var fill [][]string
		for i := range lasting {
			fill = append(fill, wire.Words("SET lasting%d v EX 1000", i))
		}
		for i := range expiring {
			fill = append(fill, wire.Words("SET expiring%d v EX 1", i), wire.Words("HSETEX old EX 1 FIELDS 1 field%d v", i))
		}
		servers.Must(t, c.MustAll(append(fill, wire.Words("HSET old lasting v"), wire.Words("HSET key500 lasting %05000d", 0))...))

		// Keys go before the cut or after it, but those that last are all there.
		enter(sweeping, holdsKeys(lasting+2, lasting+2+expiring))
		clock.Advance(2 * time.Second)
		servers.Must(t, s.Store.Sweep(t.Context()))
		servers.Must(t, s.Store.Sync())

		const empty = "[0 0 0]"
		states := []string{fmt.Sprintf("[%d 1 1]", lasting+2), empty}
		enter(flushing, func(s *embedded.Server) error { return holdsOneOf(s, states) })
		c.Call("FLUSHDB")

		enter(reclaiming, func(s *embedded.Server) error { return holdsOneOf(s, []string{empty}) })
		servers.Must(t, s.Store.Reclaim(t.Context()))
		servers.Must(t, s.Store.Sync())
	})
}

func holdsKeys(least, most int64) verdict {
	return func(s *embedded.Server) error {
		if keys := s.Store.TotalKeys(); keys < least || keys > most {
			return fmt.Errorf("the store holds %d keys, not %d to %d", keys, least, most)
		}
		return nil
	}
}

// writtenBack makes each page of a log durable as it is written, as a kernel
// may. Otherwise many batches reach the disk in one write, and no cut parts them.
type writtenBack struct{ vfs.FS }

func (w writtenBack) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := w.FS.Create(name, category)
	if err == nil && strings.HasSuffix(name, ".log") {
		file = pagedFile{file}
	}
	return file, err
}

func (w writtenBack) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := w.FS.ReuseForWrite(old, name, category)
	if err == nil {
		file = pagedFile{file}
	}
	return file, err
}

type pagedFile struct{ vfs.File }

func (f pagedFile) Write(data []byte) (int, error) {
	for page := range slices.Chunk(data, 4096) {
		if _, err := f.File.Write(page); err != nil {
			return 0, err
		}
		if err := f.SyncData(); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
