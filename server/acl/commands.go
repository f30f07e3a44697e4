package acl

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"time"

	"cairn/server/command"
	"cairn/server/resp"
)

func (ac *Control) commands() []command.Spec {
	const (
		change  = command.Admin | command.NoScript | command.Loading | command.Stale | command.NoTxn
		inspect = change | command.Repeatable
		anyone  = inspect &^ command.Admin
	)
	return []command.Spec{
		{Name: "acl|cat", Arity: -2, Flags: anyone, Run: ac.cat, Summary: "Lists the categories, or the commands in one."},
		{Name: "acl|genpass", Arity: -2, Flags: anyone, Run: genPass, Summary: "Makes a random password, of 256 bits unless told."},
		{Name: "acl|whoami", Arity: 2, Flags: anyone, Run: whoAmI, Summary: "Names the connection's user."},
		{Name: "acl|users", Arity: 2, Flags: inspect, Run: ac.listNames, Summary: "Names every user."},
		{Name: "acl|list", Arity: 2, Flags: inspect, Run: ac.list, Summary: "Shows every user as a line of an ACL file."},
		{Name: "acl|getuser", Arity: 3, Flags: inspect, Run: ac.getUser, Summary: "Shows one user's passwords and permissions."},
		{Name: "acl|dryrun", Arity: -4, Flags: inspect, Run: ac.dryRun, Summary: "Says whether a user may run a command, without running it."},
		{Name: "acl|setuser", Arity: -3, Flags: change, Run: ac.setUser, Summary: "Applies rules to a user, which it creates if need be."},
		{Name: "acl|deluser", Arity: -3, Flags: change, Run: ac.delUser, Summary: "Deletes users and disconnects their clients."},
		{Name: "acl|log", Arity: -2, Flags: change, Run: ac.log, Summary: "Shows the latest refusals, or with RESET forgets them."},
		{Name: "acl|load", Arity: 2, Flags: change, Run: ac.load, Summary: "Replaces every user with those in the ACL file."},
		{Name: "acl|save", Arity: 2, Flags: change, Run: ac.save, Summary: "Writes every user to the ACL file."},
	}
}

func (ac *Control) cat(c *command.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandError()
	}
	names := command.CategoryNames
	if len(c.Args) == 3 {
		category := categoryNamed(string(c.Word(2)))
		if category == 0 {
			return command.Errorf("Unknown category '%s'", command.Excerpt(c.Args[2]))
		}
		names = nil
		for _, spec := range ac.editor.specs {
			if spec.Categories&category != 0 {
				names = append(names, spec.Name)
			}
		}
	}
	c.Reply.Texts(names...)
	return nil
}

const defaultPasswordBits, maxPasswordBits = 256, 4096

func genPass(c *command.Call) error {
	bits, err := optionalInt(c, defaultPasswordBits)
	if err != nil {
		return err
	}
	if bits <= 0 || bits > maxPasswordBits {
		return command.Errorf("ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxPasswordBits)
	}
	random := make([]byte, (bits+7)/8)
	rand.Read(random)
	c.Reply.Text(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

// optionalInt parses the only argument of a subcommand that may have none.
func optionalInt(c *command.Call, otherwise int64) (int64, error) {
	switch len(c.Args) {
	case 2:
		return otherwise, nil
	case 3:
		return command.Int(c.Args[2])
	}
	return 0, c.SubcommandError()
}

func whoAmI(c *command.Call) error {
	c.Reply.Text(c.Client.User.Load())
	return nil
}

func (ac *Control) listNames(c *command.Call) error {
	c.Reply.Texts(slices.Sorted(maps.Keys(ac.users()))...)
	return nil
}

func (ac *Control) list(c *command.Call) error {
	c.Reply.Texts(lines(ac.users())...)
	return nil
}

func (ac *Control) getUser(c *command.Call) error {
	u, w := ac.find(string(c.Args[2])), c.Reply
	if u == nil {
		w.Null()
		return nil
	}
	w.Map(6)
	w.Text("flags")
	flags := u.flags()
	w.Set(len(flags))
	for _, flag := range flags {
		w.Text(flag)
	}
	w.Text("passwords")
	w.Texts(u.digests("")...)
	u.selectors[0].writeFields(w)
	w.Text("selectors")
	w.Array(len(u.selectors) - 1)
	for _, s := range u.selectors[1:] {
		w.Map(3)
		s.writeFields(w)
	}
	return nil
}

func (s *selector) writeFields(w *resp.Writer) {
	for _, text := range []string{"commands", join(s.commandRules()), "keys", join(s.keyRules()), "channels", join(s.channelRules())} {
		w.Text(text)
	}
}

func (ac *Control) dryRun(c *command.Call) error {
	name, args := string(c.Args[2]), c.Args[3:]
	u := ac.find(name)
	if u == nil {
		return command.Errorf("User '%s' not found", command.Excerpt(c.Args[2]))
	}
	spec, err := ac.Dispatcher.Table.Find(args)
	if spec == nil {
		return command.Errorf("Command '%s' not found", command.Excerpt(args[0]))
	} else if err != nil {
		return err
	}
	if r := u.check(spec, args); r.reason != allowed {
		c.Reply.Text(r.explain(name, spec, args))
	} else {
		c.Reply.OK()
	}
	return nil
}

func (ac *Control) setUser(c *command.Call) error {
	name := string(c.Args[2])
	if hasSpace(name) {
		return errBadName
	}
	var rules []string
	for _, rule := range c.Args[3:] {
		rules = append(rules, string(rule))
	}
	ac.mu.Lock()
	defer ac.mu.Unlock()
	u, err := ac.editor.edit(ac.accounts[name].load(), rules...)
	if bad, ok := errors.AsType[*ruleError](err); ok {
		if errors.Is(bad.cause, errUnmatched) {
			return command.Errorf("%v starting at '%s'.", bad.cause, bad.rule)
		}
		return command.Errorf("Error in ACL SETUSER modifier '%s': %v", bad.rule, bad.cause)
	}
	ac.put(name, u)
	ac.review()
	c.Reply.OK()
	return nil
}

func (ac *Control) delUser(c *command.Call) error {
	names := c.Args[2:]
	if slices.ContainsFunc(names, func(name []byte) bool { return string(name) == defaultName }) {
		return command.Error("ERR The 'default' user cannot be removed")
	}
	ac.mu.Lock()
	defer ac.mu.Unlock()
	before := len(ac.accounts)
	for _, name := range names {
		ac.remove(string(name))
	}
	ac.review()
	c.Reply.Count(before - len(ac.accounts))
	return nil
}

const defaultLogEntries = 10

func (ac *Control) log(c *command.Call) error {
	if len(c.Args) == 3 && command.Is(c.Args[2], "reset") {
		ac.refusals.clear()
		c.Reply.OK()
		return nil
	}
	n, err := optionalInt(c, defaultLogEntries)
	if err != nil {
		return err
	}
	entries, now := ac.refusals.latest(int(max(n, 0))), time.Now()
	c.Reply.Array(len(entries))
	for _, e := range entries {
		e.write(c.Reply, now)
	}
	return nil
}

const errNoFile command.Error = "ERR This Redis instance is not configured to use an ACL file. You may want to specify users " +
	"via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) " +
	"in order to store users in the Redis configuration."

func (ac *Control) load(c *command.Call) error {
	cfg := ac.Config.Load()
	if cfg.ACLFile == "" {
		return errNoFile
	}
	if err := ac.loadFile(cfg); err != nil {
		return command.Errorf("%v. No user was changed.", err)
	}
	c.Reply.OK()
	return nil
}

func (ac *Control) save(c *command.Call) error {
	path := ac.Config.Load().ACLFile
	if path == "" {
		return errNoFile
	}
	if err := ac.saveFile(path); err != nil {
		return command.Errorf("There was an error trying to save the ACLs: %v", err)
	}
	c.Reply.OK()
	return nil
}
