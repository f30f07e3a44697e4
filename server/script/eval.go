package script

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // The protocol names scripts by SHA-1.
	"encoding/hex"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/command"
	"cairn/server/script/vm"
)

const errNoScript command.Error = "NOSCRIPT No matching script. Please use EVAL."

// A digest is a script's SHA-1.
type digest [sha1.Size]byte

func digestOf(source []byte) digest { return sha1.Sum(source) } //nolint:gosec // See the import.

func (d digest) String() string { return hex.EncodeToString(d[:]) }

func compileScript(source []byte, sum digest) (_ *script, err error) {
	compiled := &script{digest: sum, header: header{name: sum.String(), kind: evalScript}, sourceBytes: len(source)}
	body := string(source)
	if compiled.declared = strings.HasPrefix(body, shebangPrefix); compiled.declared {
		if compiled.flags, body, err = parseShebang(body); err != nil {
			return nil, err
		}
	}
	if compiled.program, err = vm.Compile("user_script", body); err != nil {
		return nil, command.Errorf("Error compiling script (new function): %v", err)
	}
	return compiled, nil
}

func parseShebang(source string) (declared flags, body string, err error) {
	words, body, err := cutShebang(source, command.Error("ERR Invalid script shebang"), command.Error("ERR Invalid engine in script shebang"))
	if err != nil {
		return 0, "", err
	}
	if words[0] != shebangPrefix+"lua" {
		return 0, "", command.Errorf("Unexpected engine in script shebang: %s", words[0])
	}
	for _, option := range words[1:] {
		list, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return 0, "", command.Errorf("Unknown lua shebang option: %s", option)
		}
		for name := range strings.SplitSeq(list, ",") {
			flag, known := flagNamed(name)
			if !known && list != "" {
				return 0, "", command.Errorf("Unexpected flag in script shebang: %s", name)
			}
			declared |= flag
		}
	}
	return declared, body, nil
}

// load returns the cached script for source, compiling it if there is none.
func (s *Service) load(source []byte, pin bool) (compiled *script, err error) {
	sum := digestOf(source)
	if compiled = s.cache.get(sum); compiled == nil {
		if compiled, err = compileScript(source, sum); err != nil {
			return nil, err
		}
	} else if !pin {
		return compiled, nil
	}
	s.cache.add(compiled, pin, s.settings.Load().memoryLimit())
	return compiled, nil
}

// lookup returns the cached script with a digest in hexadecimal, or nil.
func (s *Service) lookup(text []byte) *script {
	var sum digest
	if len(text) != hex.EncodedLen(len(sum)) {
		return nil
	}
	if _, err := hex.Decode(sum[:], text); err != nil {
		return nil
	}
	return s.cache.get(sum)
}

// countKeys reads the number of keys in a command that runs a script.
func countKeys(c *command.Call, malformed error) (int, error) {
	count, err := command.Int(c.Args[2])
	switch {
	case err != nil:
		return 0, malformed
	case count > int64(len(c.Args)-3):
		return 0, command.Error("ERR Number of keys can't be greater than number of args")
	case count < 0:
		return 0, command.Error("ERR Number of keys can't be negative")
	}
	return int(count), nil
}

// keysAndArgs returns the two lists that a script is given.
func keysAndArgs(c *command.Call, keyCount int) (keys, args *lua.LTable) {
	values := make([]lua.LValue, len(c.Args)-3)
	for i, arg := range c.Args[3:] {
		values[i] = lua.LString(arg)
	}
	return vm.List(values[:keyCount:keyCount]), vm.List(values[keyCount:])
}

func (s *Service) eval(c *command.Call) error {
	keyCount, err := countKeys(c, command.ErrNotInteger)
	if err != nil {
		return err
	}
	compiled, err := s.load(c.Args[1], false)
	if err != nil {
		return err
	}
	return s.runScript(c, compiled, keyCount)
}

func (s *Service) evalSHA(c *command.Call) error {
	if len(c.Args[1]) != hex.EncodedLen(sha1.Size) {
		return errNoScript
	}
	keyCount, err := countKeys(c, command.ErrNotInteger)
	if err != nil {
		return err
	}
	compiled := s.lookup(c.Args[1])
	if compiled == nil {
		return errNoScript
	}
	return s.runScript(c, compiled, keyCount)
}

func (s *Service) runScript(c *command.Call, compiled *script, keyCount int) error {
	in, returned := s.interpreters.Get().(*interpreter), false
	defer func() {
		// A dropped transaction is routine, and a new interpreter costs more than
		// most scripts. After any other panic this one is not to be trusted.
		if returned || c.Txn.Err() != nil {
			in.setArguments(lua.LFalse, lua.LFalse)
			s.interpreters.Put(in)
		}
	}()
	in.setArguments(keysAndArgs(c, keyCount))
	err := in.run(s, c, &compiled.header, in.state.Load(compiled.program))
	returned = true
	return err
}

func (s *Service) scriptLoad(c *command.Call) error {
	compiled, err := s.load(c.Args[2], true)
	if err != nil {
		return err
	}
	c.Reply.Text(compiled.name)
	return nil
}

func (s *Service) scriptExists(c *command.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, text := range c.Args[2:] {
		c.Reply.Flag(s.lookup(text) != nil)
	}
	return nil
}

func isFlushMode(arg []byte) bool { return command.Is(arg, "sync") || command.Is(arg, "async") }

func (s *Service) scriptFlush(c *command.Call) error {
	if len(c.Args) > 3 || len(c.Args) == 3 && !isFlushMode(c.Args[2]) {
		return command.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	s.cache.clear()
	c.Reply.OK()
	return nil
}

func scriptDebug(c *command.Call) error {
	switch mode := string(bytes.ToLower(c.Args[2])); {
	case c.Origin == command.FromMulti:
		return command.Error("ERR SCRIPT DEBUG must be called outside a pipeline")
	case mode == "yes" || mode == "sync":
		return command.Error("ERR Cairn has no Lua debugger")
	case mode != "no":
		return command.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
	c.Reply.OK()
	return nil
}
