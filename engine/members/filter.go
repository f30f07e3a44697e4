package members

import "cairn/encoding"

// filter knows most of the positions at which a table has never had a row. A
// large value goes to disk while it is built, and without this every new name
// would cost a read to learn that it is new.
//
// It is a Bloom filter of a fixed size, with the bits of a position in one word.
type filter struct {
	early []encoding.Position // until there are enough to be worth the words
	words []uint64
}

const (
	earlyPositions = 16 << 10
	// filterWords lets through about one absent name in a hundred at a million members.
	filterWords = 256 << 10
)

func filterBits(at encoding.Position) (word int, bits uint64) {
	return int(at >> 18 % filterWords), 1<<(at%64) | 1<<(at>>6%64) | 1<<(at>>12%64)
}

func (f *filter) add(at encoding.Position) {
	if f.words != nil {
		word, bits := filterBits(at)
		f.words[word] |= bits
		return
	}
	if f.early = append(f.early, at); len(f.early) == earlyPositions {
		f.words = make([]uint64, filterWords)
		for _, at := range f.early {
			f.add(at)
		}
		f.early = nil
	}
}

// excludes reports whether a position was surely never added. A nil filter knows nothing.
func (f *filter) excludes(at encoding.Position) bool {
	if f == nil || f.words == nil {
		return false
	}
	word, bits := filterBits(at)
	return f.words[word]&bits != bits
}
