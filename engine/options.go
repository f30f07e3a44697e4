package engine

import (
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
)

// Millis is a time in milliseconds since the Unix epoch. As a deadline, zero
// means never.
type Millis = encoding.Millis

// Options configures a store. Only Dir is required.
type Options struct {
	// Dir is the directory that holds the store, and nothing else.
	Dir string
	// Databases is the number of databases. The default is 16.
	Databases int
	// MemoryBytes is the budget of the whole process. The default is 256 MiB.
	MemoryBytes int64
	// Durability says when the write-ahead log is synced.
	Durability Durability
	// ReserveBytes is the free disk space below which writes that add data are
	// refused. By default it is what flushes and one compaction need.
	ReserveBytes int64
	// ReadOnly opens an existing store for transactions that write nothing.
	ReadOnly bool
	Log      *slog.Logger

	// FS, Clock and Fatal replace the disk, the time and the exit that follows
	// a failed write to the log. They are for tests. Fatal must not return.
	FS    vfs.FS
	Clock func() time.Time
	Fatal func(error)
	// Idle starts no background work; the caller sweeps and reclaims by hand.
	Idle bool
}

// Limits are the settings that type logic obeys. They carry Redis's meanings.
type Limits struct {
	HashEntries, HashValueBytes              int
	SetEntries, SetIntEntries, SetValueBytes int
	ZSetEntries, ZSetValueBytes              int
	// ListSize counts items if positive; -1 to -5 mean 4 to 64 KiB.
	ListSize                           int
	StreamNodeEntries, StreamNodeBytes int
	// StreamIdempotencySeconds and StreamIdempotencyEntries are a new stream's
	// defaults for remembering idempotent additions.
	StreamIdempotencySeconds, StreamIdempotencyEntries int
	HLLSparseBytes                                     int
	StringBytes                                        int64
}

// DefaultLimits returns Redis's defaults.
func DefaultLimits() Limits {
	return Limits{
		HashEntries: 512, HashValueBytes: 64,
		SetEntries: 128, SetIntEntries: 512, SetValueBytes: 64,
		ZSetEntries: 128, ZSetValueBytes: 64,
		ListSize:          -2,
		StreamNodeEntries: 100, StreamNodeBytes: 4096,
		StreamIdempotencySeconds: 100, StreamIdempotencyEntries: 100,
		HLLSparseBytes: 3000,
		StringBytes:    512 << 20,
	}
}

// MaxNameBytes bounds the length of a key, a hash field and a member of a set
// or sorted set. Names are part of Pebble's keys, which it keeps in indexes.
const MaxNameBytes = 1 << 20

// Budget divides the process's memory.
type Budget struct {
	TotalBytes int64
	// MemtableBytes is the size of one memtable; memtableCount may exist.
	MemtableBytes   int64
	BlockCacheBytes int64
	RowCacheBytes   int64
	// FilterBytes is for the filter that knows which rows do not exist.
	FilterBytes int64
	// HeapBytes is what is left for the Go heap.
	HeapBytes int64
	// TxnBytes bounds what one transaction may hold in memory.
	TxnBytes int64
}

const memtableCount = 3

// NewBudget divides total bytes.
func NewBudget(total int64) Budget {
	total = max(total, 32<<20)
	// The program's code, its threads and malloc's waste come off the top.
	usable := total - min(total/8, 32<<20) - total/32
	filter := min(total/16, 256<<20) &^ (64<<10 - 1)
	b := Budget{
		TotalBytes:      total,
		MemtableBytes:   min(total/16, 32<<20),
		BlockCacheBytes: usable/4 - filter/2,
		RowCacheBytes:   usable/4 - filter/2,
		FilterBytes:     filter,
		TxnBytes:        min(max(total, 512<<20), 2<<30),
	}
	b.HeapBytes = usable - memtableCount*b.MemtableBytes - b.BlockCacheBytes - b.RowCacheBytes - filter
	return b
}
