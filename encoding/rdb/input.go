package rdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// input decodes the format's primitives.
//
// Its first error sticks, and every later read returns zero, so callers check
// once per loop and not once per read. It borrows its window from the source's
// buffer and discards only what it used, so whatever follows the RDB data (an
// append-only file's commands, a replication stream) is left for the next reader.
type input struct {
	source *bufio.Reader // nil when window is the whole input
	window []byte
	used   int    // bytes of window consumed
	before int64  // bytes consumed before window
	sum    uint64 // checksum of those
	err    error

	inflated []byte   // the sliding window of compressed strings
	fixed    [24]byte // holds a number
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err = err
		in.window = in.window[:in.used]
	}
}

func (in *input) corrupt(format string, args ...any) {
	in.fail(fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...)))
}

func (in *input) offset() int64 { return in.before + int64(in.used) }

// release adds the consumed bytes to the checksum and hands them back to the source.
func (in *input) release() {
	in.sum = checksum(in.sum, in.window[:in.used])
	_, _ = in.source.Discard(in.used) // they are buffered, so it cannot fail
	in.before += int64(in.used)
	in.window, in.used = nil, 0
}

// refill replaces an exhausted window and reports whether it could.
func (in *input) refill() bool {
	if in.source == nil {
		in.fail(ErrTruncated)
	}
	if in.err != nil {
		return false
	}
	in.release()
	if _, err := in.source.Peek(1); err != nil {
		if errors.Is(err, io.EOF) {
			err = ErrTruncated
		}
		in.fail(err)
		return false
	}
	in.window, _ = in.source.Peek(in.source.Buffered())
	return true
}

func (in *input) byte() byte {
	if in.used == len(in.window) && !in.refill() {
		return 0
	}
	in.used++
	return in.window[in.used-1]
}

// some returns up to n bytes, valid until the next read. It returns none only after an error.
func (in *input) some(n uint64) []byte {
	if in.used == len(in.window) && !in.refill() {
		return nil
	}
	p := in.window[in.used:]
	p = p[:min(n, uint64(len(p)))]
	in.used += len(p)
	return p
}

func (in *input) append(dst []byte, n uint64) []byte {
	for n > 0 && in.err == nil {
		p := in.some(n)
		dst = append(dst, p...)
		n -= uint64(len(p))
	}
	return dst
}

// array returns the next n bytes of a number, or zeros after an error.
func (in *input) array(n uint64) []byte {
	clear(in.fixed[:n])
	return in.append(in.fixed[:0], n)[:n]
}

func (in *input) int64() int64 { return int64(binary.LittleEndian.Uint64(in.array(8))) }

func (in *input) length() uint64 { return in.lengthFrom(in.byte()) }

func (in *input) lengthFrom(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first&^length14)<<8 | uint64(in.byte())
	case first == length32:
		return uint64(binary.BigEndian.Uint32(in.array(4)))
	case first == length64:
		return binary.BigEndian.Uint64(in.array(8))
	}
	in.corrupt("a length starts with byte %#x", first)
	return 0
}

// times yields n times, or until the input fails.
func (in *input) times(n uint64) func(yield func() bool) {
	return func(yield func() bool) {
		for i := uint64(0); i < n && in.err == nil && yield(); i++ {
		}
	}
}

// each reads a count and yields that many times.
func (in *input) each(yield func() bool) { in.times(in.length())(yield) }

// stringHead is the start of a string, which says how to read the rest.
type stringHead struct {
	size       uint64
	digits     []byte // the whole of a string that was stored as an integer
	compressed uint64 // the stored size, if the string is compressed
}

func (in *input) stringHead() stringHead {
	var n int64
	switch first := in.byte(); first {
	case stringInt8:
		n = int64(int8(in.byte()))
	case stringInt16:
		n = int64(int16(binary.LittleEndian.Uint16(in.array(2))))
	case stringInt32:
		n = int64(int32(binary.LittleEndian.Uint32(in.array(4))))
	case stringLZF:
		head := stringHead{compressed: in.length(), size: in.length()}
		if head.compressed == 0 {
			in.corrupt("a compressed string is empty")
		}
		return head
	default:
		return stringHead{size: in.lengthFrom(first)}
	}
	digits := strconv.AppendInt(in.fixed[:0], n, 10)
	return stringHead{size: uint64(len(digits)), digits: digits}
}

// pieces yields the rest of a string. Each piece is valid until the next.
func (in *input) pieces(head stringHead, yield func([]byte) bool) {
	switch {
	case in.err != nil:
	case head.digits != nil:
		yield(head.digits)
	case head.compressed > 0:
		in.inflate(head, yield)
	default:
		for left := head.size; left > 0; {
			p := in.some(left)
			if len(p) == 0 || !yield(p) {
				return
			}
			left -= uint64(len(p))
		}
	}
}

// string reads a whole string into buf, overwriting it.
func (in *input) string(buf []byte) []byte {
	head := in.stringHead()
	if head.size > MaxElement {
		in.corrupt("an element of %d bytes is over the limit of %d", head.size, MaxElement)
	}
	buf = buf[:0]
	in.pieces(head, func(p []byte) bool {
		buf = append(buf, p...)
		return true
	})
	return buf
}

func (in *input) skipString() { in.pieces(in.stringHead(), func([]byte) bool { return true }) }

func (in *input) skipLengths(n uint64) {
	for range in.times(n) {
		in.length()
	}
}

// textScore reads a score in the form that versions before 8 use.
func (in *input) textScore() float64 {
	switch size := in.byte(); size {
	case scoreNaN:
		return math.NaN()
	case scorePosInf:
		return math.Inf(1)
	case scoreNegInf:
		return math.Inf(-1)
	default:
		return in.parseScore(in.append(in.fixed[:0], uint64(size)))
	}
}

func (in *input) parseScore(text []byte) float64 {
	score, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		in.corrupt("score %.40q is not a number", text)
	}
	return score
}
