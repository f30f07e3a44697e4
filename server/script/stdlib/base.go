package stdlib

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/syntax"
	"cairn/server/script/vm"
)

func baseLibrary() Library {
	next, nextItem := vm.Func(baseNext).Value(), vm.Func(baseNextItem).Value()
	return Library{
		"assert":         baseAssert,
		"collectgarbage": baseCollectGarbage,
		"error":          baseError,
		"gcinfo":         func(f vm.Frame) int { return f.ReturnInt(f.Memory() >> 10) },
		"getmetatable":   baseGetMetatable,
		"ipairs":         func(f vm.Frame) int { return f.Return(nextItem, f.Table(1), vm.Int(0)) },
		"load":           baseLoad,
		"loadstring":     func(f vm.Frame) int { return load(f, f.String(1), f.OptString(2, f.String(1))) },
		"next":           baseNext,
		"pairs":          func(f vm.Frame) int { return f.Return(next, f.Table(1), lua.LNil) },
		"pcall":          basePcall,
		"rawequal":       func(f vm.Frame) int { return f.Return(lua.LBool(f.Any(1) == f.Any(2))) },
		"rawget":         func(f vm.Frame) int { return f.Return(vm.RawGet(f.Table(1), f.Any(2))) },
		"rawset":         baseRawSet,
		"select":         baseSelect,
		"setmetatable":   baseSetMetatable,
		"tonumber":       baseToNumber,
		"tostring":       baseToString,
		"type":           func(f vm.Frame) int { return f.Return(typeNames[f.Any(1).Type()]) },
		"unpack":         baseUnpack,
		"xpcall":         baseXpcall,
	}
}

var typeNames = func() (names [lua.LTChannel + 1]lua.LValue) {
	for t := range names {
		names[t] = lua.LString(lua.LValueType(t).String())
	}
	return names
}()

func baseAssert(f vm.Frame) int {
	if lua.LVIsFalse(f.Any(1)) {
		f.Errorf("%s", f.OptString(2, "assertion failed!"))
	}
	return f.Count()
}

// baseCollectGarbage leaves collecting to Go.
func baseCollectGarbage(f vm.Frame) int {
	switch option := f.OptString(1, "collect"); option {
	case "count":
		return f.ReturnNumber(float64(f.Memory()) / 1024)
	case "step":
		return f.Return(lua.LTrue)
	case "setpause", "setstepmul":
		return f.ReturnInt(200)
	case "collect", "stop", "restart":
	default:
		f.ArgError(1, "invalid option '%s'", option)
	}
	return f.ReturnInt(0)
}

func baseError(f vm.Frame) int {
	value, level := f.Arg(1), f.OptInt(2, 1)
	if message, ok := vm.ToString(value); ok && level > 0 {
		f.Reserve(len(message))
		value = lua.LString(f.Where(level) + message)
	}
	f.Throw(value)
	return 0
}

// protect pushes true and the results of a call, or returns its error.
func protect(f vm.Frame, function lua.LValue, args []lua.LValue) (results int, failure *vm.Error) {
	failure = f.Protect(function, args, func(values []lua.LValue) {
		results = f.Return(lua.LTrue) + f.Return(values...)
	})
	return results, failure
}

// basePcall gives the text of an error reply, not its table, as scripts from
// before Redis 7 expect.
func basePcall(f vm.Frame) int {
	results, failure := protect(f, f.Any(1), f.Args()[1:])
	if failure == nil {
		return results
	}
	if t, ok := failure.Value.(*lua.LTable); ok {
		if text := f.Index(t, lua.LString("err")); lua.LVCanConvToString(text) {
			return f.Return(lua.LFalse, text)
		}
	}
	return f.Return(lua.LFalse, failure.Value)
}

func baseXpcall(f vm.Frame) int {
	handler := f.Any(2)
	results, failure := protect(f, f.Arg(1), nil)
	if failure == nil {
		return results
	}
	var handled lua.LValue = lua.LString("error in error handling")
	_ = f.Protect(handler, []lua.LValue{failure.Value}, func(values []lua.LValue) {
		if handled = lua.LNil; len(values) > 0 {
			handled = values[0]
		}
	})
	return f.Return(lua.LFalse, handled)
}

func baseGetMetatable(f vm.Frame) int {
	meta := f.Metatable(f.Any(1))
	if meta == nil {
		return f.Return(lua.LNil)
	}
	if shown := meta.RawGetString("__metatable"); shown != lua.LNil {
		return f.Return(shown)
	}
	return f.Return(meta)
}

func baseSetMetatable(f vm.Frame) int {
	t, meta := f.Table(1), f.Arg(2)
	if f.Count() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		f.ArgError(2, "nil or table expected")
	}
	if f.Metamethod(t, "__metatable") != lua.LNil {
		f.Errorf("cannot change a protected metatable")
	}
	f.CheckWritable(t)
	t.Metatable = meta
	return f.Return(t)
}

func baseNext(f vm.Frame) int {
	key, value := vm.Next(f.Table(1), f.Arg(2))
	if key == lua.LNil {
		return f.Return(lua.LNil)
	}
	return f.Return(key, value)
}

func baseNextItem(f vm.Frame) int {
	i := f.Int(2) + 1
	if value := vm.At(f.Table(1), i); value != lua.LNil {
		return f.Return(vm.Int(i), value)
	}
	return 0
}

func baseRawSet(f vm.Frame) int {
	t, key, value := f.Table(1), f.Any(2), f.Any(3)
	f.CheckWritable(t)
	if fault := vm.KeyFault(key); fault != "" {
		f.Throw(lua.LString(fault))
	}
	vm.Put(t, key, value)
	return f.Return(t)
}

func baseSelect(f vm.Frame) int {
	count := f.Count()
	if text, ok := f.Arg(1).(lua.LString); ok && strings.HasPrefix(string(text), "#") {
		return f.ReturnInt(count - 1)
	}
	i := min(f.Int(1), count)
	if i < 0 {
		i += count
	}
	if i < 1 {
		f.ArgError(1, "index out of range")
	}
	return count - i
}

func baseUnpack(f vm.Frame) int {
	t := f.Table(1)
	first, last := f.OptInt(2, 1), f.OptInt(3, vm.Len(t))
	if first > last {
		return 0
	}
	if uint(last-first) >= uint(vm.MaxResults-f.Count()) {
		f.Errorf("too many results to unpack")
	}
	count := last - first + 1
	for i := range count {
		f.Push(vm.At(t, first+i))
	}
	f.Spend(count)
	return count
}

func baseToNumber(f vm.Frame) int {
	base := f.OptInt(2, 10)
	if base == 10 {
		if n, ok := vm.ToNumber(f.Any(1)); ok {
			return f.ReturnNumber(n)
		}
		return f.Return(lua.LNil)
	}
	digits := strings.Trim(f.String(1), syntax.Spaces)
	if base < 2 || base > 36 {
		f.ArgError(2, "base out of range")
	}
	digits, negative := strings.CutPrefix(digits, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 && len(digits) > 2 && strings.EqualFold(digits[:2], "0x") {
		digits = digits[2:]
	}
	// As in C, a number too large saturates and a negative one wraps around.
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil && n == 0 {
		return f.Return(lua.LNil)
	}
	if negative && err == nil {
		n = -n
	}
	return f.ReturnNumber(float64(n))
}

func baseToString(f vm.Frame) int {
	value := f.Any(1)
	if handler := f.Metamethod(value, "__tostring"); handler != lua.LNil {
		return f.Return(f.Call(handler, value))
	}
	return f.ReturnString(vm.Describe(value))
}

func baseLoad(f vm.Frame) int {
	reader, name := f.Function(1), f.OptString(2, "=(load)")
	source := f.NewBuffer()
	for {
		piece := f.Call(reader)
		text, ok := vm.ToString(piece)
		if !ok && piece != lua.LNil {
			return f.Return(lua.LNil, lua.LString(f.Where(1)+"reader function must return a string"))
		}
		if text == "" {
			return load(f, string(source.Seal()), name)
		}
		source.WriteString(text)
	}
}

// compileCost is about how many bytes compiling takes for each byte of source.
const compileCost = 64

func load(f vm.Frame, source, name string) int {
	f.Reserve(len(source) * compileCost)
	program, err := vm.Compile(chunkName(name), source)
	if err != nil {
		return f.Return(lua.LNil, lua.LString(err.Error()))
	}
	return f.Return(f.Load(program))
}

// chunkName returns how Lua's messages show a chunk loaded under name.
func chunkName(name string) string {
	const maxName, maxQuoted = 59, 43
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return name[1:min(len(name), 1+maxName)]
	}
	shown := name[:min(len(name), maxQuoted)]
	if i := strings.IndexAny(shown, "\r\n"); i >= 0 {
		shown = shown[:i]
	}
	if len(shown) < len(name) {
		shown += "..."
	}
	return `[string "` + shown + `"]`
}
