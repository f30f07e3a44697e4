package tree

import (
	"bytes"
	"iter"
	"slices"
)

func (t *Tree) compare(stored field, key []byte) int {
	if stored.spilled {
		return t.compareSpilled(stored, key)
	}
	return bytes.Compare(stored.data, key)
}

// current returns the leaf entry that t.path points at, and its page.
func (t *Tree) current() (entry, []byte) {
	leaf := t.path[0]
	return entryAt(leaf.page, leaf.at), leaf.page
}

// Get returns the value of key.
func (t *Tree) Get(key []byte) (value []byte, ok bool) {
	if _, found := t.seekKey(key); !found {
		return nil, false
	}
	e, leaf := t.current()
	return t.load(e.value(leaf)), true
}

// Rank returns the number of keys below key, and whether key is present.
func (t *Tree) Rank(key []byte) (rank int, found bool) { return t.seekKey(key) }

// At returns the entry of a rank.
func (t *Tree) At(rank int) (key, value []byte) {
	t.seekRank(rank, t.count)
	e, leaf := t.current()
	return t.load(e.key(leaf)), t.load(e.value(leaf))
}

// HeadAt is At for a caller that needs no more of the value than its first
// [ValueHeadBytes]. It does not read a long value.
func (t *Tree) HeadAt(rank int) (key, head []byte) {
	t.seekRank(rank, t.count)
	e, leaf := t.current()
	return t.load(e.key(leaf)), e.value(leaf).head()
}

// Index resolves a Redis index among count entries, which counts from the end if
// it is negative, and reports whether that is the rank of one.
func Index(index int64, count int) (rank int, ok bool) {
	if index < 0 {
		index += int64(count)
	}
	return int(index), 0 <= index && index < int64(count)
}

// Clamp resolves an inclusive range of Redis indexes into the ranks [from, to).
func Clamp(start, stop int64, count int) (from, to int) {
	from, _ = Index(start, count)
	last, _ := Index(stop, count)
	from, to = max(from, 0), min(last, count-1)+1
	if from >= to {
		return 0, 0
	}
	return from, to
}

// From iterates upwards from the first key at or above key.
func (t *Tree) From(key []byte) iter.Seq2[[]byte, []byte] {
	rank, _ := t.seekKey(key)
	return t.Ascend(rank)
}

// Ascend iterates upwards from the entry of a rank, if there is one.
func (t *Tree) Ascend(rank int) iter.Seq2[[]byte, []byte] { return t.upwards(rank, true) }

// AscendHeads is to Ascend as HeadAt is to At.
func (t *Tree) AscendHeads(rank int) iter.Seq2[[]byte, []byte] { return t.upwards(rank, false) }

func (t *Tree) upwards(rank int, whole bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if 0 <= rank && rank < t.count {
			t.ascend(t.root, t.height, rank, whole, yield)
		}
	}
}

// Descend iterates downwards from the entry of a rank, if there is one.
func (t *Tree) Descend(rank int) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if 0 <= rank && rank < t.count {
			t.descend(t.root, t.height, rank, yield)
		}
	}
}

func (t *Tree) ascend(page []byte, level, rank int, whole bool, yield func(key, value []byte) bool) bool {
	at, rank := findRank(page, level, rank)
	for at < len(page) {
		e := entryAt(page, at)
		if level == 0 {
			value := e.value(page)
			if !whole {
				value = field{data: value.head()}
			}
			if !yield(t.load(e.key(page)), t.load(value)) {
				return false
			}
		} else if !t.ascend(t.page(e.child(page)), level-1, rank, whole, yield) {
			return false
		}
		at, rank = e.end, 0
	}
	return true
}

func (t *Tree) descend(page []byte, level, rank int, yield func(key, value []byte) bool) bool {
	// Entries can only be parsed forwards, so note where each one starts.
	starts := make([]int32, 0, 128)
	last, rank := findRank(page, level, rank)
	for at := 0; at <= last; at = entryAt(page, at).end {
		starts = append(starts, int32(at))
	}
	for _, at := range slices.Backward(starts) {
		e := entryAt(page, int(at))
		if level == 0 {
			if !yield(t.load(e.key(page)), t.load(e.value(page))) {
				return false
			}
			continue
		}
		if int(at) < last {
			rank = e.count(page) - 1
		}
		if !t.descend(t.page(e.child(page)), level-1, rank, yield) {
			return false
		}
	}
	return true
}
