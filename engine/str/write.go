package str

import (
	"cairn/encoding"
	"cairn/engine"
)

// WriteAt overwrites the string from an offset on, padding it with zeros first
// if it is shorter. It creates a string that does not exist.
func (s String) WriteAt(data []byte, offset int64) error {
	if offset > s.value.Txn().Limits().StringBytes-int64(len(data)) {
		return ErrTooLong
	}
	s.write(data, offset)
	return nil
}

func (s String) write(data []byte, offset int64) {
	length, end := s.Len(), offset+int64(len(data))
	if body, inline := s.Inline(); inline {
		if max(length, end) <= maxEditedInlineBytes {
			s.value.Adopt(patch(s.value.Txn().Alloc(int(max(length, end))), body, data, int(offset)))
			return
		}
		s.putChunks(0, body, pageBytes)
		s.setLen(length)
	}
	for len(data) > 0 {
		n := blockBytes
		if offset >= length && offset%blockBytes == 0 && len(data) >= blockBytes {
			s.putChunks(offset, data[:n], blockBytes)
		} else {
			n = min(len(data), int(pageBytes-offset%pageBytes))
			s.writeInPage(data[:n], offset)
		}
		offset, data = offset+int64(n), data[n:]
	}
	if end > length {
		s.setLen(end)
	}
}

func (s String) writeInPage(data []byte, offset int64) {
	page := roundDown(offset, pageBytes)
	at, chunk := s.chunkFor(page)
	if len(chunk) > pageBytes {
		s.split(at, chunk)
		_, chunk = s.chunkFor(page)
	}
	var room [pageBytes]byte
	s.value.PutRow(formatOffset(page), patch(room[:0], chunk, data, int(offset-page)))
}

// patch builds in the empty dst a copy of old with data written at an offset.
func patch(dst, old, data []byte, offset int) []byte {
	dst = append(dst, old...)
	dst = append(dst, zeros[:max(offset+len(data)-len(dst), 0)]...)
	copy(dst[offset:], data)
	return dst
}

// Builder makes a string of any length from pieces, holding only one block.
type Builder struct {
	str     String
	pending []byte
	flushed int64
}

// NewBuilder starts a string that belongs to no key.
func NewBuilder(txn *engine.Txn) *Builder {
	return &Builder{str: Of(txn.NewValue(encoding.String))}
}

// Write appends data. It never fails.
func (b *Builder) Write(data []byte) (int, error) {
	b.add(data)
	return len(data), nil
}

func (b *Builder) add(data []byte) {
	for len(data) > 0 {
		if len(b.pending) == blockBytes {
			b.flush()
		}
		n := min(len(data), blockBytes-len(b.pending))
		b.pending, data = append(b.pending, data[:n]...), data[n:]
	}
}

func (b *Builder) flush() {
	b.str.putChunks(b.flushed, b.pending, blockBytes)
	b.flushed, b.pending = b.flushed+int64(len(b.pending)), b.pending[:0]
}

// Finish returns the string, for [engine.Key.Set].
func (b *Builder) Finish() *engine.Value {
	if b.flushed == 0 {
		b.str.Replace(b.pending)
	} else {
		b.flush()
		b.str.setLen(b.flushed)
	}
	return b.str.value
}
