package hll

import "encoding/binary"

const (
	registerBits = 6
	registerMask = 1<<registerBits - 1

	// DenseSize is the length of every Dense value.
	DenseSize = HeaderSize + registerCount*registerBits/8
)

// Dense is a whole value whose registers take six bits each, packed from the
// least significant bit of each byte.
type Dense []byte

// DenseSpan returns the one or two bytes of a Dense value that hold o's
// register, so that a caller can update the value without holding all of it.
func (o Observation) DenseSpan() (start, end int) {
	first := o.Register * registerBits
	return HeaderSize + first/8, HeaderSize + (first+registerBits+7)/8
}

// Raise records o in the bytes of its DenseSpan, and reports whether they changed.
func (o Observation) Raise(span []byte) bool {
	shift, last := o.Register*registerBits%8, len(span)-1
	window := uint16(span[0]) | uint16(span[last])<<8
	if uint8(window>>shift)&registerMask >= o.Rank {
		return false
	}
	window = window&^(registerMask<<shift) | uint16(o.Rank)<<shift
	span[last] = byte(window >> 8)
	span[0] = byte(window)
	return true
}

// MergeInto raises each of r's registers to at least the value that it has in d.
func (d Dense) MergeInto(r *Registers) {
	const tops = 0x8080808080808080
	packed := d[HeaderSize:DenseSize]
	for i := 0; i < registerCount; i, packed = i+8, packed[6:] {
		// Eight registers spread out to a byte each, and are compared all at once.
		ranks := uint64(binary.LittleEndian.Uint32(packed))&0xffffff | uint64(binary.LittleEndian.Uint32(packed[2:])>>8)<<32
		ranks = ranks&0x00000fff00000fff | ranks&0x00fff00000fff000<<4
		ranks = ranks&0x003f003f003f003f | ranks&0x0fc00fc00fc00fc0<<2
		old := binary.LittleEndian.Uint64(r[i:])
		raised := ((ranks | tops) - old) & tops >> 7 * 0xff
		binary.LittleEndian.PutUint64(r[i:], ranks&raised|old&^raised)
	}
}

// NewDense packs r, after a header that is h in all but its encoding.
func NewDense(h Header, r *Registers) Dense {
	h[encodingOffset] = encodingDense
	d := append(make(Dense, 0, DenseSize), h[:]...)
	for i := 0; i < registerCount; i += 4 {
		four := uint32(r[i]) | uint32(r[i+1])<<6 | uint32(r[i+2])<<12 | uint32(r[i+3])<<18
		d = append(d, byte(four), byte(four>>8), byte(four>>16))
	}
	return d
}
