package dispatch

import (
	"errors"
	"time"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/resp"
)

// session is the dispatcher's state for one client. Only the goroutine that
// runs the client's commands uses it.
type session struct {
	*Dispatcher
	client *client.Client
	db     int
	muted  bool

	pending []request // admitted, and waiting to share a transaction
	wholes  []request // the memory of their queues
	multi   transaction
	watched map[keyName]*watch
	batch
}

// request is an admitted command.
type request struct {
	spec  *command.Spec
	args  [][]byte
	queue []request // of a MULTI or EXEC that came whole; see acceptWhole
}

func (d *Dispatcher) newSession(c *client.Client) *session {
	s := &session{Dispatcher: d, client: c}
	s.onOverflow, s.onSearch = s.overflow, c.ExpectDelay
	return s
}

// Serve runs a client's commands until it leaves.
func (d *Dispatcher) Serve(c *client.Client) {
	s := d.newSession(c)
	defer c.Contain()
	defer s.close()
	for _, connected := range d.Connected {
		if err := connected(c); err != nil {
			s.replyError(err)
			return
		}
	}
	err := c.Serve(s.process)
	if protocolError := resp.ProtocolError(""); errors.As(err, &protocolError) && !c.Has(client.Closing) {
		s.reject(nil, err)
	}
}

func (s *session) close() {
	s.tally()
	s.reset()
	for _, disconnected := range s.Disconnected {
		disconnected(s.client)
	}
}

func (s *session) reset() {
	s.endMulti()
	for _, reset := range s.Reset {
		reset(s.client)
	}
}

// ResetClient does for RESET what concerns the dispatcher and its hooks.
func ResetClient(c *command.Call) {
	c.Host.(*session).reset()
	c.DB = 0
}

// CheckWritable refuses a call that is going to write through nested ones,
// before it starts, if the server's role would refuse those.
func CheckWritable(c *command.Call) error {
	if s := c.Host.(*session); s.Writable != nil && s.call.Origin != command.FromReplay {
		return s.Writable()
	}
	return nil
}

// Unmute lets CLIENT REPLY ON be answered even though its reply was to be skipped.
func Unmute(c *command.Call) { c.Host.(*session).muted = false }

func (s *session) process(requests []resp.Request) {
	s.client.Set(client.Running, true)
	s.client.Commands.Add(int64(len(requests)))
	for len(requests) > 0 && !s.client.Has(client.Closing) {
		taken := 0
		if s.client.Has(client.SkipNextReply | client.CachingChosen) {
			s.acceptSingled(requests[0])
		} else if taken = s.acceptWhole(requests); taken == 0 {
			s.accept(requests[0])
		}
		requests = requests[max(taken, 1):]
	}
	s.drain()
	clear(s.wholes)
	s.wholes = s.wholes[:0]
	s.tally()
	s.client.Touch()
	s.client.Set(client.Running, false)
	s.client.Pace()
}

// accept admits one command, and runs it unless it can share a transaction with
// those that follow.
func (s *session) accept(args [][]byte) {
	spec, err := s.Table.Find(args)
	if spec == nil && looksLikeHTTP(args[0]) {
		s.drain()
		s.log.Warn("Dropping a client that speaks HTTP, which may be a web page attacking this server", "address", s.client.Addr())
		s.client.Kill()
		return
	}
	inMulti := s.client.Has(client.InMulti)
	if err == nil && inMulti && spec.Is(command.NoMulti) {
		err = command.Error("ERR Command not allowed inside a transaction")
	}
	if err == nil {
		err = s.admit(s.newCall(request{spec: spec, args: args}, nil))
	}
	switch {
	case err != nil:
		if s.drain() {
			s.reject(spec, err)
		}
	case inMulti && !controlsMulti(spec):
		s.enqueue(request{spec: spec, args: args})
	case spec.Is(command.NoTxn):
		if s.drain() {
			s.runOutside(request{spec: spec, args: args})
		}
	default:
		s.pending = append(s.pending, request{spec: spec, args: args})
		// These change what the session may do next.
		if spec.MayBlock(args) || spec.Group == "transactions" {
			s.drain()
		}
	}
}

// acceptSingled runs, by itself, a command that the one before it has singled out.
func (s *session) acceptSingled(args [][]byte) {
	s.muted = s.client.Has(client.SkipNextReply)
	s.client.Set(client.SkipNextReply, false)
	s.accept(args)
	s.drain()
	s.muted = false
	if !s.client.Has(client.InMulti) && !command.Is(args[0], "client") {
		s.client.Set(client.CachingChosen, false)
	}
}

func looksLikeHTTP(name []byte) bool { return command.Is(name, "post") || command.Is(name, "host:") }

// newCall prepares the session's one top-level call.
func (s *session) newCall(r request, txn *engine.Txn) *command.Call {
	c := &s.call
	s.queue = r.queue
	c.Spec, c.Args, c.DB, c.Txn, c.Origin = r.spec, r.args, s.db, txn, command.FromClient
	c.Reply, c.Client, c.Host = &s.reply.Writer, s.client, s
	return c
}

// drain runs the pending commands, and reports whether the client stays. If not,
// some may have been dropped, and a later command's reply would pass for theirs.
func (s *session) drain() (stays bool) {
	if len(s.pending) > 0 {
		s.runPending()
	}
	return !s.client.Has(client.Closing)
}

func (s *session) runPending() {
	s.client.LastCommand.Store(&s.pending[len(s.pending)-1].spec.Name)
	for rest := s.pending; len(rest) > 0 && !s.client.Has(client.Closing); {
		done := s.runBatch(rest)
		if last := rest[done-1]; last.spec == s.exec && last.queue == nil && s.client.Has(client.InMulti) {
			s.endMulti()
		}
		if s.blocked != nil {
			s.wait()
		}
		if rest = rest[done:]; s.reply.overflows > 0 {
			s.reply.overflows = 0
			_ = s.client.Drain() // so that files do not pile up; a failure closes the client
		} else if len(rest) > 0 {
			s.client.Pace()
		}
	}
	clear(s.pending)
	s.pending, s.call.Args = s.pending[:0], nil
}

func (s *session) reject(spec *command.Spec, err error) {
	s.record(Sample{Spec: spec, Err: err, Rejected: true})
	if spec == s.exec {
		s.endMulti()
		err = execAborted(err)
	}
	s.multi.spoiled = s.client.Has(client.InMulti)
	s.replyError(err)
}

func (s *session) replyError(err error) {
	var w resp.Writer
	w.Error(command.ErrorText(err))
	s.send(w.Bytes(), 0)
}

func (s *session) silenced() bool { return s.muted || s.client.Has(client.RepliesOff) }

func (s *session) send(reply []byte, ticket engine.Ticket) {
	if len(reply) > 0 && !s.silenced() {
		s.client.Reply(reply, ticket)
	}
}

// Pause implements [command.Host].
func (s *session) Pause(resume <-chan struct{}) error {
	interrupted := s.call
	s.drain()
	s.call = interrupted
	s.client.Touch()
	s.client.Set(client.Blocked, true)
	defer s.client.Set(client.Blocked, false)
	left := make(chan struct{})
	defer close(left)
	go func() {
		select {
		case <-resume:
			s.client.Wake()
		case <-left:
		}
	}()
	err := s.client.Park(time.Time{}, func() bool {
		select {
		case <-resume:
			return true
		default:
			return false
		}
	})
	if err != nil {
		s.hangUp()
	}
	return err
}

// hangUp ends a client in the middle of a wait. Unlike Kill, it lets out the
// replies to earlier commands, which may still be waiting for the disk.
func (s *session) hangUp() { s.client.Set(client.Closing|client.RepliesOff, true) }

func (s *session) tally() {
	if len(s.samples) > 0 {
		for _, tally := range s.Tally {
			tally(s.client, s.samples)
		}
	}
	s.samples, s.finalSamples = s.samples[:0], 0
}
