package members

import (
	"encoding/binary"
	"iter"
	"slices"
)

// A value longer than chunkBytes is a blob, cut into rows:
//
//	'c' | blob number (8 bytes) | chunk number (4 bytes) -> chunkBytes, or the rest

func chunkKey(blob uint64, chunk int) []byte {
	key := binary.BigEndian.AppendUint64(append(make([]byte, 0, 13), chunkTag), blob)
	return binary.BigEndian.AppendUint32(key, uint32(chunk))
}

func chunkCount(size int) int { return (size + chunkBytes - 1) / chunkBytes }

func (m *Map) writeBlob(value []byte) (blob uint64) {
	m.blobs++
	i := 0
	for chunk := range slices.Chunk(value, chunkBytes) {
		m.table.Value.PutRow(chunkKey(m.blobs, i), chunk)
		i++
	}
	return m.blobs
}

// Chunks yields a value longer than [engine.MaxRowBytes] in pieces, each valid
// until the next step. It bypasses the cache, which they would only flood.
func (m *Map) Chunks(e *Entry) iter.Seq[[]byte] {
	v, blob, size := m.table.Value, e.blob, e.Size
	return func(yield func([]byte) bool) {
		left := size
		for _, chunk := range v.Rows(chunkKey(blob, 0), chunkKey(blob+1, 0)) {
			if left -= len(chunk); !yield(chunk) {
				return
			}
		}
		if left != 0 {
			v.Corrupt("a long value has the wrong size")
		}
	}
}

func (m *Map) deleteBlob(e *Entry) {
	for i := range chunkCount(e.Size) {
		m.table.Value.DeleteRow(chunkKey(e.blob, i))
	}
}
