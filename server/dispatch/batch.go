package dispatch

import (
	"errors"
	"time"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
)

const (
	// A batch ends after the command that takes it past either of these.
	batchReplyBytes = 48 << 10
	batchWriteBytes = 1 << 20
	// maxSamples bounds what a long script collects before it is tallied.
	maxSamples = 1024

	// listener is a client that receives messages as well as replies.
	listener = client.Subscribed | client.Tracking | client.Monitor
)

var (
	// errSplit says that a command must be the first of its batch.
	errSplit = errors.New("the command needs a transaction of its own")
	errPanic = errors.New("internal error; the command had no effect, and the server's log has the details")
)

// batch is what a run of commands in one transaction has produced. None of it
// leaves the session before the commit, so dropping it undoes the run.
type batch struct {
	txn        *engine.Txn
	call       command.Call
	queue      []request // the call's, if it is a MULTI or EXEC that came whole
	first      bool      // the running command is the first in the transaction
	detached   bool
	reply      replyBuffer
	onOverflow func()
	onSearch   func()
	effects    []effect
	served     map[*waiter]bool
	blocked    *waiter
	keyRefs    []command.KeyRef

	samples      []Sample
	finalSamples int // how many of them are not the batch's
}

// effect is something to do at commit, once the replies and the journal have
// been passed on up to the given lengths.
type effect struct {
	replyEnd, journalEnd int
	run                  func(engine.Ticket)
}

// runBatch runs the first of requests, and as many more as fit, in one
// transaction. It returns how many it has answered.
func (s *session) runBatch(requests []request) (done int) {
	for {
		err := s.transact(engine.Shared, requests, func() error {
			done = 0
			for more := true; more && done < len(requests); done++ {
				s.first = done == 0
				more = s.step(requests[done])
			}
			return nil
		})
		if err == nil {
			return done
		}
		if done == 0 || len(requests) == 1 {
			s.fail(requests[0].spec, err)
			return 1
		}
		// Commit those before the failure without it. If it was the commit
		// that failed, that narrows down the cause.
		requests = requests[:min(done, len(requests)-1)]
	}
}

// transact runs work in a transaction on the keys of requests, again if it
// conflicts, and delivers what it produced unless it fails.
func (s *session) transact(mode engine.Mode, requests []request, work func() error) error {
	s.begin()
	s.txn = s.store.Begin()
	s.txn.OnSearch(s.onSearch)
	defer s.end()
	if mode = max(mode, s.declare(requests)); mode != engine.Shared {
		s.store.Throttle()
	}
	for db := s.db; ; {
		s.txn.Lock(mode)
		err := s.protect(func() error {
			if err := work(); err != nil {
				return err
			}
			return s.txn.Commit()
		})
		if err == nil {
			s.deliver(s.txn.Journal(), s.txn.Ticket())
			return nil
		}
		if s.reply.streamed { // part of the reply has left, and cannot be taken back
			s.client.Kill()
		}
		s.rollBack()
		if s.db = db; !errors.Is(err, engine.ErrConflict) {
			return err
		}
	}
}

// declare names the keys of requests, and returns the mode that they need.
func (s *session) declare(requests []request) (mode engine.Mode) {
	for _, r := range requests {
		switch {
		case r.queue != nil && r.spec != s.exec:
		case r.queue != nil:
			mode = max(mode, s.declare(r.queue))
		case r.spec == s.exec:
			for key := range s.watched {
				s.txn.Declare([]byte(key.name))
			}
			mode = max(mode, s.declare(s.multi.queue))
		case r.spec.Is(command.NoTxn) && !r.spec.Is(command.Repeatable):
			mode = engine.Alone
		case r.spec.Is(command.Write|command.MayWrite) || r.spec.MayBlock(r.args):
			mode = max(mode, engine.Exclusive)
		}
		s.keyRefs = r.spec.AppendKeys(s.keyRefs[:0], r.args)
		for _, ref := range s.keyRefs {
			s.txn.Declare(r.args[ref.Index])
		}
	}
	if cap(s.keyRefs) > maxSamples {
		s.keyRefs = nil
	}
	return mode
}

// step runs one top-level command and serves whoever it has unblocked. It
// reports whether the batch has room for another.
func (s *session) step(r request) (more bool) {
	effects, journal := len(s.effects), s.txn.Mark()
	s.reply.Bound(s.reply.Len()+longReplyBytes, s.onOverflow)
	c := s.newCall(r, s.txn)
	s.answer(c, &s.reply, s.execute)
	s.db = c.DB
	if !s.waiters.empty() {
		s.serveWaiters(journal)
	}
	if s.client.Has(listener) {
		// What the command causes this client to be told comes before the next reply.
		s.AfterCommit(nil)
	}
	for i := effects; i < len(s.effects); i++ {
		s.effects[i].replyEnd = s.reply.Len()
	}
	return s.reply.Len() < batchReplyBytes && s.txn.HeldBytes() < batchWriteBytes && !s.detached && s.reply.spill == nil
}

// answer calls run, and writes its error in place of whatever it had written.
func (s *session) answer(c *command.Call, reply *replyBuffer, run command.Handler) {
	start, overflows := reply.Len(), reply.overflows
	if err := run(c); err != nil {
		if reply.overflows != overflows {
			c.Txn.Abort(err)
		}
		reply.Truncate(start)
		reply.Error(command.ErrorText(err))
	}
}

// started is the origin of monotonic readings, which cost half of time.Now.
var started = time.Now()

// execute is the one place where a handler is called.
func (s *session) execute(c *command.Call) error {
	for _, starting := range s.Starting {
		starting(c)
	}
	spec, start := c.Spec, time.Since(started)
	err := spec.Run(c)
	elapsed := time.Since(started) - start
	s.noteRead(c)
	for _, finished := range s.Finished {
		finished(c)
	}
	if s.blocked != nil {
		s.blocked.elapsed = elapsed
	} else {
		s.answered(c, Sample{Spec: spec, Elapsed: elapsed, Err: err})
	}
	return err
}

func (s *session) answered(c *command.Call, sample Sample) {
	for _, answered := range s.Answered {
		answered(c, sample.Elapsed)
	}
	s.record(sample)
}

func (s *session) record(sample Sample) {
	if s.samples = append(s.samples, sample); len(s.samples) >= maxSamples {
		s.tally()
	}
}

func (s *session) noteRead(c *command.Call) {
	if s.client.Has(client.Tracking) && c.Spec.Is(command.ReadOnly) && !s.detached {
		s.Read(c)
	}
}

// Invoke implements [command.Host].
func (s *session) Invoke(c *command.Call) error {
	if s.call.Origin != command.FromReplay {
		if err := s.admit(c); err != nil {
			s.record(Sample{Spec: c.Spec, Err: err, Rejected: true})
			return err
		}
	}
	c.Txn.Mark()
	return s.execute(c)
}

// AfterCommit implements [command.Host].
func (s *session) AfterCommit(run func(engine.Ticket)) {
	e := effect{run: run}
	if s.txn != nil {
		e.journalEnd = len(s.txn.Journal())
	}
	s.effects = append(s.effects, e)
}

// runOutside runs a command that needs no transaction.
func (s *session) runOutside(r request) {
	s.client.LastCommand.Store(&r.spec.Name)
	s.begin()
	defer s.end()
	c := s.newCall(r, nil)
	err := s.protect(func() error {
		s.answer(c, &s.reply, s.execute)
		return nil
	})
	if err != nil {
		s.rollBack()
		s.fail(r.spec, err)
		return
	}
	s.db = c.DB
	for i := range s.effects {
		s.effects[i].replyEnd = s.reply.Len()
	}
	// The reply may tell of writes, as INFO's key counts do. Those that are
	// Repeatable tell of nothing, and PING should not wait for the disk.
	var ticket engine.Ticket
	if !r.spec.Is(command.Repeatable | command.Fast) {
		ticket = s.store.Barrier()
	}
	s.deliver(nil, ticket)
}

// protect calls work, and turns a panic into an error that spares other clients.
func (s *session) protect(work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			s.client.LogPanic(r)
			err = errPanic
		}
	}()
	if s.txn == nil {
		return work()
	}
	return s.txn.Run(work)
}

// deliver passes on a committed batch's replies, journal and effects, in order.
func (s *session) deliver(journal []engine.Change, ticket engine.Ticket) {
	// A message that this client publishes must not outrun its earlier writes.
	s.reply.ticket = max(s.reply.ticket, ticket)
	ticket = s.reply.ticket
	// Others are told before this client, which may act on its reply at once. What
	// it is told itself is held back until just after the reply that caused it.
	listening := s.client.Has(listener)
	long := (s.detached || s.reply.spill != nil) && !s.silenced()
	replied, published := 0, 0
	s.effects = append(s.effects, effect{replyEnd: s.reply.Len(), journalEnd: len(journal)})
	for i, e := range s.effects {
		if listening {
			s.client.HoldPushes(true)
		}
		s.publish(s.client, journal[published:e.journalEnd], ticket)
		if published = e.journalEnd; e.run != nil {
			e.run(ticket)
		}
		if last := i == len(s.effects)-1; last && long {
			s.reply.sendLong(s.client, ticket)
		} else if last || listening && !long && s.effects[i+1].replyEnd > e.replyEnd {
			s.send(s.reply.Bytes()[replied:e.replyEnd], ticket)
			if replied = e.replyEnd; listening {
				s.client.HoldPushes(false)
			}
		}
	}
	if int(s.client.DB.Load()) != s.db {
		s.client.DB.Store(int32(s.db))
	}
}

// fail answers a command whose transaction was dropped.
func (s *session) fail(spec *command.Spec, err error) {
	if errors.Is(err, engine.ErrStorage) {
		s.log.Error("A command failed", "command", spec.Name, "cause", err)
	}
	s.record(Sample{Spec: spec, Err: err})
	s.replyError(err)
}

func (s *session) begin() {
	s.reply.open(s.client)
	s.finalSamples = len(s.samples)
}

func (s *session) rollBack() {
	if s.txn != nil {
		s.txn.Restart()
	}
	s.forget()
	s.reply.RESP3 = s.client.Has(client.RESP3)
	s.blocked, s.samples = nil, s.samples[:s.finalSamples]
}

func (s *session) end() {
	if s.txn != nil {
		s.txn.End()
	}
	s.forget()
	s.reply.close()
	s.txn = nil
}

func (s *session) forget() {
	if s.detached {
		s.client.HoldPushes(false)
	}
	s.reply.discard()
	if clear(s.effects); cap(s.effects) > maxSamples {
		s.effects = nil
	}
	s.effects, s.served, s.detached = s.effects[:0], nil, false
}
