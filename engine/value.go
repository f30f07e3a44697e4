package engine

import (
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
	"cairn/engine/cache"
)

// Value is what type logic works on: a small body, kept in the key's record,
// and any number of private rows. The meaning of both is the type's own.
//
// A value exists from its first Save. Its rows live under an ID that the engine
// allocates at the first PutRow and reclaims when no key refers to it.
type Value struct {
	txn    *Txn
	key    *Key // nil for a value made by NewValue
	exists bool
	unread bool // the body has not been fetched yet
	record encoding.Record
}

// MaxRowBytes is the most that a body or a row should hold. Larger data is cut
// into rows, or it would slow every read of its neighbours.
const MaxRowBytes = 32 << 10

// NewValue returns an empty value that belongs to no key. It may grow beyond
// memory. [Key.Set] publishes it all at once; otherwise it is scratch space,
// which even a transaction that only reads may use.
func (t *Txn) NewValue(kind encoding.Type) *Value {
	return &Value{txn: t, record: encoding.Record{Type: kind}}
}

// Txn returns the transaction that the value belongs to.
func (v *Value) Txn() *Txn { return v.txn }

// Key returns the key that holds the value, or nil.
func (v *Value) Key() *Key { return v.key }

// Exists reports whether the value has been saved and not cleared since.
func (v *Value) Exists() bool { return v.exists }

// Type returns the value's type, or None if it does not exist.
func (v *Value) Type() encoding.Type {
	if !v.exists {
		return encoding.None
	}
	return v.record.Type
}

// Body returns what was last saved. It is empty if the value does not exist.
func (v *Value) Body() []byte {
	if v.unread {
		v.key.fetchBody()
	}
	return v.record.Body
}

// HasRows reports whether a row has been put since the last DropRows.
func (v *Value) HasRows() bool { return v.record.ID != 0 }

// Save replaces the body, and creates the key if it did not exist. A record
// that ends up as it was is not written.
func (v *Value) Save(body []byte) { v.Adopt(v.txn.arena.Clone(body)) }

// Adopt is Save without the copy, for a body built in [Txn.Alloc] memory that
// the caller will not modify again.
func (v *Value) Adopt(body []byte) {
	if k := v.key; k != nil {
		k.modify()
		v.txn.hold(len(body) - k.heldBodyBytes)
		k.heldBodyBytes, k.emptied = len(body), false
		if !v.exists {
			k.Notify(ClassNew, "new")
		}
	}
	v.record.Body, v.exists, v.unread = body, true, false
}

// Clear removes the value, because its last element has gone. The key goes
// with it, and the next [Key.Notify] is followed by a "del" event. A later Save
// starts a new key without a deadline.
func (v *Value) Clear() {
	if k := v.key; k != nil && v.exists {
		k.modify()
		k.emptied = true
	}
	v.exists, v.unread, v.record = false, false, encoding.Record{Type: v.record.Type}
}

// FieldDeadlines returns what SetFieldDeadlines last recorded.
func (v *Value) FieldDeadlines() (due, lapse Millis) { return v.record.Due, v.record.Lapse }

// SetFieldDeadlines records when the value's first element expires, and when
// its last one does if all of them have a deadline. After due, the sweeper calls
// [Kind.Expire]; after lapse, the key counts as gone. Due may be early, and
// Lapse must be exact.
func (v *Value) SetFieldDeadlines(due, lapse Millis) {
	if due != v.record.Due || lapse != v.record.Lapse {
		v.modify()
		v.record.Due, v.record.Lapse = due, lapse
	}
}

// Row returns the row stored under key.
func (v *Value) Row(key []byte) ([]byte, bool) {
	if v.record.ID == 0 {
		return nil, false
	}
	return v.txn.read(v.storedKey(key), v.txn.owners[v.record.ID])
}

// ReadRow copies to dst what a row holds from an offset on, and returns how many
// bytes that was. Unlike Row, it takes no new memory for a row in the cache.
func (v *Value) ReadRow(dst, key []byte, offset int) (n int, exists bool) {
	var known cache.Row
	var hit bool
	if t, stored := v.txn, v.storedKey(key); t.snapshot == nil && t.overlay.byKey[string(stored)] == nil {
		known, hit = t.store.cache.Get(stored, &t.lastRead)
	}
	if !hit {
		known.Value, known.Exists = v.Row(key)
	}
	return copy(dst, known.Value[min(offset, len(known.Value)):]), known.Exists
}

// PutRow stores a row. It need not be followed by Save if the body is the same.
func (v *Value) PutRow(key, value []byte) {
	v.modify()
	if v.record.ID == 0 {
		v.record.ID = v.txn.newOwner().id
	}
	v.txn.write(v.storedKey(key), value, true, v.txn.owners[v.record.ID])
}

// DeleteRow removes a row.
func (v *Value) DeleteRow(key []byte) {
	if v.record.ID != 0 {
		v.modify()
		v.txn.deadBytes += int64(len(key)) + typicalRowBytes
		v.txn.write(v.storedKey(key), nil, false, v.txn.owners[v.record.ID])
	}
}

// typicalRowBytes stands in for the size of a row that is deleted unread.
const typicalRowBytes = 32

// DropRows removes every row, in constant time.
func (v *Value) DropRows() {
	if v.record.ID != 0 {
		v.modify()
		v.record.ID = 0
	}
}

// Rows yields the rows in [lower, upper) in key order. A nil upper means no
// bound. The caller may write meanwhile, and may or may not see those writes.
func (v *Value) Rows(lower, upper []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range v.scan(lower, upper) {
			if !yield(key[encoding.IDPrefixBytes:], v.txn.load(value)) {
				return
			}
		}
	}
}

// RowKeys is Rows without the cost of reading large values.
func (v *Value) RowKeys(lower, upper []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for key := range v.scan(lower, upper) {
			if !yield(key[encoding.IDPrefixBytes:]) {
				return
			}
		}
	}
}

// RowSizes is RowKeys with the length of each row's value.
func (v *Value) RowSizes(lower, upper []byte) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		for key, value := range v.scan(lower, upper) {
			if !yield(key[encoding.IDPrefixBytes:], value.len()) {
				return
			}
		}
	}
}

func (v *Value) scan(lower, upper []byte) iter.Seq2[[]byte, lazyValue] {
	t, id := v.txn, v.record.ID
	first, end := encoding.PrefixMember.SpanOf(id)
	if upper != nil {
		end = append(encoding.PrefixMember.Append(nil, id), upper...)
	}
	var from pebble.Reader
	if own := t.owners[id]; id != 0 && !own.isFresh() {
		from = t.reader()
	} else if own != nil && own.spilled {
		from = t.store.db // a snapshot may predate the spill
	}
	return t.scan(from, append(first, lower...), end)
}

// Copy returns a value that belongs to no key, with copies of all the rows.
func (v *Value) Copy() *Value {
	twin := &Value{txn: v.txn, exists: v.exists, record: v.record}
	twin.record.ID, twin.record.Body = 0, v.Body()
	for key, value := range v.Rows(nil, nil) {
		twin.PutRow(key, value)
	}
	return twin
}

// Corrupt gives up the transaction, because stored bytes make no sense.
func (v *Value) Corrupt(what string) {
	v.txn.check(fmt.Errorf("%w: %s", encoding.ErrCorrupt, what))
}

func (v *Value) modify() {
	if v.key != nil {
		v.key.modify()
	}
}

// storedKey returns a row's full key, valid until the next call.
func (v *Value) storedKey(key []byte) []byte {
	t := v.txn
	t.scratch = append(encoding.PrefixMember.Append(t.scratch[:0], v.record.ID), key...)
	return t.scratch
}
