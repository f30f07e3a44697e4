package vm

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/syntax"
)

// maxNumberBytes is the longest text that AppendNumber makes.
const maxNumberBytes = len("-1.2345678901234e-308")

// AppendNumber appends n as Lua prints it, which is C's %.14g.
func AppendNumber(dst []byte, n float64) []byte {
	switch whole := int64(n); {
	case float64(whole) == n && whole != 0 && math.Abs(n) < 1e14:
		return strconv.AppendInt(dst, whole, 10)
	case !IsFinite(n):
		return append(dst, NonFinite(n)...)
	}
	return strconv.AppendFloat(dst, n, 'g', 14, 64)
}

// IsFinite reports whether n is neither an infinity nor a NaN.
func IsFinite(n float64) bool { return math.Abs(n) <= math.MaxFloat64 }

// NonFinite returns C's name for an infinity or a NaN.
func NonFinite(n float64) string {
	name := "-inf"
	if math.IsNaN(n) {
		name = "-nan"
	}
	if math.Signbit(n) {
		return name
	}
	return name[1:]
}

// Truncate converts n as C does on x86-64, on every processor: a number out of
// range becomes the smallest integer.
func Truncate(n float64) int64 {
	if math.Abs(n) < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

// ToNumber converts a number, or a string that spells one.
func ToNumber(value lua.LValue) (float64, bool) {
	switch v := value.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return syntax.ParseNumber(string(v))
	}
	return 0, false
}

// ToString converts a string or a number.
func ToString(value lua.LValue) (string, bool) {
	switch v := value.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		var buffer [maxNumberBytes]byte
		return string(AppendNumber(buffer[:0], float64(v))), true
	}
	return "", false
}

// Describe returns what tostring does for a value without __tostring.
func Describe(value lua.LValue) string {
	if text, ok := ToString(value); ok {
		return text
	}
	if _, ok := value.(*lua.LUserData); ok { // The only one is cjson.null.
		return "userdata: (nil)"
	}
	return value.String()
}

func (c *Coroutine) String() string { return fmt.Sprintf("thread: %p", c) }

// Pow returns x to the power y. Go's math.Pow rounds at each multiplication and
// so misses C's result for powers as plain as 10^-5; this one rounds once.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	exact := x == math.Trunc(x) && y >= 0 && math.Abs(rough) < 1<<53
	if exact || y != math.Trunc(y) || math.Abs(y) > 1<<16 || rough == 0 || !IsFinite(rough) || !IsFinite(x) {
		return rough
	}
	const precision = 128
	result, square := big.NewFloat(1).SetPrec(precision), big.NewFloat(x).SetPrec(precision)
	for n := int(math.Abs(y)); n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if y < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	rounded, _ := result.Float64()
	return rounded
}
