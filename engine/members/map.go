// Package members maps the names in a hash or set to values, in one of two
// forms: packed into the key's record, or a row for each name.
package members

import (
	"encoding/binary"
	"iter"

	"cairn/engine"
)

// Bounds says how large a map may be in the packed form. Bytes counts names and
// values. Bounds steer writes and are no part of the format.
type Bounds struct{ Entries, Bytes int }

// PackedBytes is the usual byte bound. Each write stores a packed map whole, and
// beyond this size that costs more than the second row of the other form.
const PackedBytes = 4 << 10

// Map maps names to values, each with an optional deadline, which the map stores
// and its owner enforces. The owner keeps the map's state at the end of its body:
//
//	packed:   count<<1     | bytes | { name length | name | cell } ...
//	in rows:  count<<1 + 1 | bytes | state of the table | blobs
//
// The numbers are uvarints, and [Entry] describes a cell. A packed map is in
// insertion order and its value has no rows. Otherwise the cells are in a
// [Table], and the owner may keep rows of its own beside them.
type Map struct {
	// Bounds may be changed at any time.
	Bounds Bounds

	table Table
	count int
	bytes int // of all names and values

	inRows bool
	blobs  uint64 // the number of the latest blob

	packed []byte
	owned  bool // nothing else refers to packed, so it may be edited in place
}

// Open returns the map of v that state describes. An empty state is an empty
// map. It reads no row, and neither copies nor changes state.
func Open(v *engine.Value, state []byte, bounds Bounds) Map {
	m := Map{Bounds: bounds, table: Table{Value: v}}
	if len(state) == 0 {
		return m
	}
	head, state := uvarint(state)
	m.count, m.inRows = head>>1, head&1 != 0
	m.bytes, state = uvarint(state)
	if !m.inRows {
		m.packed = state
		return m
	}
	m.table, state = OpenTable(v, state)
	blobs, _ := uvarint(state)
	m.blobs = uint64(blobs)
	return m
}

// MaxStateBytes is the most that AppendState may add.
func (m *Map) MaxStateBytes() int {
	return len(m.packed) + 3*binary.MaxVarintLen64 + MaxTableStateBytes
}

// AppendState appends what the owner must store after a write.
func (m *Map) AppendState(dst []byte) []byte {
	if !m.inRows {
		dst = binary.AppendUvarint(dst, uint64(m.count)<<1)
		return append(binary.AppendUvarint(dst, uint64(m.bytes)), m.packed...)
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(m.count)<<1|1), uint64(m.bytes))
	return binary.AppendUvarint(m.table.AppendState(dst), m.blobs)
}

// Len returns the number of entries, expired or not.
func (m *Map) Len() int { return m.count }

// Packed reports whether the whole map is in its state.
func (m *Map) Packed() bool { return !m.inRows }

// RowBytes estimates the size of the map's rows.
func (m *Map) RowBytes() int {
	if !m.inRows {
		return 0
	}
	return TableBytes(m.count, m.bytes+m.count) // a cell begins with a byte or so
}

// Find returns the entry for name, which is not Found if there is none.
func (m *Map) Find(name []byte) Entry {
	if !m.inRows {
		return m.findPacked(name)
	}
	e := Entry{Name: name}
	if cell, ok := m.table.Get(name); ok {
		e.readCell(cell)
	}
	return e
}

// Value returns an entry's value, which is valid as long as the entry.
func (m *Map) Value(e *Entry) []byte {
	if !e.chunked() {
		return e.inline
	}
	value := make([]byte, 0, e.Size)
	for chunk := range m.Chunks(e) {
		value = append(value, chunk...)
	}
	return value
}

// Put stores a value and a deadline in the place of an entry from Find.
func (m *Map) Put(old *Entry, value []byte, deadline engine.Millis) {
	e := Entry{Name: old.Name, Deadline: deadline, Size: len(value), inline: value}
	if old.Found {
		m.forget(old)
	}
	m.count++
	m.bytes += e.weight()
	if !m.inRows && (m.count > m.Bounds.Entries || m.bytes > m.Bounds.Bytes) {
		m.unpack()
	}
	if e.chunked() {
		e.inline, e.blob = nil, m.writeBlob(value)
	}
	m.store(old, &e)
}

// SetDeadline changes the deadline of an entry that Find has found.
func (m *Map) SetDeadline(old *Entry, deadline engine.Millis) {
	e := *old
	e.Deadline = deadline
	m.store(old, &e)
}

// Remove deletes an entry that Find has found.
func (m *Map) Remove(e *Entry) {
	m.forget(e)
	if m.inRows {
		m.table.Delete(e.Name)
	} else {
		m.splice(e.start, e.end, nil)
	}
}

// forget takes an entry out of the totals and frees its blob.
func (m *Map) forget(e *Entry) {
	m.count--
	m.bytes -= e.weight()
	if e.chunked() {
		m.deleteBlob(e)
	}
}

func (m *Map) store(old, e *Entry) {
	if m.inRows {
		m.putRow(e)
	} else {
		m.splice(old.start, old.end, m.pack(e))
	}
}

func (m *Map) putRow(e *Entry) { m.table.Put(e.Name, e.appendCell(m.txn().Alloc(e.maxCellBytes()))) }

// All yields every entry, expired or not. The caller may change the map
// meanwhile, through Find, and may or may not see those changes.
func (m *Map) All() iter.Seq[Entry] {
	if m.inRows {
		return m.table.entries()
	}
	m.owned = false
	return packedEntries(m.packed)
}

// Scan is [Table.Scan] for either form. A packed map ends the scan in one
// call, whatever visit returns.
func (m *Map) Scan(cursor uint64, visit func(Entry) (more bool)) (next uint64) {
	if m.inRows {
		return m.table.Scan(cursor, func(name, cell []byte) bool { return visit(entryOf(name, cell)) })
	}
	for e := range m.All() {
		if Ahead(m.table.Value, cursor, e.Name) {
			visit(e)
		}
	}
	return 0
}

func (t *Table) entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for name, cell := range t.All() {
			if !yield(entryOf(name, cell)) {
				return
			}
		}
	}
}

func entryOf(name, cell []byte) Entry {
	e := Entry{Name: name}
	e.readCell(cell)
	return e
}

func (m *Map) txn() *engine.Txn { return m.table.Value.Txn() }
