package members

import (
	"errors"
	"fmt"

	"cairn/encoding"
)

// Check reads the whole table, and returns the number of rows that a scan finds.
func (t *Table) Check() (rows int, err error) {
	for key := range t.between(0, encoding.PositionEnd) {
		if name := key[nameOffset:]; positionOf(key) != t.Value.Txn().Seed().MemberPosition(name) {
			return 0, fmt.Errorf("member %.40q is at the wrong position", name)
		}
		rows++
	}
	return rows, nil
}

// Check reads the whole map, and makes sure that the value has no other rows
// than the map's and the given number of the owner's.
func (m *Map) Check(ownerRows int) error {
	if !m.inRows && m.table.Value.HasRows() {
		return errors.New("a packed map has rows")
	}
	rows, err := m.table.Check()
	if err != nil {
		return err
	}
	var count, bytes int
	for e := range m.All() {
		count++
		bytes += len(e.Name) + len(m.Value(&e))
		if e.chunked() {
			rows += chunkCount(e.Size)
		}
	}
	if count != m.count || bytes != m.bytes {
		return fmt.Errorf("the map holds %d entries of %d bytes, but counts %d of %d", count, bytes, m.count, m.bytes)
	}
	if err := m.checkDistinct(); err != nil {
		return err
	}
	stored := 0
	for range m.table.Value.RowKeys(nil, nil) {
		stored++
	}
	if stored != rows+ownerRows {
		return fmt.Errorf("the value has %d rows, but accounts for %d", stored, rows+ownerRows)
	}
	return nil
}

func (m *Map) checkDistinct() error {
	seen := make(map[string]bool)
	for e := range packedEntries(m.packed) {
		if seen[string(e.Name)] {
			return fmt.Errorf("member %.40q is packed twice", e.Name)
		}
		seen[string(e.Name)] = true
	}
	return nil
}
