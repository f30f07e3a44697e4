package hll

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
	for i, packed := 0, d[HeaderSize:]; i < registerCount; packed = packed[3:] {
		four := uint32(packed[0]) | uint32(packed[1])<<8 | uint32(packed[2])<<16
		for range 4 {
			r[i] = max(r[i], uint8(four&registerMask))
			i, four = i+1, four>>registerBits
		}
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
