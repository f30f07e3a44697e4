// Package stdlib is the library that Redis gives to scripts: the part of Lua
// 5.1's that cannot reach outside, and cjson, cmsgpack, struct and bit.
//
// All of it is read-only, and whatever a script configures is reset when that
// script ends, so that no script can affect another.
package stdlib

import (
	"maps"
	"slices"
	"time"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

// A Library is a set of named functions.
type Library map[string]vm.Func

// Table returns the functions in a new table, in the order of their names.
func (l Library) Table() *lua.LTable {
	t := vm.NewTable(0, len(l))
	l.addTo(t)
	return t
}

func (l Library) addTo(t *lua.LTable) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		vm.SetField(t, name, l[name].Value())
	}
}

// NewState returns an interpreter with the whole library in read-only globals.
func NewState(memoryLimit int) *vm.State {
	strings := stringLibrary.Table()
	s := vm.New(strings, memoryLimit)
	baseLibrary().addTo(s.Globals)
	vm.SetField(s.Globals, "_G", s.Globals)
	vm.SetField(s.Globals, "_VERSION", lua.LString("Lua 5.1"))
	Install(s, "string", strings)
	Install(s, "table", tableLibrary.Table())
	Install(s, "math", newMath())
	Install(s, "coroutine", coroutineLibrary.Table())
	Install(s, "os", Library{"clock": clock}.Table())
	Install(s, "bit", bitLibrary.Table())
	Install(s, "struct", structLibrary.Table())
	Install(s, "cjson", newJSON())
	Install(s, "cmsgpack", newMessagePack())
	Confine(s, s.Globals)
	return s
}

// Install adds a read-only table to the globals.
func Install(s *vm.State, name string, library *lua.LTable) {
	s.Freeze(library)
	vm.SetField(s.Globals, name, library)
}

// Confine makes an environment read-only, and reading a missing name an error.
func Confine(s *vm.State, environment *lua.LTable) {
	meta := vm.Record("__index", vm.Func(missingGlobal).Value())
	environment.Metatable = meta
	s.Freeze(meta)
	s.Freeze(environment)
}

func missingGlobal(f vm.Frame) int {
	name, ok := vm.ToString(f.Arg(2))
	if !ok {
		f.Errorf("Second argument to luaProtectedTableError must be a string or number")
	}
	f.Errorf("Script attempted to access nonexistent global variable '%s'", name)
	return 0
}

var started = time.Now()

// clock counts real time: the processor time of the whole server, which Redis
// gives, would say nothing about one of several scripts.
func clock(f vm.Frame) int { return f.ReturnNumber(time.Since(started).Seconds()) }
