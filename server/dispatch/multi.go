package dispatch

import (
	"strings"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
)

const multiFlags = command.NoScript | command.Loading | command.Stale | command.Fast | command.AllowBusy

var transactionCommands = []command.Spec{
	{Name: "multi", Arity: 1, Flags: multiFlags | command.NoTxn, Run: onSession((*session).beginMulti),
		Summary: "Starts queueing commands for EXEC."},
	{Name: "exec", Arity: 1, Flags: command.NoScript | command.Loading | command.Stale | command.SkipSlowlog, Run: onSession((*session).runMulti),
		Summary: "Runs the queued commands as one transaction."},
	{Name: "discard", Arity: 1, Flags: multiFlags | command.NoTxn, Run: onSession((*session).discardMulti),
		Summary: "Drops the queued commands."},
	{Name: "watch", Arity: -2, Flags: multiFlags, Keys: []command.KeySpec{command.KeysFrom(1, command.RO)}, Run: onSession((*session).watch),
		Summary: "Makes the next EXEC fail if any of the keys changes first."},
	{Name: "unwatch", Arity: 1, Flags: multiFlags | command.NoTxn | command.Repeatable, Run: onSession((*session).unwatch),
		Summary: "Forgets the watched keys."},
}

func onSession(handler func(*session, *command.Call) error) command.Handler {
	return func(c *command.Call) error { return handler(c.Host.(*session), c) }
}

// transaction is the commands queued since MULTI, with copies of their arguments.
type transaction struct {
	queue   []request
	args    [][]byte
	data    []byte
	bytes   int64
	spoiled bool // a command could not be queued
}

const (
	// keptQueueBytes and keptQueueArgs bound what a session keeps for its next MULTI.
	keptQueueBytes = 4 << 10
	keptQueueArgs  = 64
	argumentBytes  = 24 // the cost of a slice
)

// controlsMulti reports whether a command runs at once even after MULTI.
func controlsMulti(spec *command.Spec) bool {
	switch spec.Name {
	case "exec", "discard", "multi", "watch", "quit", "reset":
		return true
	}
	return false
}

// Queued returns the flags of all the commands that c's client has queued, so
// that a guard can judge an EXEC by them.
func Queued(c *command.Call) (flags command.Flags) {
	for _, r := range c.Host.(*session).multi.queue {
		flags |= r.spec.Flags
	}
	return flags
}

func (s *session) beginMulti(c *command.Call) error {
	if s.queue == nil && s.client.Has(client.InMulti) {
		return command.Error("ERR MULTI calls can not be nested")
	}
	c.Reply.OK()
	if s.queue == nil {
		s.client.Set(client.InMulti, true)
	}
	for range s.queue {
		c.Reply.Raw(queuedReply)
	}
	return nil
}

var queuedReply = []byte("+QUEUED\r\n")

func (s *session) enqueue(r request) {
	m := &s.multi
	for _, arg := range r.args {
		m.bytes += int64(len(arg) + argumentBytes)
	}
	if m.bytes > s.store.Budget().TxnBytes*2 {
		s.reject(r.spec, engine.ErrTooLarge)
		return
	}
	if !m.spoiled {
		first := len(m.args)
		for _, arg := range r.args {
			if len(arg) > cap(m.data)-len(m.data) {
				m.data = make([]byte, 0, max(len(arg), keptQueueBytes))
			}
			m.data = append(m.data, arg...)
			m.args = append(m.args, m.data[len(m.data)-len(arg):len(m.data):len(m.data)])
		}
		m.queue = append(m.queue, request{spec: r.spec, args: m.args[first:len(m.args):len(m.args)]})
		s.client.Queued.Store(int32(len(m.queue)))
		s.client.QueuedBytes.Store(m.bytes)
	}
	s.send(queuedReply, 0)
}

func (s *session) discardMulti(c *command.Call) error {
	if !s.client.Has(client.InMulti) {
		return command.Error("ERR DISCARD without MULTI")
	}
	s.endMulti()
	c.Reply.OK()
	return nil
}

func (s *session) endMulti() {
	if !s.client.Has(client.InMulti) && len(s.watched) == 0 {
		return
	}
	if m := &s.multi; m.bytes > keptQueueBytes || len(m.args) > keptQueueArgs {
		*m = transaction{}
	} else {
		*m = transaction{queue: m.queue[:0], args: m.args[:0], data: m.data[:0]}
	}
	s.client.Set(client.InMulti, false)
	s.client.Queued.Store(0)
	s.client.QueuedBytes.Store(0)
	s.forgetWatches()
}

// runMulti leaves the queue as it is, because it may be run again.
func (s *session) runMulti(c *command.Call) error {
	queue := s.queue
	switch {
	case queue != nil:
	case !s.client.Has(client.InMulti):
		return command.Error("ERR EXEC without MULTI")
	case s.multi.spoiled:
		return command.Error("EXECABORT Transaction discarded because of previous errors.")
	case s.watchBroken():
		c.Reply.NullArray()
		return nil
	default:
		queue = s.multi.queue
	}
	c.Reply.Array(len(queue))
	nested := c.Nested(c.Reply)
	nested.Origin = command.FromMulti
	for _, r := range queue {
		if s.reply.Len() > longReplyBytes/2 {
			s.overflow() // now, while no reply is half written that an error would replace
		}
		nested.Spec, nested.Args = r.spec, r.args
		s.answer(&nested, &s.reply, s.Invoke)
	}
	c.DB = nested.DB
	return nil
}

func execAborted(cause error) error {
	return command.Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(command.ErrorText(cause), "ERR "))
}
