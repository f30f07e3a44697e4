package acl

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"cairn/server/client"
	"cairn/server/command"
)

const errNoAuth command.Error = "NOAUTH Authentication required."

// Allows reports whether a client's user may make a request of the right arity.
func Allows(c *client.Client, spec *command.Spec, args [][]byte) bool {
	u := accountSlot.Get(c).load()
	return u == nil || u.check(spec, args).reason == allowed
}

// guard is asked about every command, so its first lines are the hot path.
func (ac *Control) guard(c *command.Call) error {
	if c.Client.Has(client.Unauthenticated) && !c.Spec.Is(command.NoAuth) {
		return errNoAuth
	}
	a := accountSlot.Get(c.Client)
	u := a.load()
	if u == nil || u.unrestricted {
		return nil
	}
	r := u.check(c.Spec, c.Args)
	if r.reason == allowed {
		return checkSortPatterns(c, u)
	}

	object := c.Spec.Name
	if r.reason != badCommand {
		object = excerpt(c.Args[r.arg])
	}
	if c.Origin == command.FromClient {
		c.Client.LastCommand.Store(&c.Spec.Name) // for the entry's client-info
	}
	ac.record(c.Client, event{r.reason, contextOf(c), object, a.name})
	return refusalReply(c, r, a.name)
}

// refusalReply does not name the key or channel, which ACL LOG shows to those
// who may know it.
func refusalReply(c *command.Call, r refusal, name string) command.Error {
	text := "No permissions to access a " + r.reason.String()
	if r.reason == badCommand {
		text = r.explain(name, c.Spec, c.Args)
	}
	switch c.Origin {
	case command.FromScript:
		return command.Error("ERR ACL failure in script: " + text)
	case command.FromMulti:
		return command.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
			"This command is no longer allowed for the following reason: " + execReasons[r.reason])
	}
	return command.Error("NOPERM " + text)
}

var execReasons = map[reason]string{
	badCommand: "no permission to execute the command or subcommand",
	badKey:     "no permission to touch the specified keys",
	badChannel: "no permission to access one of the channels used as arguments",
}

func (r refusal) explain(name string, spec *command.Spec, args [][]byte) string {
	if r.reason == badCommand {
		return fmt.Sprintf("User %s has no permissions to run the '%s' command", name, spec.Name)
	}
	return fmt.Sprintf("User %s has no permissions to access the '%s' %s", name, args[r.arg], r.reason)
}

func contextOf(c *command.Call) string {
	switch {
	case c.Origin == command.FromScript:
		return "lua"
	case c.Origin == command.FromMulti || c.Client.Has(client.InMulti):
		return "multi"
	}
	return "toplevel"
}

// checkSortPatterns refuses SORT's BY and GET, which read keys that no argument
// names, unless a selector that allows the request may read every key. As in
// Redis, a queued SORT fails only when it runs.
func checkSortPatterns(c *command.Call, u *user) error {
	if c.Spec.Name != "sort" && c.Spec.Name != "sort_ro" || c.Origin == command.FromClient && c.Client.Has(client.InMulti) {
		return nil
	}
	if slices.ContainsFunc(u.selectors, func(s selector) bool { return s.readsEveryKey() && s.check(c.Spec, c.Args).reason == allowed }) {
		return nil
	}
	for o := c.Options(2); o.Left() >= 2; {
		switch option := string(o.Word()); option {
		case "by", "get", "store":
			if operand, _ := o.Next(); option == "get" || option == "by" && bytes.ContainsRune(operand, '*') {
				return command.Errorf("%s option of SORT denied due to insufficient ACL permissions.", strings.ToUpper(option))
			}
		}
	}
	return nil
}
