package number

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"
)

// ParseFloat reads a double as Redis reads a score: decimal or hexadecimal, or
// "inf" or "infinity" in any case, with an optional sign. It refuses NaN,
// spaces, and a number that overflows or that underflows to zero.
func ParseFloat(b []byte) (float64, bool) {
	if n, ok := ParseInt(b); ok {
		return float64(n), true // rounds to nearest, as the long way does
	}
	lit, ok := scanLiteral(b)
	if !ok {
		return 0, false
	}
	if lit.hex && len(lit.exponent) == 0 {
		b = append(b[:len(b):len(b)], "p0"...) // optional in C, required in Go
	}
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(b), len(b)), 64)
	if err != nil || f == 0 && !lit.isZero() {
		return 0, false
	}
	return f, true
}

// literal is a floating-point number in C's syntax, cut into its parts.
type literal struct {
	negative, infinite, hex bool
	whole, fraction         []byte // the digits on either side of the point
	exponent                []byte // decimal digits after an optional sign
}

func scanLiteral(b []byte) (lit literal, ok bool) {
	b, lit.negative = cutSign(b)
	if len(b) > 0 && b[0]|lowerCase == 'i' {
		lit.infinite = true
		return lit, bytes.EqualFold(b, []byte("inf")) || bytes.EqualFold(b, []byte("infinity"))
	}
	exponentMark := byte('e')
	if len(b) > 2 && b[0] == '0' && b[1]|lowerCase == 'x' {
		b, lit.hex, exponentMark = b[2:], true, 'p'
	}
	lit.whole, b = cutDigits(b, lit.hex)
	if len(b) > 0 && b[0] == '.' {
		lit.fraction, b = cutDigits(b[1:], lit.hex)
	}
	if len(lit.whole)+len(lit.fraction) == 0 {
		return lit, false
	}
	if len(b) == 0 {
		return lit, true
	}
	lit.exponent = b[1:]
	unsigned, _ := cutSign(lit.exponent)
	digits, rest := cutDigits(unsigned, false)
	return lit, b[0]|lowerCase == exponentMark && len(digits) > 0 && len(rest) == 0
}

func (lit *literal) isZero() bool {
	return len(bytes.TrimLeft(lit.whole, "0"))+len(bytes.TrimLeft(lit.fraction, "0")) == 0
}

// lowerCase is the bit that tells an ASCII letter from its capital.
const lowerCase = 0x20

func cutSign(b []byte) (rest []byte, negative bool) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[1:], b[0] == '-'
	}
	return b, false
}

func cutDigits(b []byte, hex bool) (digits, rest []byte) {
	n := 0
	for n < len(b) && (isDigit(b[n]) || hex && 'a' <= b[n]|lowerCase && b[n]|lowerCase <= 'f') {
		n++
	}
	return b[:n], b[n:]
}

// AppendFloat appends f as Redis prints a score or any other double in a reply.
func AppendFloat(dst []byte, f float64) []byte {
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case math.IsInf(f, 0):
		return append(dst, "inf"...)
	case f <= 1<<62 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	}
	var buf [24]byte
	digits, scale := grisu2(buf[:0], f)
	return appendDecimal(dst, digits, scale)
}

// appendDecimal lays out digits × 10^scale, with an exponent if the plain form
// would be long by Redis's measure.
func appendDecimal(dst, digits []byte, scale int) []byte {
	const zeros = "0000000"
	point := len(digits) + scale
	exponent := point - 1
	switch {
	case 0 <= scale && scale <= len(zeros):
		return append(append(dst, digits...), zeros[:scale]...)
	case scale < 0 && (scale > -7 || -4 < exponent && exponent < 4):
		if point <= 0 {
			return append(append(append(dst, "0."...), zeros[:-point]...), digits...)
		}
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	dst = append(dst, 'e')
	if exponent >= 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(exponent), 10)
}
