// Package number reads and prints numbers exactly as Redis does.
package number

import "math"

// MaxIntLen is the length of the longest text that ParseInt accepts.
const MaxIntLen = len("-9223372036854775808")

// ParseInt reads a decimal integer in its one canonical form: no plus sign, no
// spaces, no leading zeros and no "-0". Printing the result gives b back.
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 0 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) >= MaxIntLen {
		return 0, false
	}
	if b[0] == '0' {
		return 0, len(b) == 1 && !negative
	}
	var magnitude uint64 // 19 digits cannot overflow it
	for _, c := range b {
		if !isDigit(c) {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(c-'0')
	}
	switch {
	case negative && magnitude <= -math.MinInt64:
		return -int64(magnitude), true
	case magnitude <= math.MaxInt64:
		return int64(magnitude), true
	}
	return 0, false
}

// AddInt returns a+b, and whether that fits in an int64.
func AddInt(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
