// Package admin holds the commands about connections and about the server
// itself, with the statistics behind them.
package admin

import (
	"log/slog"
	"strings"

	"cairn/config"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/info"
)

// RedisVersion is the version of Redis that Cairn answers as. Clients choose
// their features by it.
const RedisVersion = "8.8.0"

const (
	anytime = command.Loading | command.Stale
	pure    = command.NoTxn | command.Repeatable
)

// Admin is what these commands look at and act on.
type Admin struct {
	Config     *config.Live
	Log        *slog.Logger
	Store      *engine.Store
	Clients    *client.Registry
	Dispatcher *dispatch.Dispatcher
	Info       *info.Registry
	Version    string
	// Shutdown asks the server to stop, and does not wait.
	Shutdown func()
}

// Install adds the commands, hooks and INFO sections.
func (a *Admin) Install() {
	a.Dispatcher.Table.Add("connection", a.connectionCommands())
	a.Dispatcher.Table.Add("server", []command.Spec{
		{Name: "info", Arity: -1, Flags: anytime | pure, Categories: command.CatDangerous, Run: a.info, Summary: "Reports the server's state."},
	})
	a.Info.Add("Server", func(s *info.Section) {
		s.Field("redis_version", RedisVersion)
		s.Field("cairn_version", a.Version)
	})
	a.Info.Add("Clients", func(s *info.Section) {
		clients, blocked := a.Clients.All(), 0
		for _, c := range clients {
			if c.Has(client.Blocked) {
				blocked++
			}
		}
		s.Field("connected_clients", len(clients))
		s.Field("blocked_clients", blocked)
	})
}

func (a *Admin) info(c *command.Call) error {
	var names []string
	for _, name := range c.Args[1:] {
		names = append(names, strings.ToLower(string(name)))
	}
	c.Reply.Verbatim("txt", a.Info.Render(names))
	return nil
}
