package stdlib

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"cairn/server/script/vm"
)

// bitLibrary is LuaBitOp: operations on 32 bits, with signed results.
var bitLibrary = Library{
	"tobit":   func(f vm.Frame) int { return returnBits(f, bitsArg(f, 1)) },
	"bnot":    func(f vm.Frame) int { return returnBits(f, ^bitsArg(f, 1)) },
	"bswap":   func(f vm.Frame) int { return returnBits(f, bits.ReverseBytes32(bitsArg(f, 1))) },
	"band":    foldBits(func(a, b uint32) uint32 { return a & b }),
	"bor":     foldBits(func(a, b uint32) uint32 { return a | b }),
	"bxor":    foldBits(func(a, b uint32) uint32 { return a ^ b }),
	"lshift":  shiftBits(func(x uint32, n int) uint32 { return x << n }),
	"rshift":  shiftBits(func(x uint32, n int) uint32 { return x >> n }),
	"arshift": shiftBits(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
	"rol":     shiftBits(bits.RotateLeft32),
	"ror":     shiftBits(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
	"tohex":   bitToHex,
}

// bitsArg rounds an argument to even and keeps its low bits, by adding a number
// so large that those are what is left at the end of the mantissa.
func bitsArg(f vm.Frame, n int) uint32 {
	return uint32(math.Float64bits(f.Number(n) + (1<<52 + 1<<51)))
}

func returnBits(f vm.Frame, x uint32) int { return f.ReturnInt(int(int32(x))) }

func foldBits(combine func(a, b uint32) uint32) vm.Func {
	return func(f vm.Frame) int {
		x := bitsArg(f, 1)
		for i := f.Count(); i > 1; i-- {
			x = combine(x, bitsArg(f, i))
		}
		return returnBits(f, x)
	}
}

func shiftBits(shift func(x uint32, n int) uint32) vm.Func {
	return func(f vm.Frame) int { return returnBits(f, shift(bitsArg(f, 1), int(bitsArg(f, 2)%32))) }
}

func bitToHex(f vm.Frame) int {
	hex := fmt.Sprintf("%08x", bitsArg(f, 1))
	digits := len(hex)
	if f.Count() > 1 {
		digits = int(int32(bitsArg(f, 2)))
	}
	if digits < 0 {
		hex, digits = strings.ToUpper(hex), -digits
	}
	return f.ReturnString(hex[max(len(hex)-digits, 0):])
}
