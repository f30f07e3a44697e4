package dispatch

import (
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
)

// watch is one client's interest in one key.
type watch struct {
	client  *client.Client
	existed bool
	listing listing
}

func (s *session) watch(c *command.Call) error {
	if s.client.Has(client.InMulti) {
		return command.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, name := range c.Args[1:] {
		key := keyName{c.DB, string(name)}
		w := &watch{client: s.client, existed: c.Txn.Peek(c.DB, name).Exists()}
		c.AfterCommit(func(engine.Ticket) {
			if s.watched[key] != nil {
				return
			}
			if s.watched == nil {
				s.watched = map[keyName]*watch{}
			}
			s.watched[key], w.listing = w, s.watches.add(key, w)
			s.client.Watched.Add(1)
		})
	}
	c.Reply.OK()
	return nil
}

func (s *session) unwatch(c *command.Call) error {
	if c.Origin == command.FromClient { // EXEC forgets them anyway, if it commits
		s.forgetWatches()
	}
	c.Reply.OK()
	return nil
}

func (s *session) forgetWatches() {
	if s.watched == nil {
		return
	}
	for _, w := range s.watched {
		s.watches.remove(w.listing)
	}
	s.watched = nil
	s.client.Watched.Store(0)
	s.client.Set(client.WatchBroken, false)
}

// watchBroken is asked under the watched keys' locks. Besides the writes that
// have been reported, it notices a key that has expired unseen or been swapped in.
func (s *session) watchBroken() bool {
	for key, w := range s.watched {
		if s.txn.Peek(key.db, []byte(key.name)).Exists() != w.existed {
			return true
		}
	}
	return s.client.Has(client.WatchBroken)
}

func (d *Dispatcher) breakWatches(journal []engine.Change) {
	d.watches.all(journal, func(w *watch, kind engine.ChangeKind) {
		if kind == engine.Modified || kind != engine.Ready && w.existed {
			w.client.Set(client.WatchBroken, true)
		}
	})
}

// WatchedKeys returns the number of keys that any client watches.
func (d *Dispatcher) WatchedKeys() int { return d.watches.keys(nil) }
