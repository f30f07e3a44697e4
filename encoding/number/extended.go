package number

import (
	"bytes"
	"math/big"
	"strconv"
)

const (
	extendedBits   = 64     // of mantissa
	extendedMaxExp = 16384  // finite values lie below 2^extendedMaxExp
	extendedMinExp = -16445 // the least subnormal is 2^extendedMinExp
)

// MaxExtendedLen is the length of the longest text that ParseExtended accepts.
const MaxExtendedLen = 5*1024 - 1

// Extended is an immutable number with the precision and range of x86's 80-bit
// long double, in which Redis computes INCRBYFLOAT and HINCRBYFLOAT. It may be
// infinite but is never NaN. The zero value is 0.
type Extended struct{ f big.Float }

// MaxExtended is the greatest finite Extended.
var MaxExtended = func() (x Extended) {
	x.f.SetMantExp(x.f.SetUint64(1<<extendedBits-1), extendedMaxExp-extendedBits)
	return x
}()

// ParseExtended reads the syntax of ParseFloat in extended precision.
func ParseExtended(b []byte) (x Extended, ok bool) {
	lit, ok := scanLiteral(b)
	switch {
	case !ok || len(b) > MaxExtendedLen:
		return x, false
	case lit.infinite:
		x.f.SetInf(lit.negative)
		return x, true
	case lit.isZero():
		return x, true
	}
	// With an exponent beyond this, no run of digits is long enough to bring the
	// number back in range. Checking it first bounds the work.
	const hopeless = extendedMaxExp + 5*MaxExtendedLen
	exp, _ := strconv.Atoi(string(lit.exponent)) // 0 if absent, saturated if huge
	if exp < -hopeless || exp > hopeless {
		return x, false
	}
	base, radix, digitExp := 10, int64(10), 1
	if lit.hex {
		base, radix, digitExp = 16, 2, 4
	}
	exp -= digitExp * len(lit.fraction)

	var digits, scale big.Int
	digits.SetString(string(lit.whole)+string(lit.fraction), base)
	scale.Exp(big.NewInt(radix), big.NewInt(int64(max(exp, -exp))), nil)
	apply := x.f.SetPrec(extendedBits).Mul
	if exp < 0 {
		apply = x.f.Quo
	}
	apply(new(big.Float).SetInt(&digits), new(big.Float).SetInt(&scale))
	if lit.negative {
		x.f.Neg(&x.f)
	}
	exp = x.f.MantExp(nil)
	return x, extendedMinExp <= exp && exp <= extendedMaxExp
}

// Add returns x+y and whether that is finite. If it is not, the result is an
// infinity: that of x when the two are opposite infinities.
func (x Extended) Add(y Extended) (sum Extended, finite bool) {
	if x.IsInf() {
		return x, false
	}
	sum.f.SetPrec(extendedBits).Add(&x.f, &y.f)
	if sum.f.MantExp(nil) > extendedMaxExp {
		sum.f.SetInf(sum.f.Signbit())
	}
	return sum, !sum.IsInf()
}

// Neg returns -x.
func (x Extended) Neg() (negated Extended) {
	negated.f.Neg(&x.f)
	return negated
}

// Cmp returns -1, 0 or +1 as x is less than, equal to or greater than y.
func (x Extended) Cmp(y Extended) int { return x.f.Cmp(&y.f) }

// IsInf reports whether x is infinite.
func (x Extended) IsInf() bool { return x.f.IsInf() }

// AppendExtended appends a finite x as Redis stores and replies with it: rounded
// to 17 decimal places, with no exponent, no trailing zeros and no "-0".
func AppendExtended(dst []byte, x Extended) []byte {
	start := len(dst)
	dst = bytes.TrimRight(x.f.Append(dst, 'f', 17), "0")
	dst = bytes.TrimSuffix(dst, []byte("."))
	if string(dst[start:]) == "-0" {
		return append(dst[:start], '0')
	}
	return dst
}
