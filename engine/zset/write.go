package zset

import (
	"errors"
	"math"

	"cairn/engine"
	"cairn/engine/members"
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
	if s.large {
		s.nameBytes += len(name)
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
		s.byName.Put(name, s.rowOf(score))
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

// forget takes a member of a large set out of the table.
func (s *Set) forget(name []byte) {
	s.byName.Delete(name)
	s.nameBytes -= len(name)
}

// enlarge gives the set the large form. Its leaf splits at the next write.
func (s *Set) enlarge() {
	if s.large {
		return
	}
	for name, score := range s.All() {
		s.byName.Put(name, s.rowOf(score))
		s.nameBytes += len(name)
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
		s.forget(name)
	}
	s.unlink(name, score)
	return true
}

const (
	// copyCost is about how many deletions cost as much as copying one member.
	copyCost = 4
	// stepMembers is how many members leave the tree at a time.
	stepMembers = 4096
)

// RemoveRange removes the members in a span.
func (s *Set) RemoveRange(span Span) {
	switch {
	case span.Len() == 0:
		return
	case !s.large:
		s.order.DeleteRange(span.From, span.To)
	case span.Len() > copyCost*(s.Len()-span.Len()) && s.Txn().MayRebuild(span.Len()):
		s.rebuildWithout(span)
	default:
		edit := s.value.BulkEdit(span.Len(), s.Len())
		for left := span.Len(); left > 0; left -= stepMembers {
			step := Span{span.From, span.From + min(left, stepMembers)}
			for name := range s.Range(step, false) {
				s.forget(name)
				edit.Step()
			}
			s.order.DeleteRange(step.From, step.To)
		}
	}
	s.changed = true
}

// tidy keeps scans of a large set quick under churn. It renews the set from the
// tree, so that a queue, which never scans, does not read its tombstones for that.
func (s *Set) tidy() {
	const rowsPerInsert = 4 // a by-name row, a leaf and its ancestors
	if s.byName.Worn(s.Len(), s.nameBytes, rowsPerInsert) {
		s.rebuildWithout(Span{})
	}
	s.byName.RaiseFloor()
}

// rebuildWithout copies the members outside a span to new rows, and leaves the
// old ones to the reclaimer.
func (s *Set) rebuildWithout(span Span) {
	kept := New(s.value.Txn())
	defer kept.Close()
	kept.enlarge()
	kept.Copy(s, Span{0, span.From}, false)
	kept.Copy(s, Span{span.To, s.Len()}, false)
	header := kept.order.AppendHeader(nil)
	s.value.Replace(kept.value)
	s.byName, s.nameBytes = members.Table{Value: s.value}, kept.nameBytes
	s.order.Close()
	s.openTree(header)
}

// Copy adds a span of another set's members, from the top if reverse. The set
// must have none of them.
func (s *Set) Copy(from *Set, span Span, reverse bool) {
	for name, score := range from.Range(span, reverse) {
		s.insert(name, score)
	}
}
