package members

import (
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
// needs no state and a way to find a member at random. A Table stores nothing
// else: its owner keeps the count.
type Table struct{ Value *engine.Value }

const nameOffset = 1 + encoding.PositionBytes

// Get returns the value stored under name.
func (t Table) Get(name []byte) ([]byte, bool) {
	if len(name) > engine.MaxNameBytes {
		return nil, false
	}
	return t.Value.Row(t.rowKey(name))
}

// Put stores value under name. A name over [engine.MaxNameBytes] aborts the
// transaction.
func (t Table) Put(name, value []byte) {
	if len(name) > engine.MaxNameBytes {
		t.Value.Txn().Abort(engine.ErrNameTooLong)
	}
	t.Value.PutRow(t.rowKey(name), value)
}

// Delete removes name.
func (t Table) Delete(name []byte) { t.Value.DeleteRow(t.rowKey(name)) }

// All yields every name and value in order of position. Both are valid until
// the next step.
func (t Table) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for key, value := range t.between(0, encoding.PositionEnd) {
			if !yield(key[nameOffset:], value) {
				return
			}
		}
	}
}

// Scan visits about count members from cursor on, and returns the cursor of the
// next one, or zero if there is none. It stops only between positions, so a
// member that is present throughout a scan is visited exactly once.
func (t Table) Scan(cursor uint64, count int, visit func(name, value []byte)) (next uint64) {
	return t.ScanWhile(cursor, func(name, value []byte) bool {
		visit(name, value)
		count--
		return count > 0
	})
}

// ScanWhile is Scan for a caller that says when it has seen enough.
func (t Table) ScanWhile(cursor uint64, visit func(name, value []byte) (more bool)) (next uint64) {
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
func (t Table) between(from, to encoding.Position) iter.Seq2[[]byte, []byte] {
	return t.Value.Rows(t.bound(from, 0), t.bound(to, 0))
}

func (t Table) rowKey(name []byte) []byte {
	return append(t.bound(t.Value.Txn().Seed().MemberPosition(name), len(name)), name...)
}

// bound returns the start of the row keys at a position, with room for a name.
func (t Table) bound(at encoding.Position, nameBytes int) []byte {
	return at.Append(append(t.Value.Txn().Alloc(nameOffset+nameBytes), memberTag))
}

func positionOf(rowKey []byte) encoding.Position { return encoding.ReadPosition(rowKey[1:]) }
