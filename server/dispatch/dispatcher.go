// Package dispatch is the one way in for commands. It checks them, groups a
// client's pipeline into transactions, and delivers replies and effects in
// commit order. MULTI, WATCH and blocking live here, because they are about
// when commands run and not about what they do.
package dispatch

import (
	"log/slog"
	"time"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
)

// Hooks is how the server's features take part in running commands. They are
// added before the first client connects, and called in the order added.
type Hooks struct {
	// Guards may refuse a command that has the right arity. They are asked when
	// it arrives (with a nil Txn, also when it is only queued), again when EXEC
	// runs it, and when a script calls it. They are not asked about a replay.
	Guards []func(*command.Call) error
	// Writable, if it is set, says whether the server's role lets clients write.
	Writable func() error
	// Starting and Finished surround each handler, nested ones too. The run may
	// yet be dropped and repeated, so they act through AfterCommit.
	Starting []func(*command.Call)
	Finished []func(*command.Call)
	// Answered follows Finished, but for a command that blocks it comes when that
	// is served. The time spent waiting is not part of elapsed.
	Answered []func(c *command.Call, elapsed time.Duration)
	// Read is told of each read-only command of a client that is Tracking, while
	// the command still holds its locks.
	Read func(*command.Call)
	// Tally receives each client's samples once they are final.
	Tally []func(*client.Client, []Sample)
	// Changed receives what a commit changed, under its locks. The client is nil
	// for the store's own work.
	Changed []func(by *client.Client, journal []engine.Change, ticket engine.Ticket)

	// Connected may refuse a new client with an error reply.
	Connected []func(*client.Client) error
	// Reset returns a client to the state of a new one. It is also called, before
	// Disconnected, when a client leaves.
	Reset        []func(*client.Client)
	Disconnected []func(*client.Client)
	// Authenticate serves HELLO's AUTH option.
	Authenticate func(c *command.Call, user, password []byte) error
}

// Sample is the outcome of one command, for statistics.
type Sample struct {
	// Spec is nil for an unknown command.
	Spec    *command.Spec
	Elapsed time.Duration
	Err     error
	// Rejected says that a guard refused the command, or that it was malformed.
	Rejected bool
}

// Dispatcher runs the commands of all clients on one store.
type Dispatcher struct {
	Hooks
	Table *command.Table

	store   *engine.Store
	clients *client.Registry
	log     *slog.Logger
	watches keyIndex[*watch]
	waiters keyIndex[*waiter]

	exec *command.Spec
}

// New returns a dispatcher that knows the data and transaction commands.
func New(store *engine.Store, clients *client.Registry, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{Table: command.NewTable(), store: store, clients: clients, log: log}
	d.Table.Add("transactions", transactionCommands)
	d.Table.Add("connection", []command.Spec{command.Select(store.Databases())})
	d.exec = d.Table.Named("exec")
	store.Observe(func(journal []engine.Change, ticket engine.Ticket) {
		d.publish(nil, journal, ticket)
		d.nudgeWaiters(journal)
	})
	return d
}

func (d *Dispatcher) publish(by *client.Client, journal []engine.Change, ticket engine.Ticket) {
	if len(journal) == 0 {
		return
	}
	d.breakWatches(journal)
	for _, changed := range d.Changed {
		changed(by, journal, ticket)
	}
}

func (d *Dispatcher) admit(c *command.Call) error {
	for _, guard := range d.Guards {
		if err := guard(c); err != nil {
			return err
		}
	}
	// A script that has begun to write is let finish, as is a queued command.
	if c.Spec.Is(command.DenyOOM) && !c.Spec.Is(command.NoTxn) && (c.Txn == nil || !c.Txn.Dirty()) {
		return d.store.CheckSpace()
	}
	return nil
}
