package tree

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A key or value too long for a page is spilled: it lies in consecutive rows of
// its own, and the page holds a reference.
//
//	reference: first row (8 bytes) | length (4 bytes) | head
//
// The head is the start of the bytes. A key's settles most comparisons without a
// read, and a value's has room for the owner's own header. Each reference, a
// separator's too, owns its rows.

// ValueHeadBytes is how much of a value is at hand however long it is.
const ValueHeadBytes = 12

const (
	chunkBytes     = 32 << 10
	referenceBytes = 12
	keyHeadBytes   = 48
)

func (f field) reference() (firstRow uint64, length int, head []byte) {
	return binary.BigEndian.Uint64(f.data), int(binary.BigEndian.Uint32(f.data[8:])), f.head()
}

// head returns as much of the start of f as takes no read.
func (f field) head() []byte {
	if f.spilled {
		return f.data[referenceBytes:]
	}
	return f.data
}

func chunksIn(length int) uint64 { return uint64((length + chunkBytes - 1) / chunkBytes) }

// newField returns data as a page stores it, spilling it if it is long.
func (t *Tree) newField(data []byte, headBytes int) field {
	if len(data) <= t.opts.SpillBytes {
		return field{data: data}
	}
	ref := make([]byte, 0, referenceBytes+headBytes)
	ref = binary.BigEndian.AppendUint64(ref, t.nextRow)
	ref = binary.BigEndian.AppendUint32(ref, uint32(len(data)))
	ref = append(ref, data[:min(headBytes, len(data))]...)
	for chunk := range slices.Chunk(data, chunkBytes) {
		t.write(t.allocate(), chunk)
	}
	t.spilled++
	return field{ref, true}
}

// load returns the bytes that f stands for.
func (t *Tree) load(f field) []byte {
	if f.spilled {
		return t.loadSpilled(f)
	}
	return f.data
}

func (t *Tree) loadSpilled(f field) []byte {
	first, length, _ := f.reference()
	if length <= chunkBytes {
		return t.read(first)
	}
	data := make([]byte, 0, length)
	for i := range chunksIn(length) {
		data = append(data, t.read(first+i)...)
	}
	return data
}

// release frees the rows of f, if it has any.
func (t *Tree) release(f field) {
	if !f.spilled {
		return
	}
	first, length, _ := f.reference()
	for i := range chunksIn(length) {
		t.free(first + i)
	}
	t.spilled--
}

// compareSpilled orders a spilled key against key, reading no more than it must.
func (t *Tree) compareSpilled(f field, key []byte) int {
	first, length, head := f.reference()
	if order := bytes.Compare(head, key[:min(len(head), len(key))]); order != 0 {
		return order
	}
	for i := range chunksIn(length) {
		chunk := t.read(first + i)
		if order := bytes.Compare(chunk, key[:min(len(chunk), len(key))]); order != 0 {
			return order
		}
		key = key[len(chunk):]
	}
	return bytes.Compare(nil, key)
}
