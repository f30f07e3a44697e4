// Package tree is a counted B+tree whose pages are the rows of one value.
//
// It is reached by point reads alone, so the tombstones that a busy queue
// leaves behind never slow it, and each branch counts the entries below it, so
// ranks cost O(log n). A tree is either keyed (Put, Get, Delete, Rank, From),
// in bytewise order, or positional (InsertAt), with empty keys. The other
// methods serve both.
package tree

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
)

// Rows stores a tree's pages. Row returns a slice that never changes, and
// PutRow copies its arguments.
type Rows interface {
	Row(key []byte) ([]byte, bool)
	PutRow(key, value []byte)
	DeleteRow(key []byte)
}

// Options are size limits, where zero selects the default. They steer writes
// and are no part of the format, so they may differ from one Open to the next.
type Options struct {
	// InlineBytes is how large the tree may grow as one leaf in its header.
	InlineBytes int
	// PageBytes is the size past which a page splits.
	PageBytes int
	// SpillBytes is the size past which a key or value gets rows of its own.
	SpillBytes int
}

const (
	// A write stores a leaf and all its ancestors, so pages are small.
	defaultPageBytes = 1024
	// An item of 1 KB in a thin envelope still fits in a leaf.
	defaultSpillBytes = 1280
)

// ErrCorrupt is wrapped by the errors of Check, and by the panic of any other
// method that finds a row missing.
var ErrCorrupt = errors.New("corrupt tree")

// Tree is an open tree. It is not safe for concurrent use.
//
// The owner stores the header, which holds the root page:
//
//	header: count | next row | spilled fields | height | root page
//	row:    prefix | row number (8 bytes, big-endian) -> page or chunk
//
// The four numbers are uvarints, and an empty tree has an empty header. Leaves
// are at level 0 and the root at level height. No page but the root is empty.
//
// Ranks count from 0, and one that is out of range is a bug in the caller that
// panics. A slice that a method returns is read-only, and valid until the next
// write or Close; it may be an argument of that write. A tree must not be
// written while it is being iterated.
type Tree struct {
	rows Rows
	opts Options

	count   int
	nextRow uint64
	spilled int // how many keys and values have rows of their own
	height  int
	root    []byte

	path   []step // by level: where the last seek went
	placed bool   // whether path still leads to a place in a leaf
	rank   int    // of that place
	buffers
}

// buffers is the memory that a Tree keeps from one use to the next.
type buffers struct {
	rowKey  []byte
	ownRoot []byte // backs a root that was rebuilt
	edited  []byte // the page that a write is carrying upwards
	entries []byte // what that write splices into the next page
	merged  []byte
	header  []byte
}

var pool = sync.Pool{New: func() any { return new(Tree) }}

// Open returns the tree that header describes, with its rows under prefix. It
// reads no row, and neither copies nor changes header.
func Open(rows Rows, prefix, header []byte, opts Options) *Tree {
	t := pool.Get().(*Tree)
	t.rows = rows
	t.opts = Options{
		InlineBytes: cmp.Or(opts.InlineBytes, defaultPageBytes),
		PageBytes:   cmp.Or(opts.PageBytes, defaultPageBytes),
		SpillBytes:  cmp.Or(opts.SpillBytes, defaultSpillBytes),
	}
	t.rowKey = binary.BigEndian.AppendUint64(append(t.rowKey[:0], prefix...), 0)

	var fields [4]uint64
	for i := range fields {
		field, n := binary.Uvarint(header)
		fields[i], header = field, header[max(n, 0):]
	}
	t.count, t.nextRow, t.spilled, t.height = int(fields[0]), fields[1], int(fields[2]), int(fields[3])
	t.root = header
	return t
}

// Close lets a later Open reuse the tree's memory. Calling it is optional. Writes
// since the header was last taken may be lost.
func (t *Tree) Close() {
	t.dropPath()
	t.rows, t.root = nil, nil
	pool.Put(t)
}

// AppendHeader completes the writes to the rows, and appends the header that the
// owner must then store.
func (t *Tree) AppendHeader(dst []byte) []byte {
	t.flush()
	if t.count == 0 {
		return dst
	}
	for _, field := range [...]uint64{uint64(t.count), t.nextRow, uint64(t.spilled), uint64(t.height)} {
		dst = binary.AppendUvarint(dst, field)
	}
	return append(dst, t.root...)
}

// MaxHeaderBytes bounds the size of the header.
func (t *Tree) MaxHeaderBytes() int { return 4*binary.MaxVarintLen64 + len(t.root) }

// Header is AppendHeader into the tree's own memory.
func (t *Tree) Header() []byte {
	t.header = t.AppendHeader(t.header[:0])
	return t.header
}

// Len returns the number of entries in the tree that header describes.
func Len(header []byte) int {
	count, _ := binary.Uvarint(header)
	return int(count)
}

// Len returns the number of entries.
func (t *Tree) Len() int { return t.count }

// Inline reports whether the whole tree is in its header.
func (t *Tree) Inline() bool { return t.height == 0 && t.spilled == 0 }

// Paged reports whether the tree has pages in rows, and every entry fits in its page.
func (t *Tree) Paged() bool { return t.height > 0 && t.spilled == 0 }

// RootBytes returns the size of the root page.
func (t *Tree) RootBytes() int { return len(t.root) }

func (t *Tree) keyOfRow(row uint64) []byte {
	binary.BigEndian.PutUint64(t.rowKey[len(t.rowKey)-8:], row)
	return t.rowKey
}

func (t *Tree) read(row uint64) []byte {
	data, ok := t.rows.Row(t.keyOfRow(row))
	if !ok {
		panic(fmt.Errorf("%w: row %d is missing", ErrCorrupt, row))
	}
	return data
}

func (t *Tree) write(row uint64, data []byte) { t.rows.PutRow(t.keyOfRow(row), data) }

func (t *Tree) free(row uint64) { t.rows.DeleteRow(t.keyOfRow(row)) }

func (t *Tree) allocate() uint64 {
	t.nextRow++
	return t.nextRow - 1
}
