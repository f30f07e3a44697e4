package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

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

// errKeepExpired ends a sweep because removal has been suspended.
var errKeepExpired = errors.New("expired keys are being kept")

// Sweep removes the expired keys and fields that the deadline index knows of.
// The store calls it by itself unless it is idle.
func (s *Store) Sweep(ctx context.Context) (err error) {
	defer s.arrears.swept(0)
	for busy := true; busy && err == nil && ctx.Err() == nil && !s.sweepPaused.Load() && !s.keepsExpired(); {
		busy, err = s.sweeper.round()
	}
	return err
}

type sweeper struct {
	store *Store
	mu    sync.Mutex
	// unfinished holds entries that the index has moved past but are still due.
	unfinished []ttlindex.Entry
}

// round does a bounded share of the work, and reports whether there may be more.
func (w *sweeper) round() (busy bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, held := w.store.tick()
	// Keys with much to remove take turns with the rest of the index.
	again := w.unfinished
	w.unfinished = nil
	if err = w.sweepAll(again); err != nil {
		w.unfinished = again
	} else if busy = len(w.unfinished) > 0; len(w.unfinished) < sweepEntries {
		var n int
		n, err = w.store.deadlines.Sweep(now, sweepEntries, w.sweepAll)
		busy = busy || n > 0
		w.store.arrears.swept(n)
	}
	if errors.Is(err, errKeepExpired) {
		return false, nil
	}
	if held && !busy && err == nil {
		return w.endHold()
	}
	return busy, err
}

// endHold lets transactions follow a clock that has stepped back, unless one
// that began before the step has filed something that is due.
func (w *sweeper) endHold() (busy bool, err error) {
	s := w.store
	s.gate.Lock()
	defer s.gate.Unlock()
	n, err := s.deadlines.Sweep(s.latest.Load(), sweepEntries, func(due []ttlindex.Entry) error {
		w.unfinished = due
		return nil
	})
	if n == 0 && err == nil {
		s.latest.Store(0)
	}
	return n > 0, err
}

func (w *sweeper) sweepAll(due []ttlindex.Entry) error {
	for len(due) > 0 {
		handled, err := w.sweepSome(due[:min(len(due), sweepKeys)])
		if err != nil {
			return err
		}
		due = due[handled:]
	}
	return nil
}

// sweepSome handles the first few entries in one transaction, and returns how many.
func (w *sweeper) sweepSome(due []ttlindex.Entry) (handled int, err error) {
	names := make([][]byte, len(due))
	for i, entry := range due {
		names[i] = entry.Name
	}
	before := len(w.unfinished)
	txn := w.store.Begin()
	defer txn.End()
	txn.locks.sweeping = true
	_, err = txn.update(Exclusive, names, func(t *Txn) error {
		if w.unfinished = w.unfinished[:before]; !t.RemovesExpired() {
			return errKeepExpired
		}
		for handled = 0; handled < len(due) && t.expiredFields < sweepFields; handled++ {
			if t.sweep(due[handled]) {
				w.unfinished = append(w.unfinished, due[handled])
			}
		}
		return nil
	})
	return handled, err
}

// sweep takes one step on an entry's key, and reports whether it needs another.
func (t *Txn) sweep(entry ttlindex.Entry) (unfinished bool) {
	db := slices.IndexFunc(t.databases, func(d *database) bool { return d.generation == entry.Generation })
	if db < 0 {
		// The generation was flushed, and the reclaimer will remove the entry,
		// or it is being loaded, and its publication will lower the floor.
		return false
	}
	k := t.lookup(t.databases[db], entry.Name)
	if k.db = db; k.settled.Filed != entry.At {
		return false // a client has refiled the key since the entry was read
	}
	if !t.Expired(entry.At) { // the clock has stepped back; the floor must follow
		k.unsettle()
		(*deadlineWriter)(t).File(entry)
		return false
	}
	if t.Expired(k.record.Deadline) {
		k.expire()
	} else if t.Expired(k.record.Due) {
		kinds[k.record.Type].Expire(k, sweepFields)
	}
	k.unsettle() // settling moves an entry that was filed early
	t.settle()
	return k.settled.Filed == entry.At
}
