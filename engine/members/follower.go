package members

import (
	"bytes"

	"cairn/encoding"
)

const (
	// lookupCost is about how many rows a walk passes in the time of one lookup.
	lookupCost = 4
	// followedBytes is how much of its keys a follower reads at a time.
	followedBytes = 4 << 10
)

// Tester returns a function that reports whether m has a name, for one walk of
// another map. Neither map may change meanwhile.
//
// All tables keep their names in the same order. So two of like size are walked
// side by side, which reads the disk in order and spares the cache.
func (m *Map) Tester(walked *Map) func(name []byte) bool {
	if m.inRows && walked.inRows && m.count <= lookupCost*walked.count {
		return (&follower{table: &m.table}).has
	}
	return func(name []byte) bool { return m.Find(name).Found }
}

// follower finds names in a table, if it is asked for them in the table's order.
type follower struct {
	table    *Table
	ahead    []byte // row keys, end to end
	ends     []int
	at, next int  // the offset and index of the first key that has not been passed
	last     bool // no row follows those ahead
	key      []byte
}

func (f *follower) has(name []byte) bool {
	f.key = f.table.appendRowKey(f.key[:0], name)
	for {
		for ; f.next < len(f.ends); f.at, f.next = f.ends[f.next], f.next+1 {
			if order := bytes.Compare(f.ahead[f.at:f.ends[f.next]], f.key); order >= 0 {
				return order == 0
			}
		}
		if f.last {
			return false
		}
		f.readOn()
	}
}

func (f *follower) readOn() {
	f.ahead, f.ends, f.at, f.next = f.ahead[:0], f.ends[:0], 0, 0
	for key := range f.table.Value.RowKeys(f.key, f.table.bound(encoding.PositionEnd)) {
		f.ahead = append(f.ahead, key...)
		if f.ends = append(f.ends, len(f.ahead)); len(f.ahead) >= followedBytes {
			return
		}
	}
	f.last = true
}
