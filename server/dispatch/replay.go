package dispatch

import (
	"fmt"

	"cairn/engine"
	"cairn/server/command"
	"cairn/server/resp"
)

// Replayer applies the commands that another server has logged. No guard is
// asked about them, and no deadline has passed for them, because that server
// has already decided. It belongs to one goroutine.
type Replayer struct{ session *session }

// NewReplayer returns a replayer with database 0 selected.
func (d *Dispatcher) NewReplayer() *Replayer { return &Replayer{d.newSession(d.clients.Internal())} }

// DB returns the selected database.
func (r *Replayer) DB() int { return r.session.db }

// Select selects a database, which must exist.
func (r *Replayer) Select(db int) { r.session.db = db }

// Ticket covers everything that has been replayed.
func (r *Replayer) Ticket() engine.Ticket { return r.session.reply.ticket }

// ReplayError says which command could not be applied.
type ReplayError struct {
	Index int
	Name  string
	Cause error
}

func (e *ReplayError) Error() string {
	return fmt.Sprintf("cannot apply %q: %s", e.Name, command.ErrorText(e.Cause))
}

func (e *ReplayError) Unwrap() error { return e.Cause }

// Run applies commands and then also, if it is not nil, in one transaction. If a
// command fails, it returns a *ReplayError and nothing is applied. MULTI and EXEC
// are passed over, so the caller must not split what lies between them.
func (r *Replayer) Run(commands []resp.Request, also func(txn *engine.Txn, db int)) error {
	s := r.session
	failed := func(i int, err error) error { return &ReplayError{i, string(command.Excerpt(commands[i][0])), err} }
	requests := make([]request, len(commands))
	for i, args := range commands {
		spec, err := s.Table.Find(args)
		if err != nil {
			return failed(i, err)
		}
		if spec.Group == "transactions" {
			spec = &passOver
		}
		requests[i] = request{spec: spec, args: args}
	}
	defer s.tally()
	return s.transact(engine.Exclusive, requests, func() error {
		s.txn.Obey()
		s.reply.Bound(longReplyBytes, func() { s.reply.Truncate(0) })
		for i, next := range requests {
			if next.spec == &passOver {
				continue
			}
			c := s.newCall(next, s.txn)
			c.Origin = command.FromReplay
			before := s.txn.Mark()
			if err := s.execute(c); err != nil {
				return failed(i, err)
			}
			s.db = c.DB
			s.reply.Truncate(0)
			if !s.waiters.empty() {
				s.serveWaiters(before)
			}
		}
		if also != nil {
			also(s.txn, s.db)
		}
		return nil
	})
}

var passOver command.Spec
