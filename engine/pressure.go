package engine

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

var (
	// ErrDiskFull says that free space has fallen to the reserve.
	ErrDiskFull = errors.New("the disk is nearly full, so commands that add data are refused until space is freed")
	// ErrNoSpace says that even the space set aside for deleting is used up.
	ErrNoSpace = errors.New("the disk is completely full, so all writes are refused until space is freed")
)

// pressure is how hard the disk is pushing back on writers.
type pressure struct {
	full, exhausted         atomic.Bool
	freeBytes, reserveBytes atomic.Int64
	tables, tableBytes      atomic.Int64 // without blob files
	storedBytes             atomic.Int64 // with them
	looseBytes              atomic.Int64 // in logs, spent or not, and in level 0
	loggedBytes             atomic.Int64 // since the store was opened
	blobValueBytes          atomic.Int64 // still referred to, before compression
	committingBytes         atomic.Int64
	delay                   atomic.Int64          // a time.Duration for each batch of writes
	chosenReserve           atomic.Pointer[int64] // replaces Options.ReserveBytes
	peakCacheBytes          int64                 // of the block cache, since malloc was last trimmed
}

// SetReserve changes [Options.ReserveBytes], from the next look at the disk on.
func (s *Store) SetReserve(bytes int64) { s.pressure.chosenReserve.Store(&bytes) }

// CheckSpace returns ErrDiskFull if writes that add data must be refused.
func (s *Store) CheckSpace() error {
	if s.pressure.full.Load() {
		return ErrDiskFull
	}
	return nil
}

// Throttle slows a writer while compaction is behind, so that Pebble never has
// to stop all writers at once. It is called before any lock is taken.
func (s *Store) Throttle() {
	if delay := s.pressure.delay.Load(); delay > 0 {
		time.Sleep(time.Duration(delay))
	}
	// While Pebble changes logs or waits for a flush, writers pile up, each with
	// several copies of its values. An empty batch waits in the same line for less.
	if s.pressure.committingBytes.Load() > s.budget.HeapBytes/128 && !s.pressure.exhausted.Load() {
		_ = s.db.LogData(nil, pebble.NoSync) // the commit will meet any fault
	}
}

func (s *Store) measurePressure(context.Context) error {
	m, p := s.db.Metrics(), &s.pressure
	p.tables.Store(int64(m.Table.Local.LiveCount))
	p.tableBytes.Store(int64(m.Table.Local.LiveSize))
	p.blobValueBytes.Store(int64(m.BlobFiles.ReferencedValueSize))
	stored := int64(m.Table.Local.LiveSize + m.BlobFiles.LiveSize)
	backlog := m.Levels[0].TablesSize + int64(m.Levels[0].EstimatedReferencesSize)
	p.storedBytes.Store(stored)
	p.looseBytes.Store(backlog + int64(m.WAL.PhysicalSize+m.WAL.ObsoletePhysicalSize))
	p.loggedBytes.Store(int64(m.WAL.BytesIn))
	// The block cache shrinks when memtables take back their room.
	if p.peakCacheBytes = max(p.peakCacheBytes, m.BlockCache.Size); p.peakCacheBytes-m.BlockCache.Size > s.budget.MemtableBytes/2 {
		p.peakCacheBytes = m.BlockCache.Size
		trimMalloc()
	}
	behind := max(int64(m.Levels[0].Sublevels)-l0SlowSublevels, 0)
	p.delay.Store(behind * behind * int64(100*time.Microsecond))

	usage, err := s.fs.GetDiskUsage(s.options.Dir)
	if errors.Is(err, vfs.ErrUnsupported) {
		return nil
	} else if err != nil {
		return err
	}
	// The reserve is room to flush every memtable, and for the largest compaction,
	// which may take all of level 0 and rewrite the blob files that it refers to.
	memtable, free := s.budget.MemtableBytes, int64(usage.AvailBytes)
	chosen := cmp.Or(p.chosenReserve.Load(), &s.options.ReserveBytes)
	reserve := cmp.Or(*chosen, (memtableCount+1)*memtable+min(stored, 24*memtable+backlog))
	p.freeBytes.Store(free)
	p.reserveBytes.Store(reserve)
	switch was := p.full.Swap(free < reserve); {
	case free < reserve && !was:
		s.log.Warn("The disk is nearly full; refusing writes that add data", "free_bytes", free, "reserve_bytes", reserve)
	case free >= reserve && was:
		s.log.Info("The disk has room again; accepting all writes", "free_bytes", free, "reserve_bytes", reserve)
	}
	p.exhausted.Store(free+s.space.ballastBytes() < ballastPieceBytes)

	// The ballast covers a restart, which has to flush what is in the log.
	wanted := 2*ballastPieceBytes + min(memtableCount*memtable, int64(m.WAL.Size)+stored/8)
	for s.space.ballastBytes() > 2*wanted {
		s.space.shrink()
	}
	for ; err == nil && s.space.ballastBytes() < wanted && free > memtable+ballastPieceBytes; free -= ballastPieceBytes {
		err = s.space.grow()
	}
	return err
}
