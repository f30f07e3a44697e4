package members

import "encoding/binary"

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
	for i := range chunkCount(len(value)) {
		m.table.Value.PutRow(chunkKey(m.blobs, i), value[i*chunkBytes:min((i+1)*chunkBytes, len(value))])
	}
	return m.blobs
}

// readBlob walks the chunks, so that they do not push other rows out of the cache.
func (m *Map) readBlob(e *Entry) []byte {
	value := make([]byte, 0, e.Size)
	for _, chunk := range m.table.Value.Rows(chunkKey(e.blob, 0), chunkKey(e.blob+1, 0)) {
		value = append(value, chunk...)
	}
	if len(value) != e.Size {
		m.table.Value.Corrupt("a long value has the wrong size")
	}
	return value
}

func (m *Map) deleteBlob(e *Entry) {
	for i := range chunkCount(e.Size) {
		m.table.Value.DeleteRow(chunkKey(e.blob, i))
	}
}
