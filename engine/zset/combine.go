package zset

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/set"
)

// source is what unions, intersections and differences read.
type source interface {
	Len() int
	Score(name []byte) (float64, bool)
	All() iter.Seq2[[]byte, float64]
}

// Input is a sorted set, or a set whose members all score 1, with a weight.
type Input struct {
	source
	Weight float64
}

// OpenInput returns the input at a key, with a weight of 1.
func OpenInput(k *engine.Key) (Input, error) {
	if k.Type() == encoding.Set {
		s, err := set.Open(k)
		return Input{plainSet{&s}, 1}, err
	}
	s, err := Open(k)
	return Input{s, 1}, err
}

type plainSet struct{ *set.Set }

func (p plainSet) Score(name []byte) (float64, bool) { return 1, p.Has(name) }

func (p plainSet) All() iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		for name := range p.Set.All() {
			if !yield(name, 1) {
				return
			}
		}
	}
}

// Aggregate says how a member's weighted scores make one.
type Aggregate uint8

// The aggregates. Count is Sum with every score taken as 1.
const (
	Sum Aggregate = iota
	Min
	Max
	Count
)

func (a Aggregate) weigh(score, weight float64) float64 {
	if a == Count {
		return weight
	}
	return float64(score * weight) // The conversion forbids a fused multiply-add.
}

// fold takes one more score into a total. Unlike the built-in min and max, it
// passes over NaN and does not tell the zeros apart.
func (a Aggregate) fold(total, score float64) float64 {
	switch {
	case a == Sum || a == Count:
		return zeroIfNaN(total + score)
	case a == Min && score < total, a == Max && score > total:
		return score
	}
	return total
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

// smallestFirst sorts inputs by size. It is the order in which Redis folds
// scores, and so decides how sums round.
func smallestFirst(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Len(), b.Len()) })
}

// Union returns the members that are in any input. It reorders inputs.
func Union(txn *engine.Txn, inputs []Input, how Aggregate) *Result {
	smallestFirst(inputs)
	r := newResult(txn)
	for _, in := range inputs {
		for name, score := range in.All() {
			r.fold(name, zeroIfNaN(how.weigh(score, in.Weight)), how)
		}
	}
	return r
}

// Intersection returns the members that are in every input. It reorders inputs.
func Intersection(txn *engine.Txn, inputs []Input, how Aggregate) *Result {
	r := newResult(txn)
	for name, score := range common(inputs, how) {
		r.add(name, score)
	}
	return r
}

// IntersectionLen counts the members that are in every input, up to limit if
// that is not 0. It reorders inputs.
func IntersectionLen(inputs []Input, limit int64) (count int64) {
	for range common(inputs, Sum) {
		if count++; count == limit {
			break
		}
	}
	return count
}

func common(inputs []Input, how Aggregate) iter.Seq2[[]byte, float64] {
	smallestFirst(inputs)
	return func(yield func([]byte, float64) bool) {
	candidates:
		for name, score := range inputs[0].All() {
			total := zeroIfNaN(how.weigh(score, inputs[0].Weight))
			for _, in := range inputs[1:] {
				score, ok := in.Score(name)
				if !ok {
					continue candidates
				}
				total = how.fold(total, how.weigh(score, in.Weight))
			}
			if !yield(name, total) {
				return
			}
		}
	}
}

// Difference returns the members of the first input that are in no other, with
// their scores. It reorders the others.
func Difference(txn *engine.Txn, inputs []Input) *Result {
	first, others := inputs[0], inputs[1:]
	smallestFirst(others)
	small := sort.Search(len(others), func(i int) bool { return !set.WorthGathering(others[i].Len(), first.Len()) })
	gathered := Union(txn, others[:small], Min)

	r := newResult(txn)
	for name, score := range first.All() {
		has := func(in Input) bool {
			_, ok := in.Score(name)
			return ok
		}
		if !gathered.has(name) && !slices.ContainsFunc(others[small:], has) {
			r.add(name, score)
		}
	}
	return r
}
