// Package migrate serves MIGRATE, which hands keys to another server.
package migrate

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"

	"cairn/engine"
	"cairn/server/command"
	"cairn/server/dispatch"
)

// Dialer connects to another server.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

const (
	firstOption = 6
	keyFlags    = command.RW | command.Access | command.Delete
)

// Commands returns MIGRATE. A transfer is cut short when ctx ends.
func Commands(ctx context.Context, store *engine.Store, dial Dialer) []command.Spec {
	return []command.Spec{{
		// A transfer cannot be taken back, so it must not share a batch that may be run again.
		Name: "migrate", Arity: -6, Flags: command.Write | command.NoTxn, Categories: command.CatDangerous,
		Keys: []command.KeySpec{
			command.KeyAt(3, keyFlags),
			{Flags: keyFlags | command.Incomplete, Keyword: "KEYS", Index: -2, Last: -1, Step: 1},
		},
		FindKeys: findKeys,
		Summary:  "Moves or copies keys to another server.",
		Run: func(c *command.Call) error {
			m, err := parse(c)
			if err != nil {
				return err
			}
			m.store, m.dial = store, dial
			return m.run(ctx, c)
		},
	}}
}

func findKeys(args [][]byte) (refs []command.KeyRef) {
	for i := firstOption; i < len(args); i++ {
		switch {
		case command.Is(args[i], "auth"):
			i++
		case command.Is(args[i], "auth2"):
			i += 2
		case command.Is(args[i], "keys"):
			for i++; i < len(args) && len(args[3]) == 0; i++ {
				refs = append(refs, command.KeyRef{Index: i, Flags: keyFlags})
			}
			return refs
		}
	}
	return []command.KeyRef{{Index: 3, Flags: keyFlags}}
}

// migration is one call of MIGRATE.
type migration struct {
	store *engine.Store
	dial  Dialer

	address       string
	db            int64
	timeout       time.Duration // of each step, not of the whole
	login         [][]byte
	names         [][]byte
	keep, replace bool
}

func parse(c *command.Call) (m migration, err error) {
	m.address, m.names = net.JoinHostPort(string(c.Args[1]), string(c.Args[2])), c.Args[3:4]
	for o := c.Options(firstOption); o.More(); {
		switch word := string(o.Word()); {
		case word == "copy":
			m.keep = true
		case word == "replace":
			m.replace = true
		case word == "auth" && o.Left() >= 1:
			m.login, o.At = o.Rest()[:1], o.At+1
		case word == "auth2" && o.Left() >= 2:
			m.login, o.At = o.Rest()[:2], o.At+2
		case word == "keys" && len(c.Args[3]) == 0:
			m.names, o.At = o.Rest(), len(c.Args)
		case word == "keys":
			return m, command.Error("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")
		default:
			return m, command.ErrSyntax
		}
	}
	millis, err := command.Int(c.Args[5])
	if err != nil {
		return m, err
	}
	const year = 365 * 24 * 3600 * 1000
	if m.timeout = time.Duration(min(millis, year)) * time.Millisecond; millis <= 0 {
		m.timeout = time.Second
	}
	m.db, err = command.Int(c.Args[4])
	return m, err
}

// run logs in to the target before it locks anything, so that one which is down
// or hangs holds up no other client.
func (m *migration) run(ctx context.Context, c *command.Call) error {
	found := false
	err := m.within(c, engine.Shared, func(txn *engine.Txn) {
		found = slices.ContainsFunc(m.names, func(name []byte) bool { return txn.Peek(c.DB, name).Exists() })
	})
	if err != nil {
		return err
	} else if !found {
		c.Reply.Status("NOKEY")
		return nil
	}
	to, err := m.connect(ctx)
	if err != nil {
		return err
	}
	defer to.close()
	if c.Txn == nil { // a script or an EXEC that has begun is let finish
		if err := dispatch.Readmit(c); err != nil {
			return err
		}
	}
	var refusal error // the keys that did arrive are deleted in any case
	err = m.within(c, engine.Exclusive, func(txn *engine.Txn) { refusal = m.move(c, txn, to) })
	return cmp.Or(err, refusal)
}

// within runs work in the caller's transaction, or else in one of its own.
func (m *migration) within(c *command.Call, mode engine.Mode, work func(*engine.Txn)) error {
	if c.Txn != nil {
		c.Txn.Require(engine.Alone) // so that the script or EXEC is not run again
		work(c.Txn)
		return nil
	}
	_, err := m.store.Update(mode, m.names, func(txn *engine.Txn) error {
		work(txn)
		return nil
	})
	return err
}

// move keeps the keys locked from reading them to deleting them, or a write in
// between would be lost. A copy needs only a snapshot.
func (m *migration) move(c *command.Call, txn *engine.Txn, to *target) error {
	if m.keep && c.Txn == nil {
		txn.Detach()
	}
	var keys []*engine.Key
	for _, name := range m.names {
		if k := txn.Key(c.DB, name); k.Exists() {
			keys = append(keys, k)
		}
	}
	if len(keys) == 0 {
		c.Reply.Status("NOKEY")
		return nil
	}
	m.store.Await(txn.Ticket())
	arrived, err := to.restore(keys, m.replace)
	for _, k := range arrived {
		if !m.keep && k.Delete() {
			k.Notify(engine.ClassGeneric, "del")
		}
	}
	if err == nil {
		c.Reply.OK()
	}
	return err
}
