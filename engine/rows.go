package engine

import (
	"bytes"
	"iter"
	"unsafe"

	"github.com/cockroachdb/pebble/v2"
	"github.com/tidwall/btree"

	"cairn/encoding"
	"cairn/engine/cache"
)

// row is a write that has not been committed.
type row struct {
	key, value []byte
	exists     bool
	cached     bool   // whether rows of its kind are read through the cache
	edited     bool   // whether it is likely to resemble the committed row
	patches    uint8  // stored since it was last stored whole, once committed
	owner      *owner // of a member row
}

// rowOverheadBytes is about what a row costs beyond its key and value.
const rowOverheadBytes = 128

func (r *row) size() int { return len(r.key) + len(r.value) + rowOverheadBytes }

// overlay holds a transaction's writes, one row for each stored key, so that a
// row written many times is committed once.
type overlay struct {
	rows  []*row
	byKey map[string]*row // member and meta rows; records are found by their Key
	// ordered holds rows[:sorted]. Few transactions read ranges, so it is
	// brought up to date only when one does.
	ordered *btree.BTreeG[*row]
	sorted  int
	// spilled knows of most rows that were never spilled. Without it, each new
	// member of a value that is being built would cost a search.
	spilled *cache.Filter
}

func (o *overlay) reset() {
	*o = overlay{rows: emptied(o.rows), byKey: emptiedMap(o.byKey)}
}

// view returns the rows in key order, unaffected by rows added later.
func (o *overlay) view() *btree.BTreeG[*row] {
	if o.ordered == nil {
		less := func(a, b *row) bool { return bytes.Compare(a.key, b.key) < 0 }
		o.ordered = btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
	}
	for _, r := range o.rows[o.sorted:] {
		o.ordered.Set(r)
	}
	o.sorted = len(o.rows)
	return o.ordered.Copy()
}

// asString views bytes that will not change as a map key.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// write puts or deletes a member or meta row.
func (t *Txn) write(key, value []byte, exists bool, own *owner) {
	r, grown := t.overlay.byKey[string(key)], 0
	if r == nil {
		r = t.rowSlab.new()
		r.key, r.cached, r.edited, r.owner = t.arena.Clone(key), true, !own.isFresh(), own
		t.overlay.byKey[asString(r.key)] = r
		t.overlay.rows = append(t.overlay.rows, r)
		grown = r.size()
	}
	grown += len(value) - len(r.value)
	r.value, r.exists = t.arena.Clone(value), exists
	t.hold(grown)
	if own.isFresh() {
		own.newBytes += max(grown, 0)
		if t.unspilled += int64(grown); t.unspilled > t.store.spillBytes() {
			t.spill()
		}
	}
}

// writeBlind puts or deletes a row that no transaction reads by key. It takes
// over key and value.
func (t *Txn) writeBlind(key, value []byte, exists bool) {
	r := t.rowSlab.new()
	r.key, r.value, r.exists = key, value, exists
	t.overlay.rows = append(t.overlay.rows, r)
}

// read returns a member or meta row as the transaction sees it.
func (t *Txn) read(key []byte, own *owner) ([]byte, bool) {
	if r := t.overlay.byKey[string(key)]; r != nil {
		if !r.exists {
			return nil, false
		}
		return r.value, true
	}
	if !own.isFresh() {
		return t.readStored(key)
	}
	if !own.spilled || !t.overlay.spilled.MayHold(key) || t.store.presence.lacks(key) {
		return nil, false
	}
	t.willSearch()
	value, err := get(t.store.db, key)
	if t.check(err); value == nil {
		t.store.presence.fruitless.Add(1)
	}
	return value, value != nil
}

// readStored returns a committed row. The transaction holds its key's lock, or
// else reads from a snapshot, which the cache knows nothing of.
func (t *Txn) readStored(key []byte) ([]byte, bool) {
	if known, hit := t.cached(key); hit {
		return known.Value, known.Exists
	}
	return t.take(key, t.seek(key))
}

func (t *Txn) cached(key []byte) (known cache.Row, hit bool) {
	if t.snapshot == nil {
		known, hit = t.store.cache.Get(key, &t.arena)
		hit = hit || t.store.presence.lacks(key)
	}
	if !known.Exists {
		known.Value = nil
	}
	return known, hit
}

// take returns, and caches, the outcome of a seek.
func (t *Txn) take(key []byte, found bool) (value []byte, exists bool) {
	if found {
		t.probe.timed(func() { value = t.arena.Clone(t.load(lazyValue{stored: t.probe.last})) })
	}
	if t.snapshot == nil {
		// Nothing says how many patches it took, so its next write is whole.
		t.store.cache.Put(key, cache.Row{Value: value, Exists: found, Patches: maxPatches})
	}
	return value, found
}

func (t *Txn) reader() pebble.Reader {
	if t.snapshot != nil {
		return t.snapshot
	}
	return t.store.db
}

// lazyValue is the value of the row that a scan is at. It is fetched only on
// request, because a large one lies in another file.
type lazyValue struct {
	pending []byte
	stored  *pebble.Iterator
}

func (v lazyValue) len() int {
	if v.stored == nil {
		return len(v.pending)
	}
	value := v.stored.LazyValue()
	return value.Len()
}

// bareType returns, without fetching it, the type of a record that lies in a
// blob file and has no deadline and no rows. For any other it returns None.
func (v lazyValue) bareType() encoding.Type {
	if v.stored == nil {
		return encoding.None
	}
	value := v.stored.LazyValue()
	attribute, _ := value.TryGetShortAttribute()
	return encoding.Type(attribute)
}

func (t *Txn) load(v lazyValue) []byte {
	if v.stored == nil {
		return v.pending
	}
	value, err := v.stored.ValueAndErr()
	t.check(err)
	return value
}

// scan yields the rows in [lower, upper): those in from, if it is not nil,
// under the transaction's own writes.
func (t *Txn) scan(from pebble.Reader, lower, upper []byte) iter.Seq2[[]byte, lazyValue] {
	return func(yield func([]byte, lazyValue) bool) {
		if bytes.Compare(lower, upper) >= 0 {
			return
		}
		var stored *pebble.Iterator
		if from != nil {
			scanner := t.openScanner(from, lower, upper)
			defer t.releaseScanner(scanner)
			stored = scanner.Iterator
			stored.First()
		}
		// storedBefore yields the stored rows below key, and skips one at key.
		storedBefore := func(key []byte) bool {
			if stored == nil {
				return true
			}
			// NextPrefix leaps over a hot row's old versions, which Next would walk.
			for ; stored.Valid(); stored.NextPrefix() {
				order := bytes.Compare(stored.Key(), key)
				if order > 0 {
					break
				}
				if order < 0 && !yield(stored.Key(), lazyValue{stored: stored}) {
					return false
				}
			}
			t.check(stored.Error())
			return true
		}
		more := true
		if len(t.overlay.rows) > 0 {
			t.overlay.view().Ascend(&row{key: lower}, func(r *row) bool {
				if bytes.Compare(r.key, upper) >= 0 {
					return false
				}
				more = storedBefore(r.key) && (!r.exists || yield(r.key, lazyValue{pending: r.value}))
				return more
			})
		}
		if more {
			storedBefore(upper)
		}
	}
}
