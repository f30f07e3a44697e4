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
	// maxTransactionBytes bounds the memory of a transaction. Short commands take
	// several times their length, so each command and argument counts for more.
	maxTransactionBytes   = 2 << 30
	commandOverheadBytes  = usualCommandBytes + 24
	argumentOverheadBytes = 24

	usualCommandBytes = 128
)

// ErrCorrupt is matched by every error that the input's own bytes caused.
var ErrCorrupt = errors.New("damaged command log")

// ErrTruncated reports input that ends inside a command.
var ErrTruncated = fmt.Errorf("%w: it ends inside a command", ErrCorrupt)

// Reader reads commands. It allocates for bytes that have arrived, never for a
// length that the input declares.
type Reader struct {
	source *bufio.Reader
	offset int64
	ends   []int // scratch: where each argument ends
}

// NewReader returns a Reader of the commands in source.
func NewReader(source *bufio.Reader) *Reader { return &Reader{source: source} }

// Offset returns how many bytes have been read.
func (r *Reader) Offset() int64 { return r.offset }

// Next returns the next command, which is the caller's to keep. It returns
// io.EOF if the input ends between commands.
func (r *Reader) Next() ([][]byte, error) {
	count, err := r.commandHead()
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

// NextUnit returns the next commands that must be applied together: one, or
// those between a MULTI and its EXEC, which may be none.
func (r *Reader) NextUnit() (commands [][][]byte, err error) {
	args, err := r.Next()
	if err != nil || !bytes.EqualFold(args[0], []byte("multi")) {
		return [][][]byte{args}, err
	}
	for start, overhead := r.offset, int64(0); r.offset-start+overhead <= maxTransactionBytes; {
		if args, err = r.Next(); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: it ends inside a transaction", ErrCorrupt)
		} else if err != nil || bytes.EqualFold(args[0], []byte("exec")) {
			return commands, err
		}
		commands = append(commands, args)
		overhead += commandOverheadBytes + argumentOverheadBytes*int64(len(args))
	}
	return nil, fmt.Errorf("a transaction is over the limit of %d GiB", maxTransactionBytes>>30)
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
