package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
)

const flushSize = 256 << 10

// ErrTooOld reports a value that the requested version cannot hold.
var ErrTooOld = errors.New("the requested RDB version cannot hold it")

// Encoder writes values. Its first error sticks, and ends the walk of a collection.
type Encoder struct {
	w       io.Writer
	buf     []byte
	sum     uint64 // of what was flushed
	flushed int64
	err     error

	limit  Version // the newest version it may use
	needed Version // the oldest that holds what it has written

	key   []byte // in a file, the key stands between a value's type byte and its data
	keyed bool
}

func newEncoder(w io.Writer, limit Version) *Encoder {
	return &Encoder{w: w, limit: limit, needed: VersionBase}
}

// Err returns the first error.
func (e *Encoder) Err() error { return e.err }

func (e *Encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *Encoder) need(v Version, what string) {
	if !e.limit.has(v) && v != e.limit {
		e.fail(fmt.Errorf("%w: %s need version %d", ErrTooOld, what, v))
	}
	e.needed = max(e.needed, v)
}

func (e *Encoder) flush() {
	e.write(e.buf)
	e.buf = e.buf[:0]
}

func (e *Encoder) write(p []byte) {
	if e.err == nil {
		e.sum = checksum(e.sum, p)
		e.flushed += int64(len(p))
		_, e.err = e.w.Write(p)
	}
}

func (e *Encoder) raw(p []byte) {
	if len(e.buf)+len(p) > flushSize {
		e.flush()
	}
	if len(p) > flushSize {
		e.write(p)
	} else {
		e.buf = append(e.buf, p...)
	}
}

func (e *Encoder) int64(n int64) { e.buf = binary.LittleEndian.AppendUint64(e.buf, uint64(n)) }

func (e *Encoder) length(n uint64) {
	switch {
	case n < 1<<6:
		e.buf = append(e.buf, byte(n))
	case n < 1<<14:
		e.buf = append(e.buf, length14|byte(n>>8), byte(n))
	case n < 1<<32:
		e.buf = binary.BigEndian.AppendUint32(append(e.buf, length32), uint32(n))
	default:
		e.needed = max(e.needed, VersionStreams)
		e.buf = binary.BigEndian.AppendUint64(append(e.buf, length64), n)
	}
}

func (e *Encoder) string(p []byte) {
	e.length(uint64(len(p)))
	e.raw(p)
}

func (e *Encoder) begin(encoding byte) {
	e.buf = append(e.buf, encoding)
	if e.keyed {
		e.string(e.key)
	}
}

// Counted is a sequence whose length is known beforehand, as the format requires.
type Counted[T any] struct {
	Len int64
	All iter.Seq[T] // may be nil if Len is 0
}

// each writes the length of items and then each of them.
func each[T any](e *Encoder, items Counted[T], write func(T)) {
	e.length(uint64(items.Len))
	var n int64
	for item := range items.all() {
		if write(item); len(e.buf) > flushSize {
			e.flush()
		}
		if n++; e.err != nil {
			return
		}
	}
	e.checkCount(items.Len, n)
}

// checkCount keeps a miscounted collection from becoming a file that cannot be parsed.
func (e *Encoder) checkCount(declared, found int64) {
	if declared != found {
		e.fail(fmt.Errorf("rdb: a value of length %d turned out to have %d", declared, found))
	}
}

// String writes a string of size bytes.
func (e *Encoder) String(size int64, pieces iter.Seq[[]byte]) {
	e.begin(typeString)
	e.length(uint64(size))
	var n int64
	for p := range pieces {
		if e.raw(p); e.err != nil {
			return
		}
		n += int64(len(p))
	}
	e.checkCount(size, n)
}

// WholeString is String for one that is in memory.
func (e *Encoder) WholeString(data []byte) {
	e.begin(typeString)
	e.string(data)
}

// List writes a list.
func (e *Encoder) List(elements Counted[[]byte]) {
	e.begin(typeList)
	each(e, elements, e.string)
}

// Set writes a set.
func (e *Encoder) Set(members Counted[[]byte]) {
	e.begin(typeSet)
	each(e, members, e.string)
}

// Scored is a member of a sorted set.
type Scored struct {
	Member []byte
	Score  float64
}

// SortedSet writes a sorted set.
func (e *Encoder) SortedSet(members Counted[Scored]) {
	e.begin(typeZSetText)
	each(e, members, func(m Scored) {
		e.string(m.Member)
		switch {
		case math.IsInf(m.Score, 1):
			e.buf = append(e.buf, scorePosInf)
		case math.IsInf(m.Score, -1):
			e.buf = append(e.buf, scoreNegInf)
		default:
			at := len(e.buf)
			e.buf = strconv.AppendFloat(append(e.buf, 0), m.Score, 'g', -1, 64)
			e.buf[at] = byte(len(e.buf) - at - 1)
		}
	})
}

// Hash writes a hash whose first field deadline is earliest, or 0 if it has none.
func (e *Encoder) Hash(earliest int64, fields Counted[Field]) {
	const what = "hash fields with deadlines"
	pair := func(f Field) {
		e.string(f.Name)
		e.string(f.Value)
	}
	switch {
	case earliest == 0:
		e.begin(typeHash)
		each(e, fields, pair)
	case e.limit == VersionValkey:
		e.need(VersionValkey, what)
		e.begin(typeHashTimedEarly)
		each(e, fields, func(f Field) {
			if pair(f); f.Deadline == 0 {
				f.Deadline = -1
			}
			e.int64(f.Deadline)
		})
	default:
		e.need(VersionFieldDeadlines, what)
		e.begin(typeHashTimed)
		e.int64(earliest)
		each(e, fields, func(f Field) {
			if f.Deadline != 0 {
				f.Deadline -= earliest - 1
			}
			e.length(uint64(f.Deadline))
			pair(f)
		})
	}
}

// Library writes the source of a function library.
func (e *Encoder) Library(code []byte) {
	e.need(VersionFunctions, "functions")
	e.buf = append(e.buf, opLibrary)
	e.string(code)
}
