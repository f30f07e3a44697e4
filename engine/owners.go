package engine

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
	"cairn/engine/cache"
)

// owner tracks one ID through a transaction. Type logic never frees rows: at
// commit, an ID that no record refers to any more becomes garbage.
type owner struct {
	id encoding.ID
	// references is the change in the number of records that hold the ID.
	references int
	// fresh says that this transaction allocated the ID. Nobody else can reach
	// its rows, so they may be written ahead of the commit, which is a spill.
	fresh, spilled bool
	// newBytes is the size of the rows written under a fresh ID.
	newBytes int
}

// bulkyBytes is the size from which a new value's rows are neither cached nor
// noted one by one. That would be a third of its commit, and few are read singly.
const bulkyBytes = 256 << 10

func (o *owner) bulky() bool { return o != nil && (o.spilled || o.newBytes >= bulkyBytes) }

// spillBytes is how much of a new value a transaction keeps in memory. Pebble
// would keep a batch of half a memtable on the heap, and flush it by itself.
func (s *Store) spillBytes() int64 { return min(s.budget.MemtableBytes/4, 4<<20) }

func (o *owner) isFresh() bool { return o != nil && o.fresh }

func (o *owner) dead() bool { return o != nil && (o.references < 0 || o.fresh && o.references == 0) }

func (o *owner) garbage() encoding.Garbage {
	return encoding.Garbage{Prefix: encoding.PrefixMember, ID: o.id}
}

func (t *Txn) newOwner() *owner {
	id, err := t.store.ids.take()
	t.check(err)
	t.owners[id] = &owner{id: id, fresh: true}
	return t.owners[id]
}

func (t *Txn) refer(id encoding.ID, change int) {
	if id == 0 {
		return
	}
	if t.owners[id] == nil {
		t.owners[id] = &owner{id: id}
	}
	t.owners[id].references += change
}

// spill writes the rows of fresh IDs to Pebble. Each ID is marked as building
// in the same batch, so that an abort or a start-up can find its rows.
func (t *Txn) spill() {
	if err := t.store.CheckSpace(); err != nil {
		t.Abort(err)
	}
	batch := t.store.db.NewBatch()
	defer closeBatch(batch)
	o := &t.overlay
	if o.spilled == nil {
		o.spilled = cache.NewHeapFilter(int(t.store.spillBytes() / 2))
	}
	var spilled []*row
	o.rows = slices.DeleteFunc(o.rows, func(r *row) bool {
		if !r.owner.isFresh() {
			return false
		}
		if !r.owner.spilled {
			r.owner.spilled = true
			put(batch, encoding.PrefixBuilding.Append(nil, r.owner.id), r.owner.garbage().Append(nil))
		}
		spilled = append(spilled, r)
		delete(o.byKey, string(r.key))
		return true
	})
	for _, r := range inCommitOrder(spilled) {
		r.addTo(batch)
	}
	o.ordered, o.sorted = nil, 0
	t.heldBytes -= t.unspilled
	t.unspilled = 0
	t.check(batch.Commit(pebble.NoSync))
	t.outdateScanners()
	for _, r := range spilled {
		o.spilled.Add(r.key)
		t.store.presence.add(r)
	}
}

// abandonSpilled turns what an unfinished transaction has spilled into garbage.
func (t *Txn) abandonSpilled() {
	var abandoned []encoding.Garbage
	for _, o := range t.owners {
		if o.spilled {
			abandoned = append(abandoned, o.garbage())
		}
	}
	if err := t.store.abandon(abandoned); err != nil {
		t.store.log.Error("An unfinished value stays on disk until the next start", "cause", err)
	}
}

// abandonBuilding turns what the last run left unfinished into garbage.
func (s *Store) abandonBuilding() error {
	var abandoned []encoding.Garbage
	lower, upper := encoding.PrefixBuilding.Span()
	err := each(s.db, lower, upper, func(row *pebble.Iterator) error {
		garbage, err := parseGarbage(row)
		abandoned = append(abandoned, garbage)
		return err
	})
	if err != nil {
		return err
	}
	return s.abandon(abandoned)
}

// abandon hands things marked as building to the reclaimer.
func (s *Store) abandon(building []encoding.Garbage) error {
	if len(building) == 0 {
		return nil
	}
	batch := s.db.NewBatch()
	defer closeBatch(batch)
	for _, garbage := range building {
		remove(batch, encoding.PrefixBuilding.Append(nil, garbage.ID))
	}
	first, err := s.discard(batch, building)
	if err == nil {
		err = batch.Commit(pebble.NoSync)
		s.garbage.Lower(uint64(first))
	}
	return err
}

// discard queues garbage in batch. The caller lowers the garbage floor to first
// once the batch is applied. The queue is ordered by new IDs, not by the dead
// ones, so that it is only ever appended to.
func (s *Store) discard(batch *pebble.Batch, garbage []encoding.Garbage) (first encoding.ID, err error) {
	for i, g := range garbage {
		order, err := s.ids.take()
		if err != nil {
			return 0, err
		}
		if i == 0 {
			first = order
		}
		put(batch, encoding.PrefixGarbage.Append(nil, order), g.Append(nil))
	}
	return first, nil
}

func parseGarbage(row *pebble.Iterator) (encoding.Garbage, error) {
	value, readErr := row.ValueAndErr()
	garbage, err := encoding.ParseGarbage(value)
	return garbage, errors.Join(readErr, err)
}
