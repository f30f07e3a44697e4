package admin

import (
	"cairn/encoding/number"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
)

func (a *Admin) connectionCommands() []command.Spec {
	const handshake = command.NoScript | command.Loading | command.Stale | command.Fast | command.NoAuth | command.AllowBusy | command.NoTxn
	return []command.Spec{
		{Name: "ping", Arity: -1, Flags: command.Fast | pure, Run: ping, Summary: "Answers PONG, or with its argument."},
		{Name: "echo", Arity: 2, Flags: anytime | command.Fast | pure, Run: echo, Summary: "Answers with its argument."},
		{Name: "quit", Arity: -1, Flags: handshake, Run: quit, Summary: "Closes the connection."},
		{Name: "reset", Arity: 1, Flags: handshake, Run: reset, Summary: "Returns the connection to its first state."},
		{Name: "hello", Arity: -1, Flags: handshake, Run: a.hello, Summary: "Chooses the protocol version, and describes the server."},
	}
}

func ping(c *command.Call) error {
	switch {
	case len(c.Args) > 2:
		return c.Spec.ArityError()
	case c.Client.Has(client.Subscribed) && !c.Reply.RESP3 && c.Origin != command.FromScript:
		c.Reply.Array(2)
		c.Reply.Text("pong")
		c.Reply.Bulk(append(c.Args, nil)[1])
	case len(c.Args) == 2:
		c.Reply.Bulk(c.Args[1])
	default:
		c.Reply.Status("PONG")
	}
	return nil
}

func echo(c *command.Call) error {
	c.Reply.Bulk(c.Args[1])
	return nil
}

func quit(c *command.Call) error {
	c.Client.Set(client.Closing, true)
	c.Reply.OK()
	return nil
}

func reset(c *command.Call) error {
	dispatch.ResetClient(c)
	c.Client.Set(client.RESP3|client.RepliesOff|client.SkipNextReply|client.NoEvict|client.NoTouch, false)
	c.Client.Name.Store("")
	c.Reply.Status("RESET")
	return nil
}

func (a *Admin) hello(c *command.Call) error {
	resp3 := c.Client.Has(client.RESP3)
	if len(c.Args) > 1 {
		version, ok := number.ParseInt(c.Args[1])
		if !ok {
			return command.Error("ERR Protocol version is not an integer or out of range")
		}
		if version != 2 && version != 3 {
			return command.Error("NOPROTO unsupported protocol version")
		}
		resp3 = version == 3
	}
	if err := a.helloOptions(c); err != nil {
		return err
	}
	c.Client.Set(client.RESP3, resp3)
	w := c.Reply
	w.RESP3 = resp3
	role := "master"
	if a.Store.Following() {
		role = "replica"
	}
	w.Fields("server", "redis", "version", RedisVersion, "proto", protocolOf(c.Client), "id", c.Client.ID,
		"mode", "standalone", "role", role, "modules", []string{})
	return nil
}

func (a *Admin) helloOptions(c *command.Call) error {
	var credentials, name [][]byte
	for o := c.Options(2); o.More(); {
		switch option := c.Args[o.At]; {
		case o.Left() > 2 && o.Eat("auth"):
			credentials, o.At = o.Rest()[:2], o.At+2
		case o.Left() > 1 && o.Eat("setname"):
			if name, o.At = o.Rest()[:1], o.At+1; !printable(name[0]) {
				return errClientName
			}
		default:
			return command.Errorf("Syntax error in HELLO option '%s'", command.Excerpt(option))
		}
	}
	if credentials != nil {
		if err := a.Dispatcher.Authenticate(c, credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if c.Client.Has(client.Unauthenticated) {
		return command.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	if name != nil {
		c.Client.Name.Store(string(name[0]))
	}
	return nil
}

const errClientName command.Error = "ERR Client names cannot contain spaces, newlines or special characters."

// printable reports whether text can stand in a line of CLIENT LIST.
func printable(text []byte) bool {
	for _, b := range text {
		if b < '!' || b > '~' {
			return false
		}
	}
	return true
}

func protocolOf(c *client.Client) int64 {
	if c.Has(client.RESP3) {
		return 3
	}
	return 2
}
