// Package settings is the CONFIG command.
package settings

import (
	"bytes"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"cairn/config"
	"cairn/encoding/glob"
	"cairn/server/command"
)

// Settings is what CONFIG looks at and acts on.
type Settings struct {
	Config *config.Live
	Log    *slog.Logger
	// Accounts returns the users for CONFIG REWRITE to store.
	Accounts   func() config.Accounts
	ResetStats []func()
}

// Commands returns CONFIG's subcommands.
func (s *Settings) Commands() []command.Spec {
	const flags = command.Admin | command.NoScript | command.Loading | command.Stale | command.NoTxn
	return []command.Spec{
		{Name: "config|get", Arity: -3, Flags: flags | command.Repeatable, Run: s.get, Summary: "Shows the settings that match any of the patterns."},
		{Name: "config|set", Arity: -4, Flags: flags, Run: s.set, Summary: "Changes settings, either all of them or none."},
		{Name: "config|rewrite", Arity: 2, Flags: flags, Run: s.rewrite, Summary: "Stores the current settings in the configuration file."},
		{Name: "config|resetstat", Arity: 2, Flags: flags, Run: s.resetStat, Summary: "Zeroes the counters that INFO shows."},
	}
}

func (s *Settings) get(c *command.Call) error {
	cfg := s.Config.Load()
	unseen := config.Names()
	var found []string
	for _, pattern := range c.Args[2:] {
		isName := !bytes.ContainsAny(pattern, "*?[")
		unseen = slices.DeleteFunc(unseen, func(name string) bool {
			switch {
			case isName && command.Is(pattern, name):
				found = append(found, string(pattern)) // a name comes back as it was spelled
			case !isName && !config.IsHidden(name) && glob.MatchFold(pattern, []byte(name)):
				found = append(found, name)
			default:
				return false
			}
			return true
		})
	}
	c.Reply.Map(len(found))
	for _, name := range found {
		value, _ := cfg.Get(name)
		c.Reply.Text(name)
		c.Reply.Text(value)
	}
	return nil
}

func (s *Settings) set(c *command.Call) error {
	if len(c.Args)%2 != 0 {
		return command.ErrSyntax
	}
	var changes []config.Change
	var names []string
	for pair := range slices.Chunk(c.Args[2:], 2) {
		changes = append(changes, config.Change{Name: string(pair[0]), Value: string(pair[1])})
		names = append(names, string(pair[0]))
	}
	err := s.Config.SetByClient(c.Client.IsLocal(), changes...)
	if refused, ok := errors.AsType[*config.ChangeError](err); ok {
		name := command.Excerpt([]byte(refused.Name))
		if errors.Is(refused, config.ErrUnknown) {
			return command.Errorf("Unknown option or number of arguments for CONFIG SET - '%s'", name)
		}
		return command.Errorf("CONFIG SET failed (possibly related to argument '%s') - %v", name, refused.Err)
	}
	s.Log.Debug("Settings changed", "settings", strings.Join(names, " "), "client", c.Client.Addr())
	c.Reply.OK()
	return nil
}

func (s *Settings) rewrite(c *command.Call) error {
	switch err := s.Config.Rewrite(s.Accounts()); {
	case errors.Is(err, config.ErrNoFile):
		return err
	case err != nil:
		s.Log.Warn("Could not rewrite the configuration file", "error", err)
		return command.Errorf("Rewriting config file: %v", err)
	}
	s.Log.Info("Rewrote the configuration file", "path", s.Config.Load().File)
	c.Reply.OK()
	return nil
}

func (s *Settings) resetStat(c *command.Call) error {
	for _, reset := range s.ResetStats {
		reset()
	}
	c.Reply.OK()
	return nil
}
