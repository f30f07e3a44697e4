// Package vm runs Lua 5.1 on gopher-lua, corrected and confined from outside.
//
// Source is rewritten before it is compiled (see rewriter), tables are used
// only through this package's functions (see sparseKey), each protected call
// has a thread of its own (see Protect), and time and memory are checked every
// few thousand instructions (see Spend). A new State has no library at all.
package vm

import (
	"context"
	"errors"
	"time"

	lua "github.com/yuin/gopher-lua"
)

const (
	// maxCallDepth and maxNesting are Lua's limits on nested calls, and on
	// nested protected calls and coroutines.
	maxCallDepth = 20000
	maxNesting   = 200
	// maxStackSlots bounds the values on one thread's stack.
	maxStackSlots = 1 << 19
	// MaxResults is the most values that Lua lets a library function return.
	MaxResults = 8000
	// maxSpareThreads is how many idle threads a State keeps.
	maxSpareThreads = 4
)

// A State is one interpreter. It runs one script at a time.
type State struct {
	// Globals is the environment of every program.
	Globals *lua.LTable
	// Interrupt, if set, is asked now and then whether to abort the script.
	Interrupt func() error
	// MemoryLimit is the most bytes that a script may keep reachable.
	MemoryLimit int
	// Pool, if set, is shared with other States. Crowded is then called when
	// the script is within its limit, but not together with theirs. Unless it
	// panics, the script goes on.
	Pool    *Pool
	Crowded func()

	root       *lua.LState   // runs nothing; threads are made from it
	threads    []*lua.LState // active, innermost last
	spare      [maxSpareThreads]*lua.LState
	coroutine  *Coroutine // the running one, if any
	coroutines map[*Coroutine]struct{}
	frozen     map[*lua.LTable]struct{}
	unmarked   *lua.LTable // see Freeze
	stringMeta *lua.LTable // what getmetatable shows for a string
	finishers  map[any]func()
	shared     map[string]*lua.LTable
	retained   []lua.LValue
	budget
	share
}

// New returns a State with empty globals. Strings index methods.
func New(methods *lua.LTable, memoryLimit int) *State {
	root := lua.NewState(lua.Options{
		SkipOpenLibs:        true,
		MinimizeStackMemory: true,
		CallStackSize:       1,
		RegistrySize:        256,
		RegistryGrowStep:    2048,
		RegistryMaxSize:     maxStackSlots,
	})
	s := &State{
		Globals:     root.G.Global,
		MemoryLimit: memoryLimit,
		root:        root,
		coroutines:  map[*Coroutine]struct{}{},
		frozen:      map[*lua.LTable]struct{}{},
		finishers:   map[any]func(){},
		shared:      map[string]*lua.LTable{},
		unmarked:    NewTable(0, 0),
		stringMeta:  Record("__index", methods),
	}
	s.Freeze(s.stringMeta)
	// The machine's error for a bad call does not tell the type, and it
	// misreads strings in arithmetic. Hidden metamethods step in for both.
	uncallable := Record("__call", Func(opUncallable).Value())
	for _, value := range []lua.LValue{lua.LNil, lua.LTrue, lua.LNumber(0)} {
		root.SetMetatable(value, uncallable)
	}
	strings := Record("__index", methods)
	SetField(strings, "__call", Func(opUncallable).Value())
	for _, op := range stringArithmetic {
		SetField(strings, op.event, Func(op.apply).Value())
	}
	root.SetMetatable(lua.LString(""), strings)
	return s
}

// Load returns a function that runs p.
func (s *State) Load(p *Program) *lua.LFunction {
	return &lua.LFunction{Env: s.Globals, Proto: p.proto}
}

// Run calls function and returns its first result, or an *Error. A panic of any
// other kind passes through, whatever the script does. The State can run
// again if that panic came from a Func, Interrupt or Crowded.
func (s *State) Run(function lua.LValue, args ...lua.LValue) (result lua.LValue, err error) {
	if len(s.retained) == 0 { // What is retained can grow over many short runs.
		s.budget = budget{fuel: fuelPerCheck}
	}
	defer s.finish()
	defer func() {
		if cause := recover(); cause != nil {
			fatal, ok := cause.(*Error)
			if !ok {
				panic(cause)
			}
			result, err = lua.LNil, fatal
		}
	}()
	result = lua.LNil
	if failure := s.Protect(function, args, func(results []lua.LValue) {
		if len(results) > 0 {
			result = results[0]
		}
	}); failure != nil {
		return lua.LNil, failure
	}
	return result, nil
}

// AtFinish arranges for undo to be called when the running script ends, once
// for each owner.
func (s *State) AtFinish(owner any, undo func()) { s.finishers[owner] = undo }

// Retain makes a value that Go code keeps for scripts count as their memory.
func (s *State) Retain(value lua.LValue) { s.retained = append(s.retained, value) }

// Shared returns the State's read-only table of that name, built on first use.
func (s *State) Shared(name string, build func() *lua.LTable) *lua.LTable {
	if s.shared[name] == nil {
		s.shared[name] = build()
		s.Freeze(s.shared[name])
	}
	return s.shared[name]
}

func (s *State) finish() {
	for c := range s.coroutines {
		c.stop()
	}
	clear(s.coroutines)
	s.coroutine, s.threads = nil, s.threads[:0]
	for _, undo := range s.finishers {
		undo()
	}
	clear(s.finishers)
	s.claim(0, 0)
}

// Protect calls function and hands its results to use, which must not keep the
// slice, or else returns the error that the function raised.
//
// gopher-lua's PCall would swallow any Go panic, and on an error it detaches
// every closure on the thread from the locals that it shares. So the call runs
// on its own thread, which is dropped if the call fails.
func (s *State) Protect(function lua.LValue, args []lua.LValue, use func([]lua.LValue)) (failure *Error) {
	depth := len(s.threads)
	if depth >= maxNesting {
		return s.newError(lua.LString("C stack overflow"))
	}
	var thread *lua.LState
	if depth < maxSpareThreads {
		thread, s.spare[depth] = s.spare[depth], nil
	}
	if thread == nil {
		thread = s.newThread()
	}
	if failure = s.runOn(thread, function, args); failure != nil {
		return failure
	}
	use(stackOf(thread))
	if depth < maxSpareThreads {
		thread.SetTop(0)
		s.spare[depth] = thread
	}
	return nil
}

// runOn makes a call on an idle thread, and leaves the results on its stack.
func (s *State) runOn(thread *lua.LState, function lua.LValue, args []lua.LValue) (failure *Error) {
	s.threads = append(s.threads, thread)
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case "lua callstack overflow": // how a growing call stack says it is full
			failure = s.newError(lua.LString(s.here().prefix() + "stack overflow"))
		default:
			if err, ok := cause.(error); !ok || !errors.As(err, &failure) || failure.Fatal != nil {
				panic(cause)
			}
		}
		s.threads = s.threads[:len(s.threads)-1]
	}()
	thread.Push(function)
	for _, arg := range args {
		thread.Push(arg)
	}
	thread.Call(len(args), lua.MultRet)
	return nil
}

func (s *State) newThread() *lua.LState {
	// Calls through metamethods use Go's stack. Deeper threads get fewer
	// frames, so that all of them together cannot exhaust it.
	s.root.Options.CallStackSize = maxCallDepth / (1 + len(s.threads)/2)
	thread, _ := s.root.NewThread()
	thread.Panic = s.onError
	thread.SetContext(meter{s})
	s.Spend(fuelPerThread)
	return thread
}

func (s *State) thread() *lua.LState { return s.threads[len(s.threads)-1] }

// Call calls function, unprotected, and returns its first result.
func (s *State) Call(function lua.LValue, args ...lua.LValue) lua.LValue {
	thread := s.thread()
	thread.Push(function)
	for _, arg := range args {
		thread.Push(arg)
	}
	thread.Call(len(args), 1)
	result := thread.Get(-1)
	thread.Pop(1)
	return result
}

// A meter is a thread's context. The machine asks for its Done channel before
// each instruction, which is the only hook that it offers.
type meter struct{ state *State }

var _ context.Context = meter{}

func (m meter) Done() <-chan struct{} {
	m.state.Spend(1)
	return nil
}

func (meter) Deadline() (deadline time.Time, ok bool) { return deadline, false }
func (meter) Err() error                              { return nil }
func (meter) Value(any) any                           { return nil }
