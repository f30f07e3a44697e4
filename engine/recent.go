package engine

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"

	"cairn/encoding"
)

// recentWrites knows which rows cannot be in a memtable. Memtables have no
// bloom filter, and searching their skiplists is half the cost of looking up a
// key that is new or cold.
//
// A row has three slots, each with the stamp of the last write to any of its rows.
// A stamp is Pebble's sequence number, counted from start-up in steps of 256. It
// wraps around, so stamps are compared by their difference; one so old that it
// looks new costs a search, and no more.
type recentWrites struct {
	base    uint64
	lines   [][16]atomic.Uint32
	values  [256]atomic.Uint32 // by ID: the last write of a value's rows in bulk
	any     atomic.Uint32      // the last write whose rows were not noted at all
	flushed atomic.Uint32      // every write up to this one is in a table
}

const stampShift = 8

// start begins noting writes. Opening the store has flushed all earlier ones.
func (r *recentWrites) start(db *pebble.DB, memtableBytes int64) (err error) {
	r.lines = make([][16]atomic.Uint32, memtableBytes/256)
	r.base, err = nextSequence(db)
	return err
}

// nextSequence returns a sequence number above that of every committed write.
func nextSequence(db *pebble.DB) (uint64, error) {
	batch := db.NewBatch()
	defer closeBatch(batch)
	_ = batch.LogData(nil, nil) // as in put
	err := batch.Commit(pebble.NoSync)
	return uint64(batch.SeqNum()), err
}

func (r *recentWrites) stamp(sequence uint64) uint32 {
	return uint32((sequence-r.base)>>stampShift) + 1
}

func later(a, b uint32) bool { return int32(a-b) > 0 }

// raise stores a stamp, unless a later write has overtaken it. One that is far
// ahead is in truth very old, and may not look new against the flushed stamp.
func raise(slot *atomic.Uint32, stamp uint32) {
	const farAhead = 1 << 30
	for old := slot.Load(); old-stamp >= farAhead && !slot.CompareAndSwap(old, stamp); old = slot.Load() {
	}
}

// slotsOf returns a row's slots, which lie in one line of the processor's cache.
func (r *recentWrites) slotsOf(key []byte) [3]*atomic.Uint32 {
	hash := xxh3.Hash(key)
	line := &r.lines[hash>>32*uint64(len(r.lines))>>32]
	return [...]*atomic.Uint32{&line[hash%16], &line[hash>>4%16], &line[hash>>8%16]}
}

// note records the rows of a committed batch, before their locks are released.
func (r *recentWrites) note(db *pebble.DB, batch *pebble.Batch, rows []*row) error {
	// Pebble takes a very large batch over, with its sequence number.
	if batch.Empty() {
		return r.noteAny(db)
	}
	stamp := r.stamp(uint64(batch.SeqNum()))
	// Pebble may flush a batch before it makes it visible. A tableReader that was
	// opened in between does not see it, so it must not pass for flushed yet.
	if flushed := r.flushed.Load(); !later(stamp, flushed) {
		stamp = flushed + 1
	}
	for _, written := range rows {
		if written.cached && !written.owner.bulky() {
			for _, slot := range r.slotsOf(written.key) {
				raise(slot, stamp)
			}
		}
	}
	return nil
}

// noteAny records that any row may have been written.
func (r *recentWrites) noteAny(db *pebble.DB) error {
	sequence, err := nextSequence(db)
	raise(&r.any, r.stamp(sequence))
	return err
}

// noteBulky records that any row of the bulky values may have been written.
func (r *recentWrites) noteBulky(db *pebble.DB, owners map[encoding.ID]*owner) (err error) {
	var sequence uint64
	for id, o := range owners {
		if !o.bulky() {
			continue
		}
		if sequence == 0 {
			if sequence, err = nextSequence(db); err != nil {
				return err
			}
		}
		raise(r.slotOfValue(id), r.stamp(sequence))
	}
	return nil
}

func (r *recentWrites) slotOfValue(id encoding.ID) *atomic.Uint32 {
	return &r.values[id%encoding.ID(len(r.values))]
}

func (r *recentWrites) noteFlush(flush pebble.FlushInfo) {
	for _, table := range flush.Output {
		if flush.Err == nil && r.lines != nil && uint64(table.LargestSeqNum) >= r.base {
			raise(&r.flushed, r.stamp(uint64(table.LargestSeqNum))-1)
		}
	}
}

// inTables reports whether a row's last write, if any, had been flushed when
// the flushed stamp was read.
func (r *recentWrites) inTables(key []byte, flushed uint32) bool {
	if r.lines == nil || later(r.any.Load(), flushed) {
		return false
	}
	if encoding.Prefix(key[0]) == encoding.PrefixMember {
		if id, _ := encoding.ParseID(key); later(r.slotOfValue(id).Load(), flushed) {
			return false
		}
	}
	slots := r.slotsOf(key)
	return !later(slots[0].Load(), flushed) || !later(slots[1].Load(), flushed) || !later(slots[2].Load(), flushed)
}
