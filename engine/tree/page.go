package tree

import (
	"encoding/binary"
	"math"
)

// A page is a run of entries and nothing else. With no offset table, an edit
// changes only the bytes of its own entry, and pages split and merge by slicing
// and joining.
//
//	entry: key tag | value tag | key | value
//	tag:   uvarint of stored length<<1 | spilled
//
// In a branch, an entry's value is a link, and its key is a separator: above
// every key to the left, and at or below every key under the link. The key of a
// branch's first entry means nothing.
//
//	link: entries below (5 bytes, little-endian) | row number (uvarint)
//
// The count has a fixed width so that it can change in place.

const countBytes = 5

// field is a key or a value as a page stores it: the bytes themselves or, if it
// is spilled, a reference to them.
type field struct {
	data    []byte
	spilled bool
}

func (f field) tag() uint64 {
	tag := uint64(len(f.data)) << 1
	if f.spilled {
		tag |= 1
	}
	return tag
}

// entry locates the parts of one entry in its page. It is small enough to stay
// in registers while a page is searched.
type entry struct {
	keyAt, valueAt, end int
	spills              uint8
}

const (
	keySpilled = 1 << iota
	valueSpilled
)

// entryAt parses the entry that starts at offset at.
func entryAt(page []byte, at int) entry {
	keyTag, valueTag := int(page[at]), int(page[at+1])
	if keyTag|valueTag < 0x80 {
		at += 2
	} else {
		keyTag, at = longTag(page, at)
		valueTag, at = longTag(page, at)
	}
	valueAt := at + keyTag>>1
	return entry{at, valueAt, valueAt + valueTag>>1, uint8(keyTag&1 | valueTag&1<<1)}
}

func longTag(page []byte, at int) (tag, next int) {
	u, n := binary.Uvarint(page[at:])
	return int(u), at + n
}

func (e entry) key(page []byte) field {
	return field{page[e.keyAt:e.valueAt:e.valueAt], e.spills&keySpilled != 0}
}

func (e entry) value(page []byte) field {
	return field{page[e.valueAt:e.end:e.end], e.spills&valueSpilled != 0}
}

// count returns the number of leaf entries under a branch's entry.
func (e entry) count(page []byte) int { return countAt(page, e.valueAt) }

func countAt(page []byte, at int) int {
	b := page[at : at+countBytes]
	return int(binary.LittleEndian.Uint32(b)) | int(b[4])<<32
}

// weight returns the number of leaf entries that e stands for at a level.
func (e entry) weight(page []byte, level int) int {
	if level == 0 {
		return 1
	}
	return e.count(page)
}

// child returns the row that a branch's entry links to.
func (e entry) child(page []byte) uint64 {
	row, _ := binary.Uvarint(page[e.valueAt+countBytes : e.end])
	return row
}

func putCount(b []byte, count int) {
	binary.LittleEndian.PutUint32(b, uint32(count))
	b[4] = byte(count >> 32)
}

func appendEntry(dst []byte, key, value field) []byte {
	dst = binary.AppendUvarint(dst, key.tag())
	dst = binary.AppendUvarint(dst, value.tag())
	return append(append(dst, key.data...), value.data...)
}

func appendLink(dst []byte, separator field, count int, row uint64) []byte {
	var link [countBytes + binary.MaxVarintLen64]byte
	putCount(link[:], count)
	n := countBytes + binary.PutUvarint(link[countBytes:], row)
	return appendEntry(dst, separator, field{data: link[:n]})
}

// pageWeight returns the number of leaf entries in or under a page.
func pageWeight(page []byte, level int) int {
	total := 0
	for at := 0; at < len(page); {
		e := entryAt(page, at)
		total += e.weight(page, level)
		at = e.end
	}
	return total
}

// entryBefore returns the offset of the entry that ends at end.
func entryBefore(page []byte, end int) int {
	at := 0
	for next := entryAt(page, 0).end; next < end; next = entryAt(page, at).end {
		at = next
	}
	return at
}

// findRank returns the offset of the entry of a page that holds rank, and what
// is left of rank within that entry. The rank just past the page's last is held
// by the last entry of a branch, and by the end of a leaf.
func findRank(page []byte, level, rank int) (at, rest int) {
	if level == 0 {
		for ; rank > 0; rank-- {
			if keyTag, valueTag := int(page[at]), int(page[at+1]); keyTag|valueTag < 0x80 {
				at += 2 + keyTag>>1 + valueTag>>1
			} else {
				at = entryAt(page, at).end
			}
		}
		return at, 0
	}
	for at+2 < len(page) && page[at] < 0x80 {
		linkAt := at + 2 + int(page[at])>>1
		end, count := linkAt+int(page[at+1])>>1, countAt(page, linkAt)
		if rank < count || end == len(page) {
			return at, rank
		}
		at, rank = end, rank-count
	}
	for {
		e := entryAt(page, at)
		count := e.count(page)
		if rank < count || e.end == len(page) {
			return at, rank
		}
		at, rank = e.end, rank-count
	}
}

// A search passes most entries by the first bytes of their keys alone, in loops
// that call nothing, and compares whole keys only from where those stop.

const (
	prefixBytes = 8
	// unusualTag has the bits of which a tag's first byte has one if it is long or spilled.
	unusualTag = 0x81
)

// prefixOf returns the start of a key, padded with zeros. A key with a lower prefix is lower.
func prefixOf(key []byte) uint64 {
	var padded [prefixBytes]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

// surelyBelow reports whether the entry at an offset has short tags, and a key with a lower prefix.
func surelyBelow(page []byte, at int, prefix uint64) bool {
	return at+2+prefixBytes <= len(page) && (page[at]&unusualTag|page[at+1]&0x80) == 0 &&
		binary.BigEndian.Uint64(page[at+2:])&^(math.MaxUint64>>(4*uint(page[at]))) < prefix
}

// skipKeys passes entries at the start of a leaf that are below every key with a prefix.
func skipKeys(leaf []byte, prefix uint64) (at, passed int) {
	for ; surelyBelow(leaf, at, prefix); passed++ {
		at += 2 + int(leaf[at])>>1 + int(leaf[at+1])>>1
	}
	return at, passed
}

// skipLinks is skipKeys for a branch. It passes a link if the next one's separator is below.
func skipLinks(branch []byte, prefix uint64) (at, passed int) {
	first := entryAt(branch, 0)
	for linkAt, next := first.valueAt, first.end; surelyBelow(branch, next, prefix); {
		at, passed = next, passed+countAt(branch, linkAt)
		linkAt = at + 2 + int(branch[at])>>1
		next = linkAt + int(branch[at+1])>>1
	}
	return at, passed
}
