package members

import (
	"encoding/binary"

	"cairn/engine"
)

// chunkBytes is the longest value kept beside its name, and the size of the
// pieces that a longer one is cut into.
const chunkBytes = engine.MaxRowBytes

// An Entry is what a Map holds under one name, or the lack of it. An Entry and
// the bytes it refers to are valid until the map next changes, or the iteration
// that gave it moves on.
//
// Both forms of a map store the name's cell in the same way:
//
//	uvarint  size<<1 | 1 if a deadline follows
//	uvarint  deadline
//	bytes    the value, or if size > chunkBytes the uvarint number of its blob
//
// So a long value is neither read to learn its size nor rewritten to change its
// deadline.
type Entry struct {
	Name     []byte
	Deadline engine.Millis // zero for none
	Size     int           // of the value, in bytes
	Found    bool

	inline     []byte
	blob       uint64
	start, end int // the entry's place in a packed map
}

func (e *Entry) chunked() bool { return e.Size > chunkBytes }

// weight is what the entry counts towards the byte bound of the packed form.
func (e *Entry) weight() int { return len(e.Name) + e.Size }

// maxCellBytes is the most that appendCell may add.
func (e *Entry) maxCellBytes() int { return len(e.inline) + 3*binary.MaxVarintLen64 }

func (e *Entry) appendCell(b []byte) []byte {
	if e.Deadline == 0 {
		b = binary.AppendUvarint(b, uint64(e.Size)<<1)
	} else {
		b = binary.AppendUvarint(b, uint64(e.Size)<<1|1)
		b = binary.AppendUvarint(b, uint64(e.Deadline))
	}
	if e.chunked() {
		return binary.AppendUvarint(b, e.blob)
	}
	return append(b, e.inline...)
}

// readCell fills e from the cell at the start of b and returns what follows it.
func (e *Entry) readCell(b []byte) []byte {
	head, b := uvarint(b)
	e.Found, e.Size, e.Deadline = true, head>>1, 0
	if head&1 != 0 {
		var deadline int
		deadline, b = uvarint(b)
		e.Deadline = engine.Millis(deadline)
	}
	if e.chunked() {
		blob, rest := uvarint(b)
		e.inline, e.blob = nil, uint64(blob)
		return rest
	}
	e.inline = b[:e.Size:e.Size]
	return b[e.Size:]
}

// uvarint reads a number that this package wrote, and returns what follows it.
func uvarint(b []byte) (int, []byte) {
	if b[0] < 0x80 {
		return int(b[0]), b[1:]
	}
	x, n := binary.Uvarint(b)
	return int(x), b[n:]
}
