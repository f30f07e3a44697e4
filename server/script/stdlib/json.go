package stdlib

import (
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

// jsonNull is cjson.null.
var jsonNull = &lua.LUserData{Metatable: lua.LNil}

// arrayMark is the field by which a metatable says that its table is an array.
const arrayMark = "__is_cjson_array"

// maxJSONDepth bounds nesting, whatever a script configures.
const maxJSONDepth = 8000

// The choices of a setting that is a switch. Only one setting has the last.
const switchOff, switchOn, switchNull = 0, 1, 2

var switchNames = []string{"off", "on", "null"}

// jsonSettings are those of one copy of cjson.
type jsonSettings struct {
	sparseConvert, sparseRatio, sparseSafe int
	encodeDepth, decodeDepth               int
	precision                              int
	keepBuffer                             int // has no effect
	encodeInvalid, decodeInvalid           int // infinities, NaN and the like
	markArrays                             int
}

var defaultJSONSettings = jsonSettings{
	sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000,
	precision: 14, keepBuffer: switchOn, decodeInvalid: switchOn,
}

// A setting reads and perhaps changes one value, given its argument's number.
type setting func(f vm.Frame, arg int) lua.LValue

func newJSON() *lua.LTable {
	s := new(defaultJSONSettings)
	t := Library{
		"encode": s.encode,
		"decode": s.decode,
		"new":    func(f vm.Frame) int { return f.Return(newJSON()) },

		"encode_sparse_array": s.configure(switchSetting(&s.sparseConvert, switchOn),
			numberSetting(&s.sparseRatio, 0, math.MaxInt32), numberSetting(&s.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           s.configure(numberSetting(&s.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           s.configure(numberSetting(&s.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    s.configure(numberSetting(&s.precision, 1, 14)),
		"encode_keep_buffer":         s.configure(switchSetting(&s.keepBuffer, switchOn)),
		"encode_invalid_numbers":     s.configure(switchSetting(&s.encodeInvalid, switchNull)),
		"decode_invalid_numbers":     s.configure(switchSetting(&s.decodeInvalid, switchOn)),
		"decode_array_with_array_mt": s.configure(switchSetting(&s.markArrays, switchOn)),
	}.Table()
	vm.SetField(t, "null", jsonNull)
	vm.SetField(t, "_NAME", lua.LString("cjson"))
	vm.SetField(t, "_VERSION", lua.LString("2.1.0"))
	return t
}

// configure returns a function that takes and returns the given settings.
func (s *jsonSettings) configure(settings ...setting) vm.Func {
	return func(f vm.Frame) int {
		if f.Count() > len(settings) {
			f.ArgError(len(settings)+1, "found too many arguments")
		}
		f.AtFinish(s, func() { *s = defaultJSONSettings })
		values := make([]lua.LValue, len(settings))
		for i, apply := range settings {
			values[i] = apply(f, i+1)
		}
		return f.Return(values...)
	}
}

func numberSetting(value *int, least, most int) setting {
	return func(f vm.Frame, arg int) lua.LValue {
		n := f.OptInt(arg, *value)
		if n < least || n > most {
			f.ArgError(1, "expected integer between %d and %d", least, most)
		}
		*value = n
		return vm.Int(n)
	}
}

func switchSetting(value *int, lastChoice int) setting {
	return func(f vm.Frame, arg int) lua.LValue {
		switch f.Arg(arg) {
		case lua.LNil:
		case lua.LFalse:
			*value = switchOff
		case lua.LTrue:
			*value = switchOn
		default:
			choice := slices.Index(switchNames[:lastChoice+1], f.String(arg))
			if choice < 0 {
				f.ArgError(arg, "invalid option '%s'", f.String(arg))
			}
			*value = choice
		}
		if *value == switchNull {
			return lua.LString(switchNames[switchNull])
		}
		return lua.LBool(*value == switchOn)
	}
}

func checkOneArgument(f vm.Frame) {
	if f.Count() != 1 {
		f.ArgError(1, "expected 1 argument")
	}
}
