// Package resp reads requests and writes replies in Redis's protocol, versions
// 2 and 3. It stands on redcon's parser and encoders, and adds the limits that
// a server needs and the types that RESP3 brought.
package resp

import (
	"slices"
	"strconv"

	"github.com/tidwall/redcon"

	"cairn/encoding/number"
)

// Writer encodes replies into a buffer. Each method writes the RESP3 type that
// it is named for, or what stands for it in RESP2. The zero value is ready.
type Writer struct {
	RESP3 bool

	buf      []byte
	limit    int
	overflow func()
}

// Bound makes the writer call overflow whenever a string takes the buffer past
// limit bytes. To make room, overflow takes the Bytes and calls Truncate.
func (w *Writer) Bound(limit int, overflow func()) { w.limit, w.overflow = limit, overflow }

// Bytes returns the buffer, which is valid until the next write.
func (w *Writer) Bytes() []byte { return w.buf }

// Len returns the length of the buffer.
func (w *Writer) Len() int { return len(w.buf) }

// Truncate drops all but the first n bytes of the buffer.
func (w *Writer) Truncate(n int) { w.buf = w.buf[:n] }

// Swap replaces the buffer and returns the old one.
func (w *Writer) Swap(buf []byte) []byte {
	w.buf, buf = buf, w.buf
	return buf
}

func (w *Writer) checkBound() {
	if len(w.buf) > w.limit && w.overflow != nil {
		w.overflow()
	}
}

// OK writes the status OK.
func (w *Writer) OK() { w.buf = redcon.AppendOK(w.buf) }

// Status writes a simple string. Line breaks in it become spaces.
func (w *Writer) Status(s string) { w.buf = redcon.AppendString(w.buf, s) }

// Error writes an error, which starts with its code. Line breaks become spaces.
func (w *Writer) Error(s string) { w.buf = redcon.AppendError(w.buf, s) }

// Int writes an integer.
func (w *Writer) Int(n int64) {
	w.buf = redcon.AppendInt(w.buf, n)
	w.checkBound()
}

// Count writes an integer that is held in an int.
func (w *Writer) Count(n int) { w.Int(int64(n)) }

// Flag writes the integer 1 or 0, in both versions.
func (w *Writer) Flag(b bool) {
	if b {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bool writes a boolean.
func (w *Writer) Bool(b bool) {
	switch {
	case !w.RESP3:
		w.Flag(b)
	case b:
		w.buf = append(w.buf, "#t\r\n"...)
	default:
		w.buf = append(w.buf, "#f\r\n"...)
	}
}

// Bulk writes a binary string.
func (w *Writer) Bulk(b []byte) {
	w.buf = redcon.AppendBulk(w.buf, b)
	w.checkBound()
}

// Text writes a binary string that is held in a string.
func (w *Writer) Text(s string) {
	w.buf = redcon.AppendBulkString(w.buf, s)
	w.checkBound()
}

// BulkOrNull writes b if it was found, and null if not.
func (w *Writer) BulkOrNull(b []byte, found bool) {
	if found {
		w.Bulk(b)
	} else {
		w.Null()
	}
}

// BulkUint writes a number as a binary string, as a cursor is sent.
func (w *Writer) BulkUint(n uint64) {
	var digits [20]byte
	w.Bulk(strconv.AppendUint(digits[:0], n, 10))
}

// BeginBulk starts a binary string of n bytes, which follow through Raw.
func (w *Writer) BeginBulk(n int64) { w.header('$', n) }

// EndBulk ends what BeginBulk started.
func (w *Writer) EndBulk() { w.buf = append(w.buf, '\r', '\n') }

// Raw writes bytes as they are.
func (w *Writer) Raw(b []byte) {
	w.buf = append(w.buf, b...)
	w.checkBound()
}

// Float writes a double.
func (w *Writer) Float(f float64) {
	var digits [32]byte
	w.FloatText(number.AppendFloat(digits[:0], f))
}

// FloatText writes a double that is already printed.
func (w *Writer) FloatText(digits []byte) { w.line(',', digits) }

// BigNumber writes an integer of any size.
func (w *Writer) BigNumber(digits []byte) { w.line('(', digits) }

func (w *Writer) line(kind byte, text []byte) {
	if !w.RESP3 {
		w.Bulk(text)
		return
	}
	w.buf = append(append(append(w.buf, kind), text...), '\r', '\n')
	w.checkBound()
}

// Verbatim writes text for people, in a three-letter format such as "txt".
func (w *Writer) Verbatim(format string, text []byte) {
	if !w.RESP3 {
		w.Bulk(text)
		return
	}
	w.header('=', int64(len(format)+1+len(text)))
	w.buf = append(append(append(w.buf, format...), ':'), text...)
	w.EndBulk()
}

// Null writes the absence of a string.
func (w *Writer) Null() { w.null('$') }

// NullArray writes the absence of an array.
func (w *Writer) NullArray() { w.null('*') }

func (w *Writer) null(kind byte) {
	if w.RESP3 {
		w.buf = append(w.buf, "_\r\n"...)
	} else {
		w.header(kind, -1)
	}
	w.checkBound()
}

// Array starts an array of n elements.
func (w *Writer) Array(n int) { w.buf = redcon.AppendArray(w.buf, n) }

// Set starts a set of n elements.
func (w *Writer) Set(n int) { w.aggregate('~', n, n) }

// Map starts a map of n pairs.
func (w *Writer) Map(n int) { w.aggregate('%', n, 2*n) }

// Push starts a message of n elements that no command asked for.
func (w *Writer) Push(n int) { w.aggregate('>', n, n) }

// Pairs starts n pairs, each begun with Pair: an array of arrays in RESP3, and
// one flat array in RESP2.
func (w *Writer) Pairs(n int) { w.aggregate('*', n, 2*n) }

// Pair starts one of Pairs.
func (w *Writer) Pair() {
	if w.RESP3 {
		w.Array(2)
	}
}

// Texts writes an array of binary strings.
func (w *Writer) Texts(texts ...string) {
	w.Array(len(texts))
	for _, text := range texts {
		w.Text(text)
	}
}

// Fields writes a map from alternating names and values, each a string, a
// []string, an int or an int64. It is for replies that are seldom asked for.
func (w *Writer) Fields(fields ...any) {
	w.Map(len(fields) / 2)
	for _, field := range fields {
		switch field := field.(type) {
		case int:
			w.Count(field)
		case int64:
			w.Int(field)
		case []string:
			w.Texts(field...)
		default:
			w.Text(field.(string))
		}
	}
}

func (w *Writer) aggregate(kind byte, n, flat int) {
	if w.RESP3 {
		w.header(kind, int64(n))
	} else {
		w.Array(flat)
	}
}

func (w *Writer) header(kind byte, n int64) {
	w.buf = append(strconv.AppendInt(append(w.buf, kind), n, 10), '\r', '\n')
}

// Counted writes an aggregate whose length is only known once its elements have
// been produced. Elements writes them and returns their number, which is passed
// to header (Array, Set, Map or Pairs). If they outgrow the writer's bound, the
// first run only counts, and elements runs again: it must give the same twice.
func (w *Writer) Counted(header func(n int), elements func() int) {
	start, overflow, outgrown := len(w.buf), w.overflow, false
	if overflow != nil {
		w.overflow = func() { w.buf, outgrown = w.buf[:start], true }
	}
	n := elements()
	w.overflow = overflow
	if outgrown {
		w.buf = w.buf[:start]
		header(n)
		elements()
		return
	}
	end := len(w.buf)
	header(n)
	var room [len("*\r\n") + len("9223372036854775807")]byte
	written := append(room[:0], w.buf[end:]...)
	w.buf = slices.Insert(w.buf[:end], start, written...)
}
