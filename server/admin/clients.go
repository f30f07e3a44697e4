package admin

import (
	"fmt"
	"slices"
	"time"

	"cairn/encoding/number"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
)

const clientFlags = command.NoScript | anytime | command.NoTxn

func clientSpec(name string, arity int, flags command.Flags, run command.Handler, summary string) command.Spec {
	return command.Spec{Name: "client|" + name, Arity: arity, Flags: clientFlags | flags, Categories: command.CatConnection, Run: run, Summary: summary}
}

func (a *Admin) clientCommands() []command.Spec {
	return []command.Spec{
		clientSpec("id", 2, command.Repeatable, clientID, "Returns the connection's ID."),
		clientSpec("getname", 2, command.Repeatable, getName, "Returns the connection's name."),
		clientSpec("setname", 3, 0, setName, "Names the connection."),
		clientSpec("setinfo", 4, 0, setInfo, "Records the name or version of the client's library."),
		clientSpec("info", 2, command.Repeatable, clientInfo, "Describes the connection."),
		clientSpec("list", -2, command.Admin|command.Repeatable, a.listClients, "Describes the open connections."),
		clientSpec("kill", -3, command.Admin, a.killClients, "Closes connections."),
		clientSpec("unblock", -3, command.Admin, a.unblock, "Ends another connection's blocking command."),
		clientSpec("reply", 3, 0, setReplyMode, "Turns replies on or off, or skips the next."),
		clientSpec("no-evict", 3, command.Admin, toggle(client.NoEvict), "Is recorded only, because clients are never evicted."),
		clientSpec("no-touch", 3, 0, toggle(client.NoTouch), "Is recorded only, because access times are not kept."),
	}
}

func clientID(c *command.Call) error {
	c.Reply.Int(c.Client.ID)
	return nil
}

func getName(c *command.Call) error {
	name := c.Client.Name.Load()
	c.Reply.BulkOrNull([]byte(name), name != "")
	return nil
}

func setName(c *command.Call) error {
	if !printable(c.Args[2]) {
		return errClientName
	}
	c.Client.Name.Store(string(c.Args[2]))
	c.Reply.OK()
	return nil
}

func setInfo(c *command.Call) error {
	field := map[string]*client.Text{"lib-name": &c.Client.LibName, "lib-ver": &c.Client.LibVersion}[string(c.Word(2))]
	if field == nil {
		return command.Errorf("Unrecognized option '%s'", command.Excerpt(c.Args[2]))
	}
	if !printable(c.Args[3]) {
		return command.Errorf("%s cannot contain spaces, newlines or special characters.", c.Args[2])
	}
	field.Store(string(c.Args[3]))
	c.Reply.OK()
	return nil
}

func setReplyMode(c *command.Call) error {
	switch string(c.Word(2)) {
	case "on":
		c.Client.Set(client.RepliesOff, false)
		dispatch.Unmute(c)
		c.Reply.OK()
	case "off":
		c.Client.Set(client.RepliesOff, true)
	case "skip":
		c.Client.Set(client.SkipNextReply, !c.Client.Has(client.RepliesOff))
	default:
		return command.ErrSyntax
	}
	return nil
}

func toggle(flag client.Flags) command.Handler {
	return func(c *command.Call) error {
		on := command.Is(c.Args[2], "on")
		if !on && !command.Is(c.Args[2], "off") {
			return command.ErrSyntax
		}
		c.Client.Set(flag, on)
		c.Reply.OK()
		return nil
	}
}

func (a *Admin) unblock(c *command.Call) error {
	if len(c.Args) > 4 {
		return c.SubcommandError()
	}
	cause := dispatch.ErrTimedOut
	switch {
	case len(c.Args) == 3 || command.Is(c.Args[3], "timeout"):
	case command.Is(c.Args[3], "error"):
		cause = command.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		return command.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	target := a.Clients.Find(id)
	c.Reply.Flag(target != nil && interrupt(target, cause))
	return nil
}

var clientLetters = []struct {
	flag   client.Flags
	letter byte
}{
	{client.Monitor, 'O'}, {client.Subscribed, 'P'}, {client.InMulti, 'x'}, {client.Blocked, 'b'}, {client.Tracking, 't'},
	{client.TrackingRedirectBroken, 'R'}, {client.TrackingBroadcast, 'B'}, {client.WatchBroken, 'd'}, {client.Closing, 'c'},
	{client.NoEvict, 'e'}, {client.NoTouch, 'T'},
}

// appendClient appends a client's line of CLIENT LIST.
func appendClient(line []byte, c *client.Client, now time.Time) []byte {
	var letters []byte
	for _, l := range clientLetters {
		if c.Has(l.flag) {
			letters = append(letters, l.letter)
		}
	}
	if c.OnUnixSocket() {
		letters = append(letters, 'U')
	}
	if letters == nil {
		letters = []byte("N")
	}
	queued, last, events := int32(-1), "NULL", "r"
	if c.Has(client.InMulti) {
		queued = c.Queued.Load()
	}
	if name := c.LastCommand.Load(); name != nil {
		last = *name
	}
	query, capacity, multi, output := c.QueryBytes.Load(), c.QueryCapacity.Load(), c.QueuedBytes.Load(), c.Backlog()
	if output > 0 {
		events = "rw"
	}
	line = fmt.Appendf(line, "id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d ",
		c.ID, c.Addr(), c.LocalAddr(), c.FD(), c.Name.Load(), now.Sub(c.Created)/time.Second, c.Idle(now)/time.Second, letters, c.DB.Load())
	line = fmt.Appendf(line, "sub=%d psub=%d ssub=%d multi=%d watch=%d ",
		c.Channels.Load(), c.Patterns.Load(), c.ShardChannels.Load(), queued, c.Watched.Load())
	// Arguments point into the query buffer, and there is no fixed reply buffer.
	line = fmt.Appendf(line, "qbuf=%d qbuf-free=%d argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=%d omem=%d omem-shared=0 omem-unshared=%[5]d tot-mem=%d ",
		query, capacity-query, multi, min(output, 1), output, capacity+multi+output)
	return fmt.Appendf(line, "events=%s cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s io-thread=0 tot-net-in=%d tot-net-out=%d tot-cmds=%d\n",
		events, last, c.User.Load(), c.RedirectID(), protocolOf(c), c.LibName.Load(), c.LibVersion.Load(),
		c.BytesIn.Load(), c.BytesOut.Load(), c.Commands.Load())
}

func clientInfo(c *command.Call) error {
	c.Reply.Verbatim("txt", appendClient(nil, c.Client, time.Now()))
	return nil
}

// openClients leaves out those that have been killed, which take a moment to go.
func (a *Admin) openClients() []*client.Client {
	return slices.DeleteFunc(a.Clients.All(), func(c *client.Client) bool { return c.Has(client.Closing) && c.Backlog() == 0 })
}

// filter says whether a command concerns a client.
type filter func(*client.Client) bool

func typeFilter(name []byte) (filter, error) {
	switch {
	case command.Is(name, "normal"):
		return func(c *client.Client) bool { return !c.Has(client.Subscribed) }, nil
	case command.Is(name, "pubsub"):
		return func(c *client.Client) bool { return c.Has(client.Subscribed) }, nil
	case command.Is(name, "master"), command.Is(name, "replica"), command.Is(name, "slave"):
		return func(*client.Client) bool { return false }, nil
	}
	return nil, command.Errorf("Unknown client type '%s'", command.Excerpt(name))
}

func (a *Admin) listClients(c *command.Call) error {
	var clients []*client.Client
	switch o := c.Options(2); {
	case !o.More():
		clients = a.openClients()
	case o.Left() == 2 && o.Eat("type"):
		wanted, err := typeFilter(c.Args[3])
		if err != nil {
			return err
		}
		clients = slices.DeleteFunc(a.openClients(), func(c *client.Client) bool { return !wanted(c) })
	case o.Left() > 1 && o.Eat("id"):
		for _, arg := range o.Rest() {
			id, ok := number.ParseInt(arg)
			if !ok {
				return command.Error("ERR Invalid client ID")
			}
			if found := a.Clients.Find(id); found != nil {
				clients = append(clients, found)
			}
		}
	default:
		return command.ErrSyntax
	}
	var text []byte
	for _, listed := range clients {
		text = appendClient(text, listed, time.Now())
	}
	c.Reply.Verbatim("txt", text)
	return nil
}

func (a *Admin) killClients(c *command.Call) error {
	if len(c.Args) == 3 { // the old form, which names one address
		if a.kill(c, func(victim *client.Client) bool { return victim.Addr() == string(c.Args[2]) }) == 0 {
			return command.Error("ERR No such client")
		}
		c.Reply.OK()
		return nil
	}
	filters := map[string]filter{"skipme": func(victim *client.Client) bool { return victim != c.Client }}
	for o := c.Options(2); o.More(); {
		option := string(o.Word())
		value, err := o.Next()
		if err == nil {
			filters[option], err = a.killFilter(c, option, value)
		}
		if err != nil {
			return err
		}
	}
	c.Reply.Count(a.kill(c, func(victim *client.Client) bool {
		for _, matches := range filters {
			if !matches(victim) {
				return false
			}
		}
		return true
	}))
	return nil
}

func (a *Admin) killFilter(c *command.Call, option string, value []byte) (filter, error) {
	switch text := string(value); option {
	case "id":
		id, err := command.IntAtLeast(value, 1, command.Error("ERR client-id should be greater than 0"))
		return func(victim *client.Client) bool { return victim.ID == id }, err
	case "maxage":
		age, ok := number.ParseInt(value)
		if !ok {
			return nil, command.Error("ERR maxage is not an integer or out of range")
		} else if age <= 0 {
			return nil, command.Error("ERR maxage should be greater than 0")
		}
		return func(victim *client.Client) bool { return int64(time.Since(victim.Created).Seconds()) >= age }, nil
	case "type":
		return typeFilter(value)
	case "addr":
		return func(victim *client.Client) bool { return victim.Addr() == text }, nil
	case "laddr":
		return func(victim *client.Client) bool { return victim.LocalAddr() == text }, nil
	case "user":
		if !a.HasUser(text) {
			return nil, command.Errorf("No such user '%s'", command.Excerpt(value))
		}
		return func(victim *client.Client) bool { return victim.User.Load() == text }, nil
	case "skipme":
		if skip := command.Is(value, "yes"); skip || command.Is(value, "no") {
			return func(victim *client.Client) bool { return !skip || victim != c.Client }, nil
		}
	}
	return nil, command.ErrSyntax
}

func (a *Admin) kill(c *command.Call, doomed filter) (killed int) {
	for _, victim := range a.openClients() {
		if !doomed(victim) {
			continue
		}
		if killed++; victim == c.Client {
			victim.Set(client.Closing, true) // after this reply
		} else {
			victim.Kill()
			a.Hub.Leave(victim) // its own goroutine might do so only after this reply
		}
	}
	return killed
}

// Describe returns a client's line of CLIENT LIST, without its end.
func Describe(c *client.Client) string {
	line := appendClient(nil, c, time.Now())
	return string(line[:len(line)-1])
}
