package engine

// SortBytes bounds what a command may hold in memory in order to sort it.
func (t *Txn) SortBytes() int { return int(max(t.store.budget.HeapBytes/2, 32<<20)) }

// CheckRoom gives up the transaction if it would be too large with so many more
// bytes. It is for memory that is free again when the command ends.
func (t *Txn) CheckRoom(bytes int) {
	t.hold(bytes)
	t.hold(-bytes)
}

// ReadEach is [Txn.Read] for a command that needs many keys side by side. A name
// is opened once however often it is given, and all the bodies together must
// fit in the transaction.
func ReadEach[T any](t *Txn, db int, names [][]byte, open func(*Key) (T, error)) (opened []T, err error) {
	opened = make([]T, len(names))
	firstAt, bytes := map[string]int{}, 0
	for i, name := range names {
		k := t.Read(db, name) // a repeated name is a hit or a miss each time
		if first, repeated := firstAt[asString(name)]; repeated {
			opened[i] = opened[first]
			continue
		}
		if opened[i], err = open(k); err != nil {
			return nil, err
		}
		firstAt[asString(name)] = i
		bytes += keyOverheadBytes + len(name) + len(k.Body())
		t.CheckRoom(bytes)
	}
	return opened, nil
}

// Replace gives v the body and rows of a value that belongs to no key, and that
// must not be used again. Unlike [Key.Set], it keeps v's deadlines and raises no
// event: it is for a command that finds rebuilding cheaper than editing.
func (v *Value) Replace(with *Value) {
	v.Adopt(with.record.Body)
	v.record.ID = with.record.ID
}

// HasSpace reports whether the disk takes new values. Work that is only meant to
// save time must not make one otherwise, or it would fail a command that deletes.
func (t *Txn) HasSpace() bool { return t.store.CheckSpace() == nil }

// MayRebuild reports whether a command may remove so many elements by copying the
// rest. A full disk takes only a small copy, so that is tried as a last resort.
func (t *Txn) MayRebuild(removed int) bool {
	return t.HasSpace() || int64(removed)*rowOverheadBytes > t.store.budget.TxnBytes/4
}

// BulkEdit lets one command edit more of a value than a transaction can hold.
//
// Changes to published rows wait in memory for the commit, while rows under an
// ID that nobody else can see go to disk as they pile up. So once an edit has
// grown large, the value moves to a copy of its rows and the edit goes on there.
type BulkEdit struct {
	value     *Value
	heldLimit int64
}

// BulkEdit begins an edit of up to edited elements, among the value's total.
//
// A copy costs as much as the whole value. So only an edit of a real share of it
// moves early, to spare memory; a lesser one moves when it would otherwise fail.
func (v *Value) BulkEdit(edited, total int) BulkEdit {
	const realShare = 4 // one element in so many
	budget, held := &v.txn.store.budget, v.txn.heldBytes
	room := (budget.TxnBytes - held) / 4 * 3
	if edited >= total/realShare && v.txn.HasSpace() {
		room = min(room, budget.HeapBytes/4, budget.TxnBytes/4)
	}
	return BulkEdit{v, held + room}
}

// Step is to be called between the small steps of the edit.
func (e BulkEdit) Step() {
	v := e.value
	if v.txn.heldBytes > e.heldLimit && !v.txn.owners[v.record.ID].isFresh() {
		v.modify()
		v.record.ID = v.Copy().record.ID
	}
}
