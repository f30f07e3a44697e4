package str

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

const (
	pageBytes  = 1 << 10
	blockBytes = 32 << 10
	// maxEditedInlineBytes is the most that is rewritten whole for a small edit.
	maxEditedInlineBytes = 2 * pageBytes

	offsetBytes = 8
)

// zeros stands in for the parts of a string that no chunk covers.
var zeros [blockBytes]byte

func formatOffset(offset int64) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, offsetBytes), uint64(offset))
}

func (s String) parseOffset(b []byte) int64 {
	if len(b) != offsetBytes {
		s.value.Corrupt("a string's length or offset")
	}
	return int64(binary.BigEndian.Uint64(b))
}

func roundDown(offset, unit int64) int64 { return offset - offset%unit }

// setLen records the length of a string that is, or is to be, in chunks.
func (s String) setLen(length int64) {
	if !s.value.HasRows() {
		s.value.PutRow(formatOffset(0), nil) // all zeros; a row is what marks the form
	}
	s.value.Save(formatOffset(length))
}

// chunkFor returns the block that spans a page, or else that page, which may be empty.
func (s String) chunkFor(page int64) (offset int64, chunk []byte) {
	chunk, found := s.value.Row(formatOffset(page))
	if block := roundDown(page, blockBytes); !found && block != page {
		if head, _ := s.value.Row(formatOffset(block)); len(head) > pageBytes {
			return block, head
		}
	}
	return page, chunk
}

// putChunks stores data, where there are no chunks yet, in chunks of one size.
func (s String) putChunks(offset int64, data []byte, size int) {
	for len(data) > 0 {
		chunk := data[:min(size, len(data))]
		if !bytes.Equal(chunk, zeros[:len(chunk)]) {
			s.value.PutRow(formatOffset(offset), chunk)
		}
		offset, data = offset+int64(size), data[len(chunk):]
	}
}

// split replaces a block with pages.
func (s String) split(offset int64, block []byte) {
	s.value.PutRow(formatOffset(offset), block[:pageBytes])
	s.putChunks(offset+pageBytes, block[pageBytes:], pageBytes)
}

// chunkBytes estimates the size of the chunks. It takes the rest of a long string
// to have as many gaps as its start.
func (s String) chunkBytes() (total int) {
	const measuredChunks = 64
	measured := 0
	for key, size := range s.value.RowSizes(nil, nil) {
		if measured == measuredChunks {
			return int(float64(total) / float64(s.parseOffset(key)) * float64(s.Len()))
		}
		total, measured = total+size, measured+1
	}
	return total
}

func (s String) check() error {
	if _, inline := s.Inline(); inline {
		if s.Len() > blockBytes {
			return fmt.Errorf("a string of %d bytes is inline", s.Len())
		}
		return nil
	}
	if s.Len() <= maxEditedInlineBytes {
		return fmt.Errorf("a string of %d bytes is in chunks", s.Len())
	}
	var free int64
	for key, chunk := range s.value.Rows(nil, nil) {
		offset, size, span := s.parseOffset(key), int64(len(chunk)), int64(pageBytes)
		if size > pageBytes {
			span = blockBytes
		}
		if offset < free || offset%span != 0 || size > span || offset+size > s.Len() {
			return fmt.Errorf("a string of %d bytes has a misplaced chunk of %d at %d", s.Len(), size, offset)
		}
		free = offset + span
	}
	return nil
}
