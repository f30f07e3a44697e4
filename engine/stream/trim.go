package stream

import (
	"cmp"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/tree"
)

// Refs says how removing an entry treats the groups that refer to it.
type Refs uint8

const (
	// KeepRefs removes the entry and leaves it pending wherever it was.
	KeepRefs Refs = iota
	// DeleteRefs also removes it from every group's pending entries.
	DeleteRefs
	// OnlyAcked spares an entry that some group has yet to read or acknowledge.
	OnlyAcked
)

// Outcome is the result of Delete. Its values are those of XDELEX's reply.
type Outcome int

// The outcomes of Delete.
const (
	Missing    Outcome = -1
	Deleted    Outcome = 1
	Referenced Outcome = 2
)

// Delete removes the entry of an ID.
func (s *Stream) Delete(id ID, refs Refs) Outcome {
	switch {
	case refs == OnlyAcked && s.referenced(id):
		return Referenced
	case refs == DeleteRefs:
		for g := range s.Groups() {
			if g.Ack(id) {
				g.Save()
			}
		}
	}
	rank, found := s.entries.Rank(s.idKey(id))
	if !found {
		return Missing
	}
	s.remove(rank, rank+1)
	if s.MaxDeletedID.Less(id) {
		s.MaxDeletedID = id
	}
	return Deleted
}

// AckDelete acknowledges an entry for a group, which must exist, and then
// removes it. The entry is Missing if it was not pending there.
func (s *Stream) AckDelete(group []byte, id ID, refs Refs) Outcome {
	g := s.Group(group)
	defer g.Close()
	if !g.Ack(id) {
		return Missing
	}
	g.Save()
	if s.Delete(id, refs) == Referenced {
		return Referenced
	}
	return Deleted
}

func (s *Stream) referenced(id ID) bool {
	for g := range s.Groups() {
		if _, pending := g.Pending(id); pending || g.LastID.Less(id) {
			return true
		}
	}
	return false
}

// remove drops the entries of the ranks [from, to).
func (s *Stream) remove(from, to int) {
	s.entries.DeleteRange(from, to)
	s.noteRemoval(from)
}

// noteRemoval updates what is known of both ends, after a removal at a rank.
func (s *Stream) noteRemoval(from int) {
	if s.Len() == 0 {
		s.firstID, s.tail = ID{}, node{}
		return
	}
	if from == 0 {
		s.firstID = s.idAt(0)
	}
	if from == s.Len() {
		if last := s.nodeAt(from - 1); last != s.tail.number {
			s.tail = node{number: last}
		}
	}
}

// Trim describes which of the oldest entries to remove.
type Trim struct {
	// ByID selects the bound: MinID if set, and otherwise MaxLen.
	ByID   bool
	MinID  ID
	MaxLen int
	// Approximate trimming under KeepRefs removes whole nodes only.
	Approximate bool
	// Limit caps the entries removed, in whole nodes, unless it is zero.
	Limit int
	Refs  Refs
}

// DefaultTrimLimit returns the Limit of an approximate trim that names none.
func DefaultTrimLimit(nodeMaxEntries int) int {
	const nodes, unbounded, most = 100, 100, 1_000_000
	return nodes * min(cmp.Or(nodeMaxEntries, unbounded), most/nodes)
}

// Trim removes the entries that t describes, and returns their number.
func (s *Stream) Trim(t Trim) int {
	cut := s.Len() - t.MaxLen
	if t.ByID {
		cut = s.rank(t.MinID)
	}
	switch {
	case cut <= 0:
		return 0
	case t.Refs == OnlyAcked && s.groups > 0:
		return s.trimAcked(t, cut)
	case t.Approximate && t.Refs == KeepRefs:
		cut = s.nodeStart(cut)
	}
	if cut > 0 && t.Limit > 0 {
		cut = min(cut, s.nodeStart(t.Limit))
	}
	if cut == 0 {
		return 0
	}
	if t.Refs == DeleteRefs {
		s.ackOldest(cut)
	}
	s.removeOldest(cut)
	return cut
}

// stepEntries is the most that one step of a bulk edit removes.
const stepEntries = 4096

// removeOldest drops n entries, in bounded memory however many they are.
func (s *Stream) removeOldest(n int) {
	// The other rows are copied too, and their size is not known, so rebuilding
	// has to promise a wide gain.
	const rebuildGain = 16
	if n > rebuildGain*max(s.Len()-n, stepEntries) && s.v.Txn().MayRebuild(n) {
		s.rebuild(n)
		return
	}
	deleteFirst(s.entries, n, s.v.BulkEdit(n, s.Len()))
	s.noteRemoval(0)
}

// deleteFirst drops the first n entries of a tree, in steps of an edit.
func deleteFirst(t *tree.Tree, n int, edit engine.BulkEdit) {
	for ; n > 0; n -= stepEntries {
		t.DeleteRange(0, min(n, stepEntries))
		edit.Step()
	}
}

// rebuild copies all but the n oldest entries to new rows, and leaves the old
// ones to the reclaimer.
func (s *Stream) rebuild(n int) {
	fresh := s.v.Txn().NewValue(encoding.Stream)
	for _, others := range [...][2][]byte{{nil, entriesPrefix}, {{tagEntries + 1}, nil}} {
		for key, row := range s.v.Rows(others[0], others[1]) {
			fresh.PutRow(key, row)
		}
	}
	kept := tree.Open(fresh, entriesPrefix, nil, tree.Options{})
	for key, value := range s.entries.Ascend(n) {
		kept.Put(key, value)
	}
	header := kept.Header()
	s.v.Replace(fresh)
	s.entries = tree.Open(s.v, entriesPrefix, header, tree.Options{})
	s.noteRemoval(0)
}

// ackOldest acknowledges the n oldest entries in every group.
func (s *Stream) ackOldest(n int) {
	last, edit := s.idAt(n-1), s.v.BulkEdit(n, s.Len())
	for g := range s.Groups() {
		before := g.PendingLen()
		for p := range g.walkPending(s.firstID) {
			if last.Less(p.ID) {
				break
			}
			if s.Has(p.ID) {
				g.Ack(p.ID)
				edit.Step()
			}
		}
		if g.PendingLen() != before {
			g.Save()
		}
	}
}

// trimAcked trims around the entries that are still referenced. Like Redis, it
// ends with the first node whose removal would overshoot MaxLen.
func (s *Stream) trimAcked(t Trim, most int) (removed int) {
	readByAll := MaxID
	for g := range s.Groups() {
		if g.LastID.Less(readByAll) {
			readByAll = g.LastID
		}
	}
	most = min(most, cmp.Or(t.Limit, most))
	edit, acked := s.v.BulkEdit(most, s.Len()), ackedAhead{stream: s}
	for rank := 0; rank < s.Len(); {
		size := s.nodeLen(rank)
		if t.Limit > 0 && removed+size > t.Limit {
			break
		}
		lastNode := !t.ByID && s.Len()-size < t.MaxLen
		for range size {
			id := s.idAt(rank)
			switch {
			case readByAll.Less(id), t.ByID && !id.Less(t.MinID), !t.ByID && s.Len() <= t.MaxLen:
				return removed
			case !acked.has(id, most-removed+rank):
				rank++
			default:
				s.remove(rank, rank+1)
				removed++
				edit.Step()
			}
		}
		if lastNode {
			break
		}
	}
	return removed
}
