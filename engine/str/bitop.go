package str

import (
	"crypto/subtle"
	"unsafe"

	"cairn/engine"
)

// BitOp is a way to combine strings bit by bit.
type BitOp uint8

// The operations, by which bits they set.
const (
	And   BitOp = iota // those in every source
	Or                 // those in any source
	Xor                // those in an odd number of sources
	One                // those in exactly one source
	Not                // those not in the only source
	Diff               // those in the first source and no other
	Diff1              // those in another source and not the first
	AndOr              // those in the first source and another
)

// Combine applies op to sources, padded with zeros to the length of the longest.
// The result belongs to no key.
func Combine(txn *engine.Txn, op BitOp, sources []String) *engine.Value {
	var length int64
	for _, source := range sources {
		length = max(length, source.Len())
	}
	words := (min(length, blockBytes) + 7) / 8
	room := make([]uint64, 3*words)
	first, others, next := block(room[:words]), block(room[words:2*words]), block(room[2*words:])
	result := NewBuilder(txn)
	for offset := int64(0); offset < length; offset += 8 * words {
		first.read(sources[0], offset)
		if op == One {
			copy(others, first)
		} else {
			clear(others)
		}
		for _, source := range sources[1:] {
			next.read(source, offset)
			op.fold(first, others, next)
		}
		op.finish(first, others)
		result.add(first.bytes()[:min(8*words, length-offset)])
	}
	return result.Finish()
}

// block is a part of a string. No operation moves a bit, so the order of a word's bytes does not matter.
type block []uint64

func (b block) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(b))), 8*len(b))
}

func (b block) read(source String, offset int64) {
	rest := b.bytes()
	for piece := range source.Pieces(offset, offset+int64(len(rest))) {
		rest = rest[copy(rest, piece):]
	}
}

// fold takes in one more source. And, Or, Xor and One keep their result so far in
// first. One keeps the union of all the sources in others, and the rest that of all
// but the first.
func (op BitOp) fold(first, others, next block) {
	first, others = first[:len(next)], others[:len(next)]
	switch op {
	case And:
		for w, word := range next {
			first[w] &= word
		}
	case Xor:
		subtle.XORBytes(first.bytes(), first.bytes(), next.bytes())
	case One:
		for w, word := range next {
			first[w] = first[w]&^word | word&^others[w]
			others[w] |= word
		}
	case Or:
		first.or(next)
	default:
		others.or(next)
	}
}

func (b block) or(other block) {
	for w, word := range other {
		b[w] |= word
	}
}

// finish leaves the result in first.
func (op BitOp) finish(first, others block) {
	first = first[:len(others)]
	switch op {
	case Not:
		for w := range first {
			first[w] = ^first[w]
		}
	case Diff:
		for w, word := range others {
			first[w] &^= word
		}
	case Diff1:
		for w, word := range others {
			first[w] = word &^ first[w]
		}
	case AndOr:
		And.fold(first, others, others)
	}
}
