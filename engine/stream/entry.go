package stream

import (
	"iter"

	"cairn/engine/tree"
)

// Entry is one entry of a stream, valid until the next write to the stream.
//
// It is stored as
//
//	key:   ID
//	value: node | count | count strings, each a uvarint length and the bytes
type Entry struct {
	ID     ID
	node   uint64
	count  int
	fields decoder
}

func decodeEntry(key, value []byte) Entry {
	d := decoder(value)
	e := Entry{ID: decodeID(key), node: d.number(), count: int(d.number())}
	e.fields = d
	return e
}

func appendEntry(dst []byte, node uint64, fields [][]byte) []byte {
	dst = appendNumber(appendNumber(dst, node), uint64(len(fields)))
	for _, field := range fields {
		dst = appendBytes(dst, field)
	}
	return dst
}

// Len returns how many strings Fields yields.
func (e Entry) Len() int { return e.count }

// Fields yields the entry's names and values in turn.
func (e Entry) Fields() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for d := e.fields; len(d) > 0 && yield(d.bytes()); {
		}
	}
}

// Span is a run of neighbouring entries, valid until an entry is removed.
type Span struct {
	entries  *tree.Tree
	from, to int
	reversed bool
}

// Range returns the entries from first to last, both included.
func (s *Stream) Range(first, last ID) Span {
	from, to := s.rank(first), s.Len()
	if last.Less(s.LastID) {
		to = s.rankAfter(last)
	}
	return Span{entries: s.entries, from: from, to: max(from, to)}
}

// After returns the entries that follow id.
func (s *Stream) After(id ID) Span {
	return Span{entries: s.entries, from: s.rankAfter(id), to: s.Len()}
}

// All returns every entry.
func (s *Stream) All() Span { return Span{entries: s.entries, to: s.Len()} }

// Get returns the entry of an ID.
func (s *Stream) Get(id ID) (Entry, bool) {
	key := s.idKey(id)
	value, ok := s.entries.Get(key)
	return decodeEntry(key, value), ok
}

// Has reports whether the entry of an ID exists.
func (s *Stream) Has(id ID) bool {
	if id.Less(s.firstID) {
		return false
	}
	_, found := s.entries.Rank(s.idKey(id))
	return found
}

// rank returns the number of entries before id.
func (s *Stream) rank(id ID) int {
	if !s.firstID.Less(id) {
		return 0
	}
	rank, _ := s.entries.Rank(s.idKey(id))
	return rank
}

// rankAfter returns the number of entries up to and including id.
func (s *Stream) rankAfter(id ID) int {
	if !id.Less(s.LastID) {
		return s.Len()
	}
	next, _ := id.Next()
	return s.rank(next)
}

// idAt and nodeAt do not read the entry's fields, which may be long.
func (s *Stream) idAt(rank int) ID {
	key, _ := s.entries.HeadAt(rank)
	return decodeID(key)
}

func (s *Stream) nodeAt(rank int) uint64 {
	_, head := s.entries.HeadAt(rank)
	d := decoder(head)
	return d.number()
}

// Len returns the number of entries.
func (sp Span) Len() int { return sp.to - sp.from }

// Reverse returns the same entries, newest first.
func (sp Span) Reverse() Span {
	sp.reversed = !sp.reversed
	return sp
}

// Limit returns the first n entries, or all if there are fewer.
func (sp Span) Limit(n int) Span {
	n = min(n, sp.Len())
	if sp.reversed {
		sp.from = sp.to - n
	} else {
		sp.to = sp.from + n
	}
	return sp
}

// Entries yields the entries in the span's order.
func (sp Span) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		left := sp.Len()
		visit := func(key, value []byte) bool {
			left--
			return yield(decodeEntry(key, value)) && left > 0
		}
		switch {
		case left == 0:
		case sp.reversed:
			sp.entries.Descend(sp.to - 1)(visit)
		default:
			sp.entries.Ascend(sp.from)(visit)
		}
	}
}
