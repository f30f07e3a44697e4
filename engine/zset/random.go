package zset

import (
	"iter"
	"math/rand/v2"

	"cairn/engine/members"
)

// maxRemembered is the most ranks that Sample keeps in memory.
const maxRemembered = 1 << 16

// AtEach yields the member of each rank.
func (s *Set) AtEach(ranks iter.Seq[int]) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		ranks(func(rank int) bool { return yield(s.At(rank)) })
	}
}

// Draw yields count ranks of a set that is not empty, each chosen afresh.
func (s *Set) Draw(count int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for range count {
			if !yield(rand.IntN(s.Len())) {
				return
			}
		}
	}
}

// Sample yields count different ranks, at most Len. Every choice of ranks is
// equally likely.
func (s *Set) Sample(count int) iter.Seq[int] {
	if count == s.Len() || count > maxRemembered {
		return members.Select(ranksDownFrom(s.Len()-1), count, s.Len())
	}
	return floydSample(count, s.Len())
}

// floydSample takes time and memory in proportion to count.
func floydSample(count, size int) iter.Seq[int] {
	return func(yield func(int) bool) {
		taken := make(map[int]bool, count)
		for last := size - count; last < size; last++ {
			rank := rand.IntN(last + 1)
			if taken[rank] {
				rank = last
			}
			if taken[rank] = true; !yield(rank) {
				return
			}
		}
	}
}

func ranksDownFrom(top int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rank := top; rank >= 0 && yield(rank); rank-- {
		}
	}
}
