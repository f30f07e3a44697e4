package vm

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"
)

// A Func is a Lua function written in Go. It pushes its results and returns
// their number.
type Func func(Frame) int

// Value returns fn as a Lua value that any State may use. Values that fn holds
// on to are named as retained, so that they count as the script's memory.
func (fn Func) Value(retained ...lua.LValue) *lua.LFunction {
	function := &lua.LFunction{IsG: true, GFunction: func(thread *lua.LState) int {
		return fn(Frame{thread.Context().(meter).state, thread})
	}}
	for _, value := range retained {
		upvalue := &lua.Upvalue{}
		upvalue.SetValue(value)
		function.Upvalues = append(function.Upvalues, upvalue)
	}
	return function
}

// A Frame is one call of a Func. Arguments are numbered from 1, and the methods
// that read them raise Lua's errors for a wrong type.
type Frame struct {
	*State
	stack *lua.LState
}

// Count returns the number of arguments, plus any values pushed since.
func (f Frame) Count() int { return f.stack.GetTop() }

// Arg returns an argument, or nil if there are fewer.
func (f Frame) Arg(n int) lua.LValue { return f.stack.Get(n) }

// SetArg replaces an argument.
func (f Frame) SetArg(n int, value lua.LValue) { f.stack.Replace(n, value) }

// Args returns the arguments. The slice is valid until the next push or call.
func (f Frame) Args() []lua.LValue {
	stack := stackOf(f.stack)
	return stack[len(stack)-f.Count():]
}

// Push adds a result. It is also how a value under construction comes to count
// as the script's memory.
func (f Frame) Push(value lua.LValue) { f.stack.Push(value) }

// Pop undoes a Push.
func (f Frame) Pop() { f.stack.Pop(1) }

// Return pushes values and returns their number.
func (f Frame) Return(values ...lua.LValue) int {
	for _, value := range values {
		f.stack.Push(value)
	}
	return len(values)
}

// ReturnNumber returns one number.
func (f Frame) ReturnNumber(n float64) int { return f.Return(Number(n)) }

// ReturnInt returns one whole number.
func (f Frame) ReturnInt(n int) int { return f.Return(Int(n)) }

// ReturnString returns one string.
func (f Frame) ReturnString(s string) int { return f.Return(lua.LString(s)) }

// smallInts spares the most common numbers an allocation.
var smallInts = func() (values [1024]lua.LValue) {
	for i := range values {
		values[i] = lua.LNumber(i)
	}
	return values
}()

// Int returns n as a Lua value.
func Int(n int) lua.LValue {
	if uint(n) < uint(len(smallInts)) {
		return smallInts[n]
	}
	return lua.LNumber(n)
}

// Number returns n as a Lua value.
func Number(n float64) lua.LValue {
	if slot, ok := slotOf(n, len(smallInts)-1); ok {
		return smallInts[slot+1]
	}
	return lua.LNumber(n)
}

// ArgError raises an error about an argument.
func (f Frame) ArgError(n int, format string, args ...any) {
	callee, problem := f.placeAt(1).callee, fmt.Sprintf(format, args...)
	switch callee.kind {
	case "":
		callee.name = "?"
	case "method":
		if n--; n == 0 {
			f.Errorf("calling '%s' on bad self (%s)", callee.name, problem)
		}
	}
	f.Errorf("bad argument #%d to '%s' (%s)", n, callee.name, problem)
}

func (f Frame) wrongType(n int, expected string) {
	got := "no value"
	if n <= f.Count() {
		got = f.Arg(n).Type().String()
	}
	f.ArgError(n, "%s expected, got %s", expected, got)
}

// Given reports whether an optional argument is present and not nil.
func (f Frame) Given(n int) bool { return f.Arg(n) != lua.LNil }

// Any returns an argument that must be present, if only as nil.
func (f Frame) Any(n int) lua.LValue {
	if n > f.Count() {
		f.ArgError(n, "value expected")
	}
	return f.Arg(n)
}

// String returns an argument that is a string or a number.
func (f Frame) String(n int) string {
	s, ok := ToString(f.Arg(n))
	if !ok {
		f.wrongType(n, "string")
	}
	return s
}

// Number returns an argument that is a number or spells one.
func (f Frame) Number(n int) float64 {
	number, ok := ToNumber(f.Arg(n))
	if !ok {
		f.wrongType(n, "number")
	}
	return number
}

// Int returns a numeric argument without its fraction.
func (f Frame) Int(n int) int { return int(Truncate(f.Number(n))) }

// OptInt is Int for an optional argument.
func (f Frame) OptInt(n, otherwise int) int {
	if !f.Given(n) {
		return otherwise
	}
	return f.Int(n)
}

// OptString is String for an optional argument.
func (f Frame) OptString(n int, otherwise string) string {
	if !f.Given(n) {
		return otherwise
	}
	return f.String(n)
}

// Table returns an argument that is a table.
func (f Frame) Table(n int) *lua.LTable {
	t, ok := f.Arg(n).(*lua.LTable)
	if !ok {
		f.wrongType(n, "table")
	}
	return t
}

// Function returns an argument that is a function.
func (f Frame) Function(n int) *lua.LFunction {
	function, ok := f.Arg(n).(*lua.LFunction)
	if !ok {
		f.wrongType(n, "function")
	}
	return function
}
