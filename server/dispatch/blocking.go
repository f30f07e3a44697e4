package dispatch

import (
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"cairn/encoding"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
)

// waiter is a blocked command.
//
// It is served by the client whose write makes that possible, inside that
// client's transaction, so nothing can come between the two. Whoever serves,
// retries or cancels a waiter holds the locks of all its keys, which is what
// makes exactly one of them succeed.
type waiter struct {
	*command.Wait
	request
	client   *client.Client
	db       int
	muted    bool
	listings []listing
	elapsed  time.Duration // in its handler, before it blocked
	ticket   engine.Ticket // of the commit that answered it

	retryAt   atomic.Int64 // Wait.RetryAt, for the waiter's own goroutine
	nudged    atomic.Bool  // a key has changed where nobody could serve it
	done      atomic.Bool
	interrupt atomic.Pointer[error]
}

var blockedOn = client.NewSlot[waiter]()

// ErrTimedOut is the cause of an interruption that is answered like a timeout.
var ErrTimedOut = errors.New("timed out")

// Block implements [command.Host].
func (s *session) Block(wait *command.Wait) {
	w := &waiter{Wait: wait, request: request{spec: s.call.Spec, args: s.call.Args}, client: s.client, db: s.call.DB, muted: s.silenced()}
	w.retryAt.Store(wait.RetryAt)
	s.blocked = w
	s.AfterCommit(func(engine.Ticket) {
		seen := map[string]bool{}
		for _, name := range w.Keys {
			if key := (keyName{w.db, string(name)}); !seen[key.name] {
				seen[key.name] = true
				w.listings = append(w.listings, s.waiters.add(key, w))
			}
		}
		blockedOn.Set(s.client, w)
		s.client.Touch()
		s.client.Set(client.Blocked, true)
	})
}

// serveWaiters tries the waiters on every key changed since the given point of
// the journal, and then on the keys that serving those has changed.
func (s *session) serveWaiters(from int) {
	var ready []keyName
	queued := map[keyName]bool{}
	collect := func(from int) {
		for i, end := from, s.txn.Mark(); i < end; i++ {
			for _, key := range s.waiters.affected(&s.txn.Journal()[i]) {
				if !queued[key] {
					ready, queued[key] = append(ready, key), true
				}
			}
		}
	}
	for collect(from); len(ready) > 0; ready = ready[1:] {
		key := ready[0]
		delete(queued, key)
		k := s.txn.Key(key.db, []byte(key.name))
		s.waiters.each(key, func(w *waiter) bool {
			if before := s.txn.Mark(); !s.served[w] && w.wants(k) && s.serve(w, s.admitted(w.Try)) {
				collect(before)
			}
			// Once a list or sorted set is used up, the rest wait on.
			return k.Exists() || w.Type == encoding.None || w.Type == encoding.Stream || !s.served[w]
		})
	}
}

// wants reports whether a changed key could serve w. A client that has gone, or
// has been told to stop waiting, takes nothing.
func (w *waiter) wants(k *engine.Key) bool {
	return (w.Type == encoding.None || w.Type == k.Type()) && !w.client.Has(client.Closing) && w.interrupt.Load() == nil
}

// admitted asks the guards again, since a client's rights may change as it waits.
func (s *session) admitted(try func(*command.Call) (bool, error)) func(*command.Call) (bool, error) {
	return func(c *command.Call) (bool, error) {
		if err := s.admit(c); err != nil {
			return false, refusal{err}
		}
		return try(c)
	}
}

// refusal marks an error as a guard's.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// serve answers w, in the session's transaction, if try can.
func (s *session) serve(w *waiter, try func(*command.Call) (bool, error)) (served bool) {
	for _, name := range w.Keys {
		s.txn.Hold(name)
	}
	if w.done.Load() || s.served[w] {
		return false
	}
	effects, journal := len(s.effects), len(s.txn.Journal())
	reply := new(replyBuffer)
	reply.RESP3 = w.client.Has(client.RESP3)
	reply.Bound(longReplyBytes, func() { s.spill(reply) })
	c := &command.Call{Spec: w.spec, Args: w.args, DB: w.db, Txn: s.txn, Reply: &reply.Writer, Client: w.client, Host: s}
	s.answer(c, reply, func(c *command.Call) (err error) {
		start := time.Since(started)
		served, err = try(c)
		served = served || err != nil
		if _, refused := errors.AsType[refusal](err); refused {
			s.record(Sample{Spec: w.spec, Err: err, Rejected: true})
		} else if served {
			s.answered(c, Sample{Spec: w.spec, Elapsed: w.elapsed + time.Since(started) - start, Err: err})
		}
		return err
	})
	if !served {
		if w.retryAt.Swap(w.RetryAt) != w.RetryAt {
			w.client.Wake()
		}
		return false
	}
	if s.served == nil {
		s.served = map[*waiter]bool{}
	}
	s.served[w] = true
	if !w.muted && w.client.Has(listener) { // what serving it causes comes after its reply
		s.effects = slices.Insert(s.effects, effects, effect{journalEnd: journal, run: func(engine.Ticket) { w.client.HoldPushes(true) }})
	}
	s.AfterCommit(func(ticket engine.Ticket) {
		if !w.muted {
			reply.sendLong(w.client, ticket)
		}
		w.ticket = ticket
		s.release(w)
	})
	return true
}

func (d *Dispatcher) release(w *waiter) {
	for _, l := range w.listings {
		d.waiters.remove(l)
	}
	w.client.Touch() // it is still parked, and no longer spared by the timeout
	w.client.Set(client.Blocked, false)
	blockedOn.Set(w.client, nil)
	w.done.Store(true)
	w.client.Wake()
}

// wait holds the session until its blocked command has been answered.
func (s *session) wait() {
	w := s.blocked
	s.blocked = nil
	s.tally()
	for !w.done.Load() && w.listings != nil {
		retryAt := w.retryAt.Load()
		err := s.client.Park(earliest(w.Deadline, retryAt), func() bool {
			return w.done.Load() || w.nudged.Swap(false) || w.interrupt.Load() != nil || w.retryAt.Load() != retryAt
		})
		switch interrupt := w.interrupt.Load(); {
		case w.done.Load():
		case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
			s.hangUp()
			s.retry(w, withdraw)
		case interrupt != nil:
			s.retry(w, giveUp(*interrupt))
		case w.Deadline != 0 && time.Now().UnixMilli() >= w.Deadline:
			s.retry(w, giveUp(ErrTimedOut))
		default:
			s.retry(w, s.admitted(w.retryIfTyped))
		}
	}
	s.reply.ticket = max(s.reply.ticket, w.ticket)
}

func (w *waiter) retryIfTyped(c *command.Call) (bool, error) {
	for _, name := range w.Keys {
		if w.wants(c.Txn.Key(w.db, name)) {
			return w.Try(c)
		}
	}
	return false, nil
}

func giveUp(cause error) func(*command.Call) (bool, error) {
	return func(c *command.Call) (bool, error) {
		if errors.Is(cause, ErrTimedOut) {
			c.Reply.NullArray()
			return true, nil
		}
		return true, cause
	}
}

// withdraw ends a wait with no reply.
func withdraw(*command.Call) (bool, error) { return true, nil }

// retry serves the session's own waiter, in a transaction of its own.
func (s *session) retry(w *waiter, try func(*command.Call) (bool, error)) {
	err := s.transact(engine.Exclusive, []request{w.request}, func() error {
		if before := s.txn.Mark(); s.serve(w, try) {
			s.serveWaiters(before)
		}
		return nil
	})
	if err != nil {
		s.retry(w, giveUp(err))
	}
}

// earliest returns the earlier of two deadlines, of which zero means never.
func earliest(a, b engine.Millis) time.Time {
	if a == 0 || b != 0 && b < a {
		a = b
	}
	if a == 0 {
		return time.Time{}
	}
	return time.UnixMilli(a)
}

// nudgeWaiters makes waiters look for themselves at what the store has changed.
func (d *Dispatcher) nudgeWaiters(journal []engine.Change) {
	d.waiters.all(journal, func(w *waiter, _ engine.ChangeKind) {
		w.nudged.Store(true)
		w.client.Wake()
	})
}

// Interrupt ends a client's blocking command with an error, and reports whether
// it was in one.
func Interrupt(c *client.Client, cause error) bool {
	w := blockedOn.Get(c)
	if w == nil || !w.interrupt.CompareAndSwap(nil, &cause) {
		return false
	}
	c.Wake()
	return true
}

// BlockingKeys returns the number of keys on which any client is blocked, and
// of those, how many have a client that their deletion would wake.
func (d *Dispatcher) BlockingKeys() (all, onDeletion int) {
	return d.waiters.keys(nil), d.waiters.keys(func(w *waiter) bool { return w.Type == encoding.None })
}
