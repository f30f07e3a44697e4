package script

import (
	"errors"
	"fmt"
	"time"

	lua "github.com/yuin/gopher-lua"

	"cairn/engine"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/resp"
	"cairn/server/script/stdlib"
	"cairn/server/script/vm"
)

// A kind is one of the two ways to run Lua, named as the command that manages it.
type kind string

const (
	evalScript kind = "SCRIPT"
	function   kind = "FUNCTION"
)

// A header is what must be known about a script or a function to run it.
type header struct {
	name  string
	kind  kind
	flags flags
	// declared is false for a script without a shebang, which may or may not write.
	declared bool
}

// keptBytes bounds each buffer that an idle interpreter keeps.
const keptBytes = 64 << 10

// An interpreter is a Lua state with the redis table bound to it.
type interpreter struct {
	state *vm.State
	execution

	// These serve one redis.call after another.
	reply    resp.Writer
	args     [][]byte
	argBytes []byte
	overflow func()

	// exhausted says that a script ran out of memory here, and may still hold it.
	exhausted bool
}

// An execution is one run of a script.
type execution struct {
	*header
	service  *Service
	caller   *command.Call
	nested   command.Call
	readOnly bool
	started  time.Time
	calls    int
	wrote    bool
	slow     *slowRun // set once the run has lasted long enough to be watched
}

func newInterpreter() *interpreter {
	in := &interpreter{state: stdlib.NewState(minMemoryLimit)}
	in.overflow = in.growReply
	// A script must not fail for what others hold, so it runs again without them.
	in.state.Crowded = func() { in.caller.Txn.Require(engine.Alone) }
	return in
}

// growReply lets a command's reply go on growing, if there is memory for it.
func (in *interpreter) growReply() {
	limit := in.state.MemoryLimit
	if in.reply.Len() > limit {
		// A command cannot be left half done, so the whole transaction has to go.
		in.caller.Txn.Abort(command.Errorf("a reply to the script is over its memory limit of %d bytes; it had no effect", limit))
	}
	room := min(2*in.reply.Len(), limit)
	in.state.Borrow(room)
	in.reply.Bound(room, in.overflow)
}

func newEvalInterpreter() *interpreter {
	in := newInterpreter()
	stdlib.Install(in.state, "redis", redisTable(in.commonAPI(), legacyAPI))
	in.state.Interrupt = in.poll
	return in
}

func (in *interpreter) setArguments(keys, args lua.LValue) {
	vm.SetField(in.state.Globals, "KEYS", keys)
	vm.SetField(in.state.Globals, "ARGV", args)
}

// run calls body for c, and writes its result as the reply.
func (in *interpreter) run(s *Service, c *command.Call, h *header, body lua.LValue, args ...lua.LValue) error {
	readOnly := h.flags&noWrites != 0
	if c.Spec.Is(command.ReadOnly) {
		if h.declared && !readOnly {
			return command.Error("ERR Can not execute a script with write flag using *_ro command.")
		}
		readOnly = true
	}
	if h.declared && !readOnly {
		if err := dispatch.CheckWritable(c); err != nil {
			return err
		}
	}
	in.execution = execution{header: h, service: s, caller: c, nested: c.Nested(&in.reply), readOnly: readOnly, started: time.Now()}
	defer in.finish()
	in.state.MemoryLimit, in.state.Pool = s.settings.Load().memoryLimit(), &s.memory
	in.reply.RESP3 = false
	in.reply.Bound(keptBytes, in.overflow)

	result, err := in.state.Run(body, args...)
	if failure, ok := errors.AsType[*vm.Error](err); ok {
		in.exhausted = errors.Is(failure, vm.ErrMemory)
		return in.explain(failure)
	}
	return in.answer(result)
}

func (in *interpreter) finish() {
	if in.slow != nil {
		in.service.slow.remove(in.slow)
	}
	in.execution = execution{}
	if cap(in.reply.Bytes()) > keptBytes {
		in.reply.Swap(nil)
	}
	if cap(in.argBytes) > keptBytes || cap(in.args) > vm.MaxResults {
		in.args, in.argBytes = nil, nil
	}
}

// explain returns the reply for a script that failed.
func (in *interpreter) explain(failure *vm.Error) error {
	text := errorText(failure)
	if failure.Line > 0 {
		text = fmt.Sprintf("%s script: %s, on @%s:%d.", text, in.name, failure.Source, failure.Line)
	}
	if errors.Is(failure, errKilled) && in.wrote {
		in.caller.Txn.Abort(command.Error(text + " Its writes were undone."))
	}
	return relay(failure.Value, text)
}

// errorText returns what a script raised, with an error code in front.
func errorText(failure *vm.Error) string {
	t, isTable := failure.Value.(*lua.LTable)
	if !isTable {
		return "ERR " + failure.Error()
	}
	if text, ok := vm.ToString(t.RawGetString(fieldError)); ok {
		return text
	}
	return "ERR unknown error"
}
