package engine

import (
	"bytes"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

const (
	// From either of these, dead rows get one range tombstone instead of a
	// tombstone each. Every range tombstone slows the reads that follow it, so
	// they are kept for ranges that pay for them.
	rangeDeleteBytes = 1 << 20
	rangeDeleteRows  = 4096
	// reclaimRows is the size from which the reclaimer commits a batch.
	reclaimRows = 4096
)

// Reclaim deletes the rows of dead values and flushed databases. The store
// calls it by itself unless it is idle.
//
// It needs no locks, since nothing can reach a dead ID, and no record of its
// progress, since doing any part twice is harmless.
func (s *Store) Reclaim(ctx context.Context) error {
	for !s.pressure.exhausted.Load() {
		r := reclaimer{ctx: ctx, store: s, batch: s.db.NewBatch()}
		_, end := encoding.PrefixGarbage.Span()
		var last []byte
		err := each(s.db, s.garbage.Start(), end, func(row *pebble.Iterator) error {
			garbage, err := parseGarbage(row)
			if err == nil {
				err = r.reclaim(garbage)
			}
			if err != nil {
				return err
			}
			last = bytes.Clone(row.Key())
			remove(r.batch, last)
			return errStopIf(r.commits > 0) // an open iterator pins dead files
		})
		if err == nil && last != nil {
			err = r.commit()
		}
		closeBatch(r.batch)
		if err != nil || last == nil {
			return err
		}
		s.garbage.Advance(append(last, 0))
	}
	return nil
}

func errStopIf(done bool) error {
	if done {
		return errStop
	}
	return nil
}

type reclaimer struct {
	ctx     context.Context
	store   *Store
	batch   *pebble.Batch
	found   []encoding.Garbage // values met in a flushed database
	commits int
}

func (r *reclaimer) reclaim(garbage encoding.Garbage) error {
	lower, upper := garbage.Prefix.SpanOf(garbage.ID)
	if garbage.Prefix == encoding.PrefixKey {
		if err := each(r.store.db, lower, upper, r.retire); err != nil {
			return err
		}
		remove(r.batch, encoding.PrefixCounts.Append(nil, garbage.ID))
	}
	if err := r.deleteRows(lower, upper); err != nil {
		return err
	}
	return r.commitIfFull()
}

// deleteRows deletes a range with a tombstone for each row, or with one for all
// if they prove to be many.
func (r *reclaimer) deleteRows(lower, upper []byte) error {
	s := r.store
	inTables, err := s.db.EstimateDiskUsage(lower, upper)
	if err != nil {
		return err
	}
	tombstones := s.db.NewBatch()
	defer closeBatch(tombstones)
	// The estimate leaves out the memtables, where a short-lived value still is.
	var walked uint64
	many := inTables >= rangeDeleteBytes
	if !many {
		err = each(s.db, lower, upper, func(row *pebble.Iterator) error {
			remove(tombstones, row.Key())
			walked += uint64(len(row.Key()) + lazyValue{stored: row}.len())
			many = walked >= rangeDeleteBytes || tombstones.Count() == rangeDeleteRows
			return errStopIf(many)
		})
		if err != nil {
			return err
		}
	}
	if many {
		s.deadBytes.Add(int64(max(inTables, walked)))
		return r.batch.DeleteRange(lower, upper, nil)
	}
	s.deadBytes.Add(int64(walked)) // the estimate has a whole block from each level
	return r.batch.Apply(tombstones, nil)
}

// retire releases what a key of a flushed database holds outside its record.
func (r *reclaimer) retire(row *pebble.Iterator) error {
	if (lazyValue{stored: row}).bareType() != encoding.None {
		return r.ctx.Err()
	}
	generation, _, name, record, err := parseRecordRow(row)
	if err != nil {
		return err
	}
	if record.Filed != 0 {
		remove(r.batch, encoding.DeadlineEntry{At: record.Filed, Generation: generation, Name: name}.Append(nil))
	}
	if record.ID != 0 {
		r.found = append(r.found, encoding.Garbage{Prefix: encoding.PrefixMember, ID: record.ID})
	}
	return r.commitIfFull()
}

func (r *reclaimer) commitIfFull() error {
	if int(r.batch.Count())+len(r.found) >= reclaimRows {
		return r.commit()
	}
	return r.ctx.Err()
}

func (r *reclaimer) commit() error {
	first, err := r.store.discard(r.batch, r.found)
	if err == nil {
		err = r.batch.Commit(pebble.NoSync)
	}
	if err != nil {
		return err
	}
	if len(r.found) > 0 {
		r.store.garbage.Lower(uint64(first))
	}
	r.batch.Reset()
	r.found = r.found[:0]
	r.commits++
	return r.ctx.Err()
}

func parseRecordRow(row *pebble.Iterator) (generation encoding.ID, at encoding.Position, name []byte, record encoding.Record, err error) {
	value, err := row.ValueAndErr()
	if err == nil {
		generation, at, name, err = encoding.ParseKey(row.Key())
	}
	if err == nil {
		err = record.Parse(value)
	}
	return generation, at, name, record, err
}
