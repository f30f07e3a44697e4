package engine

import (
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// separatedBytes is the size from which Pebble keeps a value in a blob file,
// where neither compactions nor overwrites have to read it. Once the tables
// have outgrown the block cache, that costs each GET a second read from disk
// and spares an overwrite none, which is worth it only for a value that would
// fill a block of its own.
func (s *Store) separatedBytes() int {
	if s.pressure.tableBytes.Load() > s.budget.BlockCacheBytes*5/2 {
		return 4 << 10
	}
	return 512
}

func (s *Store) blobPolicy() pebble.ValueSeparationPolicy {
	return pebble.ValueSeparationPolicy{
		Enabled:               true,
		MinimumSize:           s.separatedBytes(),
		MaxBlobReferenceDepth: s.blobDepth(),
		RewriteMinimumAge:     10 * time.Second,
		TargetGarbageRatio:    0.2,
	}
}

func (s *Store) windowsBytes() int64 { return s.budget.HeapBytes / 3 }

// blobDepth is how many blob files a table may refer to before a compaction
// gathers its values into new ones. Each flush adds one, and the deeper the
// limit, the less is rewritten.
func (s *Store) blobDepth() int {
	const referenceBytes, least, most = 64, 32, 1024
	// Overwrites shrink the files but never merge them, so they would pile up.
	// A store that only grows stays within this.
	byData := least + s.pressure.blobValueBytes.Load()*5/4/s.budget.MemtableBytes
	// Pebble keeps the references in memory.
	byReferences := s.budget.HeapBytes / 8 / referenceBytes / (s.pressure.tables.Load() + 1)
	// Gathering begins past the limit, and needs a few windows on each file.
	byWindows := s.windowsBytes() / (5 * windowBytes)
	return int(max(least, min(byData, byReferences, byWindows, most)))
}
