package zset

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"sort"

	"cairn/encoding/number"
	"cairn/engine/tree"
)

// Span is the ranks from From up to, but not including, To. Every kind of range
// becomes a Span in O(log n), and is then counted, read or removed alike.
type Span struct{ From, To int }

// Len returns the number of ranks in the span.
func (p Span) Len() int { return p.To - p.From }

func between(from, to int) Span { return Span{from, max(from, to)} }

// Limit skips offset ranks, from the top if reverse, and keeps at most count.
// A negative offset leaves nothing, and a negative count keeps all.
func (p Span) Limit(offset, count int64, reverse bool) Span {
	left := int64(p.Len()) - offset
	if offset < 0 || left <= 0 {
		return Span{}
	}
	if count >= 0 {
		left = min(left, count)
	}
	if reverse {
		return Span{p.To - int(offset+left), p.To - int(offset)}
	}
	return Span{p.From + int(offset), p.From + int(offset+left)}
}

// ByRank returns the span from start to stop inclusive, counted from the top if
// reverse. A negative rank counts from the other end.
func (s *Set) ByRank(start, stop int64, reverse bool) Span {
	from, to := tree.Clamp(start, stop, s.Len())
	return Span{0, s.Len()}.Limit(int64(from), int64(to-from), reverse)
}

// End returns the span of the count lowest members, or highest.
func (s *Set) End(count int64, highest bool) Span { return Span{0, s.Len()}.Limit(0, count, highest) }

// ScoreBound is one end of a range of scores.
type ScoreBound struct {
	Score     float64
	Exclusive bool
}

// ByScore returns the span of the members with scores from low to high.
func (s *Set) ByScore(low, high ScoreBound) Span {
	return between(s.countScores(low.Score, low.Exclusive), s.countScores(high.Score, !high.Exclusive))
}

// countScores counts the members below a score, or also at it.
func (s *Set) countScores(score float64, orEqual bool) int {
	limit := number.Sortable(score)
	switch {
	case orEqual && math.IsInf(score, 1):
		return s.Len()
	case orEqual:
		limit++
	case math.IsInf(score, -1):
		return 0
	}
	rank, _ := s.order.Rank(s.keyAt(limit, nil))
	return rank
}

// NameBound is one end of a range of names.
type NameBound struct {
	Name      []byte
	Exclusive bool
	// Infinite is -1 for below every name, and +1 for above.
	Infinite int
}

// ByName returns the span of the members with names from low to high. It has a
// meaning only if the names are in order, as they are when all scores are equal.
func (s *Set) ByName(low, high NameBound) Span {
	return between(s.countNames(low, low.Exclusive), s.countNames(high, !high.Exclusive))
}

// countNames counts the members below a bound, or also at it.
func (s *Set) countNames(bound NameBound, orEqual bool) int {
	switch {
	case bound.Infinite < 0 || s.Len() == 0:
		return 0
	case bound.Infinite > 0:
		return s.Len()
	}
	if score := s.sortableAt(0); score == s.sortableAt(s.Len()-1) {
		rank, found := s.order.Rank(s.keyAt(score, bound.Name))
		if found && orEqual {
			rank++
		}
		return rank
	}
	return sort.Search(s.Len(), func(rank int) bool {
		name, _ := s.At(rank)
		order := bytes.Compare(name, bound.Name)
		return order > 0 || order == 0 && !orEqual
	})
}

func (s *Set) sortableAt(rank int) uint64 {
	key, _ := s.order.At(rank)
	return binary.BigEndian.Uint64(key)
}

// Range yields the members of a span, from the top if reverse.
func (s *Set) Range(span Span, reverse bool) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		left := span.Len()
		visit := func(key, value []byte) bool {
			left--
			return yield(member(key, value)) && left > 0
		}
		switch {
		case left == 0:
		case reverse:
			s.order.Descend(span.To - 1)(visit)
		default:
			s.order.Ascend(span.From)(visit)
		}
	}
}
