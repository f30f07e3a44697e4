// Package aof reads the logs of commands that Redis writes: append-only files,
// the manifests that list them, and the stream that it sends to a replica.
package aof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// MaxArgument is the size limit of one argument.
const MaxArgument = 1 << 30

const (
	// maxUnitBytes bounds the memory of a command or a transaction. Short commands
	// take several times their length, so each command and argument counts for more.
	maxUnitBytes          = 2 << 30
	commandOverheadBytes  = usualCommandBytes + 24
	argumentOverheadBytes = 32 // its slice, and its place in ends

	usualCommandBytes = 128
)

// ErrCorrupt is matched by every error that the input's own bytes caused, except ErrTooLarge.
var ErrCorrupt = errors.New("damaged command log")

// ErrTruncated reports input that ends inside a command.
var ErrTruncated = fmt.Errorf("%w: it ends inside a command", ErrCorrupt)

// ErrTooLarge reports a command or transaction that is refused because of its size.
var ErrTooLarge = fmt.Errorf("a command or transaction is over the limit of %d GiB", maxUnitBytes>>30)

// Reader reads commands. It allocates for bytes that have arrived, never for a
// length that the input declares.
type Reader struct {
	source *bufio.Reader
	offset int64
	room   int64 // what the current unit may still take
	ends   []int // scratch: where each argument ends
}

// NewReader returns a Reader of the commands in source.
func NewReader(source *bufio.Reader) *Reader { return &Reader{source: source} }

// Offset returns how many bytes have been read.
func (r *Reader) Offset() int64 { return r.offset }

// NextUnit returns the next commands that must be applied together: one, or
// those between a MULTI and its EXEC, which may be none. They are the caller's to
// keep. It returns io.EOF if the input ends between units.
func (r *Reader) NextUnit() (commands [][][]byte, err error) {
	r.room = maxUnitBytes
	args, err := r.command()
	if err != nil || !bytes.EqualFold(args[0], []byte("multi")) {
		return [][][]byte{args}, err
	}
	for {
		if args, err = r.command(); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: it ends inside a transaction", ErrCorrupt)
		} else if err != nil || bytes.EqualFold(args[0], []byte("exec")) {
			return commands, err
		}
		commands = append(commands, args)
	}
}

// reserve counts what a head declares, so that too much is refused before it is read.
func (r *Reader) reserve(bytes int64) error {
	if r.room -= bytes; r.room < 0 {
		return ErrTooLarge
	}
	return nil
}

func (r *Reader) command() ([][]byte, error) {
	count, err := r.commandHead()
	if err == nil {
		err = r.reserve(commandOverheadBytes + argumentOverheadBytes*int64(count))
	}
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, usualCommandBytes)
	r.ends = r.ends[:0]
	for range count {
		if data, err = r.argument(data); errors.Is(err, io.EOF) {
			return nil, ErrTruncated
		} else if err != nil {
			return nil, err
		}
		r.ends = append(r.ends, len(data))
	}
	args := make([][]byte, count)
	start := 0
	for i, end := range r.ends {
		args[i], start = data[start:end:end], end
	}
	return args, nil
}

// commandHead passes annotations and keep-alive newlines, and returns the number of arguments.
func (r *Reader) commandHead() (int, error) {
	for {
		line, err := r.line()
		if err != nil {
			return 0, err
		}
		if len(line) > 0 && line[0] != '#' {
			return parseHead(line, '*', 1)
		}
	}
}

func (r *Reader) argument(dst []byte) ([]byte, error) {
	line, err := r.line()
	if err != nil {
		return nil, err
	}
	size, err := parseHead(line, '$', 0)
	if err == nil {
		err = r.reserve(int64(size))
	}
	if err != nil {
		return nil, err
	}
	for left := size + len("\r\n"); left > 0; {
		p, err := r.source.Peek(min(left, r.source.Size()))
		if err != nil {
			return nil, err
		}
		dst = append(dst, p...)
		left -= len(p)
		r.offset += int64(len(p))
		_, _ = r.source.Discard(len(p)) // they are buffered, so it cannot fail
	}
	dst, whole := bytes.CutSuffix(dst, []byte("\r\n"))
	if !whole {
		return nil, fmt.Errorf("%w: an argument is longer than it declares", ErrCorrupt)
	}
	return dst, nil
}

func (r *Reader) line() ([]byte, error) {
	line, err := r.source.ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, fmt.Errorf("%w: unexpected %.20q", ErrCorrupt, line)
	case errors.Is(err, io.EOF) && len(line) > 0:
		return nil, ErrTruncated
	case err != nil:
		return nil, err
	}
	r.offset += int64(len(line))
	return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
}

func parseHead(line []byte, mark byte, least int) (int, error) {
	if len(line) > 0 && line[0] == mark {
		if n, err := strconv.Atoi(string(line[1:])); err == nil && least <= n && n <= MaxArgument {
			return n, nil
		} else if n > MaxArgument {
			return 0, fmt.Errorf("%w: a length of %.20s is over the limit of %d", ErrCorrupt, line[1:], MaxArgument)
		}
	}
	return 0, fmt.Errorf("%w: expected %c and a length, found %.20q", ErrCorrupt, mark, line)
}
