package tree

import "bytes"

// growth says where in the tree an entry was added. A page that overflows at
// either end of the tree keeps all it had, so that queues leave full pages.
type growth uint8

const (
	inMiddle growth = iota
	atStart
	atEnd
)

// minFanout is how many links a branch may hold whatever their size. It keeps
// the depth logarithmic when separators are long.
const minFanout = 4

// leastEntries returns how many entries make a page of a level worth having.
func leastEntries(level int) int {
	if level == 0 {
		return 1
	}
	return minFanout
}

// fill returns the size of the longest run of entries at the start of page that
// has at most limit bytes or at most least entries.
func fill(page []byte, limit, least int) int {
	at := 0
	for n := 0; at < len(page); n++ {
		end := entryAt(page, at).end
		if end > limit && n >= least {
			break
		}
		at = end
	}
	return at
}

func (t *Tree) overfull(page []byte, level int) bool {
	return len(page) > t.opts.PageBytes && fill(page, 0, 2*leastEntries(level)-1) < len(page)
}

func (t *Tree) underfull(page []byte) bool { return len(page) < t.opts.PageBytes/3 }

// firstPiece returns the size of the first page to cut from page.
func (t *Tree) firstPiece(page []byte, level int, grows growth) int {
	switch {
	case !t.overfull(page, level):
		return len(page)
	case grows == atStart:
		return entryAt(page, 0).end
	case grows == atEnd:
		return fill(page, t.opts.PageBytes, leastEntries(level))
	}
	pieces := len(page)/t.opts.PageBytes + 1
	return fill(page, len(page)/pieces, leastEntries(level))
}

// split stores t.edited, which replaces old, as one or more pages, and appends
// their links to t.entries. The first link gets the given separator.
func (t *Tree) split(level int, old step, separator field, grows growth) {
	// The piece that is most like the old page takes over its row.
	heirIsLast := grows == atStart
	var previous []byte
	for rest := t.edited; len(rest) > 0; {
		size := t.firstPiece(rest, level, grows)
		piece, isFirst := rest[:size], previous == nil
		rest = rest[size:]
		if grows == atStart {
			grows = inMiddle
		}

		switch first := entryAt(piece, 0); {
		case isFirst:
		case level == 0:
			separator = t.separator(previous, piece)
		default: // The first key moves up, with any rows that it owns.
			separator = first.key(piece)
			t.merged = append(appendEntry(t.merged[:0], field{}, first.value(piece)), piece[first.end:]...)
			piece = t.merged
		}

		row := old.row
		isHeir := old.page != nil && (heirIsLast && len(rest) == 0 || !heirIsLast && isFirst)
		if !isHeir {
			row = t.allocate()
		}
		if !isHeir || old.dirty || !bytes.Equal(piece, old.page) {
			t.write(row, piece)
		}
		t.entries = appendLink(t.entries, separator, pageWeight(piece, level), row)
		previous = piece
	}
}

// separator returns the shortest key that divides two neighbouring leaves.
func (t *Tree) separator(left, right []byte) field {
	below := t.load(entryAt(left, entryBefore(left, len(left))).key(left))
	above := t.load(entryAt(right, 0).key(right))
	shared := 0
	for shared < min(len(below), len(above)) && below[shared] == above[shared] {
		shared++
	}
	return t.newField(above[:min(shared+1, len(above))], keyHeadBytes)
}

// merge joins t.edited, the new page of t.path at a level, with a sibling that
// has room for it. If there is one, it leaves the new parent in t.edited.
func (t *Tree) merge(level, delta int) bool {
	parent := t.path[level+1]
	link := entryAt(parent.page, parent.at)
	if link.end < len(parent.page) {
		right := t.read(entryAt(parent.page, link.end).child(parent.page))
		if t.join(level, parent.at, t.edited, right, delta) {
			return true
		}
	}
	if parent.at == 0 {
		return false
	}
	leftAt := entryBefore(parent.page, parent.at)
	left := t.read(entryAt(parent.page, leftAt).child(parent.page))
	return t.join(level, leftAt, left, t.edited, delta)
}

// join is merge for two given siblings, whose links start at offset at.
func (t *Tree) join(level, at int, left, right []byte, delta int) bool {
	if len(left)+len(right) > t.opts.PageBytes {
		return false
	}
	parent := t.path[level+1].page
	leftLink := entryAt(parent, at)
	rightLink := entryAt(parent, leftLink.end)

	t.merged = append(t.merged[:0], left...)
	if level == 0 {
		t.release(rightLink.key(parent))
	} else { // The separator moves down.
		first := entryAt(right, 0)
		t.release(first.key(right))
		t.merged = appendEntry(t.merged, rightLink.key(parent), first.value(right))
		right = right[first.end:]
	}
	t.merged = append(t.merged, right...)
	t.write(leftLink.child(parent), t.merged)
	t.free(rightLink.child(parent))

	count := leftLink.count(parent) + rightLink.count(parent) + delta
	t.entries = appendLink(t.entries[:0], leftLink.key(parent), count, leftLink.child(parent))
	t.splice(level+1, at, rightLink.end)
	return true
}

// settleRoot makes t.edited the root, adding or removing levels as it needs.
func (t *Tree) settleRoot(grows growth) {
	for t.rootOverflows() {
		t.entries = t.entries[:0]
		t.split(t.height, step{}, field{}, grows)
		t.edited, t.entries = t.entries, t.edited
		t.height++
	}
	if len(t.edited) == 0 {
		t.height = 0
	}
	for t.height > 0 && t.hoistOnlyChild() {
		t.height--
	}
	t.ownRoot, t.edited = t.edited, t.ownRoot
	t.root = t.ownRoot
	if t.placed && t.height == 0 {
		t.path[0].page = t.root
	} else {
		t.dropPath()
	}
}

func (t *Tree) rootOverflows() bool {
	if t.height == 0 {
		return len(t.edited) > t.opts.InlineBytes
	}
	return t.overfull(t.edited, t.height)
}

// hoistOnlyChild replaces the root in t.edited by its child, if it has only one
// and that fits in the header.
func (t *Tree) hoistOnlyChild() bool {
	link := entryAt(t.edited, 0)
	if link.end < len(t.edited) {
		return false
	}
	row := link.child(t.edited)
	child := t.read(row)
	if t.height == 1 && len(child) > t.opts.InlineBytes {
		return false
	}
	t.release(link.key(t.edited))
	t.edited = append(t.edited[:0], child...)
	t.free(row)
	return true
}
