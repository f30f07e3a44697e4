package script

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/command"
	"cairn/server/script/stdlib"
	"cairn/server/script/vm"
)

// loadTimeout bounds the code that registers a new library's functions.
const loadTimeout = 500 * time.Millisecond

const errBadName command.Error = "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"

// A library is the code of one FUNCTION LOAD.
//
// Its functions are closures, which belong to one interpreter. So each
// interpreter that serves the library runs its code once, to make its own. That
// code sees nothing but its source, and so registers the same functions each time.
type library struct {
	name      string
	source    string
	program   *vm.Program
	functions []*libraryFunction
	// loadedBytes estimates what an instance holds before its first call.
	loadedBytes int

	// first is the idle instance that is preferred, and never dropped for
	// disuse, so that calls made one at a time share the library's locals.
	first  atomic.Pointer[instance]
	others sync.Pool
}

type libraryFunction struct {
	header
	description *string
	library     *library
	index       int // in library.functions and instance.callbacks
}

// An instance is an interpreter in which a library's code has run.
type instance struct {
	*interpreter
	loading   bool
	functions []*libraryFunction
	callbacks []*lua.LFunction
}

func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// parseLibrary reads the shebang of a library's source.
func parseLibrary(source string) (name, body string, err error) {
	const errMetadata command.Error = "ERR Invalid library metadata"
	if !strings.HasPrefix(source, shebangPrefix) {
		return "", "", command.Error("ERR Missing library metadata")
	}
	words, body, err := cutShebang(source, errMetadata, errMetadata)
	if err != nil {
		return "", "", err
	}
	for i, option := range words[1:] {
		key, value, ok := strings.Cut(option, "=")
		if !ok || !strings.EqualFold(key, "name") {
			return "", "", command.Errorf("Invalid metadata value given: %s", option)
		} else if i > 0 {
			return "", "", command.Error("ERR Invalid metadata value, name argument was given multiple times")
		}
		name = value
	}
	switch language := words[0][len(shebangPrefix):]; {
	case len(words) == 1:
		return "", "", command.Error("ERR Library name was not given")
	case !isName(name):
		return "", "", errBadName
	case !strings.EqualFold(language, "lua"):
		return "", "", command.Errorf("Engine '%s' not found", language)
	}
	return name, body, nil
}

// compileLibrary checks and loads a library. Its code has a time limit only if
// it is new: a stored one must load, however busy the machine. What it logs
// goes to the log of s, unless that is nil.
func compileLibrary(s *Service, source string, isNew bool) (*library, error) {
	name, body, err := parseLibrary(source)
	if err != nil {
		return nil, err
	}
	l := &library{name: name, source: source}
	if l.program, err = vm.Compile("user_function", body); err != nil {
		return nil, command.Errorf("Error compiling function: %v", err)
	}
	first, err := l.instantiate(s, isNew)
	if err != nil {
		return nil, err
	}
	if l.functions = first.functions; len(l.functions) == 0 {
		return nil, command.Error("ERR No functions registered")
	}
	for i, f := range l.functions {
		f.library, f.index = l, i
	}
	l.loadedBytes = first.state.Memory()
	l.first.Store(first)
	return l, nil
}

// instantiate runs the library's code in a new interpreter. The code's globals
// are an empty table that leads first to what loading may use, and then to all.
func (l *library) instantiate(s *Service, timed bool) (*instance, error) {
	in := &instance{interpreter: newInterpreter(), loading: true}
	state := in.state
	stdlib.Install(state, "redis", redisTable(in.commonAPI()))
	api := redisTable(stdlib.Library{"register_function": in.register, "log": in.log})
	stdlib.Confine(state, api)
	loadingGlobals := vm.Record("redis", api)
	stdlib.Confine(state, loadingGlobals)
	route := vm.Record("__index", loadingGlobals)
	code := state.Load(l.program)
	code.Env = vm.NewTable(0, 0)
	code.Env.Metatable = route
	state.Freeze(route)
	state.Freeze(code.Env)

	started := time.Now()
	state.Interrupt = func() error {
		if timed && time.Since(started) > loadTimeout {
			return errors.New("FUNCTION LOAD timeout")
		}
		return nil
	}
	in.service = s
	_, err := state.Run(code)
	if failure, ok := errors.AsType[*vm.Error](err); ok {
		return nil, command.Errorf("Error registering functions: %s", errorText(failure))
	}
	vm.SetField(route, "__index", state.Globals)
	in.loading, in.service, state.Interrupt = false, nil, in.poll
	return in, nil
}

func (l *library) take() (*instance, error) {
	if in := l.first.Swap(nil); in != nil {
		return in, nil
	}
	if in, ok := l.others.Get().(*instance); ok {
		return in, nil
	}
	return l.instantiate(nil, false)
}

// give takes back an instance, unless the library's locals may have filled it.
func (l *library) give(in *instance) {
	if !in.exhausted && !l.first.CompareAndSwap(nil, in) {
		l.others.Put(in)
	}
}

// register is redis.register_function.
func (in *instance) register(f vm.Frame) int {
	if !in.loading {
		raise(f, "redis.register_function can only be called on FUNCTION LOAD command")
	}
	r := registration{function: libraryFunction{header: header{kind: function, declared: true}}}
	switch f.Count() {
	case 1:
		r.readNamed(f)
	case 2:
		r.readPositional(f)
	default:
		raise(f, "wrong number of arguments to redis.register_function")
	}
	if !isName(r.function.name) {
		f.Throw(errorTable(errBadName))
	}
	f.Spend(len(in.functions))
	for _, other := range in.functions {
		if strings.EqualFold(other.name, r.function.name) {
			raise(f, "Function already exists in the library")
		}
	}
	in.functions, in.callbacks = append(in.functions, &r.function), append(in.callbacks, r.callback)
	in.state.Retain(r.callback)
	in.state.Retain(lua.LString(r.function.name))
	if text := r.function.description; text != nil {
		in.state.Retain(lua.LString(*text))
	}
	return 0
}

// A registration is the arguments of redis.register_function.
type registration struct {
	function libraryFunction
	callback *lua.LFunction
}

func textArgument(f vm.Frame, value lua.LValue, which string) string {
	text, ok := vm.ToString(value)
	if !ok {
		raise(f, which+" redis.register_function must be a string")
	}
	return text
}

func functionArgument(f vm.Frame, value lua.LValue, which string) *lua.LFunction {
	callback, ok := value.(*lua.LFunction)
	if !ok {
		raise(f, which+" redis.register_function must be a function")
	}
	return callback
}

func (r *registration) readPositional(f vm.Frame) {
	r.function.name = textArgument(f, f.Arg(1), "first argument to")
	r.callback = functionArgument(f, f.Arg(2), "second argument to")
}

func (r *registration) readNamed(f vm.Frame) {
	t, ok := f.Arg(1).(*lua.LTable)
	if !ok {
		raise(f, "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	named := false
	for key, value := range vm.All(t) {
		option, ok := vm.ToString(key)
		if !ok {
			raise(f, "named argument key given to redis.register_function is not a string")
		}
		switch strings.ToLower(option) {
		case "function_name":
			r.function.name, named = textArgument(f, value, "function_name argument given to"), true
		case "description":
			r.function.description = new(textArgument(f, value, "description argument given to"))
		case "callback":
			r.callback = functionArgument(f, value, "callback argument given to")
		case "flags":
			r.readFlags(f, value)
		default:
			raise(f, "unknown argument given to redis.register_function")
		}
	}
	if !named {
		raise(f, "redis.register_function must get a function name argument")
	} else if r.callback == nil {
		raise(f, "redis.register_function must get a callback argument")
	}
}

func (r *registration) readFlags(f vm.Frame, value lua.LValue) {
	list, ok := value.(*lua.LTable)
	if !ok {
		raise(f, "flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; vm.At(list, i) != lua.LNil; i++ {
		name, _ := vm.ToString(vm.At(list, i))
		flag, known := flagNamed(strings.ToLower(name))
		if !known {
			raise(f, "unknown flag given")
		}
		r.function.flags |= flag
	}
}
