package vm

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"cairn/server/script/syntax"
)

// A marker is a string constant that link replaces with another value. So the
// functions below are reached by no name, and cost no lookup.
type marker string

const (
	// markNil stands for nil, as the compiler merges neighbouring loads of
	// nil even when a jump lands between them.
	markNil       marker = "nil"
	markNothing   marker = "nothing"
	markGet       marker = "get"
	markSet       marker = "set"
	markSetGlobal marker = "setglobal"
	markTable     marker = "table"
	markLength    marker = "length"
	markConcat    marker = "concat"
	markModulo    marker = "modulo"
	markPower     marker = "power"
	markNegate    marker = "negate"
	markBound     marker = "bound"
)

var linked = map[marker]lua.LValue{
	markNil:       lua.LNil,
	markNothing:   operatorFunc(func(Frame) int { return 0 }),
	markGet:       operatorFunc(opGet),
	markSet:       operatorFunc(opSet),
	markSetGlobal: operatorFunc(opSetGlobal),
	markTable:     operatorFunc(opTable),
	markLength:    operatorFunc(opLength),
	markConcat:    operatorFunc(opConcat),
	markModulo:    operatorFunc(arithmetic{"__mod", modulo}.apply),
	markPower:     operatorFunc(arithmetic{"__pow", Pow}.apply),
	markNegate:    operatorFunc(opNegate),
	markBound:     operatorFunc(opBound),
}

// operatorMark is the environment of the functions that stand in for operators.
var operatorMark = NewTable(0, 0)

func operatorFunc(fn Func) lua.LValue {
	function := fn.Value()
	function.Env = operatorMark
	return function
}

func (m marker) expr() ast.Expr { return &ast.StringExpr{Value: markerPrefix + string(m)} }

// call builds a call that takes and yields single values.
func (m marker) call(at position, args ...ast.Expr) *ast.FuncCallExpr {
	for _, arg := range args {
		syntax.Single(arg)
	}
	call := &ast.FuncCallExpr{Func: m.expr(), Args: args, AdjustRet: true}
	call.SetLine(int(at))
	return call
}

func opGet(f Frame) int { return f.Return(f.Index(f.Arg(1), f.Arg(2))) }

func opSet(f Frame) int {
	f.assign(f.Arg(1), f.Arg(2), f.Arg(3))
	return 0
}

func opSetGlobal(f Frame) int {
	f.assign(f.here().function.Env, f.Arg(1), f.Arg(2))
	return 0
}

func opUncallable(f Frame) int {
	at := f.placeAt(1)
	f.Errorf("%s", misuse("call", at.callee, f.Arg(1).Type().String()))
	return 0
}

const (
	layoutItem, layoutPair = 'i', 'p'
	// itemsPerChunk is below the length at which the compiler garbles a list.
	itemsPerChunk = 25000
)

// opTable builds a table from a layout with a byte for each field, lists that
// hold the fields' keys and values in order, and any further items.
func opTable(f Frame) int {
	layout, rest := f.String(1), f.Args()[1:]
	var flat []lua.LValue
	for len(flat) < len(layout)+strings.Count(layout, string(layoutPair)) {
		flat, rest = append(flat, Items(rest[0].(*lua.LTable))...), rest[1:]
	}
	var items, pairs []lua.LValue
	for _, kind := range layout {
		if kind == layoutItem {
			items, flat = append(items, flat[0]), flat[1:]
		} else {
			pairs, flat = append(pairs, flat[:2]...), flat[2:]
		}
	}
	items = append(items, rest...)
	f.Reserve((len(items) + len(pairs)) * slotBytes)
	t := List(items)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if fault := KeyFault(pairs[0]); fault != "" {
			f.Errorf("%s", fault)
		}
		n, _ := pairs[0].(lua.LNumber)
		if _, taken := slotOf(float64(n), len(items)); !taken { // Items win.
			Put(t, pairs[0], pairs[1])
		}
	}
	return f.Return(t)
}

func opLength(f Frame) int {
	switch v := f.Arg(1).(type) {
	case lua.LString:
		return f.ReturnInt(len(v))
	case *lua.LTable:
		return f.ReturnInt(Len(v))
	default:
		f.misused("get length of", 0, v)
		return 0
	}
}

// opConcat joins its arguments from the right: a run of strings and numbers at
// once, and anything else through its metamethod.
func opConcat(f Frame) int {
	for n := f.Count(); n > 1; {
		args := f.Args()[:n]
		first, size := n, 0
		for ; first > 0 && lua.LVCanConvToString(args[first-1]); first-- {
			if text, ok := args[first-1].(lua.LString); ok {
				size += len(text)
			} else {
				size += maxNumberBytes
			}
		}
		if first >= n-1 {
			n--
			f.SetArg(n, f.concatObjects(n-1, args[n-1], args[n]))
			continue
		}
		f.Reserve(size)
		joined := make([]byte, 0, size)
		for _, arg := range args[first:] {
			if text, ok := arg.(lua.LString); ok {
				joined = append(joined, text...)
			} else {
				joined = AppendNumber(joined, float64(arg.(lua.LNumber)))
			}
		}
		n = first + 1
		f.SetArg(n, seal(joined))
	}
	return f.Return(f.Arg(1))
}

func (s *State) concatObjects(operand int, left, right lua.LValue) lua.LValue {
	handler := s.binaryMetamethod(left, right, "__concat")
	if handler == lua.LNil {
		if lua.LVCanConvToString(left) {
			s.misused("concatenate", operand+1, right)
		}
		s.misused("concatenate", operand, left)
	}
	return s.Call(handler, left, right)
}

func (s *State) binaryMetamethod(left, right lua.LValue, event string) lua.LValue {
	if handler := s.Metamethod(left, event); handler != lua.LNil {
		return handler
	}
	return s.Metamethod(right, event)
}

// An arithmetic is a binary operator with the name of its metamethod.
type arithmetic struct {
	event   string
	compute func(a, b float64) float64
}

// stringArithmetic are the operators that the machine runs by itself, unless an
// operand is a string.
var stringArithmetic = []arithmetic{
	{"__add", func(a, b float64) float64 { return a + b }},
	{"__sub", func(a, b float64) float64 { return a - b }},
	{"__mul", func(a, b float64) float64 { return a * b }},
	{"__div", func(a, b float64) float64 { return a / b }},
}

// modulo rounds the product before it subtracts, as Lua does.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

func (op arithmetic) apply(f Frame) int { return op.applyTo(f, f.Arg(1), f.Arg(2)) }

func (op arithmetic) applyTo(f Frame, left, right lua.LValue) int {
	a, leftOK := ToNumber(left)
	b, rightOK := ToNumber(right)
	if leftOK && rightOK {
		return f.ReturnNumber(op.compute(a, b))
	}
	handler := f.binaryMetamethod(left, right, op.event)
	if handler == lua.LNil {
		if leftOK {
			f.misused("perform arithmetic on", 1, right)
		}
		f.misused("perform arithmetic on", 0, left)
	}
	return f.Return(f.Call(handler, left, right))
}

func opNegate(f Frame) int {
	return arithmetic{"__unm", func(a, _ float64) float64 { return -a }}.applyTo(f, f.Arg(1), f.Arg(1))
}

func opBound(f Frame) int {
	n, ok := ToNumber(f.Arg(1))
	if !ok {
		f.Errorf("'for' %s must be a number", f.String(2))
	}
	return f.ReturnNumber(n)
}

// Less reports whether a < b, for a library function.
func (s *State) Less(a, b lua.LValue) bool {
	switch x := a.(type) {
	case lua.LNumber:
		if y, ok := b.(lua.LNumber); ok {
			return x < y
		}
	case lua.LString:
		if y, ok := b.(lua.LString); ok {
			s.Spend(min(len(x), len(y)) / bytesPerFuel)
			return x < y
		}
	}
	handler := s.Metamethod(a, "__lt")
	if handler == lua.LNil || handler != s.Metamethod(b, "__lt") {
		s.Throw(lua.LString(incomparable(a.Type().String(), b.Type().String())))
	}
	return lua.LVAsBool(s.Call(handler, a, b))
}
