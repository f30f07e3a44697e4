package tree

// sampledLeaves is the most leaves that RowBytes reads.
const sampledLeaves = 8

// RowBytes estimates the size of the tree's rows from evenly spaced leaves. It
// leaves out the branches, which are a small share.
func (t *Tree) RowBytes() (total int) {
	if t.height == 0 {
		return spilledBytes(t.root)
	}
	stride := t.count/sampledLeaves + 1
	for rank := 0; rank < t.count; {
		t.seekRank(rank, t.count)
		leaf := t.path[0].page
		entries := pageWeight(leaf, 0)
		represented := min(max(entries, stride), t.count-rank)
		total += (len(leaf) + spilledBytes(leaf)) * represented / entries
		rank += represented
	}
	return total
}

// spilledBytes returns the size of the keys and values that a leaf refers to.
func spilledBytes(leaf []byte) (total int) {
	for at := 0; at < len(leaf); {
		e := entryAt(leaf, at)
		if e.spills != 0 {
			total += e.key(leaf).spilledBytes() + e.value(leaf).spilledBytes()
		}
		at = e.end
	}
	return total
}

func (f field) spilledBytes() (length int) {
	if f.spilled {
		_, length, _ = f.reference()
	}
	return length
}
