package stream

// ackedAhead finds the entries that no group has pending, if it is asked about
// each entry in order. It walks the entries and each group's pending ones side by
// side, a batch at a time, at a small part of the cost of a search for each.
type ackedAhead struct {
	stream *Stream
	last   ID   // of the batch
	acked  []ID // those in the batch that have not been asked about
}

// has reports whether an entry is acknowledged. The caller says about how many
// more it will ask about, so that a small trim reads little.
func (a *ackedAhead) has(id ID, expected int) bool {
	if a.last.Less(id) {
		a.readOn(id, min(expected, stepEntries))
	}
	if len(a.acked) == 0 || a.acked[0] != id {
		return false
	}
	a.acked = a.acked[1:]
	return true
}

func (a *ackedAhead) readOn(first ID, count int) {
	s := a.stream
	for key := range s.entries.AscendHeads(s.rank(first)) {
		a.last = decodeID(key)
		if a.acked = append(a.acked, a.last); len(a.acked) >= count {
			break
		}
	}
	for g := range s.Groups() {
		if a.acked = g.withoutPending(a.acked); len(a.acked) == 0 {
			break
		}
	}
}

// withoutPending deletes those that are pending from one or more IDs in order.
func (g *Group) withoutPending(ids []ID) []ID {
	kept := ids[:0]
	for key := range g.byID.From(g.stream.idKey(ids[0])) {
		pending := decodeID(key)
		for ; len(ids) > 0 && !pending.Less(ids[0]); ids = ids[1:] {
			if ids[0] != pending {
				kept = append(kept, ids[0])
			}
		}
		if len(ids) == 0 {
			break
		}
	}
	return append(kept, ids...)
}
