package members

// A deleted row stays behind as a tombstone until Pebble next compacts it, and
// every walk and random pick has to step over it. Only a map that is small
// beside the store's recent writes can be swamped in this way, and such a map
// is cheap to write afresh. These bound the pause that doing so causes.
const (
	maxRenewedEntries = 32 << 10
	maxRenewedBytes   = 4 << 20
)

// Tidy is called after a command's writes. It packs a map that has shrunk to
// half its bounds, which drops all rows of the value, the owner's too. The gap
// keeps a map at the bounds from changing form with every command.
func (m *Map) Tidy() {
	switch {
	case !m.inRows:
	case m.count <= m.Bounds.Entries/2 && m.bytes <= m.Bounds.Bytes/2:
		m.repack()
	case m.count <= maxRenewedEntries && m.bytes <= maxRenewedBytes && m.removed > m.removalsPerRenewal():
		m.renew()
	}
}

// removalsPerRenewal makes a renewal cost a fraction of the removals before it.
func (m *Map) removalsPerRenewal() int { return 256 + 4*m.count + m.bytes/256 }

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
	m.inRows, m.removed, m.blobs = false, 0, 0
}

// renew moves every row of the value to where there are no tombstones.
func (m *Map) renew() {
	v := m.table.Value
	for key, value := range v.Rows(nil, nil) {
		if m.removed > 0 {
			v.DropRows() // the walk has begun, and goes on over the old rows
			m.removed = 0
		}
		v.PutRow(key, value)
	}
}
