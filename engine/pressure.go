package engine

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrDiskFull says that free space has fallen to the reserve.
var ErrDiskFull = errors.New("the disk is nearly full, so commands that add data are refused until space is freed")

// pressure is how hard the disk is pushing back on writers.
type pressure struct {
	diskFull  atomic.Bool
	freeBytes atomic.Int64
	delay     atomic.Int64 // a time.Duration for each batch of writes
}

// CheckSpace returns ErrDiskFull if writes that add data must be refused.
func (s *Store) CheckSpace() error {
	if s.pressure.diskFull.Load() {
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
}

func (s *Store) measurePressure(context.Context) error {
	behind := max(int64(s.db.Metrics().Levels[0].Sublevels)-l0SlowSublevels, 0)
	s.pressure.delay.Store(behind * behind * int64(100*time.Microsecond))

	usage, err := s.fs.GetDiskUsage(s.options.Dir)
	if err != nil {
		return err
	}
	reserve := s.reserveBytes()
	s.pressure.freeBytes.Store(int64(usage.AvailBytes))
	full := int64(usage.AvailBytes) < reserve
	if s.pressure.diskFull.Swap(full) != full {
		s.log.Warn("the state of the disk has changed", "full", full, "free_bytes", usage.AvailBytes, "reserve_bytes", reserve)
	}
	return nil
}

func (s *Store) reserveBytes() int64 {
	return cmp.Or(s.options.ReserveBytes, 3*memtableCount*s.budget.MemtableBytes)
}
