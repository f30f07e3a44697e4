package members

import (
	"encoding/binary"
	"iter"

	"cairn/encoding"
	"cairn/engine"
)

// The first bytes of the row keys that this package uses.
const (
	memberTag = 'm'
	chunkTag  = 'c'
)

// Table keeps a row for each name among the rows of a value:
//
//	'm' | position (7 bytes) | name -> value
//
// A position is a seeded hash of the name, so it is both a scan cursor that
// needs no state and a way to find a member at random. Its owner keeps the
// count, and stores the table's state, which is two uvarints:
//
//	removed | floor
//
// A deleted row stays behind as a tombstone until Pebble next compacts it, and
// every walk and random pick has to step over it. The state bounds that cost.
type Table struct {
	Value *engine.Value

	removed int               // rows deleted since the rows were last written afresh
	floor   encoding.Position // no row lies below it
	sagging bool              // it is time to raise floor
}

// MaxTableStateBytes is the most that [Table.AppendState] may add.
const MaxTableStateBytes = 2 * binary.MaxVarintLen64

// OpenTable returns the table whose state starts b, and what follows the state.
func OpenTable(v *engine.Value, b []byte) (t Table, rest []byte) {
	removed, b := uvarint(b)
	floor, b := uvarint(b)
	return Table{Value: v, removed: removed, floor: encoding.Position(floor)}, b
}

// AppendState appends what the owner must store after a write.
func (t *Table) AppendState(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(t.removed)), uint64(t.floor))
}

const nameOffset = 1 + encoding.PositionBytes

// TableBytes returns the size of a table of count rows, with so many bytes of names and values.
func TableBytes(count, bytes int) int { return count*(encoding.IDPrefixBytes+nameOffset) + bytes }

// Get returns the value stored under name.
func (t *Table) Get(name []byte) ([]byte, bool) {
	if len(name) > engine.MaxNameBytes {
		return nil, false
	}
	return t.Value.Row(t.rowKey(name))
}

// Put stores value under name. A name over [engine.MaxNameBytes] aborts the
// transaction.
func (t *Table) Put(name, value []byte) {
	if len(name) > engine.MaxNameBytes {
		t.Value.Txn().Abort(engine.ErrNameTooLong)
	}
	key := t.rowKey(name)
	t.floor = min(t.floor, positionOf(key))
	t.Value.PutRow(key, value)
}

// Delete removes name.
func (t *Table) Delete(name []byte) {
	t.Value.DeleteRow(t.rowKey(name))
	t.removed++
	t.sagging = t.sagging || t.removed%removalsPerRaise == 0
}

// All yields every name and value in order of position. Both are valid until
// the next step.
func (t *Table) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for key, value := range t.between(0, encoding.PositionEnd) {
			if !yield(key[nameOffset:], value) {
				return
			}
		}
	}
}

// Scan visits members from cursor on, until soon after visit has had enough, and
// returns the cursor of the next one, or zero if there is none. It stops only
// between positions, so a member that is present throughout a scan is visited
// exactly once.
func (t *Table) Scan(cursor uint64, visit func(name, value []byte) (more bool)) (next uint64) {
	more, last := true, encoding.Position(0)
	for key, value := range t.between(min(encoding.Position(cursor), encoding.PositionEnd), encoding.PositionEnd) {
		at := positionOf(key)
		if !more && at != last {
			return uint64(at)
		}
		more, last = visit(key[nameOffset:], value), at
	}
	return 0
}

// Ahead reports whether a scan that has come to cursor has yet to visit name.
// With it, a value that has left its Table in mid-scan can finish that scan.
func Ahead(v *engine.Value, cursor uint64, name []byte) bool {
	return cursor == 0 || uint64(v.Txn().Seed().MemberPosition(name)) >= cursor
}

// between yields the whole keys and the values of the rows in [from, to).
func (t *Table) between(from, to encoding.Position) iter.Seq2[[]byte, []byte] {
	return t.Value.Rows(t.bound(max(from, t.floor)), t.bound(to))
}

func (t *Table) rowKey(name []byte) []byte {
	return t.appendRowKey(t.Value.Txn().Alloc(nameOffset+len(name)), name)
}

func (t *Table) appendRowKey(dst, name []byte) []byte {
	return append(t.Value.Txn().Seed().MemberPosition(name).Append(append(dst, memberTag)), name...)
}

// bound returns the start of the row keys at a position.
func (t *Table) bound(at encoding.Position) []byte {
	return at.Append(append(t.Value.Txn().Alloc(nameOffset), memberTag))
}

func positionOf(rowKey []byte) encoding.Position { return encoding.ReadPosition(rowKey[1:]) }
