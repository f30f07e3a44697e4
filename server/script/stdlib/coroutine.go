package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/vm"
)

var coroutineLibrary = Library{
	"create":  func(f vm.Frame) int { return f.Return(newCoroutine(f)) },
	"resume":  coroutineResume,
	"running": coroutineRunning,
	"status":  func(f vm.Frame) int { return f.ReturnString(coroutineArg(f).Status()) },
	"wrap":    coroutineWrap,
	"yield":   func(f vm.Frame) int { return f.Return(f.Yield(f.Args())...) },
}

func newCoroutine(f vm.Frame) *vm.Coroutine {
	body, ok := f.Arg(1).(*lua.LFunction)
	if !ok || body.IsG {
		f.ArgError(1, "Lua function expected")
	}
	return vm.NewCoroutine(body)
}

func coroutineArg(f vm.Frame) *vm.Coroutine {
	c, ok := f.Arg(1).(*vm.Coroutine)
	if !ok {
		f.ArgError(1, "coroutine expected")
	}
	return c
}

func coroutineResume(f vm.Frame) int {
	values, failure := f.Resume(coroutineArg(f), f.Args()[1:])
	if failure != nil {
		return f.Return(lua.LFalse, failure.Value)
	}
	return f.Return(lua.LTrue) + f.Return(values...)
}

func coroutineRunning(f vm.Frame) int {
	if c := f.Running(); c != nil {
		return f.Return(c)
	}
	return f.Return(lua.LNil)
}

func coroutineWrap(f vm.Frame) int {
	c := newCoroutine(f)
	return f.Return(vm.Func(func(f vm.Frame) int {
		values, failure := f.Resume(c, f.Args())
		if failure != nil {
			if message, ok := vm.ToString(failure.Value); ok {
				f.Errorf("%s", message)
			}
			f.Throw(failure.Value)
		}
		return f.Return(values...)
	}).Value(c))
}
