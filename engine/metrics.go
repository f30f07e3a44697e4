package engine

import (
	"time"

	"cairn/encoding"
	"cairn/engine/cache"
)

// Metrics is the state of the store's disk and caches.
type Metrics struct {
	Format int

	DiskBytes, FreeBytes, ReserveBytes int64
	// DeadBytes estimates what has been deleted since the last full compaction.
	DeadBytes int64
	// WrittenBytes is what the log, flushes and compactions have written.
	WrittenBytes int64

	RowCache                                          cache.Stats
	BlockCacheBytes, BlockCacheHits, BlockCacheMisses int64
	MemtableBytes                                     int64

	Flushes, Compactions, CompactionDebtBytes int64
	L0Sublevels                               int
	// WriteDelay is what [Store.Throttle] is adding to each batch of writes.
	WriteDelay time.Duration
}

// Metrics returns current figures. It waits for no transaction.
func (s *Store) Metrics() Metrics {
	m := s.db.Metrics()
	total := m.Total()
	m.BlobFiles.Local.LiveSize = m.BlobFiles.LiveSize // Pebble leaves out of the former what it found at start-up
	return Metrics{
		Format:              encoding.FormatVersion,
		DiskBytes:           int64(m.DiskSpaceUsage()) + s.space.ballastBytes(),
		FreeBytes:           s.pressure.freeBytes.Load(),
		ReserveBytes:        s.pressure.reserveBytes.Load(),
		DeadBytes:           s.deadBytes.Load(),
		WrittenBytes:        int64(total.TableBytesFlushed + total.TableBytesCompacted + total.BlobBytesFlushed + total.BlobBytesCompacted),
		RowCache:            s.cache.Stats(),
		BlockCacheBytes:     m.BlockCache.Size,
		BlockCacheHits:      m.BlockCache.Hits,
		BlockCacheMisses:    m.BlockCache.Misses,
		MemtableBytes:       int64(m.MemTable.Size + m.MemTable.ZombieSize),
		Flushes:             m.Flush.Count,
		Compactions:         m.Compact.Count,
		CompactionDebtBytes: int64(m.Compact.EstimatedDebt),
		L0Sublevels:         int(m.Levels[0].Sublevels),
		WriteDelay:          time.Duration(s.pressure.delay.Load()),
	}
}

// TotalKeys returns the number of keys in all databases.
func (s *Store) TotalKeys() (keys int64) {
	for db := range s.Databases() {
		keys += s.Counts(db).Keys
	}
	return keys
}
