package str

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Bits are numbered from the most significant bit of the first byte. A range of
// them is [start, end).

// Bit returns one bit, which is clear past the end of the string.
func (s String) Bit(position int64) bool { return s.byteAt(position/8)&bitMask(position) != 0 }

// SetBit sets or clears one bit, growing the string to hold it. It returns the
// bit's old value, and whether the string changed.
func (s String) SetBit(position int64, on bool) (was, changed bool) {
	b := s.byteAt(position / 8)
	was = b&bitMask(position) != 0
	if was != on {
		b ^= bitMask(position)
	} else if position/8 < s.Len() {
		return was, false
	}
	s.write([]byte{b}, position/8)
	return was, true
}

func bitMask(position int64) byte { return 0x80 >> (position % 8) }

func (s String) byteAt(offset int64) byte {
	var b [1]byte
	s.readAt(b[:], offset)
	return b[0]
}

// CountBits returns how many bits of a range are set.
func (s String) CountBits(start, end int64) (count int64) {
	if start >= end {
		return 0
	}
	s.walk(start/8, (end+7)/8, func(offset int64, part []byte) bool {
		count += int64(onesIn(part))
		if offset == start/8 {
			count -= int64(bits.OnesCount8(part[0] >> (8 - start%8)))
		}
		if beyond := 8*(offset+int64(len(part))) - end; beyond > 0 {
			count -= int64(bits.OnesCount8(part[len(part)-1] << (8 - beyond)))
		}
		return true
	})
	return count
}

func onesIn(b []byte) (count int) {
	ones := func(word []byte) int { return bits.OnesCount64(binary.LittleEndian.Uint64(word)) }
	for ; len(b) >= 32; b = b[32:] {
		count += ones(b) + ones(b[8:]) + ones(b[16:]) + ones(b[24:])
	}
	for ; len(b) >= 8; b = b[8:] {
		count += ones(b)
	}
	for _, c := range b {
		count += bits.OnesCount8(c)
	}
	return count
}

// FindBit returns the position of the first bit of a range that is set, if on,
// or else clear. It returns -1 if there is none.
func (s String) FindBit(on bool, start, end int64) int64 {
	unwanted := zeros[:]
	if !on {
		unwanted = allOnes
	}
	position, mask := roundDown(start, 8), byte(0xff)>>(start%8)
	for piece := range s.Pieces(start/8, (end+7)/8) {
		for len(piece) > 0 {
			step := min(len(piece), len(allOnes))
			if !bytes.Equal(piece[:step], unwanted[:step]) {
				for i, b := range piece[:step] {
					if wanted := (b ^ unwanted[0]) & mask; wanted != 0 {
						if position += int64(8*i + bits.LeadingZeros8(wanted)); position >= end {
							return -1
						}
						return position
					}
					mask = 0xff
				}
			}
			piece, position, mask = piece[step:], position+8*int64(step), 0xff
		}
	}
	return -1
}

// allOnes is as long as the runs that FindBit passes at a time.
var allOnes = bytes.Repeat([]byte{0xff}, 256)
