package script

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/encoding/number"
	"cairn/server/acl"
	"cairn/server/admin"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/script/stdlib"
	"cairn/server/script/vm"
)

// redisVersionNumber is admin.RedisVersion with a byte for each part.
const redisVersionNumber = 0x08_08_00

// logLevels are the levels of redis.log, by their numbers.
var logLevels = []slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

const replicateAll = 3

var redisConstants = map[string]lua.LValue{
	"REDIS_VERSION": lua.LString(admin.RedisVersion), "REDIS_VERSION_NUM": vm.Int(redisVersionNumber),
	"LOG_DEBUG": vm.Int(0), "LOG_VERBOSE": vm.Int(1), "LOG_NOTICE": vm.Int(2), "LOG_WARNING": vm.Int(3),
	"REPL_NONE": vm.Int(0), "REPL_AOF": vm.Int(1), "REPL_SLAVE": vm.Int(2), "REPL_REPLICA": vm.Int(2), "REPL_ALL": vm.Int(replicateAll),
}

func redisTable(parts ...stdlib.Library) *lua.LTable {
	all := stdlib.Library{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	t := all.Table()
	for name, value := range redisConstants {
		vm.SetField(t, name, value)
	}
	return t
}

// commonAPI is what both scripts and functions find in the redis table.
func (in *interpreter) commonAPI() stdlib.Library {
	return stdlib.Library{
		"call": in.call, "pcall": in.protectedCall, "acl_check_cmd": in.checkAccess, "setresp": in.setProtocol, "log": in.log,
		"sha1hex": sha1Hex, "status_reply": statusReply, "error_reply": errorReply, "set_repl": setReplication,
	}
}

// legacyAPI is what only scripts have. Each acts as in Redis with no debugger.
var legacyAPI = stdlib.Library{
	"replicate_commands": func(f vm.Frame) int { return f.Return(lua.LTrue) },
	"breakpoint":         func(f vm.Frame) int { return f.Return(lua.LFalse) },
	"debug":              func(vm.Frame) int { return 0 },
}

func errorTable(err error) *lua.LTable {
	return vm.Record(fieldError, lua.LString(command.ErrorText(err)))
}

// failureTable is errorTable for what invoke returned.
func failureTable(f vm.Frame, err error) *lua.LTable {
	t := errorTable(err)
	f.Reserve(len(command.ErrorText(err))) // It may quote an argument.
	if errors.Is(err, dispatch.ErrCounted) {
		vm.SetField(t, fieldCounted, lua.LTrue)
	}
	return t
}

// raise throws an error reply with the code ERR.
func raise(f vm.Frame, message string) { f.Throw(errorTable(command.Error("ERR " + message))) }

func (in *interpreter) call(f vm.Frame) int {
	if err := in.invoke(f); err != nil {
		f.Throw(failureTable(f, err))
	}
	return f.Return(readReply(f, in.reply.Bytes()))
}

func (in *interpreter) protectedCall(f vm.Frame) int {
	if err := in.invoke(f); err != nil {
		return f.Return(failureTable(f, err))
	}
	return f.Return(readReply(f, in.reply.Bytes()))
}

// callsPerPoll is how often a script that mostly calls commands is interrupted.
const callsPerPoll = 16

// invoke runs the command in f's arguments, and leaves its reply in in.reply.
func (in *interpreter) invoke(f vm.Frame) error {
	if in.calls++; in.calls%callsPerPoll == 0 {
		if err := in.poll(); err != nil {
			f.Abort(err)
		}
	}
	if err := in.readArguments(f); err != nil {
		return err
	}
	spec, err := in.service.table.Find(in.args)
	switch {
	case spec == nil:
		return command.Error("ERR Unknown Redis command called from script")
	case err != nil:
		return command.Error("ERR Wrong number of args calling Redis command from script")
	case spec.Is(command.NoScript):
		return command.Error("ERR This Redis command is not allowed from script")
	case hasEffects(spec):
		if in.readOnly {
			return command.Error("ERR Write commands are not allowed from read-only scripts.")
		}
		in.wrote = true
	}
	in.reply.Truncate(0)
	in.nested.Spec, in.nested.Args = spec, in.args
	return dispatch.Counted(in.nested.Invoke(&in.nested))
}

// hasEffects reports whether Redis counts a command as a write in scripts.
func hasEffects(spec *command.Spec) bool {
	return spec.Is(command.Write) || spec.Name == "publish" || spec.Name == "spublish" || spec.Name == "pfcount"
}

// readArguments copies f's arguments to in.args.
func (in *interpreter) readArguments(f vm.Frame) error {
	if f.Count() == 0 {
		return command.Error("ERR Please specify at least one argument for this redis lib call")
	}
	const numberBytes = 32
	size := 0
	for _, arg := range f.Args() {
		if !lua.LVCanConvToString(arg) {
			return command.Error("ERR Lua redis lib command arguments must be strings or integers")
		}
		text, _ := arg.(lua.LString)
		size += max(len(text), numberBytes)
	}
	if size > cap(in.argBytes) {
		if size > in.state.MemoryLimit {
			f.Abort(vm.ErrMemory)
		}
		clear(in.args[:cap(in.args)])
		in.argBytes = make([]byte, 0, size)
	}
	in.args = in.args[:0]
	free := in.argBytes
	for _, arg := range f.Args() {
		if n, ok := arg.(lua.LNumber); ok {
			free = appendArgument(free, float64(n))
		} else {
			free = append(free, arg.(lua.LString)...)
		}
		in.args, free = append(in.args, free[:len(free):len(free)]), free[len(free):]
	}
	return nil
}

// appendArgument prints n in full, where Lua's own conversion keeps 14 digits.
func appendArgument(dst []byte, n float64) []byte {
	switch whole := vm.Truncate(n); {
	case float64(whole) == n && -1<<62 <= whole && whole <= 1<<62:
		return strconv.AppendInt(dst, whole, 10)
	case !vm.IsFinite(n):
		return append(dst, vm.NonFinite(n)...)
	}
	return number.AppendFloat(dst, n)
}

func (in *interpreter) checkAccess(f vm.Frame) int {
	if err := in.readArguments(f); err != nil {
		f.Throw(errorTable(err))
	}
	spec, err := in.service.table.Find(in.args)
	if spec == nil {
		raise(f, "Invalid command passed to redis.acl_check_cmd()")
	} else if err != nil {
		raise(f, "Wrong number of args for redis.acl_check_cmd()")
	}
	return f.Return(lua.LBool(acl.Allows(in.caller.Client, spec, in.args)))
}

// looseInt returns an argument as an integer, or 0 if it is not a number.
func looseInt(f vm.Frame, arg int) int64 {
	n, _ := vm.ToNumber(f.Arg(arg))
	return vm.Truncate(n)
}

func (in *interpreter) setProtocol(f vm.Frame) int {
	if f.Count() != 1 {
		raise(f, "redis.setresp() requires one argument.")
	}
	version := looseInt(f, 1)
	if version != 2 && version != 3 {
		raise(f, "RESP version must be 2 or 3.")
	}
	in.reply.RESP3 = version == 3
	return 0
}

// setReplication only checks its argument: every write is stored.
func setReplication(f vm.Frame) int {
	if f.Count() != 1 {
		raise(f, "redis.set_repl() requires one argument.")
	}
	if looseInt(f, 1)&^replicateAll != 0 {
		raise(f, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}

// maxLogBytes bounds each part of a line that a script logs.
const maxLogBytes = 1024

func (in *interpreter) log(f vm.Frame) int {
	if f.Count() < 2 {
		raise(f, "redis.log() requires two arguments or more.")
	}
	if _, ok := vm.ToNumber(f.Arg(1)); !ok {
		raise(f, "First argument must be a number (log level).")
	}
	level := looseInt(f, 1)
	if level < 0 || level >= int64(len(logLevels)) {
		raise(f, "Invalid log level.")
	}
	var parts []string
	for _, arg := range f.Args()[1:] {
		if text, ok := vm.ToString(arg); ok {
			parts = append(parts, text[:min(len(text), maxLogBytes)])
		}
	}
	if in.service != nil { // A library that is only being read again stays silent.
		in.service.log.Log(context.Background(), logLevels[level], "a script logged", "text", strings.Join(parts, " "))
	}
	return 0
}

func sha1Hex(f vm.Frame) int {
	if f.Count() != 1 {
		raise(f, "wrong number of arguments")
	}
	text, _ := vm.ToString(f.Arg(1))
	f.Reserve(len(text))
	return f.ReturnString(digestOf([]byte(text)).String())
}

const errReplyArguments command.Error = "ERR wrong number or type of arguments"

func statusReply(f vm.Frame) int {
	if f.Count() != 1 || f.Arg(1).Type() != lua.LTString {
		return f.Return(errorTable(errReplyArguments))
	}
	return f.Return(vm.Record(fieldStatus, f.Arg(1)))
}

// errorReply takes the first of several words for the error's code.
func errorReply(f vm.Frame) int {
	if f.Count() != 1 || f.Arg(1).Type() != lua.LTString {
		return f.Return(errorTable(errReplyArguments))
	}
	f.Reserve(len(f.String(1)))
	code, message, hasCode := strings.Cut(strings.TrimPrefix(f.String(1), "-"), " ")
	if !hasCode {
		code, message = "ERR", code
	}
	return f.Return(errorTable(command.Error(code + " " + strings.Trim(message, "\r\n"))))
}
