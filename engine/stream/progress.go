package stream

// Unknown is a count of entries read that cannot be worked out, because
// deletions have left gaps.
const Unknown = -1

// position returns how many entries were ever added up to and including id,
// where the stream's counters settle that, and otherwise Unknown.
func (s *Stream) position(id ID) int64 {
	switch {
	case s.EntriesAdded == 0:
		return 0
	case s.LastID.Less(id):
		return Unknown
	case s.Len() == 0:
		return s.EntriesAdded
	case !id.IsZero() && id.Less(s.MaxDeletedID):
		return Unknown
	case id == s.LastID:
		return s.EntriesAdded
	case !s.MaxDeletedID.Less(s.firstID), s.firstID.Less(id):
		return Unknown
	case id == s.firstID:
		return s.EntriesAdded - int64(s.Len()) + 1
	default:
		return s.EntriesAdded - int64(s.Len())
	}
}

// countsExactly reports whether the group knows how many entries it has read,
// with no deleted entry ahead of it to spoil the count.
func (g *Group) countsExactly() bool {
	deleted := g.stream.MaxDeletedID
	return g.EntriesRead != Unknown && (deleted.IsZero() || deleted.Less(g.LastID))
}

// advance moves the group on to id, the next entry of the stream.
func (g *Group) advance(id ID) {
	s := g.stream
	if g.countsExactly() && !g.LastID.Less(s.firstID) {
		g.EntriesRead++
	} else if s.EntriesAdded > 0 {
		g.EntriesRead = s.position(id)
	}
	g.LastID = id
}

// Lag returns how many entries the group has still to read, or false where
// Redis would not know.
func (g *Group) Lag() (int64, bool) {
	s := g.stream
	switch {
	case s.EntriesAdded == 0, s.Len() == 0:
		return 0, true
	case g.LastID.Less(s.firstID) && s.MaxDeletedID.Less(s.firstID):
		return int64(s.Len()), true
	case g.countsExactly():
		return s.EntriesAdded - g.EntriesRead, true
	}
	read := s.position(g.LastID)
	return s.EntriesAdded - read, read != Unknown
}

// Seek makes the group read on from after id, having read entriesRead entries,
// which may be Unknown.
func (g *Group) Seek(id ID, entriesRead int64) {
	g.LastID, g.EntriesRead = id, min(entriesRead, g.stream.EntriesAdded)
}
