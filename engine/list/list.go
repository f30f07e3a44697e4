// Package list is the logic of Redis lists.
package list

import (
	"bytes"
	"iter"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/tree"
)

// End is one end of a list.
type End uint8

// The ends of a list. Index 0 is on the left.
const (
	Left End = iota
	Right
)

// List is an open list: a positional tree whose header is the value's body and
// whose pages are its rows. So a small list is one row, and any index is
// O(log n) away.
//
// Items that leave an end of a long list are at first only counted as hidden, so
// that most pops and trims write no page. The body is then
//
//	0 | hidden on the left (1 byte) | hidden on the right (1 byte) | header
//
// which no header begins like.
//
// Changes count from Save. Items that it returns are valid until its next change
// or Close, and indexes run from 0 to Len-1.
type List struct {
	v      *engine.Value
	items  *tree.Tree
	hidden [2]int // by End
}

// Open returns the list in v, which is empty if v does not exist.
func Open(v *engine.Value) *List {
	l := &List{v: v}
	l.load()
	return l
}

func (l *List) load() {
	header := l.v.Body()
	if l.hidden = [2]int{}; len(header) > 0 && header[0] == 0 {
		l.hidden, header = [2]int{int(header[1]), int(header[2])}, header[3:]
	}
	l.items = tree.Open(l.v, nil, header, tree.Options{})
}

// Close lets the list's memory be reused. It does not save.
func (l *List) Close() { l.items.Close() }

// Save stores the list, or removes its value if it is empty.
func (l *List) Save() {
	if l.Len() == 0 {
		l.v.Clear()
		return
	}
	body := l.v.Txn().Alloc(3 + l.items.MaxHeaderBytes())
	if l.hidden != [2]int{} {
		body = append(body, 0, byte(l.hidden[Left]), byte(l.hidden[Right]))
	}
	l.v.Adopt(l.items.AppendHeader(body))
}

// Key returns the key that holds the list, or nil.
func (l *List) Key() *engine.Key { return l.v.Key() }

// Len returns the number of items.
func (l *List) Len() int { return l.items.Len() - l.hidden[Left] - l.hidden[Right] }

// rank returns the place in the tree of an index.
func (l *List) rank(index int) int { return l.hidden[Left] + index }

// Index resolves a Redis index, which counts from the right if it is negative.
func (l *List) Index(index int64) (int, bool) { return tree.Index(index, l.Len()) }

// Clamp resolves an inclusive range of Redis indexes into [from, to).
func (l *List) Clamp(start, stop int64) (from, to int) { return tree.Clamp(start, stop, l.Len()) }

// At returns the item at an index.
func (l *List) At(index int) []byte {
	_, item := l.items.At(l.rank(index))
	return item
}

// Set replaces the item at an index.
func (l *List) Set(index int, item []byte) { l.items.SetAt(l.rank(index), item) }

// Insert adds an item, which takes an index from 0 to Len.
func (l *List) Insert(index int, item []byte) { l.items.InsertAt(l.rank(index), item) }

// Push adds an item at one end.
func (l *List) Push(end End, item []byte) {
	if end == Left {
		l.Insert(0, item)
	} else {
		l.Insert(l.Len(), item)
	}
}

// Peek returns the item at one end of a list that is not empty.
func (l *List) Peek(end End) []byte { return l.At(l.inward(end, 0)) }

// inward returns the index that lies n items away from an end.
func (l *List) inward(end End, n int) int {
	if end == Left {
		return n
	}
	return l.Len() - 1 - n
}

// Walk yields up to n items with their indexes, going inwards from an end after
// skipping some. The list must not be changed meanwhile.
func (l *List) Walk(end End, skip, n int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		seen, n := 0, min(n, l.Len()-skip)
		visit := func(_, item []byte) bool {
			seen++
			return yield(l.inward(end, skip+seen-1), item) && seen < n
		}
		switch {
		case n <= 0:
		case end == Left:
			l.items.Ascend(l.rank(skip))(visit)
		default:
			l.items.Descend(l.rank(l.inward(Right, skip)))(visit)
		}
	}
}

// All yields every item from left to right.
func (l *List) All() iter.Seq2[int, []byte] { return l.Walk(Left, 0, l.Len()) }

// Find yields the indexes of an item among the n items nearest to an end.
func (l *List) Find(item []byte, end End, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for index, candidate := range l.Walk(end, 0, n) {
			if bytes.Equal(candidate, item) && !yield(index) {
				return
			}
		}
	}
}

// Remove deletes up to limit copies of an item, those nearest to an end first,
// and returns their number.
func (l *List) Remove(item []byte, end End, limit int) (removed int) {
	edit := l.v.BulkEdit(limit, l.Len())
	for skip := 0; removed < limit; edit.Step() {
		var run int
		skip, run = l.nextRun(item, end, skip, min(limit-removed, stepItems))
		if run == 0 {
			break
		}
		l.cut(end, skip, run)
		removed += run
	}
	if removed > 0 {
		l.Keep(0, l.Len()) // the list may now be too short to hide so many
	}
	return removed
}

// nextRun finds the next copies of an item that lie side by side, up to limit
// of them. It returns how far from the end they begin, and their number.
func (l *List) nextRun(item []byte, end End, skip, limit int) (start, n int) {
	start = skip
	for _, candidate := range l.Walk(end, skip, l.Len()) {
		switch {
		case n == limit:
			return start, n
		case bytes.Equal(candidate, item):
			n++
		case n > 0:
			return start, n
		default:
			start++
		}
	}
	return start, n
}

// cut deletes n items, after skipping some from an end.
func (l *List) cut(end End, skip, n int) {
	if end == Right {
		skip = l.Len() - skip - n
	}
	l.items.DeleteRange(l.rank(skip), l.rank(skip+n))
}

// stepItems is the most that one step of a bulk edit deletes.
const stepItems = 4096

// Drop deletes n items from an end.
func (l *List) Drop(end End, n int) {
	if end == Left {
		l.Keep(n, l.Len())
	} else {
		l.Keep(0, l.Len()-n)
	}
}

// These bound the space that hidden items take at each end.
const maxHidden, keptPerHidden = 32, 4

// Keep deletes the items outside [from, to). Its cost follows whichever is
// smaller, what goes or what stays.
func (l *List) Keep(from, to int) {
	kept := to - from
	if doomed := l.Len() - kept; doomed > max(kept, stepItems) && l.v.Txn().MayRebuild(doomed) {
		l.rebuild(from, kept)
		return
	}
	edit := l.v.BulkEdit(l.Len()-kept, l.Len())
	for end, n := range [...]int{Left: from, Right: l.Len() - to} {
		n, l.hidden[end] = n+l.hidden[end], 0
		if n <= min(maxHidden, kept/keptPerHidden) && l.items.Paged() {
			l.hidden[end] = n
			continue
		}
		for ; n > 0; n -= stepItems {
			l.cut(End(end), 0, min(n, stepItems))
			edit.Step()
		}
	}
}

// rebuild copies n items to new rows, and leaves the old ones to the reclaimer.
func (l *List) rebuild(from, n int) {
	fresh := Open(l.v.Txn().NewValue(encoding.List))
	defer fresh.Close()
	for _, item := range l.Walk(Left, from, n) {
		fresh.Push(Right, item)
	}
	fresh.Save()
	l.v.Replace(fresh.v)
	l.load()
}
