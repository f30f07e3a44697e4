package extsort

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// buffer sorts pairs in memory.
type buffer struct {
	limit int // in bytes
	pairs []byte
	slots []slot
}

// slot has a pair's offset in its low half. While it is sorted, the high half
// is a hint: four bytes of the key. So most of a sort compares plain integers,
// without a cache miss on the pairs.
type slot uint64

const slotBytes = 8

func (s slot) offset() uint32 { return uint32(s) }
func (s slot) hint() uint32   { return uint32(s >> 32) }

// hasRoom is true of any pair while the buffer is empty.
func (b *buffer) hasRoom(key, value []byte) bool {
	return len(b.slots) == 0 || len(b.pairs)+slotBytes*len(b.slots)+maxLengthsBytes+len(key)+len(value) <= b.limit
}

func (b *buffer) add(key, value []byte) {
	if b.pairs == nil {
		b.pairs = make([]byte, 0, b.limit) // its pages cost nothing until they are used
	}
	b.slots = append(b.slots, slot(len(b.pairs)))
	b.pairs = appendPair(b.pairs, key, value)
}

// drain is a source that empties the buffer.
func (b *buffer) drain(yield func(pair []byte) error) error {
	b.sort(b.slots)
	for _, at := range b.slots {
		pair := b.pairs[at.offset():]
		_, _, size := parsePair(pair)
		if err := yield(pair[:size]); err != nil {
			return err
		}
	}
	b.pairs, b.slots = b.pairs[:0], b.slots[:0]
	return nil
}

func (b *buffer) key(at slot) []byte {
	key, _, _ := parsePair(b.pairs[at.offset():])
	return key
}

// sort orders slots by hints, and then each group of equal hints by later ones.
func (b *buffer) sort(slots []slot) {
	const few = 8
	if len(slots) <= few || !b.setHints(slots) {
		slices.SortFunc(slots, func(x, y slot) int { return bytes.Compare(b.key(x), b.key(y)) })
		return
	}
	slices.Sort(slots)
	for len(slots) > 0 {
		tied := 1
		for tied < len(slots) && slots[tied].hint() == slots[0].hint() {
			tied++
		}
		if tied > 1 {
			b.sort(slots[:tied])
		}
		slots = slots[tied:]
	}
}

// setHints takes the bytes after those that all the keys share, and reports
// whether they tell any two apart.
func (b *buffer) setHints(slots []slot) (differ bool) {
	shared := b.key(slots[0])
	for _, at := range slots {
		if key := b.key(at); !bytes.HasPrefix(key, shared) {
			n := 0
			for n < len(key) && key[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	for i, at := range slots {
		var hint [4]byte
		copy(hint[:], b.key(at)[len(shared):])
		slots[i] = slot(binary.BigEndian.Uint32(hint[:]))<<32 | slot(at.offset())
		differ = differ || slots[i].hint() != slots[0].hint()
	}
	return differ
}
