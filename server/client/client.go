// Package client holds what the server knows about one connection, and moves
// bytes to and from it.
package client

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"cairn/server/poll"
	"cairn/server/resp"
)

// Flags are the states that a client can be in.
type Flags uint32

// The states.
const (
	RESP3 Flags = 1 << iota
	// Unauthenticated holds the client to the small limits that AUTH needs.
	Unauthenticated
	Running
	InMulti
	WatchBroken
	Blocked
	Subscribed
	Tracking
	TrackingBroadcast
	TrackingRedirectBroken
	// CachingChosen says that CLIENT CACHING applies to the next command or MULTI.
	CachingChosen
	Monitor
	NoEvict
	NoTouch
	// RepliesOff drops every reply, and SkipNextReply the next command's.
	RepliesOff
	SkipNextReply
	// Closing closes the connection once the current reply has been sent.
	Closing
)

// Conn is the part of [net.Conn] that a client uses.
type Conn interface {
	io.ReadWriteCloser
	LocalAddr() net.Addr
	RemoteAddr() net.Addr
	SetReadDeadline(time.Time) error
}

// Client is one connection. One goroutine at a time runs its commands and does
// all the reading; the atomic fields are there so that others may look.
type Client struct {
	ID      int64
	Created time.Time
	// Conn is nil for the server's own clients, whose replies are discarded.
	Conn Conn

	Name, LibName, LibVersion, User Text
	// LastCommand changes once a batch.
	LastCommand atomic.Pointer[string]
	DB          atomic.Int32

	Channels, Patterns, ShardChannels atomic.Int32
	Queued, Watched                   atomic.Int32
	QueuedBytes                       atomic.Int64
	// Redirect is the client that receives this one's invalidations, or zero.
	Redirect atomic.Int64

	Commands, BytesIn, BytesOut atomic.Int64
	QueryBytes, QueryCapacity   atomic.Int64

	registry *Registry
	flags    atomic.Uint32
	activeAt atomic.Int64 // in Unix milliseconds
	slots    [maxSlots]atomic.Value
	in       input
	socket   *poll.Conn // Conn, unless that is TLS
	out      outbox

	parking           sync.Mutex
	parked, dismissed bool
}

// Text is a string that one goroutine sets and any may read.
type Text struct{ text atomic.Pointer[string] }

// Load returns the string, which is empty until it is set.
func (t *Text) Load() string {
	if text := t.text.Load(); text != nil {
		return *text
	}
	return ""
}

// Store sets the string.
func (t *Text) Store(text string) { t.text.Store(&text) }

// Has reports whether the client is in any of the states.
func (c *Client) Has(flags Flags) bool { return Flags(c.flags.Load())&flags != 0 }

// Set enters or leaves states.
func (c *Client) Set(flags Flags, on bool) {
	if on {
		c.flags.Or(uint32(flags))
	} else {
		c.flags.And(^uint32(flags))
	}
}

// RedirectID returns Redirect as commands report it: -1 without tracking.
func (c *Client) RedirectID() int64 {
	if !c.Has(Tracking) {
		return -1
	}
	return c.Redirect.Load()
}

// Addr returns the peer's address as CLIENT LIST shows it.
func (c *Client) Addr() string { return c.address(Conn.RemoteAddr) }

// LocalAddr returns the address that the peer connected to.
func (c *Client) LocalAddr() string { return c.address(Conn.LocalAddr) }

func (c *Client) address(end func(Conn) net.Addr) string {
	switch {
	case c.Conn == nil:
		return ""
	case c.OnUnixSocket():
		return c.Conn.LocalAddr().String() + ":0"
	}
	return end(c.Conn).String()
}

// FD returns the connection's file descriptor, or -1.
func (c *Client) FD() int {
	if c.socket == nil {
		return -1
	}
	return c.socket.FD()
}

// OnUnixSocket reports whether the client came through the Unix socket.
func (c *Client) OnUnixSocket() bool { return c.Conn != nil && c.Conn.LocalAddr().Network() == "unix" }

// IsLocal reports whether the peer is on this machine.
func (c *Client) IsLocal() bool {
	if c.Conn == nil {
		return true
	}
	tcp, isTCP := c.Conn.RemoteAddr().(*net.TCPAddr)
	return !isTCP || tcp.IP.IsLoopback()
}

// Kill closes the connection now, dropping unsent replies. Any goroutine may
// call it, and it does not block.
func (c *Client) Kill() {
	c.Set(Closing, true)
	c.out.close()
}

// Dismiss makes the client leave after the commands that it is running, once
// their replies are sent. Any goroutine may call it.
func (c *Client) Dismiss() {
	c.parking.Lock()
	defer c.parking.Unlock()
	c.Set(Closing, true)
	c.dismissed = true
	_ = c.Conn.SetReadDeadline(longAgo)
}

// Touch starts the client's idle time anew. It must come before the client stops
// Running or is parked, or [Client.Idle] would count from an earlier time.
func (c *Client) Touch() { c.activeAt.Store(time.Now().UnixMilli()) }

func (c *Client) lastActive() time.Time { return time.UnixMilli(c.activeAt.Load()) }

// Idle returns how long the client has neither moved any bytes nor had a command
// running. One that is parked is not running.
func (c *Client) Idle(now time.Time) time.Duration {
	c.parking.Lock()
	defer c.parking.Unlock()
	if c.Has(Running) && !c.parked {
		return 0
	}
	return now.Sub(c.lastActive())
}

// longAgo is a deadline that interrupts a read.
var longAgo = time.Unix(1, 0)

const maxSlots = 8

// Rest makes an idle client give back an input buffer that has grown.
func (c *Client) Rest() {
	c.parking.Lock()
	defer c.parking.Unlock()
	if !c.parked && c.QueryCapacity.Load() > resp.MinBufferBytes {
		_ = c.Conn.SetReadDeadline(longAgo) // if it is closed, the read says so
	}
}

func (c *Client) read() error {
	n, err := c.in.Fill(c.Conn)
	used, size := c.in.Buffered()
	c.BytesIn.Add(int64(n))
	c.QueryBytes.Store(int64(used))
	c.QueryCapacity.Store(int64(size))
	if queued := c.QueuedBytes.Load(); err == nil && queued > 0 && queued+int64(used) > c.in.Limits.BufferBytes {
		err = resp.ErrBufferLimit
	}
	if errors.Is(err, resp.ErrBufferLimit) {
		c.registry.drop(c, &c.registry.Stats.InputDrops, "client-query-buffer-limit")
	}
	return err
}

// Park holds the client's goroutine until done is true, which it checks after
// each Wake. It returns os.ErrDeadlineExceeded at the deadline, unless that is
// zero, and another error if the peer has gone.
//
// It goes on reading meanwhile, both to notice a disconnection and because some
// clients send a whole pipeline before they read anything.
func (c *Client) Park(deadline time.Time, done func() bool) error {
	c.out.flush(false)
	defer c.setParked(false, time.Time{})
	for {
		dismissed := c.setParked(true, deadline)
		if done() {
			return nil
		}
		if dismissed {
			return io.EOF
		}
		if !deadline.IsZero() && !time.Now().Before(deadline) {
			return os.ErrDeadlineExceeded
		}
		if err := c.read(); err == nil {
			c.Touch()
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}

func (c *Client) setParked(parked bool, deadline time.Time) (dismissed bool) {
	c.parking.Lock()
	defer c.parking.Unlock()
	if c.parked = parked; !c.dismissed {
		_ = c.Conn.SetReadDeadline(deadline) // if it is closed, the read says so
	}
	return c.dismissed
}

// Wake makes a parked client check whether it is done.
func (c *Client) Wake() {
	c.parking.Lock()
	defer c.parking.Unlock()
	if c.parked {
		_ = c.Conn.SetReadDeadline(longAgo)
	}
}

// Slot is a place on every client for one package's state.
type Slot[T any] struct{ index int32 }

var slotCount atomic.Int32

// NewSlot reserves a place. It is for package-level variables.
func NewSlot[T any]() Slot[T] { return Slot[T]{slotCount.Add(1) - 1} }

// Get returns the client's state, or nil if none is set.
func (s Slot[T]) Get(c *Client) *T {
	state, _ := c.slots[s.index].Load().(*T)
	return state
}

// Set replaces the client's state.
func (s Slot[T]) Set(c *Client, state *T) { c.slots[s.index].Store(state) }
