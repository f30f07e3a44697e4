package admin

import (
	"fmt"
	"time"

	"cairn/server/client"
	"cairn/server/command"
)

func (a *Admin) controlCommands() []command.Spec {
	const admin = command.Admin | command.NoScript | command.NoTxn
	noModules := fails("ERR MODULE command not allowed. Cairn does not load modules.")
	return []command.Spec{
		{Name: "time", Arity: 1, Flags: anytime | command.Fast | pure, Run: serverTime, Summary: "Returns the server's time."},
		{Name: "shutdown", Arity: -1, Flags: admin | anytime | command.NoMulti | command.AllowBusy, Run: a.shutdown, Summary: "Stops the server."},
		{Name: "lolwut", Arity: -1, Flags: command.ReadOnly | command.Fast | pure, Run: a.lolwut, Summary: "Draws a cairn, and gives the version."},
		{Name: "failover", Arity: -1, Flags: admin | command.Stale, Run: fails("ERR FAILOVER requires connected replicas."), Summary: "Fails, because Cairn has no replicas."},
		{Name: "module|list", Arity: 2, Flags: admin, Run: listModules, Summary: "Returns no modules."},
		{Name: "module|load", Arity: -3, Flags: admin | command.NoAsyncLoading, Run: noModules, Summary: "Fails, because Cairn does not load modules."},
		{Name: "module|loadex", Arity: -3, Flags: admin | command.NoAsyncLoading, Run: noModules, Summary: "Fails, because Cairn does not load modules."},
		{Name: "module|unload", Arity: 3, Flags: admin | command.NoAsyncLoading, Run: noModules, Summary: "Fails, because Cairn does not load modules."},
	}
}

func fails(err command.Error) command.Handler { return func(*command.Call) error { return err } }

func listModules(c *command.Call) error {
	c.Reply.Array(0)
	return nil
}

func serverTime(c *command.Call) error {
	now := time.Now()
	c.Reply.Array(2)
	c.Reply.BulkUint(uint64(now.Unix()))
	c.Reply.BulkUint(uint64(now.Nanosecond() / 1000))
	return nil
}

func (a *Admin) lolwut(c *command.Call) error {
	c.Reply.Verbatim("txt", fmt.Appendf(nil, "    (_)\n   (___)\n  (_____)\nCairn %s, answering as Redis ver. %s\n", a.Version, RedisVersion))
	return nil
}

// shutdown accepts Redis's options, which change nothing: all is on disk already.
func (a *Admin) shutdown(c *command.Call) error {
	given := map[string]bool{}
	for o := c.Options(1); o.More(); {
		switch word := string(o.Word()); word {
		case "save", "nosave", "now", "force", "abort":
			given[word] = true
		default:
			return command.ErrSyntax
		}
	}
	if given["save"] && given["nosave"] || given["abort"] && len(given) > 1 {
		return command.ErrSyntax
	} else if given["abort"] {
		return command.Error("ERR No shutdown in progress.")
	}
	a.Log.Info("A client has asked the server to stop", "address", c.Client.Addr())
	c.Client.Set(client.Closing, true)
	a.Shutdown()
	return nil
}
