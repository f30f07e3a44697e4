package vm

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/syntax"
)

const (
	// MaxSourceBytes bounds a chunk, whose syntax tree is many times its size.
	MaxSourceBytes = 16 << 20
	// maxInstructions is the farthest that an instruction can jump.
	maxInstructions  = 1<<17 - 1
	maxUpvalues      = 255
	largeSourceBytes = 64 << 10
)

// compilingLarge makes large chunks take turns, so that their trees do not add up.
var compilingLarge sync.Mutex

// A Program is a compiled chunk. It is immutable, and any State can run it.
type Program struct{ proto *lua.FunctionProto }

// Compile compiles source. Error messages call the chunk by the given name.
func Compile(name, source string) (*Program, error) {
	proto, err := compile(name, source)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return &Program{proto}, nil
}

func compile(name, source string) (_ *lua.FunctionProto, err error) {
	defer syntax.Recover(&err)
	if len(source) > MaxSourceBytes {
		return nil, &syntax.Error{Line: 1, Message: fmt.Sprintf("chunk is longer than %d bytes", MaxSourceBytes)}
	}
	if len(source) > largeSourceBytes {
		compilingLarge.Lock()
		defer compilingLarge.Unlock()
	}
	chunk, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	r := newRewriter()
	proto, err := lua.Compile(r.block(chunk), name)
	if failure, ok := errors.AsType[*lua.CompileError](err); ok {
		return nil, &syntax.Error{Line: position(failure.Line).line(), Message: failure.Message}
	} else if err != nil {
		return nil, err
	}
	// A chunk cannot name the table "arg", which would be built for every run.
	proto.IsVarArg &^= lua.VarArgNeedsArg
	return proto, link(proto, &r.sites)
}

// markerPrefix starts each string constant that stands for another value. It
// is random, so that no script can spell one.
var markerPrefix = rand.Text()

// link puts in place of each marker the value that it stands for, and appends
// the chunk's sites to the constants of each function.
func link(proto *lua.FunctionProto, sites *siteTable) error {
	if len(proto.Code) > maxInstructions || len(proto.DbgUpvalues) > maxUpvalues {
		return &syntax.Error{Line: max(1, position(proto.LineDefined).line()), Message: "function or expression too complex"}
	}
	for i, constant := range proto.Constants {
		if text, ok := constant.(lua.LString); ok {
			if name, ok := strings.CutPrefix(string(text), markerPrefix); ok {
				proto.Constants[i] = linked[marker(name)]
			}
		}
	}
	proto.Constants = append(proto.Constants, sites)
	for _, inner := range proto.FunctionPrototypes {
		if err := link(inner, sites); err != nil {
			return err
		}
	}
	return nil
}
