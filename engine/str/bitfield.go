package str

import (
	"encoding/binary"

	"cairn/encoding/number"
)

// Field is an integer inside a string, most significant bit first. It is 1 to 64
// bits wide if signed, and 1 to 63 if not, so every value fits an int64.
type Field struct {
	Position int64
	Width    int
	Signed   bool
}

// Overflow says what becomes of a value that does not fit its field.
type Overflow uint8

// The ways to handle an overflow.
const (
	Wrap     Overflow = iota // keep the low bits
	Saturate                 // take the nearest value that fits
	Fail                     // leave the field alone
)

// End returns the length of the shortest string that holds the field.
func (f Field) End() int64 { return (f.Position + int64(f.Width) + 7) / 8 }

// Fit returns what the field holds after it is set to n, or false if that fails.
// For an unsigned field, Redis takes a negative n for a huge one.
func (f Field) Fit(n int64, overflow Overflow) (int64, bool) {
	return f.settle(n, true, n >= 0 || !f.Signed, overflow)
}

// Add returns what the field holds after old is incremented, or false if that fails.
func (f Field) Add(old, increment int64, overflow Overflow) (int64, bool) {
	sum, exact := number.AddInt(old, increment)
	return f.settle(sum, exact, increment > 0, overflow)
}

// settle handles overflow for a number whose low 64 bits are n.
func (f Field) settle(n int64, exact, upwards bool, overflow Overflow) (int64, bool) {
	wrapped := f.fromTopBits(uint64(n) << (64 - f.Width))
	if exact && wrapped == n || overflow == Wrap {
		return wrapped, true
	}
	var limit uint64 // the least unsigned value, in the top bits
	if upwards {
		limit = ^limit
	}
	if f.Signed {
		limit ^= 1 << 63
	}
	return f.fromTopBits(limit), overflow == Saturate
}

func (f Field) fromTopBits(word uint64) int64 {
	if f.Signed {
		return int64(word) >> (64 - f.Width)
	}
	return int64(word >> (64 - f.Width))
}

// window has room for the bytes that any field touches.
type window [9]byte

// Field reads a field. Bits past the end of the string are clear.
func (s String) Field(f Field) int64 {
	var w window
	s.readAt(w[:f.End()-f.Position/8], f.Position/8)
	skip := f.Position % 8
	return f.fromTopBits(binary.BigEndian.Uint64(w[:])<<skip | uint64(w[8])>>(8-skip))
}

// SetField writes the low bits of n to a field.
func (s String) SetField(f Field, n int64) {
	var w window
	touched := w[:f.End()-f.Position/8]
	s.readAt(touched, f.Position/8)
	skip := f.Position % 8
	value, mask := uint64(n)<<(64-f.Width), ^uint64(0)<<(64-f.Width)
	binary.BigEndian.PutUint64(w[:], binary.BigEndian.Uint64(w[:])&^(mask>>skip)|value>>skip)
	w[8] = w[8]&^byte(mask<<(8-skip)) | byte(value<<(8-skip))
	s.write(touched, f.Position/8)
}

// Grow pads the string with zeros if it is shorter than length, and reports
// whether it was.
func (s String) Grow(length int64) bool {
	if length <= s.Len() {
		return false
	}
	s.write(nil, length)
	return true
}
