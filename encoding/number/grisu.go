package number

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// The table of powers holds 10^-348, 10^-340, ... 10^340.
const (
	firstPower = -348
	powerStep  = 8
	powerCount = 87
)

// A scaled number's binary exponent lies in this window, which leaves it a
// whole part of at most 32 bits and room to multiply its fraction by ten.
const (
	minScaledExp = -60
	maxScaledExp = -32
)

// power is mantissa × 2^exp, a power of ten rounded to 64 bits.
type power struct {
	mantissa uint64
	exp      int
}

var powers = func() (table [powerCount]power) {
	for i := range table {
		exact, _ := new(big.Rat).SetString("1e" + strconv.Itoa(firstPower+i*powerStep))
		f := new(big.Float).SetPrec(64).SetRat(exact)
		table[i].exp = f.MantExp(f) - 64
		table[i].mantissa, _ = f.SetMantExp(f, 64).Uint64()
	}
	return table
}()

// times returns the rounded upper half of p.mantissa × x.
func (p power) times(x uint64) uint64 {
	hi, lo := bits.Mul64(p.mantissa, x)
	return hi + lo>>63
}

// powerFor returns 10^decimalExp, which brings a 64-bit mantissa with the given
// binary exponent into the scaled window.
func powerFor(exp int) (p power, decimalExp int) {
	i := (int(float64(-exp-powerCount)*(math.Ln2/math.Ln10)) - firstPower) / powerStep
	for exp+powers[i].exp+64 < minScaledExp {
		i++
	}
	for exp+powers[i].exp+64 > maxScaledExp {
		i--
	}
	return powers[i], firstPower + i*powerStep
}

// grisu2 appends to the empty buf digits such that digits × 10^scale reads back
// as f, which is finite and positive. It is Loitsch's Grisu2 ("Printing
// Floating-Point Numbers Quickly and Accurately with Integers", 2010). For some
// doubles that gives other digits than strconv, and Redis prints these.
func grisu2(buf []byte, f float64) (digits []byte, scale int) {
	const hiddenBit = 1 << 52
	mantissa, exp := math.Float64bits(f)%hiddenBit, int(math.Float64bits(f)/hiddenBit)
	if exp > 0 {
		mantissa, exp = mantissa|hiddenBit, exp-1
	}
	shift := bits.LeadingZeros64(mantissa)
	mantissa, exp = mantissa<<shift, exp-1074-shift

	// Any number between the midpoints to the two neighbouring doubles will do.
	above := uint64(1) << (shift - 1)
	below := above
	if math.Float64bits(f)%hiddenBit == 0 {
		below /= 2
	}
	p, decimalExp := powerFor(exp)
	upper := p.times(mantissa+above) - 1
	slack := upper - (p.times(mantissa-below) + 1)
	excess := upper - p.times(mantissa)

	// Take digits of upper until what they leave out is within the slack.
	point := uint(-(exp + p.exp + 64))
	one := uint64(1) << point
	whole, fraction := upper>>point, upper&(one-1)
	digits, scale = buf, 9-decimalExp
	for unit := uint64(1e9); unit > 0; unit, scale = unit/10, scale-1 {
		if unit > whole && len(digits) == 0 {
			continue
		}
		digits = append(digits, '0'+byte(whole/unit))
		whole %= unit
		if rest := whole<<point + fraction; rest <= slack {
			return approach(digits, rest, unit<<point, slack, excess), scale
		}
	}
	for ; ; scale-- {
		fraction, slack, excess = fraction*10, slack*10, excess*10
		if digit := byte(fraction >> point); digit > 0 || len(digits) > 0 {
			digits = append(digits, '0'+digit)
		}
		if fraction &= one - 1; fraction < slack {
			return approach(digits, fraction, one, slack, excess), scale
		}
	}
}

// approach lowers the last digit, which is worth unit, while that brings the
// digits nearer to the true value. They lie rest below the upper bound, the true
// value lies excess below it, and the lower bound slack below it.
func approach(digits []byte, rest, unit, slack, excess uint64) []byte {
	for rest < excess && slack-rest >= unit && (rest+unit < excess || excess-rest > rest+unit-excess) {
		digits[len(digits)-1]--
		rest += unit
	}
	return digits
}
