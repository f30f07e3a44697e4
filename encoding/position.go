package encoding

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// Position orders the keys of a database and the members of a collection, and
// is the cursor of the SCAN family. It has 53 bits because JavaScript and Lua
// clients hold a cursor in a double.
type Position uint64

const (
	positionBits = 53
	segmentBits  = 8

	// MaxSegments is how many leading segments of a key shape its position.
	MaxSegments = 3
	// PositionBytes is the stored size of a position.
	PositionBytes = 7
	// PositionEnd is one past the last position.
	PositionEnd Position = 1 << positionBits
)

// Append appends the position's stored form.
func (p Position) Append(dst []byte) []byte {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], uint64(p))
	return append(dst, b[8-PositionBytes:]...)
}

// ReadPosition reads the position at the start of b.
func ReadPosition(b []byte) Position {
	var full [8]byte
	copy(full[8-PositionBytes:], b[:PositionBytes])
	return Position(binary.BigEndian.Uint64(full[:]))
}

// Seed is a store's secret for hashing names, so that nobody can choose names
// that crowd one position.
type Seed uint64

// Hash returns the 64-bit hash of b.
func (s Seed) Hash(b []byte) uint64 { return xxh3.HashSeed(b, uint64(s)) }

// MemberPosition returns the position of a hash field or set member.
func (s Seed) MemberPosition(name []byte) Position {
	return Position(s.Hash(name) >> (64 - positionBits))
}

// KeyPosition returns the position of a key. Each of its leading segments (a
// segment ends with ':' or '}') picks 8 bits, and the whole name the rest, so
// keys that share leading segments share a range.
func (s Seed) KeyPosition(name []byte) Position {
	lower, upper := s.PrefixRange(name, MaxSegments)
	return lower + Position(s.Hash(name))&(upper-lower-1)
}

// PrefixRange returns the half-open range of positions that holds every key
// beginning with prefix, going by at most the given number of its segments.
func (s Seed) PrefixRange(prefix []byte, segments int) (lower, upper Position) {
	width := PositionEnd
	for i := 0; i < len(prefix) && segments > 0; i++ {
		if prefix[i] == ':' || prefix[i] == '}' {
			width >>= segmentBits
			lower += Position(s.Hash(prefix[:i+1])>>(64-segmentBits)) * width
			segments--
		}
	}
	return lower, lower + width
}
