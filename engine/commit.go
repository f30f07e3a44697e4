package engine

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
	"cairn/engine/cache"
	"cairn/ttlindex"
)

// Commit applies the transaction's writes as one batch. The locks stay held
// until End, so that the caller can queue, in commit order, whatever follows
// from the writes. Every write to a key passes through here.
func (t *Txn) Commit() error {
	if t.failure != nil {
		return t.failure
	}
	if t.dirty && t.snapshot == nil {
		if err := t.Run(t.apply); err != nil {
			return err
		}
	} else if t.readUnlocked {
		t.ticket = t.store.Barrier()
	}
	stats := &t.store.stats
	tally(&stats.KeyHits, t.hits)
	tally(&stats.KeyMisses, t.misses)
	tally(&stats.ExpiredKeys, t.expiredKeys)
	tally(&stats.ExpiredFields, t.expiredFields)
	return nil
}

// tally spares the shared cache line when there is nothing to add.
func tally(counter *atomic.Int64, n int64) {
	if n != 0 {
		counter.Add(n)
	}
}

func (t *Txn) apply() error {
	s := t.store
	if s.pressure.exhausted.Load() {
		t.Abort(ErrNoSpace)
	}
	t.closeProbe()
	t.settle()
	batch := s.db.NewBatch()
	defer closeBatch(batch)
	t.fill(batch)
	firstGarbage, err := s.discard(batch, t.garbage)
	t.check(err)

	s.syncer.applying.Add(1)
	defer s.syncer.applying.Add(-1)
	size, empty := int64(batch.Len()), batch.Empty()
	s.pressure.committingBytes.Add(size)
	err = batch.Commit(pebble.NoSync)
	s.pressure.committingBytes.Add(-size)
	t.check(err)
	if !empty { // which note would take for a very large batch
		t.check(s.recent.note(s.db, batch, t.overlay.rows))
	}
	t.check(s.recent.noteBulky(s.db, t.owners))
	t.ticket = Ticket(s.syncer.issued.Add(1))
	t.markWritten(t.ticket)

	for _, r := range t.overlay.rows {
		if r.owner.dead() {
			continue
		}
		var existed bool
		if r.cached && !r.owner.bulky() {
			existed = s.cache.Put(r.key, cache.Row{Value: r.value, Exists: r.exists, Patches: r.patches})
		}
		if !existed { // or the filter has it, and asking would miss the processor's cache
			s.presence.add(r)
		}
	}
	for _, change := range t.counts {
		change.database.add(change.Counts)
	}
	if t.remapped {
		databases := t.databases
		s.databases.Store(&databases)
	}
	if t.earliestFiled != 0 {
		s.deadlines.Committed(t.earliestFiled)
	}
	if !t.locks.sweeping {
		t.delay = s.arrears.filed(t.filed)
	}
	if len(t.garbage) > 0 {
		s.garbage.Lower(uint64(firstGarbage))
	}
	for _, o := range t.owners {
		o.spilled = false
	}
	tally(&s.deadBytes, t.deadBytes)
	s.stats.Commits.Add(1)
	s.stats.Changes.Add(t.changes)
	return nil
}

// fill writes the overlay and the bookkeeping that follows from it to batch.
func (t *Txn) fill(batch *pebble.Batch) {
	for _, r := range inCommitOrder(t.overlay.rows) {
		if !r.owner.dead() && !t.addPatch(batch, r) {
			r.addTo(batch)
		}
	}
	for _, o := range t.owners {
		if o.spilled {
			remove(batch, encoding.PrefixBuilding.Append(nil, o.id))
		}
		if o.dead() && (o.spilled || !o.fresh) {
			t.garbage = append(t.garbage, o.garbage())
		}
	}
	for _, change := range t.counts {
		if change.Counts != (encoding.Counts{}) {
			key := encoding.PrefixCounts.Append(t.Alloc(encoding.IDPrefixBytes), change.database.generation)
			_ = batch.Merge(key, change.Append(t.Alloc(40)), nil) // as in put
		}
	}
}

// inCommitOrder sorts a copy of many rows by key, because a memtable takes
// neighbours at a fraction of the cost. Blind writes may repeat a key, so they
// follow in their own order.
func inCommitOrder(rows []*row) []*row {
	const worthSorting = 128
	if len(rows) < worthSorting {
		return rows
	}
	sorted := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.cached })
	slices.SortFunc(sorted, func(a, b *row) int { return bytes.Compare(a.key, b.key) })
	for _, r := range rows {
		if !r.cached {
			sorted = append(sorted, r)
		}
	}
	return sorted
}

const (
	// minPatchedBytes is the size from which a row's edits are stored as patches.
	minPatchedBytes = 192
	// maxPatches bounds the patches that a read from disk has to gather.
	maxPatches = 24
)

// addPatch stores r as its difference from the committed row, if the cache has
// that and the difference is small.
func (t *Txn) addPatch(batch *pebble.Batch, r *row) bool {
	if len(r.value) < minPatchedBytes || len(r.value) > encoding.MaxPatchedBytes || !r.edited {
		return false
	}
	old, _ := t.store.cache.Get(r.key, &t.arena)
	if !old.Exists || old.Patches == maxPatches {
		return false
	}
	var small bool
	if t.scratch, small = encoding.AppendPatch(t.scratch[:0], old.Value, r.value, len(r.value)/3); small {
		_ = batch.Merge(r.key, t.scratch, nil) // as in put
		r.patches = old.Patches + 1
	}
	return small
}

// settle turns the changed keys into rows, and derives from each record's old
// and new state its deadline entry, the counts and the ownership of rows.
func (t *Txn) settle() {
	for _, k := range t.changed {
		k.unsettled = false
		k.Body() // in case it is still unread
		old, now := &k.settled, k.Value.record
		if !k.exists {
			now = encoding.Record{}
		}
		entry := ttlindex.Entry{At: old.Filed, Generation: k.database.generation, Name: k.Name()}
		now.Filed = ttlindex.Refile((*deadlineWriter)(t), entry, now.Next(), t.Horizon())

		counts := t.countsOf(k.database)
		counts.Count(old, -1)
		counts.Count(&now, 1)
		if old.ID != now.ID {
			t.refer(old.ID, -1)
			t.refer(now.ID, 1)
		}

		var stored []byte
		if k.exists {
			stored = now.Append(t.Alloc(encoding.MaxRecordHeaderBytes + len(now.Body)))
		} else if k.row.exists {
			t.deadBytes += int64(len(k.row.key) + k.storedBytes)
		}
		if k.exists != k.row.exists || !bytes.Equal(stored, k.row.value) {
			k.row.value, k.row.exists, k.storedBytes = stored, k.exists, len(stored)
			if !k.row.cached {
				k.row.cached = true
				t.overlay.rows = append(t.overlay.rows, &k.row)
			}
		}
		k.settled = now
	}
	t.changed = t.changed[:0]
}

// deadlineWriter is a transaction as the deadline index sees it.
type deadlineWriter Txn

func (w *deadlineWriter) File(entry ttlindex.Entry) {
	w.write(entry, true)
	w.filed++
	if w.earliestFiled == 0 || entry.At < w.earliestFiled {
		w.earliestFiled = entry.At
	}
}

func (w *deadlineWriter) Unfile(entry ttlindex.Entry) { w.write(entry, false) }

func (w *deadlineWriter) write(entry ttlindex.Entry, exists bool) {
	t := (*Txn)(w)
	t.writeBlind(entry.Append(t.Alloc(encoding.IDPrefixBytes+8+len(entry.Name))), nil, exists)
}

func (r *row) addTo(batch *pebble.Batch) {
	if r.exists {
		put(batch, r.key, r.value)
	} else {
		remove(batch, r.key)
	}
}

// put, remove and closeBatch drop errors that only an indexed batch, or one
// closed twice, can have.
func put(batch *pebble.Batch, key, value []byte) { _ = batch.Set(key, value, nil) }
func remove(batch *pebble.Batch, key []byte)     { _ = batch.Delete(key, nil) }
func closeBatch(batch *pebble.Batch)             { _ = batch.Close() }
