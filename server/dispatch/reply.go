package dispatch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/resp"
)

const (
	// longReplyBytes is the size from which a reply is not kept in memory whole.
	longReplyBytes = 1 << 20
	// maxSpillBytes bounds a reply that cannot stream, and so how long an
	// endless one, such as SRANDMEMBER's, can hold its locks.
	maxSpillBytes = 4 << 30
)

// replyBuffer holds replies until their transaction commits. A long one either
// streams from a snapshot or spills to a file; see [session.overflow].
type replyBuffer struct {
	resp.Writer
	pooled       *[]byte
	ticket       engine.Ticket // the latest that any reply has waited for
	overflows    int
	usedBytes    int
	streamed     bool
	spilledBytes int64
	spill        *os.File // what came before the buffer's content
}

var replyMemory = sync.Pool{New: func() any { return new([]byte) }}

func (b *replyBuffer) open(c *client.Client) {
	b.pooled = replyMemory.Get().(*[]byte)
	b.Swap(*b.pooled)
	b.RESP3 = c.Has(client.RESP3)
}

func (b *replyBuffer) discard() {
	if b.usedBytes = b.Len(); b.overflows > 0 {
		b.usedBytes = longReplyBytes
	}
	b.Truncate(0)
	b.Bound(0, nil)
	if b.spill != nil {
		_ = b.spill.Close() // its content is not wanted
	}
	b.spill, b.spilledBytes, b.streamed = nil, 0, false
}

func (b *replyBuffer) close() {
	// Short replies must not keep a large buffer in use.
	if *b.pooled = b.Swap(nil); cap(*b.pooled) <= min(4*max(batchReplyBytes, b.usedBytes), 2*longReplyBytes) {
		replyMemory.Put(b.pooled)
	}
	b.pooled, b.usedBytes = nil, 0
}

// spillTo moves the buffer's content to a nameless file in dir.
func (b *replyBuffer) spillTo(dir string) (err error) {
	if b.spill == nil {
		if b.spill, err = os.CreateTemp(dir, "reply-"); err != nil {
			return err
		}
		err = os.Remove(b.spill.Name())
	}
	n, writeErr := b.spill.Write(b.Bytes())
	b.Truncate(0)
	b.spilledBytes += int64(n)
	return errors.Join(err, writeErr)
}

// sendLong queues the end of a reply that has overflowed, with no message in between.
func (b *replyBuffer) sendLong(to *client.Client, ticket engine.Ticket) {
	to.HoldPushes(true)
	defer to.HoldPushes(false)
	if b.spill != nil {
		if _, err := b.spill.Seek(0, io.SeekStart); err != nil {
			to.Kill()
			return
		}
		to.ReplyFrom(b.spill, ticket)
		b.spill = nil
	}
	if b.Len() > 0 {
		to.Reply(b.Bytes(), ticket)
	}
}

// overflow makes room for a reply that has grown long. A command that only
// reads lets go of its locks and streams, at the client's pace, from a snapshot.
// Any other must commit before a byte is sent, so its reply goes to a file.
func (s *session) overflow() {
	if !s.first {
		s.txn.Abort(errSplit)
	}
	if !s.call.Spec.Is(command.ReadOnly) || s.call.Spec.Group == "scripting" || s.txn.Dirty() && !s.detached || s.reply.spill != nil {
		s.spill(&s.reply)
		return
	}
	s.Detach()
	s.reply.streamed = true
	s.reply.overflows++
	// In pieces, or one huge item would count as a backlog that the client has let grow.
	for piece := range slices.Chunk(s.reply.Bytes(), 2*longReplyBytes) {
		s.send(piece, s.txn.Ticket())
		s.client.Flush()
		if err := s.client.Drain(); err != nil {
			s.txn.Abort(err)
		}
	}
	s.reply.Truncate(0)
}

func (s *session) spill(reply *replyBuffer) {
	err := s.store.CheckSpace()
	if reply.overflows++; reply.spilledBytes > maxSpillBytes {
		err = fmt.Errorf("it is over the limit of %d GiB", maxSpillBytes>>30)
	}
	if err == nil {
		err = reply.spillTo(s.store.Dir())
	}
	if err != nil {
		s.txn.Abort(fmt.Errorf("the reply is too long for memory, and cannot be kept on disk: %w", err))
	}
}

// Detach implements [command.Host].
func (s *session) Detach() {
	if !s.first {
		s.txn.Abort(errSplit)
	}
	if s.detached {
		return
	}
	// The command can no longer be run again, and its effects so far, such as
	// the tracking of its keys, need the locks.
	s.client.HoldPushes(!s.silenced()) // an invalidation must not overtake the reply
	s.noteRead(&s.call)
	for _, e := range s.effects {
		e.run(s.txn.Ticket())
	}
	s.effects, s.detached = s.effects[:0], true
	s.txn.Detach()
}
