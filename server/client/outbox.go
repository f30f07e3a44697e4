package client

import (
	"errors"
	"io"
	"sync"
	"time"

	"cairn/engine"
)

const (
	// segmentBytes is the size at which a buffer is closed and another begun.
	segmentBytes = 64 << 10
	// ownBacklogBytes is the unsent output that any client may have. What it has
	// beyond that counts against [Limits.SharedBacklogBytes].
	ownBacklogBytes = 256 << 10
	// stallTimeout is how long a client may accept nothing while the server
	// holds a snapshot for it, or is waiting to close it.
	stallTimeout = time.Minute
)

// ErrClosed says that a client's output has nowhere to go.
var ErrClosed = errors.New("the connection is closed")

// outbox is the queue of bytes on their way to a client. Their order is fixed
// when they are queued, under the locks of the transaction that caused them;
// they leave when that transaction's ticket is durable.
//
// At most one goroutine writes at a time. Usually it is the one that ran the
// commands, with one write that does not block. Only a slow peer or disk, or a
// message from another client, starts a second goroutine.
type outbox struct {
	client *Client

	mu        sync.Mutex
	progress  sync.Cond // signalled when size falls or writing ends
	queue     []*segment
	spare     []*segment
	ticket    engine.Ticket
	size      int64 // bytes queued or being written
	softSince time.Time
	softTimer *time.Timer // runs while softSince is set, for a backlog to which nothing is added
	writing   bool
	closed    bool
	// While a reply is queued in pieces, messages wait here.
	holding    bool
	held       []byte
	heldTicket engine.Ticket
}

// segment is bytes in memory, or else a file that the outbox must close.
type segment struct {
	data []byte
	file io.ReadCloser
}

// cost is what a segment adds to the backlog. One file is enough to make it large.
func cost(data []byte, file io.Reader) int {
	if file != nil {
		return ownBacklogBytes + 1
	}
	return len(data)
}

var segments = sync.Pool{New: func() any { return new(segment) }}

func (s *segment) release() {
	if s.file != nil {
		_ = s.file.Close() // it was only read
	}
	if s.data, s.file = s.data[:0], nil; cap(s.data) <= 2*segmentBytes {
		segments.Put(s)
	}
}

func (o *outbox) init(c *Client) {
	o.client, o.progress.L, o.closed = c, &o.mu, c.Conn == nil
}

// Reply queues a copy of the client's own reply. It is sent when ticket is
// durable and the client has nothing more to run.
func (c *Client) Reply(data []byte, ticket engine.Ticket) {
	c.out.change(func() {
		for ; len(data) > 2*segmentBytes; data = data[segmentBytes:] { // in pieces that the pool will take back
			c.out.add(data[:segmentBytes], nil, ticket)
		}
		c.out.add(data, nil, ticket)
	})
}

// ReplyFrom queues a reply that is too large for memory, and will close it.
func (c *Client) ReplyFrom(file io.ReadCloser, ticket engine.Ticket) {
	c.out.change(func() { c.out.add(nil, file, ticket) })
}

// Push queues a copy of a message, which is sent as soon as ticket is durable.
// Any goroutine may call it, and it never waits for the peer.
func (c *Client) Push(data []byte, ticket engine.Ticket) { c.PushWhile(0, data, ticket) }

// PushWhile is Push for a message that the client understands only in the given
// state. It never follows the reply to the command that ends that state.
func (c *Client) PushWhile(state Flags, data []byte, ticket engine.Ticket) {
	o := &c.out
	o.change(func() {
		switch {
		case state != 0 && !c.Has(state):
		case o.holding:
			o.held, o.heldTicket = append(o.held, data...), max(o.heldTicket, ticket)
		default:
			o.add(data, nil, ticket)
		}
	})
	o.flush(false)
}

// HoldPushes keeps messages out of a reply that is queued in pieces, from a call
// with true to one with false.
func (c *Client) HoldPushes(hold bool) {
	o := &c.out
	o.change(func() {
		if o.holding = hold; !hold && o.held != nil {
			o.add(o.held, nil, o.heldTicket)
			o.held = nil
		}
	})
}

// Flush starts sending what is queued, and does not wait.
func (c *Client) Flush() { c.out.flush(false) }

// Backlog returns the number of bytes in memory that wait to be sent.
func (c *Client) Backlog() int64 {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	return c.out.size
}

// durable reports whether what is queued need not wait for the disk.
func (o *outbox) durable() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.client.registry.store.Durable(o.ticket)
}

// change calls grow under the lock, and drops a client that is then over its limit.
func (o *outbox) change(grow func()) {
	o.mu.Lock()
	grow()
	over := !o.closed && o.overLimit()
	o.mu.Unlock()
	if registry := o.client.registry; over {
		registry.drop(o.client, &registry.Stats.OutputDrops, "client-output-buffer-limit")
	}
}

func (o *outbox) add(data []byte, file io.ReadCloser, ticket engine.Ticket) {
	o.ticket = max(o.ticket, ticket)
	if n := len(o.queue); n == 0 || file != nil || o.queue[n-1].file != nil || len(o.queue[n-1].data) >= segmentBytes {
		o.queue = append(o.queue, segments.Get().(*segment))
	}
	last := o.queue[len(o.queue)-1]
	last.data, last.file = append(last.data, data...), file
	o.resize(cost(data, file))
	if o.closed {
		o.discard(o.queue)
		o.queue = o.queue[:0]
	}
}

func (o *outbox) resize(change int) {
	before := max(o.size-ownBacklogBytes, 0)
	o.size += int64(change)
	if after := max(o.size-ownBacklogBytes, 0); after != before {
		o.client.registry.backlog.Add(after - before)
	}
}

func (o *outbox) discard(queue []*segment) {
	for _, s := range queue {
		o.resize(-cost(s.data, s.file))
		s.release()
	}
	clear(queue)
	if !o.softSince.IsZero() && (o.closed || o.backlog() < o.limit().SoftBytes) {
		o.endSoftPeriod()
	}
}

func (o *outbox) backlog() int64 { return o.size + int64(len(o.held)) }

func (o *outbox) limit() OutputLimit {
	limits := o.client.registry.limits.Load()
	if o.client.Has(Subscribed | Monitor | Tracking) {
		return limits.PubSub // it receives what it did not ask for
	}
	return limits.Normal
}

func (o *outbox) endSoftPeriod() {
	if o.softTimer != nil {
		o.softTimer.Stop()
		o.softSince, o.softTimer = time.Time{}, nil
	}
}

func (o *outbox) overLimit() bool {
	limit, size := o.limit(), o.backlog()
	switch {
	case limit.SoftBytes == 0 || size < limit.SoftBytes:
		o.endSoftPeriod()
	case o.softSince.IsZero():
		o.softSince = time.Now()
		// A second at least, so that with no time allowed a quick reader still gets one large message.
		o.softTimer = time.AfterFunc(max(limit.SoftFor, time.Second), func() { o.change(func() {}) })
	case time.Since(o.softSince) >= limit.SoftFor:
		return true
	}
	return limit.HardBytes != 0 && size >= limit.HardBytes
}

// take returns what is queued, or nil after giving up the role of writer.
func (o *outbox) take() ([]*segment, engine.Ticket) {
	queue := o.queue
	if o.writing = len(queue) > 0; !o.writing {
		o.progress.Broadcast()
		return nil, 0
	}
	o.queue, o.spare = o.spare[:0], queue
	return queue, o.ticket
}

// flush makes sure that the queue is being written. If inline, the caller waits
// for the disk itself, which saves a goroutine.
func (o *outbox) flush(inline bool) {
	o.mu.Lock()
	if o.writing || len(o.queue) == 0 {
		o.mu.Unlock()
		return
	}
	queue, ticket := o.take()
	o.mu.Unlock()
	sent := 0
	// TLS cannot write without blocking.
	if first, socket := queue[0], o.client.socket; inline && socket != nil && len(queue) == 1 && first.file == nil {
		o.client.registry.store.Await(ticket)
		sent = socket.TryWrite(first.data)
		o.client.BytesOut.Add(int64(sent))
		if sent == len(first.data) {
			o.mu.Lock()
			o.discard(queue)
			queue, ticket = o.take()
			o.mu.Unlock()
			sent = 0
		}
	}
	if queue != nil {
		go o.write(queue, ticket, sent)
	}
}

// write sends queue, less its first skip bytes, and whatever is queued after it.
func (o *outbox) write(queue []*segment, ticket engine.Ticket, skip int) {
	c := o.client
	for queue != nil {
		c.registry.store.Await(ticket)
		for i, s := range queue {
			if err := s.writeTo(o, skip); err != nil {
				c.Kill()
			}
			skip = 0
			o.mu.Lock()
			o.discard(queue[i : i+1])
			o.progress.Broadcast()
			small := o.size <= ownBacklogBytes
			if o.mu.Unlock(); small {
				c.Wake() // in case it is held back
			}
		}
		o.mu.Lock()
		queue, ticket = o.take()
		o.mu.Unlock()
	}
}

func (s *segment) writeTo(w io.Writer, skip int) (err error) {
	if s.file != nil {
		_, err = io.Copy(w, s.file)
	} else {
		_, err = w.Write(s.data[skip:])
	}
	return err
}

// Write sends p, and shows those who wait for the peer that it is still reading.
func (o *outbox) Write(p []byte) (int, error) {
	o.client.Touch()
	n, err := o.client.Conn.Write(p)
	o.client.BytesOut.Add(int64(n))
	o.progress.Broadcast()
	return n, err
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	o.closed = true
	o.discard(o.queue)
	o.queue = o.queue[:0]
	o.progress.Broadcast()
	// Closing TLS sends an alert, which could wait for the peer.
	go func() { _ = o.client.Conn.Close() }()
}

func (o *outbox) isClosed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.closed
}

// finish waits until everything queued has been sent, or the peer has stalled.
func (o *outbox) finish() {
	c := o.client
	o.flush(true)
	stalled := time.AfterFunc(stallTimeout, c.Kill)
	defer stalled.Stop()
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing {
		o.progress.Wait()
		stalled.Reset(stallTimeout)
	}
}
