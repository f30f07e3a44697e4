package acl

import (
	"context"
	"crypto/tls"
	"time"

	"cairn/server/client"
	"cairn/server/command"
)

const (
	errWrongPassword command.Error = "WRONGPASS invalid username-password pair or user is disabled."
	errNoPassword    command.Error = "ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?"
	errProtectedMode command.Error = "DENIED Redis is running in protected mode: the default user has no password, so Cairn " +
		"accepts only clients on its own machine. Set requirepass, or if the network is trusted set protected-mode to no. " +
		"A local client can do either with CONFIG SET."
)

// handshakeTimeout keeps a silent peer from holding one of maxclients for ever.
const handshakeTimeout = 30 * time.Second

func (ac *Control) connected(c *client.Client) error {
	var certifiedName string
	if conn, ok := c.Conn.(*tls.Conn); ok {
		ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
		defer cancel()
		if err := conn.HandshakeContext(ctx); err != nil {
			ac.Log.Debug("A TLS handshake failed", "client", c.Addr(), "error", err)
			return err
		}
		if chains := conn.ConnectionState().VerifiedChains; len(chains) > 0 && ac.Config.Load().TLS.UserFromCN {
			certifiedName = chains[0][0].Subject.CommonName
		}
	}
	if ac.Config.Load().ProtectedMode && !c.IsLocal() && ac.find(defaultName).noPassword {
		return errProtectedMode
	}
	ac.logOut(c)
	if certifiedName != "" && !ac.logIn(c, certifiedName, func(*user) bool { return true }) {
		ac.record(c, event{badCertificate, "toplevel", certifiedName, certifiedName})
	}
	return nil
}

// logOut makes c the default user, who may yet have to give a password.
func (ac *Control) logOut(c *client.Client) {
	ac.mu.RLock()
	defer ac.mu.RUnlock()
	assign(c, ac.accounts[defaultName], ac.defaultUser().open())
}

// logIn makes c the named user, if that is enabled and c has proved itself.
func (ac *Control) logIn(c *client.Client, name string, proved func(*user) bool) bool {
	ac.mu.RLock()
	defer ac.mu.RUnlock()
	u := ac.accounts[name].load()
	if u == nil || !u.enabled || !proved(u) {
		return false
	}
	assign(c, ac.accounts[name], true)
	return true
}

func assign(c *client.Client, a *account, authenticated bool) {
	accountSlot.Set(c, a)
	c.User.Store(a.name)
	c.Set(client.Unauthenticated, !authenticated)
}

func (ac *Control) authenticate(c *command.Call, name, password []byte) error {
	if ac.logIn(c.Client, string(name), func(u *user) bool { return u.noPassword || u.hasPassword(password) }) {
		return nil
	}
	ac.record(c.Client, event{badPassword, contextOf(c), excerpt(c.Args[0]), excerpt(name)})
	return errWrongPassword
}

func (ac *Control) authCommand() command.Spec {
	return command.Spec{
		Name: "auth", Arity: -2, Run: ac.auth, Summary: "Logs the connection in.",
		Flags: command.NoScript | command.Loading | command.Stale | command.Fast | command.NoAuth | command.AllowBusy | command.NoTxn,
	}
}

func (ac *Control) auth(c *command.Call) error {
	name := []byte(defaultName)
	switch {
	case len(c.Args) > 3:
		return command.ErrSyntax
	case len(c.Args) == 3:
		name = c.Args[1]
	case ac.find(defaultName).noPassword:
		return errNoPassword
	}
	if err := ac.authenticate(c, name, c.Args[len(c.Args)-1]); err != nil {
		return err
	}
	c.Reply.OK()
	return nil
}
