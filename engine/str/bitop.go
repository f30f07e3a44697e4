package str

import (
	"encoding/binary"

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
	size := roundDown(min(length, blockBytes)+7, 8)
	block, words := make([]byte, size), make([]tally, size/8)
	result := NewBuilder(txn)
	for offset := int64(0); offset < length; offset += size {
		for i, source := range sources {
			block = block[:0]
			for piece := range source.Pieces(offset, offset+size) {
				block = append(block, piece...)
			}
			for w := range words {
				if word := binary.LittleEndian.Uint64(block[8*w:]); i == 0 {
					words[w] = tally{first: word, folded: word}
				} else {
					words[w].add(op, word)
				}
			}
		}
		for w := range words {
			binary.LittleEndian.PutUint64(block[8*w:], words[w].result(op))
		}
		result.add(block[:min(size, length-offset)])
	}
	return result.Finish()
}

// tally gathers the words that the sources have at one offset.
type tally struct {
	first  uint64
	others uint64 // the union of all but the first
	folded uint64 // the result so far of And, Xor or One
}

func (t *tally) add(op BitOp, word uint64) {
	switch op {
	case And:
		t.folded &= word
	case One:
		t.folded = t.folded&^word | word&^(t.first|t.others)
	default:
		t.folded ^= word
	}
	t.others |= word
}

func (t *tally) result(op BitOp) uint64 {
	switch op {
	case Or:
		return t.first | t.others
	case Not:
		return ^t.first
	case Diff:
		return t.first &^ t.others
	case Diff1:
		return t.others &^ t.first
	case AndOr:
		return t.first & t.others
	default:
		return t.folded
	}
}
