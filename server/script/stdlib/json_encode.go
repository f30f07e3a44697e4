package stdlib

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

// jsonEscaped are the bytes with a short escape, and jsonEscapes their letters.
const jsonEscaped, jsonEscapes = "\"\\/\b\f\n\r\t", `"\/bfnrt`

type jsonEncoder struct {
	vm.Frame
	*jsonSettings
	out *vm.Buffer
}

func (s *jsonSettings) encode(f vm.Frame) int {
	checkOneArgument(f)
	e := jsonEncoder{f, s, f.NewBuffer()}
	e.value(f.Arg(1), 0)
	return f.Return(e.out.Seal())
}

func (e jsonEncoder) refuse(kind lua.LValueType, reason string) {
	e.Errorf("Cannot serialise %s: %s", kind, reason)
}

func (e jsonEncoder) value(value lua.LValue, depth int) {
	e.Spend(1)
	switch v := value.(type) {
	case lua.LString:
		e.string(string(v))
	case lua.LNumber:
		e.number(float64(v))
	case lua.LBool:
		e.out.WriteString(v.String())
	case *lua.LTable:
		e.table(v, depth+1)
	case *lua.LNilType, *lua.LUserData:
		e.out.WriteString("null")
	default:
		e.refuse(value.Type(), "type not supported")
	}
}

func (e jsonEncoder) string(s string) {
	const hex = "0123456789abcdef"
	e.out.Write('"')
	copied := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' && c != '/' && c != 0x7f {
			continue
		}
		e.out.WriteString(s[copied:i])
		copied = i + 1
		if short := strings.IndexByte(jsonEscaped, c); short >= 0 {
			e.out.Write('\\', jsonEscapes[short])
		} else {
			e.out.Write('\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	e.out.WriteString(s[copied:])
	e.out.Write('"')
}

func (e jsonEncoder) number(n float64) {
	var scratch [32]byte
	switch {
	case vm.IsFinite(n) && e.precision == defaultJSONSettings.precision:
		e.out.Write(vm.AppendNumber(scratch[:0], n)...)
	case vm.IsFinite(n):
		e.out.Write(strconv.AppendFloat(scratch[:0], n, 'g', e.precision, 64)...)
	case e.encodeInvalid == switchOff:
		e.refuse(lua.LTNumber, "must not be NaN or Inf")
	case e.encodeInvalid == switchNull:
		e.out.WriteString("null")
	default:
		e.out.WriteString(strings.Replace(vm.NonFinite(n), "-nan", "nan", 1))
	}
}

func (e jsonEncoder) table(t *lua.LTable, depth int) {
	if depth > min(e.encodeDepth, maxJSONDepth) {
		e.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	if lua.LVAsBool(e.Metamethod(t, arrayMark)) {
		e.array(t, vm.Len(t), depth)
		return
	}
	count, largest, indexed := shapeOf(t)
	sparse := indexed && e.sparseRatio > 0 && largest > count*e.sparseRatio && largest > e.sparseSafe
	switch {
	case sparse && e.sparseConvert == switchOff:
		e.refuse(lua.LTTable, "excessively sparse array")
	case indexed && !sparse && count > 0:
		e.array(t, largest, depth)
	default:
		e.object(t, depth)
	}
}

func (e jsonEncoder) array(t *lua.LTable, length, depth int) {
	e.out.Write('[')
	for i := range length {
		if i > 0 {
			e.out.Write(',')
		}
		e.value(vm.At(t, i+1), depth)
	}
	e.out.Write(']')
}

func (e jsonEncoder) object(t *lua.LTable, depth int) {
	e.out.Write('{')
	separator := ""
	for key, value := range vm.All(t) {
		e.out.WriteString(separator)
		separator = ","
		switch k := key.(type) {
		case lua.LString:
			e.string(string(k))
		case lua.LNumber:
			e.out.Write('"')
			e.number(float64(k))
			e.out.Write('"')
		default:
			e.refuse(key.Type(), "table key must be a number or string")
		}
		e.out.Write(':')
		e.value(value, depth)
	}
	e.out.Write('}')
}
