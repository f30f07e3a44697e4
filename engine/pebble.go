package engine

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
)

const (
	filterBitsPerRow = 10

	// Level 0 is compacted late, because compaction is most of a write's cost.
	// Writers are slowed well before Pebble would stop them outright.
	l0CompactSublevels = 12
	l0SlowSublevels    = 24
	l0StopSublevels    = 64
)

func (s *Store) pebbleOptions(fs vfs.FS) *pebble.Options {
	o := &pebble.Options{
		FS:                 newWindowFS(fs, s.windowsBytes()),
		ReadOnly:           s.options.ReadOnly,
		FormatMajorVersion: pebble.FormatValueSeparation,
		Logger:             pebbleLogger{s.log, s.options.Fatal},
		Merger:             merger,
		// Pebble charges its memtables to the block cache.
		CacheSize:                   s.budget.BlockCacheBytes + memtableCount*s.budget.MemtableBytes,
		MemTableSize:                uint64(s.budget.MemtableBytes),
		MemTableStopWritesThreshold: memtableCount,
		L0CompactionThreshold:       l0CompactSublevels,
		L0StopWritesThreshold:       l0StopSublevels,
		LBaseMaxBytes:               8 * s.budget.MemtableBytes,
		MaxOpenFiles:                s.budget.maxDataFiles(),
		FlushDelayDeleteRange:       5 * time.Second,
		CompactionConcurrencyRange:  s.compactionSlots,
		EventListener: &pebble.EventListener{
			// Without this listener, one bad block would end the process.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				s.stats.Corruptions.Add(1)
				s.log.Error("A data file is damaged", "file", info.Path, "cause", info.Details)
			},
			FlushEnd: func(flush pebble.FlushInfo) {
				s.recent.noteFlush(flush)
				s.readers.epoch.Add(1)
			},
			TableIngested: func(pebble.TableIngestInfo) {
				s.presence.invalidate()
				s.readers.epoch.Add(1)
			},
			BackgroundError: func(err error) {
				s.log.Error("Storage work failed", "cause", err.Error()) // without its stack trace
				s.strict.restDue.Store(true)
				s.noteFailure(err)
			},
			WriteStallBegin: func(pebble.WriteStallBeginInfo) { s.stalled.Store(true) },
			WriteStallEnd:   func() { s.stalled.Store(false) },
		},
	}
	// A flush makes one table, which an iterator keeps open from one search to the next.
	o.TargetFileSizes[0], o.TargetFileSizes[1] = 2*s.budget.MemtableBytes, max(s.budget.MemtableBytes/2, 4<<20)
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(filterBitsPerRow)
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	o.Experimental.EnableColumnarBlocks = func() bool { return true }
	o.Experimental.ShortAttributeExtractor = func(key []byte, _ int, value []byte) (pebble.ShortAttribute, error) {
		if encoding.Prefix(key[0]) != encoding.PrefixKey {
			return 0, nil
		}
		return pebble.ShortAttribute(encoding.BareType(value)), nil
	}
	// Ingested tables must not queue behind the memtables, where a probe may not look.
	o.Experimental.DisableIngestAsFlushable = func() bool { return true }
	// Reads must not start compactions: cold reads would rewrite the store.
	o.Experimental.ReadSamplingMultiplier = -1
	o.Experimental.ValueSeparationPolicy = s.blobPolicy
	return o
}

type pebbleLogger struct {
	log   *slog.Logger
	fatal func(error)
}

func (l pebbleLogger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }
func (l pebbleLogger) Fatalf(format string, args ...any) { l.fatal(fmt.Errorf(format, args...)) }
