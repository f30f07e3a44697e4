package zset

import (
	"errors"
	"math"

	"cairn/engine"
)

// ErrNaN says that an increment would add infinities of opposite signs.
var ErrNaN = errors.New("resulting score is not a number (NaN)")

// AddOptions are the conditions of ZADD.
type AddOptions struct {
	OnlyNew, OnlyExisting bool
	OnlyGreater, OnlyLess bool // neither stops a new member
	Increment             bool
}

// Outcome says what Add did.
type Outcome uint8

// The outcomes of Add.
const (
	Skipped Outcome = iota // a condition was not met
	Unchanged
	Updated
	Added
)

// Add sets or increments a member's score under conditions, and returns the
// resulting score.
func (s *Set) Add(name []byte, score float64, opts AddOptions) (float64, Outcome, error) {
	old, exists := s.Score(name)
	switch {
	case exists && opts.OnlyNew, !exists && opts.OnlyExisting:
		return 0, Skipped, nil
	case !exists:
		s.insert(name, score)
		return score, Added, nil
	case opts.Increment:
		score += old
	}
	switch {
	case math.IsNaN(score):
		return 0, Skipped, ErrNaN
	case opts.OnlyGreater && score <= old, opts.OnlyLess && score >= old:
		return 0, Skipped, nil
	case score == old:
		return score, Unchanged, nil
	}
	s.move(name, old, score)
	return score, Updated, nil
}

// Put sets a member's score, which must not be NaN, and reports whether the
// member is new.
func (s *Set) Put(name []byte, score float64) (added bool) {
	old, exists := s.Score(name)
	if !exists {
		s.insert(name, score)
	} else if math.Float64bits(score) != math.Float64bits(old) {
		s.move(name, old, score)
	}
	return !exists
}

// Expect takes the large form at once if count members, the longest of so many
// bytes, would need it.
func (s *Set) Expect(count, longestBytes int) {
	if limits := s.value.Txn().Limits(); count > limits.ZSetEntries || longestBytes > limits.ZSetValueBytes {
		s.enlarge()
	}
}

// insert adds a member that the set does not have.
func (s *Set) insert(name []byte, score float64) {
	s.Expect(s.Len()+1, len(name))
	if s.order.RootBytes()+len(name) > engine.MaxRowBytes {
		s.enlarge()
	}
	s.store(name, score)
}

func (s *Set) move(name []byte, from, to float64) {
	s.unlink(name, from)
	s.store(name, to)
}

func (s *Set) store(name []byte, score float64) {
	var mark []byte
	if s.large {
		s.byName().Put(name, s.rowOf(score))
		if score == 0 && math.Signbit(score) {
			mark = negativeZero
		}
	}
	s.order.Put(s.keyOf(name, score), mark)
	s.changed = true
}

// unlink takes a member out of the tree.
func (s *Set) unlink(name []byte, score float64) {
	if !s.order.Delete(s.keyOf(name, score)) {
		s.value.Corrupt("a sorted set's member is missing from its order")
	}
	s.changed = true
}

// enlarge gives the set the large form. Its leaf splits at the next write.
func (s *Set) enlarge() {
	if s.large {
		return
	}
	for name, score := range s.All() {
		s.byName().Put(name, s.rowOf(score))
	}
	header := s.order.AppendHeader(nil)
	s.order.Close()
	s.large, s.changed = true, s.changed || len(header) > 0
	s.openTree(header)
}

// Remove removes a member, and reports whether there was one.
func (s *Set) Remove(name []byte) bool {
	score, exists := s.Score(name)
	if !exists {
		return false
	}
	if s.large {
		s.byName().Delete(name)
	}
	s.unlink(name, score)
	return true
}

// RemoveRange removes the members in a span.
func (s *Set) RemoveRange(span Span) {
	switch {
	case span.Len() == 0:
		return
	case span.Len() == s.Len():
		s.value.DropRows()
		s.order.Close()
		s.openTree(nil)
	case !s.large:
		s.order.DeleteRange(span.From, span.To)
	case s.betterRebuilt(span):
		s.rebuildWithout(span)
	default:
		for name := range s.Range(span, false) {
			s.byName().Delete(name)
		}
		s.order.DeleteRange(span.From, span.To)
	}
	s.changed = true
}

const (
	// A transaction holds each deletion in memory until it commits, at a cost
	// of about deletionBytes beyond the name.
	deletionBytes    = 192
	maxDeletionBytes = 64 << 20
	// copyCost is about how many deletions cost as much as copying one member.
	copyCost = 8
)

// betterRebuilt reports whether copying what lies outside a span is cheaper
// than deleting what lies inside, or the only way to stay within memory.
func (s *Set) betterRebuilt(span Span) bool {
	switch {
	case span.Len() <= maxDeletionBytes/engine.MaxNameBytes:
		return false
	case span.Len() > copyCost*(s.Len()-span.Len()):
		return true
	}
	held := 0
	for name := range s.Range(span, false) {
		if held += deletionBytes + len(name); held > maxDeletionBytes {
			return true
		}
	}
	return false
}

// rebuildWithout copies the members outside a span to fresh rows, which the
// engine writes out as they come, and leaves the old rows to the reclaimer.
func (s *Set) rebuildWithout(span Span) {
	s.Save()
	before := *s.value
	s.value.DropRows()
	old := Of(&before)
	defer old.Close()
	s.order.Close()
	s.openTree(nil)
	for _, kept := range [...]Span{{0, span.From}, {span.To, old.Len()}} {
		s.Copy(old, kept)
	}
}

// Copy adds a span of another set's members, none of which the set may have.
func (s *Set) Copy(from *Set, span Span) {
	for name, score := range from.Range(span, false) {
		s.insert(name, score)
	}
}
