package vm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"

	lua "github.com/yuin/gopher-lua"
)

// ErrMemory ends a script that holds more memory than its State allows.
var ErrMemory = errors.New("not enough memory")

// An Error is a Lua error, with the place where it was raised.
type Error struct {
	Value  lua.LValue
	Source string
	Line   int // 0 if no Lua function was running
	// Fatal is set if the script was ended by Abort, which pcall cannot catch.
	Fatal error
}

func (e *Error) Error() string { return Describe(e.Value) }
func (e *Error) Unwrap() error { return e.Fatal }

// thrown carries an Error through the machine's own way of raising, which
// detaches closures from the stack before it calls onError.
type thrown struct {
	opaque
	err *Error
}

// opaque makes a Go type a lua.LValue, for values that no script sees.
type opaque struct{}

func (opaque) String() string       { return "" }
func (opaque) Type() lua.LValueType { return lua.LTChannel }

// A position is what gopher-lua takes for a line number, the only thing that it
// tells about a running instruction. It holds a line and an index of a site.
type position int

func (p position) line() int { return int(p) & (1<<32 - 1) }
func (p position) site() int { return int(p) >> 32 }

// A site says what an operation's values are called in the source.
type site struct {
	callee   origin
	operands []origin
}

// An origin names a value, as in "local 'x'". A temporary has none.
type origin struct{ kind, name string }

// A siteTable holds a chunk's sites, of which the first is empty.
type siteTable []site

func (*siteTable) String() string       { return "" }
func (*siteTable) Type() lua.LValueType { return lua.LTChannel }

func (t *siteTable) add(line int, s site) position {
	*t = append(*t, s)
	return position((len(*t)-1)<<32 | line)
}

func (s site) operand(i int) origin {
	if i < len(s.operands) {
		return s.operands[i]
	}
	return origin{}
}

// A place is where an active Lua function stands.
type place struct {
	site
	function *lua.LFunction
	line     int
}

// prefix returns what Lua puts before a message raised at p.
func (p place) prefix() string {
	if p.function == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", p.function.Proto.SourceName, p.line)
}

// placeAt returns the place of the function that many calls up the stack, or
// the zero place if that is not a Lua function. An operator counts as its user.
func (s *State) placeAt(level int) place {
	for _, thread := range slices.Backward(s.threads) {
		if frame, ok := thread.GetStack(level); ok {
			at, isOperator := placeOf(thread, frame)
			if caller, ok := thread.GetStack(level + 1); ok && isOperator && level > 0 {
				at, _ = placeOf(thread, caller)
			}
			return at
		}
		level -= sort.Search(level, func(depth int) bool {
			_, ok := thread.GetStack(depth)
			return !ok
		})
	}
	return place{}
}

func placeOf(thread *lua.LState, frame *lua.Debug) (_ place, isOperator bool) {
	value, _ := thread.GetInfo("fl", frame, lua.LNil)
	function, ok := value.(*lua.LFunction)
	if !ok || function.IsG {
		return place{}, ok && function.Env == operatorMark
	}
	constants := function.Proto.Constants
	sites := *constants[len(constants)-1].(*siteTable)
	at := position(max(frame.CurrentLine, 0))
	return place{site: sites[at.site()], function: function, line: at.line()}, false
}

// here returns the place of the running Lua function or, if a Go function is
// running, of its caller.
func (s *State) here() place {
	if p := s.placeAt(0); p.function != nil {
		return p
	}
	return s.placeAt(1)
}

// Where returns the "source:line: " of the function at the given level, where
// 1 is the caller of the running Go function.
func (s *State) Where(level int) string { return s.placeAt(level).prefix() }

func (s *State) newError(value lua.LValue) *Error {
	err := &Error{Value: value}
	if p := s.here(); p.function != nil {
		err.Source, err.Line = p.function.Proto.SourceName, p.line
	}
	return err
}

// Throw raises value as a Lua error.
func (s *State) Throw(value lua.LValue) {
	s.thread().Error(thrown{err: s.newError(value)}, 0)
}

// Errorf raises a message that starts with the script's current line.
func (s *State) Errorf(format string, args ...any) {
	message := s.here().prefix() + fmt.Sprintf(format, args...)
	s.Reserve(len(message)) // It may quote a string of any length.
	s.Throw(lua.LString(message))
}

// Abort ends the script with an error that it cannot catch.
func (s *State) Abort(cause error) {
	err := s.newError(lua.LString(cause.Error()))
	err.Fatal = cause
	panic(err)
}

func misuse(action string, from origin, typeName string) string {
	if from.kind == "" {
		return fmt.Sprintf("attempt to %s a %s value", action, typeName)
	}
	return fmt.Sprintf("attempt to %s %s '%s' (a %s value)", action, from.kind, from.name, typeName)
}

// misused raises the error for an operand of the wrong type.
func (s *State) misused(action string, operand int, value lua.LValue) {
	s.Errorf("%s", misuse(action, s.here().operand(operand), value.Type().String()))
}

// machineErrors translates the errors that gopher-lua raises by itself.
var machineErrors = []struct {
	pattern *regexp.Regexp
	reword  func(at site, match []string) string
}{
	{regexp.MustCompile(`attempt to index a non-table object\((\w+)\)`), func(at site, match []string) string {
		return misuse("index", at.operand(0), match[1])
	}},
	{regexp.MustCompile(`attempt to call a non-function object$`), func(at site, _ []string) string {
		return misuse("call", at.callee, "table") // Other types have a __call; see New.
	}},
	{regexp.MustCompile(`cannot perform \w+ operation between (\w+) and (\w+)$`), func(at site, match []string) string {
		if match[1] == "number" {
			return misuse("perform arithmetic on", at.operand(1), match[2])
		}
		return misuse("perform arithmetic on", at.operand(0), match[1])
	}},
	{regexp.MustCompile(`attempt to compare (\w+) with (\w+)$`), func(_ site, match []string) string {
		return incomparable(match[1], match[2])
	}},
	{regexp.MustCompile(`too many recursions in gettable$`), func(site, []string) string { return "loop in gettable" }},
	{regexp.MustCompile(`(stack|registry) overflow$`), func(site, []string) string { return "stack overflow" }},
}

func incomparable(left, right string) string {
	if left == right {
		return fmt.Sprintf("attempt to compare two %s values", left)
	}
	return fmt.Sprintf("attempt to compare %s with %s", left, right)
}

// onError is every thread's Panic function. It runs with the stack intact and
// the error on top of it.
func (s *State) onError(thread *lua.LState) {
	value := thread.Get(-1)
	if t, ok := value.(thrown); ok {
		panic(t.err)
	}
	message := value.String()
	for _, known := range machineErrors {
		if match := known.pattern.FindStringSubmatch(message); match != nil {
			at := s.placeAt(0)
			message = at.prefix() + known.reword(at.site, match)
			break
		}
	}
	panic(s.newError(lua.LString(message)))
}
