package members

import (
	"bytes"
	"iter"
	"math/rand/v2"

	"cairn/encoding"
)

const (
	// pickCost is about how many entries a walk passes in the time of one pick.
	pickCost = 64
	// These bound what one call holds in memory.
	maxHeldEntries = 1 << 17
	maxHeldBytes   = 8 << 20
)

// Sample yields count distinct entries that have not expired, or all if there
// are fewer. The caller says how many are live, and may remove those it is given.
func (m *Map) Sample(count, live int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if count > maxHeldEntries || !m.picksBeatWalk(count, live) {
			Select(m.live(), min(count, live), live)(yield)
			return
		}
		seed, seen := m.txn().Seed(), make(map[uint64]bool)
		for len(seen) < count {
			e := m.pickLive()
			if id := seed.Hash(e.Name); !seen[id] {
				if seen[id] = true; !yield(e) {
					return
				}
			}
		}
	}
}

// Draw yields count entries that have not expired, each chosen afresh. The
// caller says how many are live, which must be one or more.
func (m *Map) Draw(count, live int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		next := m.pickLive
		if fits := live <= maxHeldEntries && live*(m.bytes/m.count) <= maxHeldBytes; fits && !m.picksBeatWalk(count, live) {
			held := m.holdLive()
			next = func() Entry { return held[rand.IntN(len(held))] }
		}
		for range count {
			if !yield(next()) {
				return
			}
		}
	}
}

// picksBeatWalk allows for the picks that hit an expired entry.
func (m *Map) picksBeatWalk(count, live int) bool { return m.inRows && count < live/pickCost }

// Select yields count of the size items, in their order, with every choice equally
// likely. It is Knuth's selection sampling: one walk, and nothing held.
func Select[T any](items iter.Seq[T], count, size int) iter.Seq[T] {
	return func(yield func(T) bool) {
		wanted, left := count, size
		if wanted == 0 {
			return
		}
		for item := range items {
			if rand.IntN(left) < wanted {
				if wanted--; !yield(item) || wanted == 0 {
					return
				}
			}
			left--
		}
	}
}

// live yields the entries that have not expired.
func (m *Map) live() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for e := range m.All() {
			if !m.txn().Expired(e.Deadline) && !yield(e) {
				return
			}
		}
	}
}

func (m *Map) holdLive() (held []Entry) {
	for e := range m.live() {
		if m.inRows {
			e = e.clone()
		}
		held = append(held, e)
	}
	return held
}

func (e *Entry) clone() Entry {
	twin := *e
	twin.Name, twin.inline = bytes.Clone(e.Name), bytes.Clone(e.inline)
	return twin
}

func (m *Map) pickLive() Entry {
	for {
		if e := m.pick(); !m.txn().Expired(e.Deadline) {
			return e
		}
	}
}

const (
	// A window is as wide as windowEntries entries on average, and is very
	// seldom fuller than windowSlots.
	windowEntries = 8
	windowSlots   = 16

	triesBeforeNarrowing = 8
	triesBeforeWalking   = 256
)

// pick returns an entry of a map in rows, each with the same chance.
//
// Taking the entry after a random position would favour those that follow wide
// gaps. So it lays a window over the positions at random, chooses a slot in it,
// and tries again if the window has too few entries to fill that slot.
func (m *Map) pick() Entry {
	var floor encoding.Position
	for try := 0; try < triesBeforeWalking && m.count > windowSlots; try++ {
		if try == triesBeforeNarrowing {
			// A client that deletes as it scans empties the low positions.
			first := m.nth(0, encoding.PositionEnd, 0)
			floor = m.txn().Seed().MemberPosition(first.Name)
		}
		span := encoding.PositionEnd - floor
		width := span/encoding.Position(m.count)*windowEntries + 1
		end := floor + rand.N(span+width)
		if e := m.nth(max(end, floor+width)-width, min(end, encoding.PositionEnd), rand.IntN(windowSlots)); e.Found {
			return e
		}
	}
	e := m.nth(0, encoding.PositionEnd, rand.IntN(m.count))
	if !e.Found {
		m.table.Value.Corrupt("a map has fewer rows than it counts")
	}
	return e
}

// nth returns the entry that has n others before it in [from, to).
func (m *Map) nth(from, to encoding.Position, n int) Entry {
	for key, cell := range m.table.between(from, to) {
		if n == 0 {
			e := entryOf(key[nameOffset:], cell)
			return e.clone()
		}
		n--
	}
	return Entry{}
}
