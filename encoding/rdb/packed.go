package rdb

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// packing is one of the ways that small collections are laid out inside a string.
type packing uint8

const (
	listpack packing = iota // size:u32 count:u16 { encoding data backlength } 0xFF
	ziplist                 // size:u32 tail:u32 count:u16 { prevlength encoding data } 0xFF
	intset                  // width:u32 count:u32 { integer }
	zipmap                  // count:u8 { length name length free:u8 value padding } 0xFF
)

var packingNames = [...]string{"listpack", "ziplist", "intset", "zipmap"}

const (
	packedEnd    = 0xFF
	countUnknown = 0xFFFF
	longLength   = 0xFE // in a ziplist or zipmap, four bytes of length follow
)

// item is an element of a packed block: text, or an integer if text is nil.
type item struct {
	text    []byte
	integer int64
}

// bytes returns the item as text, which is put in *scratch if it must be printed.
func (it item) bytes(scratch *[]byte) []byte {
	if it.text != nil {
		return it.text
	}
	*scratch = strconv.AppendInt((*scratch)[:0], it.integer, 10)
	return *scratch
}

// block is a cursor over a packed block. It reports damage to its input.
type block struct {
	in      *input
	packing packing
	rest    []byte // the unread items, without the end mark
	count   int    // how many items the header declares, or -1
	read    int
	width   int // of an intset's integers
}

func (in *input) openBlock(p packing, data []byte) block {
	b := block{in: in, packing: p, rest: data, count: -1}
	switch p {
	case listpack, ziplist:
		if b.unsigned(4) != len(data) {
			b.damaged()
		}
		if p == ziplist {
			b.take(4)
		}
		if count := b.unsigned(2); count != countUnknown {
			b.count = count
		}
	case intset:
		b.width, b.count = b.unsigned(4), b.unsigned(4)
		if b.width != 2 && b.width != 4 && b.width != 8 {
			b.damaged()
		}
		return b
	case zipmap:
		b.take(1)
	}
	if last := len(b.rest) - 1; last >= 0 && b.rest[last] == packedEnd {
		b.rest = b.rest[:last]
	} else {
		b.damaged()
	}
	return b
}

func (b *block) damaged() {
	b.in.corrupt("malformed %s", packingNames[b.packing])
	b.rest = nil
}

// more reports whether an item follows.
func (b *block) more() bool {
	if len(b.rest) == 0 && b.count >= 0 && b.read != b.count {
		b.damaged()
	}
	return len(b.rest) > 0 && b.in.err == nil
}

func (b *block) take(n int) []byte {
	if n < 0 || n > len(b.rest) {
		b.damaged()
		return nil
	}
	p := b.rest[:n:n]
	b.rest = b.rest[n:]
	return p
}

// unsigned reads a little-endian integer of n bytes.
func (b *block) unsigned(n int) int { return int(b.word(n)) }

func (b *block) signed(n int) item {
	shift := 64 - 8*n
	return item{integer: int64(b.word(n)<<shift) >> shift}
}

func (b *block) word(n int) uint64 {
	var word [8]byte
	copy(word[:], b.take(n))
	return binary.LittleEndian.Uint64(word[:])
}

func (b *block) next() item {
	b.read++
	switch b.packing {
	case listpack:
		return b.listpackItem()
	case ziplist:
		return b.ziplistItem()
	case intset:
		return b.signed(min(b.width, 8))
	default:
		return b.zipmapItem()
	}
}

// integer reads an item that must be one.
func (b *block) integer() int64 {
	it := b.next()
	if it.text != nil {
		b.damaged()
	}
	return it.integer
}

func (b *block) listpackItem() (it item) {
	before := len(b.rest)
	switch first := b.unsigned(1); {
	case first < 0x80:
		it.integer = int64(first)
	case first < 0xC0:
		it.text = b.take(first & 0x3F)
	case first < 0xE0:
		it.integer = int64(first&0x1F<<8|b.unsigned(1)) << 51 >> 51
	case first < 0xF0:
		it.text = b.take(first&0x0F<<8 | b.unsigned(1))
	case first == 0xF0:
		it.text = b.take(b.unsigned(4))
	case first <= 0xF3:
		it = b.signed(first - 0xF1 + 2)
	case first == 0xF4:
		it = b.signed(8)
	default:
		b.damaged()
	}
	size, ambiguous := backlengthSize(before - len(b.rest))
	if ambiguous && len(b.rest) > 0 && b.rest[0] == 0 {
		size++
	}
	b.take(size)
	return it
}

// backlengthSize is how many bytes a listpack spends to repeat an item's size
// after it, at seven bits a byte. Where the size just fills two or more of
// them, servers disagree: Redis 7.0 puts a zero in front and Redis 8.8 does not.
func backlengthSize(itemSize int) (size int, ambiguous bool) {
	size = max(1, (bits.Len(uint(itemSize))+6)/7)
	return size, size > 1 && itemSize == 1<<(7*size)-1
}

func (b *block) ziplistItem() item {
	b.shortOrLongLength() // of the item before
	switch first := b.unsigned(1); {
	case first < 0x40:
		return item{text: b.take(first)}
	case first < 0x80:
		return item{text: b.take(first&0x3F<<8 | b.unsigned(1))}
	case first < 0xC0:
		var size [4]byte
		copy(size[:], b.take(4))
		return item{text: b.take(int(binary.BigEndian.Uint32(size[:])))}
	case first == 0xC0:
		return b.signed(2)
	case first == 0xD0:
		return b.signed(4)
	case first == 0xE0:
		return b.signed(8)
	case first == 0xF0:
		return b.signed(3)
	case first == 0xFE:
		return b.signed(1)
	case 0xF1 <= first && first <= 0xFD:
		return item{integer: int64(first - 0xF1)}
	}
	b.damaged()
	return item{}
}

func (b *block) zipmapItem() item {
	size, padding := b.shortOrLongLength(), 0
	if isValue := b.read%2 == 0; isValue {
		padding = b.unsigned(1)
	}
	text := b.take(size)
	b.take(padding)
	return item{text: text}
}

func (b *block) shortOrLongLength() int {
	if n := b.unsigned(1); n != longLength {
		return n
	}
	return b.unsigned(4)
}

// listpackBuilder lays out a listpack.
type listpackBuilder struct {
	items []byte
	count int

	padded    bool // write an ambiguous backlength as Redis 7.0 does
	ambiguous bool // one was written the other way
}

func (l *listpackBuilder) reset() { l.items, l.count = l.items[:0], 0 }

func (l *listpackBuilder) integer(n int64) {
	start := len(l.items)
	switch {
	case 0 <= n && n < 0x80:
		l.items = append(l.items, byte(n))
	case n == int64(int16(n)):
		l.items = binary.LittleEndian.AppendUint16(append(l.items, 0xF1), uint16(n))
	default:
		l.items = binary.LittleEndian.AppendUint64(append(l.items, 0xF4), uint64(n))
	}
	l.finishItem(start)
}

func (l *listpackBuilder) text(p []byte) {
	start := len(l.items)
	switch n := len(p); {
	case n < 1<<6:
		l.items = append(l.items, 0x80|byte(n))
	case n < 1<<12:
		l.items = append(l.items, 0xE0|byte(n>>8), byte(n))
	default:
		l.items = binary.LittleEndian.AppendUint32(append(l.items, 0xF0), uint32(n))
	}
	l.items = append(l.items, p...)
	l.finishItem(start)
}

func (l *listpackBuilder) finishItem(start int) {
	size := len(l.items) - start
	n, ambiguous := backlengthSize(size)
	if ambiguous && l.padded {
		n++
	}
	l.ambiguous = l.ambiguous || ambiguous && !l.padded
	more := byte(0) // set in all but the first byte, because it is read backwards
	for i := n - 1; i >= 0; i-- {
		l.items = append(l.items, byte(size>>(7*i))&0x7F|more)
		more = 0x80
	}
	l.count++
}

// appendListpack appends one listpack that holds the items of head and then of tail.
func appendListpack(dst []byte, head, tail *listpackBuilder) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(4+2+len(head.items)+len(tail.items)+1))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(min(head.count+tail.count, countUnknown)))
	return append(append(append(dst, head.items...), tail.items...), packedEnd)
}
