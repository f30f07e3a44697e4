package engine

import (
	"context"
	"slices"

	"cairn/ttlindex"
)

const (
	// sweepEntries is how many due entries are read from the index at a time.
	sweepEntries = 4096
	// sweepKeys and sweepFields bound one transaction, and so the time for
	// which the sweeper keeps a client from a key.
	sweepKeys   = 128
	sweepFields = 512
)

// Sweep removes the expired keys and fields that the deadline index knows of.
// The store calls it by itself unless it is idle.
func (s *Store) Sweep(ctx context.Context) error {
	for ctx.Err() == nil && !s.sweepPaused.Load() && !s.keepsExpired() {
		n, err := s.deadlines.Sweep(s.Now(), sweepEntries, func(due []ttlindex.Entry) error {
			for len(due) > 0 {
				handled, err := s.sweepSome(due[:min(len(due), sweepKeys)])
				if err != nil {
					return err
				}
				due = due[handled:]
			}
			return nil
		})
		if n == 0 || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// sweepSome handles the first few entries in one transaction, and returns how many.
func (s *Store) sweepSome(due []ttlindex.Entry) (handled int, err error) {
	names := make([][]byte, len(due))
	for i, entry := range due {
		names[i] = entry.Name
	}
	_, err = s.Update(Exclusive, names, func(t *Txn) error {
		for handled = 0; handled < len(due) && t.expiredFields < sweepFields; handled++ {
			t.sweep(due[handled])
		}
		return nil
	})
	return handled, err
}

func (t *Txn) sweep(entry ttlindex.Entry) {
	db := slices.IndexFunc(t.databases, func(d *database) bool { return d.generation == entry.Generation })
	if db < 0 {
		// The generation was flushed, and the reclaimer will remove the entry,
		// or it is being loaded, and its publication will lower the floor.
		return
	}
	k := t.lookup(t.databases[db], entry.Name, true)
	if k.db = db; t.Expired(k.record.Deadline) {
		k.expire()
	}
	if k.settled.Filed != entry.At {
		return // a client has refiled the key since the entry was read
	}
	if t.Expired(k.record.Due) && t.RemovesExpired() {
		kinds[k.record.Type].Expire(k, sweepFields)
	}
	// Settling moves an entry that was filed early. If the key is still due, or
	// the clock has stepped back, the entry stays and must be found again.
	k.unsettle()
	t.settle()
	if k.settled.Filed == entry.At {
		(*deadlineWriter)(t).File(entry)
	}
}
