package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/wal"

	"cairn/encoding"
)

// minVacuumBytes is the least dead data that is worth a compaction.
const minVacuumBytes = 4 << 20

// deadBytesKey holds the count of dead bytes, so that a restart does not forget them.
var deadBytesKey = encoding.PrefixStore.Named("waste")

func (s *Store) loadDeadBytes() error {
	stored, err := get(s.db, deadBytesKey)
	if stored == nil || err != nil {
		return err
	}
	dead, err := parseUint64(stored)
	s.deadBytes.Store(int64(dead))
	return err
}

func (s *Store) saveDeadBytes() error {
	if s.pressure.exhausted.Load() {
		return nil
	}
	return s.db.Set(deadBytesKey, binary.BigEndian.AppendUint64(nil, uint64(s.deadBytes.Load())), pebble.NoSync)
}

// vacuum brings back the space of deleted data when no writes follow to make
// Pebble compact it. Keys are spread by hash, so a little expiry touches every
// table; the vacuum waits until enough has died to pay for rewriting the rest.
type vacuum struct {
	store     *Store
	lastBytes int64 // dead at the previous run
}

func (v *vacuum) run(ctx context.Context) error {
	s := v.store
	dead, before := s.deadBytes.Load(), v.lastBytes
	if v.lastBytes = dead; dead != before {
		if err := s.saveDeadBytes(); err != nil {
			return err
		}
	}
	if stillDying := dead-before > dead/100; dead < minVacuumBytes || stillDying {
		return nil
	}
	metrics := s.db.Metrics()
	live := int64(metrics.Table.Local.LiveSize + metrics.BlobFiles.LiveSize)
	if worthwhile := dead >= live/2 || dead >= live/16 && s.CheckSpace() != nil; !worthwhile {
		return nil
	}
	return s.Compact(ctx)
}

// Compact rewrites the store without its dead data, while it goes on serving.
// It takes a slice of keys at a time, so that it needs little free space.
func (s *Store) Compact(ctx context.Context) error {
	dead := s.deadBytes.Load()
	if s.pressure.exhausted.Load() {
		return ErrNoSpace
	}
	if err := s.db.Flush(); err != nil {
		return err
	}
	levels, err := s.db.SSTables()
	if err != nil {
		return err
	}
	tables := slices.Concat(levels...)
	slices.SortFunc(tables, func(a, b pebble.SSTableInfo) int { return bytes.Compare(a.Largest.UserKey, b.Largest.UserKey) })
	lower, size := []byte{0}, int64(0)
	for i, table := range tables {
		upper := append(bytes.Clone(table.Largest.UserKey), 0)
		if size += int64(table.Size); size < 8*s.budget.MemtableBytes && i < len(tables)-1 || bytes.Equal(lower, upper) {
			continue
		}
		if err := s.db.Compact(ctx, lower, upper, true); err != nil {
			return err
		}
		lower, size = upper, 0
	}
	s.deadBytes.Add(-dead)
	// Twice, because the first flush moves on to a log that is still full.
	return errors.Join(s.emptySpentLogs(), s.emptySpentLogs(), s.saveDeadBytes())
}

// emptySpentLogs frees the space of the logs that Pebble keeps for reuse, which
// would otherwise be most of a store whose data has gone.
func (s *Store) emptySpentLogs() error {
	s.backingUp.Lock()
	defer s.backingUp.Unlock()
	logs, err := wal.Scan(wal.Dir{FS: s.fs, Dirname: s.options.Dir})
	if err == nil {
		err = s.db.Flush() // after which none of them is needed
	}
	s.fs.recycling.Lock()
	defer s.fs.recycling.Unlock()
	for i := 0; i < len(logs) && err == nil; i++ {
		_, path := logs[i].SegmentLocation(0)
		if _, gone := s.fs.Stat(path); gone == nil {
			err = writeFile(s.options.FS, s.options.Dir, s.fs.PathBase(path), bytes.NewReader(nil))
		}
	}
	return err
}
