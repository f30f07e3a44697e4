package set

import (
	"cmp"
	"iter"
	"slices"

	"cairn/encoding"
	"cairn/engine"
)

// addCost is about how many lookups take as long as adding to a scratch set.
const addCost = 4

// Collect returns a saved set of the given names. It belongs to no key and may
// be larger than memory. If it is not empty, [engine.Key.Set] can publish it.
func Collect(txn *engine.Txn, names iter.Seq[[]byte]) *Set {
	s := Of(txn.NewValue(encoding.Set))
	for name := range names {
		s.Add(name)
	}
	s.Save()
	return &s
}

// Concat yields the members of each set in turn. Collect makes that a union.
func Concat(sets []*Set) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, s := range sets {
			for name := range s.All() {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// Unite yields each member of any of the sets once.
func Unite(sets []*Set) iter.Seq[[]byte] {
	// A union of packed sets may be an intset, which is listed in order.
	if len(sets) > addCost || !slices.ContainsFunc(sets, func(s *Set) bool { return s.guise == hashtable }) {
		return Collect(sets[0].value.Txn(), Concat(sets)).All()
	}
	// Among so few, asking the larger sets about a member is cheaper than remembering it.
	sets = slices.SortedStableFunc(slices.Values(sets), func(a, b *Set) int { return bySize(b, a) })
	return func(yield func([]byte) bool) {
		for i, s := range sets {
			for name := range s.filter(sets[:i], false) {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// Intersect yields the members that all of the sets have. It walks the smallest.
func Intersect(sets []*Set) iter.Seq[[]byte] {
	sets = slices.SortedStableFunc(slices.Values(sets), bySize)
	return sets[0].filter(sets[1:], true)
}

// WorthGathering reports whether a difference should unite a set that it subtracts
// with the other small ones, rather than ask it about each member of the first.
// Each set then costs its own size or the first's, whichever is less.
func WorthGathering(size, firstSize int) bool {
	return size < firstSize/addCost
}

// Subtract yields the members of the first set that none of the others has.
func Subtract(sets []*Set) iter.Seq[[]byte] {
	first := sets[0]
	var small, others []*Set
	for _, s := range sets[1:] {
		if WorthGathering(s.Len(), first.Len()) {
			small = append(small, s)
		} else {
			others = append(others, s)
		}
	}
	if len(small) > 1 {
		small = []*Set{Collect(first.value.Txn(), Concat(small))}
	}
	return first.filter(append(others, small...), false)
}

// filter yields the members for which each of the others' Has gives want.
func (s *Set) filter(others []*Set, want bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		testers := make([]func([]byte) bool, len(others))
		for i, other := range others {
			testers[i] = other.members.Tester(&s.members)
		}
		for name := range s.All() {
			rejected := slices.ContainsFunc(testers, func(has func([]byte) bool) bool { return has(name) != want })
			if !rejected && !yield(name) {
				return
			}
		}
	}
}

func bySize(a, b *Set) int { return cmp.Compare(a.Len(), b.Len()) }
