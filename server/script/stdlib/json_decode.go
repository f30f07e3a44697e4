package stdlib

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/syntax"
	"cairn/server/script/vm"
)

// Tokens go by the names that cjson's messages give them. A token that is
// malformed goes by a description of what is wrong.
const (
	jsonObjectBegin, jsonObjectEnd = "T_OBJ_BEGIN", "T_OBJ_END"
	jsonArrayBegin, jsonArrayEnd   = "T_ARR_BEGIN", "T_ARR_END"
	jsonColon, jsonComma           = "T_COLON", "T_COMMA"
	jsonString, jsonEnd            = "T_STRING", "T_END"
)

var jsonPunctuation = [256]string{
	'{': jsonObjectBegin, '}': jsonObjectEnd, '[': jsonArrayBegin, ']': jsonArrayEnd,
	':': jsonColon, ',': jsonComma, 0: jsonEnd,
}

// A jsonDecoder keeps what it is building on the stack, where it is measured.
type jsonDecoder struct {
	vm.Frame
	*jsonSettings
	text   string
	offset int

	token  string
	start  int        // of the token
	scalar lua.LValue // the token's value, if it has one
}

func (s *jsonSettings) decode(f vm.Frame) int {
	checkOneArgument(f)
	d := &jsonDecoder{Frame: f, jsonSettings: s, text: f.String(1)}
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		f.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	d.next()
	value := d.value(0)
	d.next()
	d.require(jsonEnd, "the end")
	return f.Return(value)
}

func (d *jsonDecoder) unexpected(expected string) {
	d.Errorf("Expected %s but found %s at character %d", expected, d.token, d.start+1)
}

func (d *jsonDecoder) require(token, description string) {
	if d.token != token {
		d.unexpected(description)
	}
}

// value decodes what starts with the current token.
func (d *jsonDecoder) value(depth int) lua.LValue {
	if d.scalar != nil {
		return d.scalar
	}
	if d.token != jsonObjectBegin && d.token != jsonArrayBegin {
		d.unexpected("value")
	}
	if depth++; depth > min(d.decodeDepth, maxJSONDepth) {
		d.Errorf("Found too many nested data structures (%d) at character %d", depth, d.offset)
	}
	t := vm.NewTable(0, 0)
	d.Push(t)
	if d.token == jsonObjectBegin {
		d.object(t, depth)
	} else {
		d.array(t, depth)
	}
	d.Pop()
	return t
}

// more moves past a comma and reports whether there was one, or else the end.
func (d *jsonDecoder) more(end, description string) bool {
	if d.next(); d.token == end {
		return false
	}
	d.require(jsonComma, description)
	d.next()
	return true
}

func (d *jsonDecoder) object(t *lua.LTable, depth int) {
	d.next()
	for more := d.token != jsonObjectEnd; more; more = d.more(jsonObjectEnd, "comma or object end") {
		d.require(jsonString, "object key string")
		key := d.scalar
		d.next()
		d.require(jsonColon, "colon")
		d.next()
		vm.Put(t, key, d.value(depth))
	}
}

func (d *jsonDecoder) array(t *lua.LTable, depth int) {
	if d.markArrays == switchOn {
		t.Metatable = d.Shared(arrayMark, func() *lua.LTable { return vm.Record(arrayMark, lua.LTrue) })
	}
	d.next()
	for more := d.token != jsonArrayEnd; more; more = d.more(jsonArrayEnd, "comma or array end") {
		vm.PutAt(t, float64(vm.Len(t)+1), d.value(depth))
	}
}

func (d *jsonDecoder) next() {
	d.Spend(1)
	rest := strings.TrimLeft(d.text[d.offset:], " \t\r\n")
	d.offset = len(d.text) - len(rest)
	d.start, d.scalar = d.offset, nil
	switch {
	case rest == "":
		d.token = jsonEnd
	case jsonPunctuation[rest[0]] != "":
		d.token = jsonPunctuation[rest[0]]
		d.offset++
	case rest[0] == '"':
		d.string()
	case strings.HasPrefix(rest, "true"):
		d.accept("T_BOOLEAN", lua.LTrue, len("true"))
	case strings.HasPrefix(rest, "false"):
		d.accept("T_BOOLEAN", lua.LFalse, len("false"))
	case strings.HasPrefix(rest, "null"):
		d.accept("T_NULL", jsonNull, len("null"))
	default:
		d.number(rest)
	}
}

func (d *jsonDecoder) accept(token string, value lua.LValue, size int) {
	d.token, d.scalar = token, value
	d.offset += size
}

// number reads whatever C would, unless decode_invalid_numbers is off.
func (d *jsonDecoder) number(rest string) {
	n, size := syntax.ScanNumber(rest)
	digits := strings.TrimPrefix(rest[:size], "-")
	isDigit := func(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }
	leadingZero := len(digits) > 1 && digits[0] == '0' && (isDigit(digits, 1) || digits[1]|0x20 == 'x')
	invalid := leadingZero || !isDigit(digits, 0) && !strings.HasPrefix(digits, ".")
	switch {
	case size > 0 && rest[0] != '.' && (!invalid || d.decodeInvalid == switchOn):
		d.accept("T_NUMBER", vm.Number(n), size)
	case rest[0] == '-' || isDigit(rest, 0) || rest[0] == '+' && d.decodeInvalid == switchOn:
		d.token = "invalid number"
	default:
		d.token = "invalid token"
	}
}

func (d *jsonDecoder) string() {
	var unescaped []byte
	for d.offset++; ; {
		rest := d.text[d.offset:]
		i := strings.IndexAny(rest, "\"\\\x00")
		if i < 0 {
			i = len(rest)
		}
		d.Reserve(i)
		d.offset += i
		switch {
		case i == len(rest) || rest[i] == 0:
			d.token, d.start = "unexpected end of string", d.offset
			return
		case rest[i] == '"' && unescaped == nil:
			d.accept(jsonString, lua.LString(strings.Clone(rest[:i])), 1)
			return
		case rest[i] == '"':
			d.accept(jsonString, lua.LString(append(unescaped, rest[:i]...)), 1)
			return
		}
		r, size := unescapeJSON(rest[i:])
		if size == 0 {
			if d.token, d.start = "invalid escape code", d.offset; strings.HasPrefix(rest[i:], `\u`) {
				d.token = "invalid unicode escape code"
			}
			return
		}
		d.Spend(1)
		unescaped = utf8.AppendRune(append(unescaped, rest[:i]...), r)
		d.offset += size
	}
}

// unescapeJSON reads the escape that starts s. Its size is 0 if it is invalid.
func unescapeJSON(s string) (r rune, size int) {
	if len(s) >= 2 {
		if short := strings.IndexByte(jsonEscapes, s[1]); short >= 0 {
			return rune(jsonEscaped[short]), 2
		}
	}
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, codeUnitBytes
	}
	low, _ := codeUnit(s[codeUnitBytes:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, 0
	}
	return r, 2 * codeUnitBytes
}

const codeUnitBytes = len(`\u0000`)

func codeUnit(s string) (rune, bool) {
	if len(s) < codeUnitBytes || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:codeUnitBytes], 16, 16)
	return rune(unit), err == nil
}
