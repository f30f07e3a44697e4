package zset

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unsafe"

	"cairn/engine"
)

// Result is the outcome of a union, intersection or difference. Its members
// gather in a batch in memory, and each time that fills they move, in order, to
// a set that belongs to no key. Most results never fill one batch.
type Result struct {
	set        *Set
	batch      []scored
	batchBytes int
	places     map[string]int // in batch, of the names that fold has seen
	longest    int
}

type scored struct {
	name  string
	score float64
}

func (m scored) nameBytes() []byte { return unsafe.Slice(unsafe.StringData(m.name), len(m.name)) }

// scoredBytes is about what a member costs in a batch beyond its name.
const scoredBytes = 96

func newResult(txn *engine.Txn) *Result {
	return &Result{set: New(txn), places: map[string]int{}}
}

// add puts a member in the batch, where it must not be already.
func (r *Result) add(name []byte, score float64) {
	if r.batchBytes > r.set.Txn().SortBytes()/2 { // a difference has two results
		r.set.enlarge()
		r.flush()
	}
	r.batch = append(r.batch, scored{string(name), score})
	r.batchBytes += scoredBytes + len(name)
	r.longest = max(r.longest, len(name))
}

// fold takes a score into a member's total.
func (r *Result) fold(name []byte, score float64, how Aggregate) {
	if at, ok := r.places[string(name)]; ok {
		r.batch[at].score = how.fold(r.batch[at].score, score)
		return
	}
	if total, ok := r.set.Score(name); ok {
		score = how.fold(total, score)
	}
	r.add(name, score)
	last := len(r.batch) - 1
	r.places[r.batch[last].name] = last
}

// has reports whether fold has seen a name.
func (r *Result) has(name []byte) bool {
	_, ok := r.places[string(name)]
	if !ok {
		_, ok = r.set.Score(name)
	}
	return ok
}

func (r *Result) sortBatch() {
	slices.SortFunc(r.batch, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(a.score, b.score)
		}
		return strings.Compare(a.name, b.name)
	})
	clear(r.places)
}

func (r *Result) flush() {
	r.sortBatch()
	put := r.set.insert
	if r.set.Len() > 0 { // An earlier batch may have had the same names.
		put = func(name []byte, score float64) { r.set.Put(name, score) }
	}
	for _, m := range r.batch {
		put(m.nameBytes(), m.score)
	}
	r.batch, r.batchBytes = r.batch[:0], 0
}

// Set ends the result, and returns it as a set that belongs to no key.
func (r *Result) Set() *Set {
	r.set.Expect(len(r.batch), r.longest)
	r.flush()
	return r.set
}

// Members ends the result, and returns its size and its members in order.
func (r *Result) Members() (int, iter.Seq2[[]byte, float64]) {
	if r.set.Len() > 0 {
		s := r.Set()
		return s.Len(), s.All()
	}
	r.sortBatch()
	return len(r.batch), func(yield func([]byte, float64) bool) {
		for _, m := range r.batch {
			if !yield(m.nameBytes(), m.score) {
				return
			}
		}
	}
}
