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

const (
	// minVacuumBytes is the least gain that is worth a compaction.
	minVacuumBytes = 4 << 20
	// A store is at rest once it has done no more than this before each of runsBeforeRest runs.
	quietLogBytes, quietReads = 64 << 10, 1000
	runsBeforeRest            = 5
)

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

// vacuum brings back space when no writes follow to make Pebble do so. Keys are
// spread by hash, so a few changes touch every table; the vacuum waits until
// there is enough to gain to pay for rewriting the rest.
type vacuum struct {
	store *Store
	// These are as of the previous run.
	deadBytes, loggedBytes, reads int64
	quietRuns                     int
}

func (v *vacuum) run(ctx context.Context) error {
	s, before := v.store, *v
	v.deadBytes, v.loggedBytes, v.reads = s.deadBytes.Load(), s.pressure.loggedBytes.Load(), s.stats.KeyHits.Load()
	if v.quietRuns++; v.loggedBytes-before.loggedBytes > quietLogBytes || v.reads-before.reads > quietReads {
		v.quietRuns = 0
	}
	if v.deadBytes != before.deadBytes {
		if err := s.saveDeadBytes(); err != nil {
			return err
		}
	}
	if stillDying := v.deadBytes-before.deadBytes > v.deadBytes/100; (stillDying || !v.muchIsDead()) && !v.muchIsLeftOver() {
		return nil
	}
	if !s.compacting.TryAcquire(1) {
		return nil // a client has asked for the same
	}
	defer s.compacting.Release(1)
	return s.compact(ctx)
}

func (v *vacuum) muchIsDead() bool {
	stored := v.store.pressure.storedBytes.Load()
	return v.deadBytes >= minVacuumBytes && (v.deadBytes >= stored/2 || v.deadBytes >= stored/16 && v.store.CheckSpace() != nil)
}

// muchIsLeftOver reports whether the store has come to rest with much of it in
// logs and in level 0, which is full of old versions. Both are bounded, so only
// a small store can be like that.
func (v *vacuum) muchIsLeftOver() bool {
	p := &v.store.pressure
	// Pebble goes on counting a spent log that has been emptied.
	leftOver := min(p.looseBytes.Load(), v.loggedBytes-v.store.compactedAt.Load())
	return v.quietRuns >= runsBeforeRest && leftOver >= max(minVacuumBytes, p.storedBytes.Load()/4) && v.store.CheckSpace() == nil
}

// Compact rewrites the store without its dead data, while it goes on serving.
// It takes a slice of keys at a time, so that it needs little free space.
func (s *Store) Compact(ctx context.Context) error {
	if err := s.compacting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.compacting.Release(1)
	return s.compact(ctx)
}

func (s *Store) compact(ctx context.Context) error {
	dead := s.deadBytes.Load()
	if s.pressure.exhausted.Load() {
		return ErrNoSpace
	}
	s.compactedAt.Store(int64(s.db.Metrics().WAL.BytesIn))
	if err := s.flush(ctx); err != nil {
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
	return errors.Join(s.emptySpentLogs(ctx), s.emptySpentLogs(ctx), s.saveDeadBytes())
}

// emptySpentLogs frees the space of the logs that Pebble keeps for reuse, which
// would otherwise be most of a store whose data has gone.
func (s *Store) emptySpentLogs(ctx context.Context) error {
	s.backingUp.Lock()
	defer s.backingUp.Unlock()
	logs, err := wal.Scan(wal.Dir{FS: s.fs, Dirname: s.options.Dir})
	if err == nil {
		err = s.flush(ctx) // after which none of them is needed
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
