package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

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
	return s.saveDeadBytes()
}
