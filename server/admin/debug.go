package admin

import (
	"cmp"
	"fmt"
	"time"

	"cairn/server/command"
)

func (a *Admin) debugCommands() []command.Spec {
	const flags = command.Admin | command.NoScript | anytime
	return []command.Spec{
		{Name: "debug", Arity: -2, Flags: flags | pure, Run: (*command.Call).SubcommandError, Summary: "Holds the DEBUG subcommands."},
		{Name: "debug|set-active-expire", Arity: 3, Flags: flags | command.NoTxn, Run: a.setActiveExpire,
			Summary: "Stops (0) or resumes (1) the removal of expired keys that nobody reads."},
		{Name: "debug|sleep", Arity: 3, Flags: flags | command.NoTxn, Run: sleep, Summary: "Holds the connection for some seconds."},
		{Name: "debug|object", Arity: 3, Flags: flags, Run: debugObject, Summary: "Describes how a key is stored."},
		{Name: "debug|panic", Arity: 2, Flags: flags, Run: debugPanic, Summary: "Panics, which drops the transaction and spares the server."},
	}
}

func (a *Admin) guardDebug(c *command.Call) error {
	if cmp.Or(c.Spec.Parent, c.Spec).Name == "debug" && !a.Config.Load().EnableDebugCommand.Allows(c.Client.IsLocal()) {
		return command.Error(`ERR DEBUG command not allowed. If the enable-debug-command option is set to "local", you can run it ` +
			`from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.`)
	}
	return nil
}

func (a *Admin) setActiveExpire(c *command.Call) error {
	a.Store.PauseSweeping(string(c.Args[2]) == "0")
	c.Reply.OK()
	return nil
}

func sleep(c *command.Call) error {
	seconds, err := command.Float(c.Args[2])
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	c.Reply.OK()
	return err
}

func debugObject(c *command.Call) error {
	k := c.Txn.Peek(c.DB, c.Args[2])
	if !k.Exists() {
		return command.ErrNoSuchKey
	}
	c.Reply.Status(fmt.Sprintf("Value type:%s encoding:%s serializedlength:%d has_rows:%t", k.Type(), k.Encoding(), k.StoredBytes(), k.HasRows()))
	return nil
}

func debugPanic(*command.Call) error { panic("DEBUG PANIC") }
