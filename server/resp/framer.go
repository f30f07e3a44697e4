package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tidwall/redcon"

	"cairn/encoding/number"
	"cairn/encoding/words"
)

// Request is a command's name and then its arguments.
type Request = [][]byte

// ProtocolError is a request that cannot be framed. The connection must close.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// ErrBufferLimit says that a client has sent more than may be held unprocessed.
var ErrBufferLimit = errors.New("the client has reached client-query-buffer-limit")

// Limits bound what a client may send.
type Limits struct {
	BulkBytes, BufferBytes int64
	// Unauthenticated allows only the few small arguments that AUTH needs.
	Unauthenticated bool
}

const (
	maxLineBytes         = 64 << 10
	unauthenticatedArgs  = 10
	unauthenticatedBytes = 16 << 10

	// MinBufferBytes is small because most connections are idle. A buffer doubles
	// whenever a read fills it.
	MinBufferBytes = 1 << 10
	// readyBufferBytes is where that ends, unless one request needs more. The
	// rest of a long pipeline can wait in the kernel.
	readyBufferBytes = 64 << 10
	keptBufferBytes  = 1 << 20
	keptArgs         = 1024
)

// Framer cuts a byte stream into requests. It keeps its place inside a request
// that has not wholly arrived, so time is linear however the bytes trickle in,
// and it grows with the bytes received, never with a declared length. redcon's
// parser, which has no such guards, sees only whole, checked requests.
type Framer struct {
	Limits Limits

	buf    []byte
	start  int  // where the first unframed request begins
	lent   bool // requests that point into buf are still in use
	filled bool // the last read took all the room there was

	// Progress through the request at start.
	checked        int // bytes; may lie beyond the buffer, inside a bulk string
	argc, argsLeft int

	args     [][]byte
	requests []Request
}

// Buffered returns the number of bytes read and not yet framed, and the
// buffer's size.
func (f *Framer) Buffered() (used, size int) { return len(f.buf) - f.start, cap(f.buf) }

// Saturated reports whether more input was probably waiting at the last read.
func (f *Framer) Saturated() bool { return f.filled }

// Release drops the buffer, unless it holds part of a request.
func (f *Framer) Release() {
	if f.start == len(f.buf) {
		*f = Framer{Limits: f.Limits}
	}
}

// Fill reads once from r. Requests from the last Next stay valid.
func (f *Framer) Fill(r io.Reader) (int, error) {
	if int64(len(f.buf)-f.start) > f.Limits.BufferBytes {
		return 0, ErrBufferLimit
	}
	f.makeRoom()
	n, err := r.Read(f.buf[len(f.buf):cap(f.buf)])
	f.buf = f.buf[:len(f.buf)+n]
	f.filled = len(f.buf) == cap(f.buf)
	if n > 0 {
		return n, nil // an error will come again
	}
	return 0, err
}

func (f *Framer) makeRoom() {
	pending, size := f.buf[f.start:], max(cap(f.buf), MinBufferBytes)
	switch {
	case len(pending) == 0 && (size > keptBufferBytes || len(f.buf) < size/64):
		size = max(min(size/4, readyBufferBytes), MinBufferBytes)
	case f.filled && (size < readyBufferBytes || len(pending) > size/2):
		size *= 2
		if wanted := f.checked + MinBufferBytes; f.checked > len(pending) && size > wanted && f.checked > size/2 {
			size = max(wanted, size/8*5) // no need to overshoot one huge string, but grow by a quarter at least
		}
	case len(pending) > 0 && !f.filled || f.lent && len(f.buf) < cap(f.buf):
		return
	}
	if size != cap(f.buf) || f.lent {
		f.buf = make([]byte, 0, size)
	}
	f.buf, f.start = append(f.buf[:0], pending...), 0
}

// Next returns the whole requests that have arrived, at most limit of them.
// They are valid until Next is called again. With an error, it returns the good
// requests that came before it.
func (f *Framer) Next(limit int) (requests []Request, err error) {
	if cap(f.args) > keptArgs {
		f.args = nil
	}
	clear(f.args) // or they would pin an old buffer
	clear(f.requests)
	f.args, f.requests = f.args[:0], f.requests[:0]
	for whole := true; whole && err == nil && len(f.requests) < limit && f.start < len(f.buf); {
		if f.buf[f.start] == '*' {
			whole, err = f.multibulk()
		} else {
			whole, err = f.inline()
		}
	}
	f.lent = len(f.requests) > 0
	return f.requests, err
}

func (f *Framer) inline() (whole bool, err error) {
	line, _, whole := bytes.Cut(f.buf[f.start:], []byte{'\n'})
	if len(line) > maxLineBytes {
		return false, ProtocolError("too big inline request")
	}
	if !whole {
		return false, nil
	}
	request, err := words.Split(line)
	if err != nil {
		return false, ProtocolError("unbalanced quotes in request")
	}
	if f.start += len(line) + 1; len(request) > 0 {
		f.requests = append(f.requests, request)
	}
	return true, nil
}

func (f *Framer) multibulk() (whole bool, err error) {
	data := f.buf[f.start:]
	if f.checked == 0 {
		if whole, err := f.checkCount(data); !whole {
			return false, err
		}
	}
	for ; f.checked <= len(data); f.argsLeft-- {
		// Redis does not look at the two bytes that end a line; redcon does.
		data[f.checked-2], data[f.checked-1] = '\r', '\n'
		if f.argsLeft == 0 {
			return true, f.take(data[:f.checked])
		}
		if whole, err := f.checkLength(data[f.checked:]); !whole {
			return false, err
		}
	}
	return false, nil
}

func (f *Framer) checkCount(data []byte) (whole bool, err error) {
	line, whole := headerLine(data)
	if !whole {
		return false, errorIf(len(data) > maxLineBytes, "too big mbulk count string")
	}
	count, ok := number.ParseInt(line[1:])
	switch {
	case !ok || count > math.MaxInt32:
		return false, ProtocolError("invalid multibulk length")
	case f.Limits.Unauthenticated && count > unauthenticatedArgs:
		return false, ProtocolError("unauthenticated multibulk length")
	}
	f.checked, f.argc = len(line)+2, int(max(count, 0))
	f.argsLeft = f.argc
	return true, nil
}

func (f *Framer) checkLength(data []byte) (whole bool, err error) {
	line, whole := headerLine(data)
	if !whole {
		return false, errorIf(len(data) > maxLineBytes, "too big bulk count string")
	}
	if data[0] != '$' {
		return false, ProtocolError(fmt.Sprintf("expected '$', got '%s'", data[:1]))
	}
	length, ok := number.ParseInt(line[1:])
	switch {
	case !ok || length < 0 || length > min(f.Limits.BulkBytes, math.MaxInt/2):
		return false, ProtocolError("invalid bulk length")
	case f.Limits.Unauthenticated && length > unauthenticatedBytes:
		return false, ProtocolError("unauthenticated bulk length")
	}
	data[len(line)+1] = '\n'
	f.checked += len(line) + 2 + int(length) + 2
	return true, nil
}

// headerLine returns the line at the start of data, if its end has arrived.
func headerLine(data []byte) (line []byte, whole bool) {
	end := bytes.IndexByte(data, '\r')
	return data[:max(end, 0)], end >= 0 && end+1 < len(data)
}

func errorIf(failed bool, err ProtocolError) error {
	if failed {
		return err
	}
	return nil
}

func (f *Framer) take(packet []byte) error {
	f.start, f.checked = f.start+len(packet), 0
	if f.argc == 0 {
		return nil
	}
	f.args = slices.Grow(f.args, f.argc)
	_, request, _, _, err := redcon.ReadNextCommand(packet, f.args[len(f.args):])
	f.args = f.args[:len(f.args)+len(request)]
	f.requests = append(f.requests, slices.Clip(request))
	return err
}
