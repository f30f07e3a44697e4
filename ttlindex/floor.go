package ttlindex

import (
	"bytes"
	"math"
	"sync/atomic"

	"cairn/encoding"
)

// Floor remembers where the live rows of a queue begin. Rows consumed from the
// front leave tombstones, and a reader that started from the very beginning
// would step over all of them every time.
//
// The queue's keys begin with a prefix and a number. Any goroutine may report
// a new row with Lower. One consumer calls Start, reads, and calls Advance.
// Start takes the reports before the consumer opens its iterator, so every row
// is either seen by that iterator or still reported at the next Start.
type Floor struct {
	prefix encoding.Prefix
	lowest atomic.Uint64 // among the rows reported since Start
	start  []byte
}

// NewFloor returns a floor at the beginning of the rows under prefix.
func NewFloor(prefix encoding.Prefix) *Floor {
	return &Floor{prefix: prefix, start: prefix.Append(nil, 0)}
}

// Lower reports that a row with the given number has been committed.
func (f *Floor) Lower(number uint64) {
	for {
		lowest := f.lowest.Load()
		if lowest <= number || f.lowest.CompareAndSwap(lowest, number) {
			return
		}
	}
}

// Start returns a key that no live row precedes.
func (f *Floor) Start() []byte {
	reported := f.prefix.Append(nil, encoding.ID(f.lowest.Swap(math.MaxUint64)))
	if bytes.Compare(reported, f.start) < 0 {
		f.start = reported
	}
	return f.start
}

// Advance records that the consumer has removed every row it saw before key.
func (f *Floor) Advance(key []byte) { f.start = key }
