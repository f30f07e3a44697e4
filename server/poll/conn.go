package poll

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Conn is a socket that can move between Go's poller and a [Loop]. Whatever
// has to wait for the peer takes it out of its loop first, so it behaves the
// same in either place.
type Conn struct {
	local, remote net.Addr

	writing sync.Mutex // held by Write, so that the file stays open under it
	serving sync.Mutex // held by a loop while the guest runs

	mu          sync.Mutex // comes before a loop's
	fd          int        // -1 once closed
	file        file       // nil while in a loop
	loop        *Loop
	left        chan struct{}
	hasDeadline bool
}

// file is a descriptor that Go's poller watches.
type file interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
}

// Adopt takes over conn, or returns nil if it is not a plain socket.
func Adopt(conn net.Conn) *Conn {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	c := &Conn{local: conn.LocalAddr(), remote: conn.RemoteAddr(), file: conn}
	raw, err := socket.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { c.fd = int(fd) }) != nil {
		return nil
	}
	return c
}

// LocalAddr implements [net.Conn].
func (c *Conn) LocalAddr() net.Addr { return c.local }

// RemoteAddr implements [net.Conn].
func (c *Conn) RemoteAddr() net.Addr { return c.remote }

// FD returns the socket's descriptor of the moment, or -1.
func (c *Conn) FD() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fd
}

// Read implements [net.Conn]. Only the guest and the caller of Visit may read.
func (c *Conn) Read(p []byte) (int, error) {
	if n := c.readInLoop(p); n > 0 {
		return n, nil
	}
	return c.settle().Read(p)
}

func (c *Conn) readInLoop(p []byte) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loop == nil {
		return 0
	}
	return tryRead(c.fd, p)
}

// Write implements [net.Conn].
func (c *Conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	sent := c.TryWrite(p)
	if sent == len(p) {
		return sent, nil
	}
	n, err := c.settle().Write(p[sent:])
	return sent + n, err
}

// TryWrite sends as much of p as the socket takes at once. Write will meet any error again.
func (c *Conn) TryWrite(p []byte) (sent int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return tryWrite(c.fd, p)
}

// SetReadDeadline implements [net.Conn].
func (c *Conn) SetReadDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leave()
	c.hasDeadline = !deadline.IsZero()
	return c.file.SetReadDeadline(deadline)
}

// Close implements [net.Conn].
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leave()
	c.fd = -1
	return c.file.Close()
}

// Visit lets loop serve guest, and returns when the connection has left it and
// the guest is not running. It reports false if the connection could not join.
func (c *Conn) Visit(loop *Loop, guest Guest) bool {
	left := c.join(loop, guest)
	if left == nil {
		return false
	}
	<-left
	c.serving.Lock()
	defer c.serving.Unlock()
	return true
}

// join gives the socket a new descriptor, because only closing the old one makes
// Go's poller let go of it. That poller would wake a thread for every request.
func (c *Conn) join(loop *Loop, guest Guest) (left <-chan struct{}) {
	if !c.writing.TryLock() {
		return nil
	}
	defer c.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hasDeadline {
		return nil
	}
	fd, err := unix.FcntlInt(uintptr(c.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	if loop.add(fd, member{c, guest}) != nil {
		_ = unix.Close(fd) // the socket stays open
		return nil
	}
	_ = c.file.Close() // likewise
	c.fd, c.file, c.loop, c.left = fd, nil, loop, make(chan struct{})
	return c.left
}

// Leave takes the connection out of its loop, if it is in one. Any goroutine may
// call it. If the guest is running, the loop goes on without waiting for it, so
// a guest calls it before anything slow.
func (c *Conn) Leave() { c.settle() }

// settle is Leave for those who go on to use the file.
func (c *Conn) settle() file {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leave()
	return c.file
}

func (c *Conn) leave() {
	if c.loop != nil {
		c.loop.remove(c.fd)
		c.loop, c.file = nil, os.NewFile(uintptr(c.fd), "socket")
		close(c.left)
	}
}
