// Package acl decides who may connect and what they may run: AUTH, protected
// mode, and Redis's access control lists.
package acl

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"cairn/config"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/info"
	"cairn/server/pubsub"
)

const defaultName = "default"

// Control holds the users. A client points at its account and the account at an
// immutable user, so checking a command takes two atomic loads and no lock, and
// a change reaches every client of that user at once.
type Control struct {
	Config     *config.Live
	Log        *slog.Logger
	Clients    *client.Registry
	Dispatcher *dispatch.Dispatcher
	Hub        *pubsub.Hub
	Info       *info.Registry
	// Describe returns a client's line of CLIENT LIST.
	Describe func(*client.Client) string

	editor   *editor
	refusals refusalLog

	// mu guards accounts. It is held from looking an account up to logging a
	// client in to it, so that a deletion cannot miss that client.
	mu       sync.RWMutex
	accounts map[string]*account
	// fileMu keeps ACL LOAD and ACL SAVE in order. It is taken before mu.
	fileMu sync.Mutex
}

// account is a user's identity across changes to its rules.
type account struct {
	name string
	user atomic.Pointer[user]
}

// accountSlot holds a client's account. The server's own clients have none.
var accountSlot = client.NewSlot[account]()

// Install adds the commands and hooks, and loads the users. The command table
// must be complete by then, apart from what this adds.
func (ac *Control) Install() error {
	d, cfg := ac.Dispatcher, ac.Config.Load()
	d.Table.Add("connection", []command.Spec{ac.authCommand()})
	d.Table.Add("server", ac.commands())
	ac.editor = newEditor(d.Table.All(), func() bool { return ac.Config.Load().ACLAllChannels })

	users, err := ac.configuredUsers(cfg)
	if err != nil {
		return err
	}
	ac.accounts = map[string]*account{}
	ac.replaceUsers(users)

	// A stranger must not learn anything from another guard's refusal.
	d.Guards = slices.Insert(d.Guards, 0, ac.guard)
	d.Connected = slices.Insert(d.Connected, 0, ac.connected)
	d.Reset = append(d.Reset, ac.logOut)
	d.Authenticate = ac.authenticate
	ac.Hub.Permit = ac.guard
	ac.Info.Add("Stats", ac.refusals.report)
	ac.Config.OnChange(ac.followRequirePass)
	return nil
}

// HasUser reports whether a user of that name exists.
func (ac *Control) HasUser(name string) bool { return ac.find(name) != nil }

// ResetStats zeroes the counts of refusals.
func (ac *Control) ResetStats() { ac.refusals.resetCounts() }

// Accounts returns what CONFIG REWRITE must store, which is nothing if the
// users have a file of their own.
func (ac *Control) Accounts() config.Accounts {
	cfg := ac.Config.Load()
	if cfg.ACLFile != "" {
		return config.Accounts{}
	}
	users := ac.users()
	stored := config.Accounts{StalePassword: !users[defaultName].hasPassword([]byte(cfg.RequirePass))}
	// Left out, a default user that requirepass alone describes keeps following that setting.
	if slices.Equal(users[defaultName].rules(), ac.withPassword(ac.openUser(), cfg.RequirePass).rules()) {
		delete(users, defaultName)
	}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		stored.Users = append(stored.Users, append([]string{name}, users[name].rules()...))
	}
	return stored
}

// followRequirePass makes a newly set requirepass the default user's only
// password. Setting it from empty to empty must not remove those given by ACL.
func (ac *Control) followRequirePass(old, next *config.Config) error {
	if next.SetSince(old, "requirepass") && old.RequirePass+next.RequirePass != "" {
		ac.mu.Lock()
		defer ac.mu.Unlock()
		ac.put(defaultName, ac.withPassword(ac.defaultUser(), next.RequirePass))
		ac.review()
	}
	return nil
}

// openUser is the default user of a server that was told nothing about users.
func (ac *Control) openUser() *user {
	return ac.editor.mustEdit(nil, "on", "nopass", "~*", "&*", "+@all")
}

func (ac *Control) withPassword(u *user, password string) *user {
	if password == "" {
		return ac.editor.mustEdit(u, "nopass")
	}
	return ac.editor.mustEdit(u, "resetpass", ">"+password)
}

// find returns the named user, or nil.
func (ac *Control) find(name string) *user {
	ac.mu.RLock()
	defer ac.mu.RUnlock()
	return ac.accounts[name].load()
}

func (a *account) load() *user {
	if a == nil {
		return nil
	}
	return a.user.Load()
}

func (ac *Control) users() map[string]*user {
	ac.mu.RLock()
	defer ac.mu.RUnlock()
	users := map[string]*user{}
	for name, a := range ac.accounts {
		users[name] = a.load()
	}
	return users
}

func (ac *Control) replaceUsers(users map[string]*user) {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	for name := range ac.accounts {
		if users[name] == nil {
			ac.remove(name)
		}
	}
	for name, u := range users {
		ac.put(name, u)
	}
	ac.review()
}

// The methods from here on need mu.

func (ac *Control) defaultUser() *user { return ac.accounts[defaultName].load() }

func (ac *Control) put(name string, u *user) {
	if ac.accounts[name] == nil {
		ac.accounts[name] = &account{name: name}
	}
	ac.accounts[name].user.Store(u)
}

// remove deletes an account, which allows nothing until review has dropped its clients.
func (ac *Control) remove(name string) {
	ac.put(name, ac.editor.mustEdit(nil, "resetchannels"))
	delete(ac.accounts, name)
}

// review brings the connected clients in line with a change of users.
func (ac *Control) review() {
	for _, c := range ac.Clients.All() {
		a := accountSlot.Get(c)
		switch {
		case a == nil: // it is still connecting, and will see the change
		case !ac.mayStaySubscribed(c, a.load()), ac.accounts[a.name] != a:
			c.Dismiss() // not Kill: it may be the client that asked for the change
			ac.Hub.Leave(c)
		case ac.defaultUser().open():
			c.Set(client.Unauthenticated, false)
		}
	}
}

// mayStaySubscribed asks the hub, and not the client's flag, so as to wait for
// a subscription that is being made under the old rules.
func (ac *Control) mayStaySubscribed(c *client.Client, u *user) bool {
	if u.unrestricted {
		return true
	}
	for _, kind := range []pubsub.Kind{pubsub.Channels, pubsub.Patterns, pubsub.ShardChannels} {
		for _, channel := range ac.Hub.Subscriptions(c, kind) {
			if !u.allowsChannel([]byte(channel), kind == pubsub.Patterns) {
				return false
			}
		}
	}
	return true
}
