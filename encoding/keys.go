// Package encoding defines Cairn's disk format as pure functions: the keys
// under which rows are stored, the records that describe Redis keys, and the
// positions that serve as scan cursors. It does no I/O.
//
// Every row lives under a one-byte prefix. Integers in keys are big-endian, so
// that byte order is numeric order:
//
//	'b' id                             a value or generation being built
//	'c' generation                     key counts
//	'd' deadline generation name       deadline index entry
//	'g' order                          garbage waiting for the reclaimer
//	'k' generation position(7) name    record of a Redis key
//	'm' id sub-key                     row of a large value
//	'x' name                           store-wide fact
//	'y' name                           fact kept for the layers above
package encoding

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// FormatVersion is the version of the disk format that this build writes.
const FormatVersion = 1

// ErrCorrupt reports bytes that no version of this package wrote.
var ErrCorrupt = errors.New("corrupt row")

// Prefix is the first byte of a stored key. It names the kind of row.
type Prefix byte

// The kinds of row.
const (
	PrefixBuilding Prefix = 'b'
	PrefixCounts   Prefix = 'c'
	PrefixDeadline Prefix = 'd'
	PrefixGarbage  Prefix = 'g'
	PrefixKey      Prefix = 'k'
	PrefixMember   Prefix = 'm'
	PrefixStore    Prefix = 'x'
	PrefixMeta     Prefix = 'y'
)

// Span returns the half-open range that holds every row under p.
func (p Prefix) Span() (lower, upper []byte) { return []byte{byte(p)}, []byte{byte(p) + 1} }

// SpanOf returns the half-open range that holds every row under p and id.
func (p Prefix) SpanOf(id ID) (lower, upper []byte) { return p.Append(nil, id), p.Append(nil, id+1) }

// Append appends p and id, which is how most stored keys begin.
func (p Prefix) Append(dst []byte, id ID) []byte {
	return binary.BigEndian.AppendUint64(append(dst, byte(p)), uint64(id))
}

// Named returns the key of the row called name under p.
func (p Prefix) Named(name string) []byte { return append([]byte{byte(p)}, name...) }

// ID names a large value or one generation of a database. IDs are never
// reused, so rows left under a dead ID can never be seen again.
type ID uint64

const (
	// MaxDatabases bounds the number of databases. Until it is first flushed
	// or swapped, database n has generation n.
	MaxDatabases = 1 << 16
	// FirstID is the lowest ID that is ever allocated.
	FirstID ID = MaxDatabases

	// IDPrefixBytes is the length of what [Prefix.Append] appends.
	IDPrefixBytes = 1 + 8
	// KeyHeaderBytes is the length of a record's key before the name.
	KeyHeaderBytes = IDPrefixBytes + PositionBytes
)

// ParseID returns the ID that follows the prefix of a stored key.
func ParseID(key []byte) (ID, error) {
	if len(key) < IDPrefixBytes {
		return 0, ErrCorrupt
	}
	return ID(binary.BigEndian.Uint64(key[1:])), nil
}

// AppendKey appends the key of the record for name. With an empty name it is
// the lower bound of all records at that position.
func AppendKey(dst []byte, generation ID, at Position, name []byte) []byte {
	return append(at.Append(PrefixKey.Append(dst, generation)), name...)
}

// ParseKey splits the key of a record. The name aliases key.
func ParseKey(key []byte) (generation ID, at Position, name []byte, err error) {
	if len(key) < KeyHeaderBytes {
		return 0, 0, nil, ErrCorrupt
	}
	return ID(binary.BigEndian.Uint64(key[1:])), ReadPosition(key[IDPrefixBytes:]), key[KeyHeaderBytes:], nil
}

// DeadlineEntry says that a key needs attention once a time has passed.
type DeadlineEntry struct {
	At         Millis
	Generation ID
	Name       []byte
}

// Append appends the entry's stored key. The row has no value.
func (e DeadlineEntry) Append(dst []byte) []byte {
	dst = PrefixDeadline.Append(dst, ID(e.At))
	return append(binary.BigEndian.AppendUint64(dst, uint64(e.Generation)), e.Name...)
}

// ParseDeadlineEntry reverses [DeadlineEntry.Append]. The name aliases key.
func ParseDeadlineEntry(key []byte) (DeadlineEntry, error) {
	if len(key) < IDPrefixBytes+8 {
		return DeadlineEntry{}, ErrCorrupt
	}
	return DeadlineEntry{
		At:         Millis(binary.BigEndian.Uint64(key[1:])),
		Generation: ID(binary.BigEndian.Uint64(key[IDPrefixBytes:])),
		Name:       key[IDPrefixBytes+8:],
	}, nil
}

// Garbage is the value of a building row or a garbage row. It names a range of
// rows: those of a large value (PrefixMember) or of a generation (PrefixKey).
type Garbage struct {
	Prefix Prefix
	ID     ID
}

// Append appends the encoded form.
func (g Garbage) Append(dst []byte) []byte { return g.Prefix.Append(dst, g.ID) }

// ParseGarbage reverses [Garbage.Append].
func ParseGarbage(value []byte) (Garbage, error) {
	id, err := ParseID(value)
	if err != nil || Prefix(value[0]) != PrefixKey && Prefix(value[0]) != PrefixMember {
		return Garbage{}, ErrCorrupt
	}
	return Garbage{Prefix(value[0]), id}, nil
}

// Successor returns the smallest key above every key that begins with prefix,
// or nil if there is none.
func Successor(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			next := bytes.Clone(prefix[:i+1])
			next[i]++
			return next
		}
	}
	return nil
}
