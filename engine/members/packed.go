package members

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

// findPacked places an entry that it does not find at the end.
func (m *Map) findPacked(name []byte) Entry {
	e := Entry{Name: name}
	for rest := m.packed; len(rest) > 0; {
		start := len(m.packed) - len(rest)
		var candidate []byte
		if candidate, rest = cutName(rest); bytes.Equal(candidate, name) {
			e.start, e.end = start, len(m.packed)-len(e.readCell(rest))
			return e
		}
		rest = skipCell(rest)
	}
	e.start, e.end = len(m.packed), len(m.packed)
	return e
}

// PlaceInOrder makes the Put of an entry that was not found keep a packed map
// sorted by name. It has no effect on a map in rows.
func (m *Map) PlaceInOrder(e *Entry, compare func(a, b []byte) int) {
	for rest := m.packed; len(rest) > 0; {
		name, cell := cutName(rest)
		if compare(name, e.Name) > 0 {
			e.start = len(m.packed) - len(rest)
			e.end = e.start
			return
		}
		rest = skipCell(cell)
	}
}

// Sort puts a packed map in the order of its names.
func (m *Map) Sort(compare func(a, b []byte) int) {
	entries := slices.SortedFunc(packedEntries(m.packed), func(a, b Entry) int { return compare(a.Name, b.Name) })
	m.packed = m.txn().Alloc(len(m.packed))
	for _, e := range entries {
		m.packed = append(m.packed, m.pack(&e)...)
	}
}

func packedEntries(packed []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var e Entry
		for rest := packed; len(rest) > 0; {
			e.Name, rest = cutName(rest)
			if rest = e.readCell(rest); !yield(e) {
				return
			}
		}
	}
}

func cutName(b []byte) (name, rest []byte) {
	n, b := uvarint(b)
	return b[:n:n], b[n:]
}

// skipCell is readCell for a cell without a blob whose content is not wanted.
func skipCell(b []byte) []byte {
	head, b := uvarint(b)
	if head&1 != 0 {
		_, b = uvarint(b)
	}
	return b[head>>1:]
}

// pack returns an entry as the packed form holds it.
func (m *Map) pack(e *Entry) []byte {
	b := m.txn().Alloc(binary.MaxVarintLen32 + len(e.Name) + e.maxCellBytes())
	return e.appendCell(append(binary.AppendUvarint(b, uint64(len(e.Name))), e.Name...))
}

// splice replaces packed[start:end].
func (m *Map) splice(start, end int, with []byte) {
	size := len(m.packed) - (end - start) + len(with)
	if m.owned && size <= cap(m.packed) {
		m.packed = slices.Replace(m.packed, start, end, with...)
		return
	}
	if m.owned {
		size *= 2 // a second write is seldom the last
	}
	grown := append(m.txn().Alloc(size), m.packed[:start]...)
	m.packed, m.owned = append(append(grown, with...), m.packed[end:]...), true
}
