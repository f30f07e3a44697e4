package engine

// Replace gives v the body and rows of a value that belongs to no key, and that
// must not be used again. Unlike [Key.Set], it keeps v's deadlines and raises no
// event: it is for a command that finds rebuilding cheaper than editing.
func (v *Value) Replace(with *Value) {
	v.Adopt(with.record.Body)
	v.record.ID = with.record.ID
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

// BulkEdit begins an edit whose size follows the value's, not the command's.
func (v *Value) BulkEdit() BulkEdit {
	budget := &v.txn.store.budget
	return BulkEdit{v, v.txn.heldBytes + min(budget.HeapBytes, budget.TxnBytes)/4}
}

// Step is to be called between the small steps of the edit.
func (e BulkEdit) Step() {
	v := e.value
	if v.txn.heldBytes > e.heldLimit && !v.txn.owners[v.record.ID].isFresh() {
		v.modify()
		v.record.ID = v.Copy().record.ID
	}
}
