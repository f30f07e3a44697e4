package engine

import (
	"bytes"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

const (
	// rangeDeleteBytes is the size from which dead rows get one range tombstone
	// instead of a tombstone each. Every range tombstone slows the reads that
	// follow it, so they are kept for ranges that pay for them.
	rangeDeleteBytes = 1 << 20
	// reclaimRows bounds one batch of the reclaimer.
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
	s := r.store
	lower, upper := garbage.Prefix.SpanOf(garbage.ID)
	size, err := s.db.EstimateDiskUsage(lower, upper)
	if err != nil {
		return err
	}
	asRange, generation := size >= rangeDeleteBytes, garbage.Prefix == encoding.PrefixKey
	if generation || !asRange {
		err = each(s.db, lower, upper, func(row *pebble.Iterator) error {
			if generation {
				if err := r.retire(row); err != nil {
					return err
				}
			}
			if !asRange {
				value := row.LazyValue()
				s.deadBytes.Add(int64(len(row.Key()) + value.Len()))
				remove(r.batch, row.Key())
			}
			if int(r.batch.Count())+len(r.found) >= reclaimRows {
				return r.commit()
			}
			return r.ctx.Err()
		})
	}
	if err != nil {
		return err
	}
	if generation {
		remove(r.batch, encoding.PrefixCounts.Append(nil, garbage.ID))
	}
	if asRange {
		s.deadBytes.Add(int64(size))
		return r.batch.DeleteRange(lower, upper, nil)
	}
	return nil
}

// retire releases what a key of a flushed database holds outside its record.
func (r *reclaimer) retire(row *pebble.Iterator) error {
	if (lazyValue{stored: row}).bareType() != encoding.None {
		return nil
	}
	generation, _, name, record, err := parseRecordRow(row)
	if record.Filed != 0 {
		remove(r.batch, encoding.DeadlineEntry{At: record.Filed, Generation: generation, Name: name}.Append(nil))
	}
	if record.ID != 0 {
		r.found = append(r.found, encoding.Garbage{Prefix: encoding.PrefixMember, ID: record.ID})
	}
	return err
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
