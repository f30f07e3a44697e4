package script

import (
	"bytes"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/encoding/number"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/script/syntax"
	"cairn/server/script/vm"
)

// A reply of a type that Lua lacks is a table with one of these fields.
const (
	fieldError    = "err"
	fieldStatus   = "ok"
	fieldDouble   = "double"
	fieldBig      = "big_number"
	fieldVerbatim = "verbatim_string"
	fieldMap      = "map"
	fieldSet      = "set"
	// fieldCounted marks an error that a command has already added to the statistics.
	fieldCounted = "ignore_error_stats_update"
)

// A replyReader turns a command's reply into a Lua value. The reply comes from
// our own writer, so it is well formed. Tables wait on the stack while they are
// filled, so that they count as the script's memory.
type replyReader struct {
	vm.Frame
	rest []byte
}

func readReply(f vm.Frame, reply []byte) lua.LValue {
	r := replyReader{f, reply}
	return r.value()
}

func (r *replyReader) take(n int) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n+len("\r\n"):]
	return taken
}

func (r *replyReader) value() lua.LValue {
	r.Spend(1)
	line := r.take(bytes.IndexByte(r.rest, '\r'))
	marker, text := line[0], line[1:]
	switch marker {
	case '+':
		return vm.Record(fieldStatus, lua.LString(text))
	case '-':
		return vm.Record(fieldError, lua.LString(text))
	case '(':
		return vm.Record(fieldBig, lua.LString(text))
	case ',':
		n, _ := syntax.ParseNumber(string(text))
		return vm.Record(fieldDouble, lua.LNumber(n))
	case '#':
		return lua.LBool(text[0] == 't')
	case '_':
		return lua.LNil
	}
	n, _ := number.ParseInt(text)
	switch size := int(n); {
	case marker == ':':
		return vm.Int(size)
	case size < 0:
		return lua.LFalse
	case marker == '$':
		r.Reserve(size)
		return lua.LString(r.take(size))
	case marker == '=':
		format, body, _ := bytes.Cut(r.take(size), []byte(":"))
		verbatim := vm.Record("format", lua.LString(format))
		vm.SetField(verbatim, "string", lua.LString(body))
		return vm.Record(fieldVerbatim, verbatim)
	case marker == '%':
		return vm.Record(fieldMap, r.keyed(size, true))
	case marker == '~':
		return vm.Record(fieldSet, r.keyed(size, false))
	default:
		return r.list(size)
	}
}

func (r *replyReader) list(size int) lua.LValue {
	const slotBytes = 16
	r.Reserve(size * slotBytes)
	items := slices.Repeat([]lua.LValue{lua.LNil}, size)
	t := vm.List(items)
	r.Push(t)
	for i := range items {
		items[i] = r.value()
	}
	r.Pop()
	return t
}

func (r *replyReader) keyed(size int, hasValues bool) lua.LValue {
	t := vm.NewTable(0, 0)
	r.Push(t)
	for range size {
		key, value := r.value(), lua.LValue(lua.LTrue)
		if hasValues {
			value = r.value()
		}
		vm.Put(t, key, value)
	}
	r.Pop()
	return t
}

const (
	// maxReplyDepth ends the reply for a table that contains itself.
	maxReplyDepth = 2000
	// valuesPerPoll is how often writing a reply is interrupted. A few tables
	// that share each other make a reply of any length.
	valuesPerPoll = 4096
)

// answer writes what a script returned, or returns it if it is an error.
func (in *interpreter) answer(result lua.LValue) error {
	if t, ok := result.(*lua.LTable); ok {
		if text, ok := t.RawGetString(fieldError).(lua.LString); ok {
			return relay(t, string(text))
		}
	}
	in.write(result, 0)
	return nil
}

// relay returns the error reply for a value that a script raised or returned.
func relay(value lua.LValue, text string) error {
	if t, ok := value.(*lua.LTable); ok && t.RawGetString(fieldCounted) == lua.LTrue {
		return dispatch.Counted(command.Error(text))
	}
	return command.Error(text)
}

// write reads tables raw, so that no more of the script runs.
func (in *interpreter) write(value lua.LValue, depth int) {
	if in.calls++; in.calls%valuesPerPoll == 0 {
		if err := in.poll(); err != nil {
			in.caller.Txn.Abort(err)
		}
	}
	w := in.caller.Reply
	switch v := value.(type) {
	case lua.LString:
		w.Text(string(v))
	case lua.LNumber:
		w.Int(vm.Truncate(float64(v)))
	case lua.LBool:
		switch {
		case in.reply.RESP3:
			w.Bool(bool(v))
		case bool(v):
			w.Int(1)
		default:
			w.Null()
		}
	case *lua.LTable:
		if depth == maxReplyDepth {
			w.Error("ERR reached lua stack limit")
		} else if !in.writeScalar(v) {
			in.writeAggregate(v, depth+1)
		}
		w.Raw(nil) // lets the writer spill, which headers and statuses do not
	default:
		w.Null()
	}
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// writeScalar writes a table that stands for a single value, if t is one.
func (in *interpreter) writeScalar(t *lua.LTable) bool {
	w := in.caller.Reply
	if text, ok := t.RawGetString(fieldError).(lua.LString); ok {
		w.Error(string(text))
	} else if text, ok := t.RawGetString(fieldStatus).(lua.LString); ok {
		w.Status(string(text))
	} else if n, ok := t.RawGetString(fieldDouble).(lua.LNumber); ok {
		w.Float(float64(n))
	} else if text, ok := t.RawGetString(fieldBig).(lua.LString); ok {
		w.BigNumber([]byte(lineBreaks.Replace(string(text))))
	} else if format, text, ok := verbatimOf(t); ok {
		w.Verbatim(format, []byte(text))
	} else {
		return false
	}
	return true
}

func verbatimOf(t *lua.LTable) (format, text string, ok bool) {
	const blankFormat = "   "
	verbatim, ok := t.RawGetString(fieldVerbatim).(*lua.LTable)
	if !ok {
		return "", "", false
	}
	name, hasFormat := verbatim.RawGetString("format").(lua.LString)
	body, hasBody := verbatim.RawGetString("string").(lua.LString)
	return (string(name) + blankFormat)[:len(blankFormat)], string(body), hasFormat && hasBody
}

func (in *interpreter) writeAggregate(t *lua.LTable, depth int) {
	w := in.caller.Reply
	if pairs, ok := t.RawGetString(fieldMap).(*lua.LTable); ok {
		w.Map(countEntries(pairs))
		for key, value := range vm.All(pairs) {
			in.write(key, depth)
			in.write(value, depth)
		}
		return
	}
	if members, ok := t.RawGetString(fieldSet).(*lua.LTable); ok {
		w.Set(countEntries(members))
		for member := range vm.All(members) {
			in.write(member, depth)
		}
		return
	}
	items := vm.Items(t)
	if end := slices.Index(items, lua.LNil); end >= 0 {
		items = items[:end]
	}
	w.Array(len(items))
	for _, item := range items {
		in.write(item, depth)
	}
}

func countEntries(t *lua.LTable) (count int) {
	for range vm.All(t) {
		count++
	}
	return count
}
