package members

// Tidy is called after a command's writes. It packs a map that has shrunk to
// half its bounds, which drops all rows of the value, the owner's too. The gap
// keeps a map at the bounds from changing form with every command.
func (m *Map) Tidy() {
	switch {
	case !m.inRows:
	case m.count <= m.Bounds.Entries/2 && m.bytes <= m.Bounds.Bytes/2:
		m.repack()
	case m.table.Worn(m.count, m.bytes, 1):
		m.table.renew()
	default:
		m.table.RaiseFloor()
	}
}

func (m *Map) unpack() {
	for e := range packedEntries(m.packed) {
		m.putRow(&e)
	}
	m.inRows, m.packed, m.owned = true, nil, false
}

func (m *Map) repack() {
	if m.count > 0 {
		for e := range m.table.entries() {
			m.splice(len(m.packed), len(m.packed), m.pack(&e))
		}
	}
	m.table.Value.DropRows()
	m.inRows, m.table, m.blobs = false, Table{Value: m.table.Value}, 0
}
