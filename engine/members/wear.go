package members

import "cairn/encoding"

// removalsPerRaise makes the seek that raises the floor a trifle for each removal.
const removalsPerRaise = 256

// RaiseFloor is called after a command's writes. Now and then it moves the floor
// up to the first row, so that a client that scans from 0, deletes what it finds
// and starts again does not step over all that it has deleted before.
func (t *Table) RaiseFloor() {
	if !t.sagging {
		return
	}
	t.sagging = false
	for key := range t.between(0, encoding.PositionEnd) {
		t.floor = positionOf(key)
		break
	}
}

// Only a table that is small beside the store's recent writes can be swamped by
// tombstones, and such a table is cheap to write afresh. These bound the pause
// that doing so causes.
const (
	maxRenewedRows  = 32 << 10
	maxRenewedBytes = 4 << 20
)

// Worn reports whether the owner should move count members of so many bytes to
// new rows. Moving one costs it about as much as copying cost rows. The answer
// keeps a renewal to a fraction of the work of the removals before it.
func (t *Table) Worn(count, bytes, cost int) bool {
	return count*cost <= maxRenewedRows && bytes <= maxRenewedBytes && t.removed > cost*(256+4*count+bytes/256) &&
		t.Value.Txn().HasSpace()
}

// renew moves every row of the value to where there are no tombstones.
func (t *Table) renew() {
	v := t.Value
	for key, value := range v.Rows(nil, nil) {
		if t.removed > 0 {
			v.DropRows() // the walk has begun, and goes on over the old rows
			t.removed = 0
		}
		v.PutRow(key, value)
	}
}
