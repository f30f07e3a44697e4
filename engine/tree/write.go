package tree

// Put sets the value of key, and reports whether the key is new.
func (t *Tree) Put(key, value []byte) (added bool) {
	rank, found := t.seekKey(key)
	if found {
		t.replace(value)
	} else {
		t.insert(rank, key, value)
	}
	return !found
}

// InsertAt adds an entry with no key, which takes a rank from 0 to Len.
func (t *Tree) InsertAt(rank int, value []byte) {
	t.seekRank(rank, t.count+1)
	t.insert(rank, nil, value)
}

// SetAt replaces the value of a rank.
func (t *Tree) SetAt(rank int, value []byte) {
	t.seekRank(rank, t.count)
	t.replace(value)
}

// Delete removes key, and reports whether it was present.
func (t *Tree) Delete(key []byte) bool {
	_, found := t.seekKey(key)
	if found {
		t.removeRun(0, 1)
	}
	return found
}

// DeleteAt removes the entry of a rank.
func (t *Tree) DeleteAt(rank int) { t.DeleteRange(rank, rank+1) }

// DeleteRange removes the ranks from from up to, but not including, to. Its
// cost follows the number of pages that it drops, not the number of entries.
func (t *Tree) DeleteRange(from, to int) {
	for left := to - from; left > 0; {
		t.seekRank(from, t.count-left+1)
		// Climb while the page starts at from and lies wholly in the range.
		level := 0
		for level < t.height && t.path[level].at == 0 {
			parent := t.path[level+1]
			if entryAt(parent.page, parent.at).count(parent.page) > left {
				break
			}
			level++
		}
		left -= t.removeRun(level, left)
	}
}

// insert adds an entry where t.path points.
func (t *Tree) insert(rank int, key, value []byte) {
	grows := inMiddle
	switch rank {
	case t.count:
		grows = atEnd
	case 0:
		grows = atStart
	}
	t.entries = appendEntry(t.entries[:0], t.newField(key, keyHeadBytes), t.newField(value, ValueHeadBytes))
	t.splice(0, t.path[0].at, t.path[0].at)
	t.propagate(0, 1, grows)
}

// replace sets the value of the entry that t.path points at.
func (t *Tree) replace(value []byte) {
	e, leaf := t.current()
	t.entries = appendEntry(t.entries[:0], e.key(leaf), t.newField(value, ValueHeadBytes))
	t.release(e.value(leaf))
	t.splice(0, t.path[0].at, e.end)
	t.propagate(0, 0, inMiddle)
}

// removeRun removes neighbouring entries from one page of t.path, as many as
// stand for at most limit leaf entries, and returns how many they stood for.
func (t *Tree) removeRun(level, limit int) (removed int) {
	s := t.path[level]
	end := s.at
	for end < len(s.page) {
		e := entryAt(s.page, end)
		weight := e.weight(s.page, level)
		if removed+weight > limit {
			break
		}
		t.drop(s.page, level, e)
		end, removed = e.end, removed+weight
	}
	for below := range level {
		t.path[below].forget()
	}
	t.entries, t.placed = t.entries[:0], t.placed && level == 0
	t.splice(level, s.at, end)
	t.propagate(level, -removed, inMiddle)
	return removed
}

// drop frees every row that an entry owns.
func (t *Tree) drop(page []byte, level int, e entry) {
	t.release(e.key(page))
	if level == 0 {
		t.release(e.value(page))
		return
	}
	row := e.child(page)
	if level > 1 || t.spilled > 0 { // Otherwise the leaf owns nothing, and need not be read.
		child := t.page(row)
		for at := 0; at < len(child); {
			below := entryAt(child, at)
			t.drop(child, level-1, below)
			at = below.end
		}
	}
	t.free(row)
}

// splice sets t.edited to a page of t.path with t.entries in place of the bytes
// from from to to.
func (t *Tree) splice(level, from, to int) {
	page := t.path[level].page
	t.edited = append(append(append(t.edited[:0], page[:from]...), t.entries...), page[to:]...)
}

// propagate stores t.edited as the new page of t.path at a level, with delta
// more leaf entries than the old one, and brings its ancestors up to date.
func (t *Tree) propagate(level, delta int, grows growth) {
	t.count += delta
	for ; level < t.height; level++ {
		s, parent := t.path[level], t.path[level+1]
		link := entryAt(parent.page, parent.at)
		t.entries = t.entries[:0]
		switch {
		case len(t.edited) == 0:
			t.free(s.row)
			t.release(link.key(parent.page))
			t.splice(level+1, parent.at, link.end)
		case len(t.edited) > len(s.page) && t.overfull(t.edited, level):
			t.split(level, s, link.key(parent.page), grows)
			t.splice(level+1, parent.at, link.end)
		case len(t.edited) < len(s.page) && t.underfull(t.edited) && t.merge(level, delta):
		case t.height == 1 && link.end-parent.at == len(parent.page): // An only leaf may return to the header.
			t.write(s.row, t.edited)
			t.edited = append(t.edited[:0], parent.page...)
			putCount(t.edited[link.valueAt:], t.count)
		default:
			t.hold(level, delta)
			return
		}
		t.path[level].forget()
		t.placed = false
	}
	t.settleRoot(grows)
}
