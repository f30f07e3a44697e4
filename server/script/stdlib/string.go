package stdlib

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

var stringLibrary = Library{
	"byte":    stringByte,
	"char":    stringChar,
	"dump":    stringDump,
	"find":    stringFind,
	"format":  stringFormat,
	"gfind":   stringGmatch,
	"gmatch":  stringGmatch,
	"gsub":    stringGsub,
	"len":     func(f vm.Frame) int { return f.ReturnInt(len(f.String(1))) },
	"lower":   func(f vm.Frame) int { return flipCase(f, 'A', 'Z') },
	"match":   stringMatch,
	"rep":     stringRep,
	"reverse": stringReverse,
	"sub":     stringSub,
	"upper":   func(f vm.Frame) int { return flipCase(f, 'a', 'z') },
}

// substring copies part of a string, which would otherwise keep the whole alive
// without being charged for it.
func substring(f vm.Frame, part string) lua.LValue {
	f.Reserve(len(part))
	return lua.LString(strings.Clone(part))
}

// absolute turns a position that counts from the end into one from the start.
func absolute(position, length int) int {
	if position < 0 {
		return max(position+length+1, 0)
	}
	return position
}

// between returns the bytes from one Lua position to another, inclusive.
func between(s string, first, last int) string {
	first, last = max(absolute(first, len(s)), 1), min(absolute(last, len(s)), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringSub(f vm.Frame) int {
	return f.Return(substring(f, between(f.String(1), f.Int(2), f.OptInt(3, -1))))
}

func stringByte(f vm.Frame) int {
	s, first := f.String(1), f.OptInt(2, 1)
	part := between(s, first, f.OptInt(3, first))
	if len(part) > vm.MaxResults-f.Count() {
		f.Errorf("stack overflow (string slice too long)")
	}
	for i := range len(part) {
		f.Push(vm.Int(int(part[i])))
	}
	f.Spend(len(part))
	return len(part)
}

func stringChar(f vm.Frame) int {
	text := make([]byte, f.Count())
	for i := range text {
		code := f.Int(i + 1)
		if code < 0 || code > math.MaxUint8 {
			f.ArgError(i+1, "invalid value")
		}
		text[i] = byte(code)
	}
	return f.Return(lua.LString(text))
}

// stringDump refuses: Redis cannot load what it dumps either.
func stringDump(f vm.Frame) int {
	f.Function(1)
	f.Errorf("unable to dump given function")
	return 0
}

func mutableCopy(f vm.Frame) []byte {
	s := f.String(1)
	f.Reserve(len(s))
	return []byte(s)
}

func flipCase(f vm.Frame, low, high byte) int {
	text := mutableCopy(f)
	for i, c := range text {
		if low <= c && c <= high {
			text[i] ^= 'a' - 'A'
		}
	}
	return f.Return(lua.LString(text))
}

func stringReverse(f vm.Frame) int {
	text := mutableCopy(f)
	slices.Reverse(text)
	return f.Return(lua.LString(text))
}

func stringRep(f vm.Frame) int {
	s, count := f.String(1), max(f.Int(2), 0)
	if s != "" && count > f.MemoryLimit/len(s) {
		f.Abort(vm.ErrMemory)
	}
	f.Reserve(len(s) * count)
	return f.ReturnString(strings.Repeat(s, count))
}
