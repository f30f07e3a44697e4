package stdlib

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

const radiansPerDegree = math.Pi / 180

func newMath() *lua.LTable {
	var dice generator
	t := Library{
		"abs": unary(math.Abs), "ceil": unary(math.Ceil), "floor": unary(math.Floor), "sqrt": unary(math.Sqrt),
		"sin": unary(math.Sin), "cos": unary(math.Cos), "tan": unary(math.Tan),
		"sinh": unary(math.Sinh), "cosh": unary(math.Cosh), "tanh": unary(math.Tanh),
		"asin": unary(math.Asin), "acos": unary(math.Acos), "atan": unary(math.Atan), "atan2": binary(math.Atan2),
		"exp": unary(math.Exp), "log": unary(math.Log), "log10": unary(log10), "pow": binary(vm.Pow),
		"fmod": binary(math.Mod), "mod": binary(math.Mod), "modf": mathModf,
		"frexp":      mathFrexp,
		"ldexp":      func(f vm.Frame) int { return f.ReturnNumber(math.Ldexp(f.Number(1), int(int32(f.Int(2))))) },
		"deg":        unary(func(x float64) float64 { return x / radiansPerDegree }),
		"rad":        unary(func(x float64) float64 { return x * radiansPerDegree }),
		"max":        extreme(func(a, b float64) bool { return a > b }),
		"min":        extreme(func(a, b float64) bool { return a < b }),
		"random":     dice.random,
		"randomseed": dice.seed,
	}.Table()
	vm.SetField(t, "huge", lua.LNumber(math.Inf(1)))
	vm.SetField(t, "pi", lua.LNumber(math.Pi))
	return t
}

func unary(compute func(float64) float64) vm.Func {
	return func(f vm.Frame) int { return f.ReturnNumber(compute(f.Number(1))) }
}

func binary(compute func(a, b float64) float64) vm.Func {
	return func(f vm.Frame) int { return f.ReturnNumber(compute(f.Number(1), f.Number(2))) }
}

func extreme(beats func(a, b float64) bool) vm.Func {
	return func(f vm.Frame) int {
		best := f.Number(1)
		for i := 2; i <= f.Count(); i++ {
			if n := f.Number(i); beats(n, best) {
				best = n
			}
		}
		return f.ReturnNumber(best)
	}
}

// log10 is exact for powers of ten, as C's is and Go's is not. Scripts count
// digits with it.
func log10(x float64) float64 {
	rough := math.Log10(x)
	if whole := math.Round(rough); vm.IsFinite(rough) && math.Pow10(int(whole)) == x {
		return whole
	}
	return rough
}

func mathModf(f vm.Frame) int {
	whole, fraction := math.Modf(f.Number(1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return f.Return(lua.LNumber(whole), lua.LNumber(fraction))
}

func mathFrexp(f vm.Frame) int {
	fraction, exponent := math.Frexp(f.Number(1))
	return f.Return(lua.LNumber(fraction), vm.Int(exponent))
}

// A generator is truly random until a script seeds it. For the rest of that
// script it is POSIX's lrand48, and gives the numbers that Redis does.
type generator struct {
	state  uint64
	seeded bool
}

func (g *generator) seed(f vm.Frame) int {
	g.state = uint64(uint32(f.Int(1)))<<16 | 0x330e
	g.seeded = true
	f.AtFinish(g, func() { g.seeded = false })
	return 0
}

// next returns a number in [0, 1).
func (g *generator) next() float64 {
	if !g.seeded {
		return rand.Float64()
	}
	g.state = (g.state*0x5deece66d + 0xb) % (1 << 48)
	return float64(g.state>>17%math.MaxInt32) / math.MaxInt32
}

func (g *generator) random(f vm.Frame) int {
	r, low := g.next(), 1
	switch f.Count() {
	case 0:
		return f.ReturnNumber(r)
	case 1:
	case 2:
		low = f.Int(1)
	default:
		f.Errorf("wrong number of arguments")
	}
	high := f.Int(f.Count())
	if low > high {
		f.ArgError(f.Count(), "interval is empty")
	}
	return f.ReturnNumber(math.Floor(r*(float64(high)-float64(low)+1)) + float64(low))
}
