package vm

import (
	"fmt"
	"reflect"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// This file is all that reaches into gopher-lua's private fields, which hold
// what its API does not tell: how much a table or a stack holds. Each field is
// found by name and checked by type as the program starts, so a version that
// differs fails every test at once.
var (
	arrayField   = fieldOf[lua.LTable, []lua.LValue](reflect.TypeFor[lua.LTable](), "array")
	keysField    = fieldOf[lua.LTable, []lua.LValue](reflect.TypeFor[lua.LTable](), "keys")
	stringsField = fieldOf[lua.LTable, map[string]lua.LValue](reflect.TypeFor[lua.LTable](), "strdict")
	placesField  = fieldOf[lua.LTable, map[lua.LValue]int](reflect.TypeFor[lua.LTable](), "k2i")

	registryField, _ = reflect.TypeFor[lua.LState]().FieldByName("reg")
	slotsField       = fieldOf[registry, []lua.LValue](registryField.Type.Elem(), "array")
	topField         = fieldOf[registry, int](registryField.Type.Elem(), "top")

	frameField, _ = reflect.TypeFor[lua.LState]().FieldByName("currentFrame")
	depthField    = fieldOf[callFrame, int](frameField.Type.Elem(), "Idx")
)

// These stand for the private types of a thread's stack and of a call on it.
type (
	registry  struct{}
	callFrame struct{}
)

// A field is the offset of an F in an S.
type field[S, F any] uintptr

func fieldOf[S, F any](owner reflect.Type, name string) field[S, F] {
	f, ok := owner.FieldByName(name)
	if !ok || f.Type != reflect.TypeFor[F]() {
		panic(fmt.Sprintf("vm: %v has no field %s of type %v", owner, name, reflect.TypeFor[F]()))
	}
	return field[S, F](f.Offset)
}

func (f field[S, F]) of(owner *S) *F { return (*F)(unsafe.Add(unsafe.Pointer(owner), f)) }

func registryOf(thread *lua.LState) *registry {
	return *field[lua.LState, *registry](registryField.Offset).of(thread)
}

// depthOf returns how many calls are below a thread's innermost.
func depthOf(thread *lua.LState) int {
	frame := *field[lua.LState, *callFrame](frameField.Offset).of(thread)
	if frame == nil {
		return 0
	}
	return *depthField.of(frame)
}

// stackOf returns all the values on a thread's stack, until it next changes.
func stackOf(thread *lua.LState) []lua.LValue {
	r := registryOf(thread)
	return (*slotsField.of(r))[:*topField.of(r)]
}
