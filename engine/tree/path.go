package tree

import (
	"fmt"
	"slices"
)

// A tree holds on to the pages of its last seek. The next seek reads only the
// pages in which it differs, and an edited page is stored only when the path
// leaves it or the header is taken. So a command that works on neighbouring
// entries pays for each page once, not once for each entry.

// step is one page on the way from the root to an entry.
type step struct {
	page   []byte // nil if the step holds none
	row    uint64 // meaningless for the root
	at     int    // offset of the entry taken
	dirty  bool   // page is in buffer, and newer than its row
	buffer []byte
}

// forget lets go of a page that has been stored in another way, or freed.
func (s *step) forget() { s.page, s.dirty = nil, false }

// startPath makes t.path ready for a descent.
func (t *Tree) startPath() {
	if len(t.path) == 0 {
		t.path = slices.Grow(t.path, t.height+1)[:t.height+1]
	}
	t.path[t.height].page = t.root
}

// dropPath forgets every step, with any edits.
func (t *Tree) dropPath() {
	for i := range t.path {
		t.path[i].forget()
	}
	t.path, t.placed = t.path[:0], false
}

// belowRoot returns the steps whose pages are rows.
func (t *Tree) belowRoot() []step { return t.path[:max(len(t.path)-1, 0)] }

// follow extends t.path through the branch entry at offset at.
func (t *Tree) follow(level, at int) {
	s, below := &t.path[level], &t.path[level-1]
	s.at = at
	if row := entryAt(s.page, at).child(s.page); below.page == nil || below.row != row {
		t.store(below)
		below.page, below.row = t.read(row), row
	}
}

func (t *Tree) store(s *step) {
	if s.dirty {
		t.write(s.row, s.page)
		s.dirty = false
	}
}

// flush brings the rows up to date.
func (t *Tree) flush() {
	for i := range t.belowRoot() {
		t.store(&t.path[i])
	}
}

// page is read for a row that t.path may hold.
func (t *Tree) page(row uint64) []byte {
	for i := range t.belowRoot() {
		if s := &t.path[i]; s.page != nil && s.row == row {
			return s.page
		}
	}
	return t.read(row)
}

// hold makes t.edited the page of t.path at a level, with delta more leaf
// entries than the old one, and corrects the counts above it.
func (t *Tree) hold(level, delta int) {
	s := &t.path[level]
	s.page, s.dirty = t.edited, true
	s.buffer, t.edited = t.edited, s.buffer
	for level++; level <= t.height && delta != 0; level++ {
		if s = &t.path[level]; !s.dirty {
			s.buffer = append(s.buffer[:0], s.page...)
			s.page, s.dirty = s.buffer, true
		}
		link := entryAt(s.page, s.at)
		putCount(s.page[link.valueAt:], link.count(s.page)+delta)
	}
	t.root = t.path[t.height].page
}

// A seek first tries so many entries from where the last one ended.
const (
	nearRanks = 64
	nearKeys  = 4
)

// seekRank points t.path at the entry of a rank, which must be below limit.
func (t *Tree) seekRank(rank, limit int) {
	if rank < 0 || rank >= limit {
		panic(fmt.Sprintf("tree: rank %d is out of range with %d entries", rank, t.count))
	}
	if t.placed && t.stepToRank(rank) {
		return
	}
	t.startPath()
	t.rank, t.placed = rank, true
	for level := t.height; level > 0; level-- {
		var at int
		at, rank = findRank(t.path[level].page, level, rank)
		t.follow(level, at)
	}
	t.path[0].at, _ = findRank(t.path[0].page, 0, rank)
}

// stepToRank is seekRank for a rank that lies just ahead in the same leaf.
func (t *Tree) stepToRank(rank int) bool {
	if rank < t.rank || rank > t.rank+nearRanks {
		return false
	}
	leaf := &t.path[0]
	for ; t.rank < rank && leaf.at < len(leaf.page); t.rank++ {
		leaf.at = entryAt(leaf.page, leaf.at).end
	}
	return t.rank == rank && (leaf.at < len(leaf.page) || rank == t.count)
}

// seekKey points t.path at the place where key is or belongs.
func (t *Tree) seekKey(key []byte) (rank int, found bool) {
	if t.placed {
		if found, near := t.stepToKey(key); near {
			return t.rank, found
		}
	}
	t.startPath()
	prefix := prefixOf(key)
	for level := t.height; level > 0; level-- {
		page := t.path[level].page
		at, passed := skipLinks(page, prefix)
		rank += passed
		for e := entryAt(page, at); e.end < len(page); {
			next := entryAt(page, e.end)
			if t.compare(next.key(page), key) > 0 {
				break
			}
			rank += e.count(page)
			at, e = e.end, next
		}
		t.follow(level, at)
	}
	leaf := t.path[0].page
	at, passed := skipKeys(leaf, prefix)
	for rank += passed; at < len(leaf); rank++ {
		e := entryAt(leaf, at)
		if order := t.compare(e.key(leaf), key); order >= 0 {
			found = order == 0
			break
		}
		at = e.end
	}
	t.path[0].at, t.rank, t.placed = at, rank, true
	return rank, found
}

// stepToKey is seekKey for a key that lies just ahead in the same leaf.
func (t *Tree) stepToKey(key []byte) (found, near bool) {
	leaf := &t.path[0]
	for steps := range nearKeys {
		if leaf.at == len(leaf.page) {
			return false, steps > 0 && t.rank == t.count
		}
		e := entryAt(leaf.page, leaf.at)
		if order := t.compare(e.key(leaf.page), key); order >= 0 {
			return order == 0, order == 0 || steps > 0
		}
		leaf.at, t.rank = e.end, t.rank+1
	}
	return false, false
}
