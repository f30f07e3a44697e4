package zset

import (
	"iter"
	"math/rand/v2"
)

// maxRemembered is the most ranks that Sample keeps in memory.
const maxRemembered = 1 << 16

// Draw yields count members of a set that is not empty, each chosen afresh.
func (s *Set) Draw(count int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		for range count {
			if !yield(s.At(rand.IntN(s.Len()))) {
				return
			}
		}
	}
}

// Sample yields count different members, at most Len. Every choice of members
// is equally likely.
func (s *Set) Sample(count int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		n := s.Len()
		switch {
		case count == n:
			s.Range(Span{0, n}, true)(yield)
		case count <= maxRemembered: // Floyd's algorithm
			taken := make(map[int]bool, count)
			for last := n - count; last < n; last++ {
				rank := rand.IntN(last + 1)
				if taken[rank] {
					rank = last
				}
				taken[rank] = true
				if !yield(s.At(rank)) {
					return
				}
			}
		default: // Selection sampling, which reads only the members it takes.
			for rank, wanted := 0, count; wanted > 0; rank++ {
				if rand.IntN(n-rank) >= wanted {
					continue
				}
				if wanted--; !yield(s.At(rank)) {
					return
				}
			}
		}
	}
}
