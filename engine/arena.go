package engine

import "sync"

const (
	chunkBytes     = 64 << 10
	maxArenaChunks = 32
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// arena is the memory of one transaction. An ordinary transaction fits in a few
// pooled chunks and allocates nothing. A huge one overflows to the heap, where
// the collector frees what it has finished with.
type arena struct {
	chunks []*[chunkBytes]byte
	free   []byte
	// first spares a chunk for each of thousands of clients that wait for the disk.
	first [2 << 10]byte
}

// alloc returns an empty slice with room for n bytes.
func (a *arena) alloc(n int) []byte {
	if n > len(a.free) {
		if n > chunkBytes || len(a.chunks) == maxArenaChunks {
			return make([]byte, 0, n)
		}
		chunk := chunks.Get().(*[chunkBytes]byte)
		a.chunks, a.free = append(a.chunks, chunk), chunk[:]
	}
	b := a.free[:0:n]
	a.free = a.free[n:]
	return b
}

// Clone returns a copy of b that is never nil.
func (a *arena) Clone(b []byte) []byte { return append(a.alloc(len(b)), b...) }

func (a *arena) reset() {
	for _, chunk := range a.chunks {
		chunks.Put(chunk)
	}
	a.chunks, a.free = emptied(a.chunks), a.first[:]
}

// reusedBuffer holds one copy at a time.
type reusedBuffer []byte

// Clone returns a copy of b that is valid until the next call.
func (r *reusedBuffer) Clone(b []byte) []byte {
	*r = append((*r)[:0], b...)
	return *r
}

// maxKept is the most elements that a pooled transaction keeps room for.
const maxKept = 1024

// emptied returns s ready for reuse, pinning nothing.
func emptied[T any](s []T) []T {
	if cap(s) > maxKept {
		return nil
	}
	clear(s)
	return s[:0]
}

// emptiedMap returns m ready for reuse. Clearing costs a map's largest size
// ever, so a map that grew large is replaced.
func emptiedMap[K comparable, V any](m map[K]V) map[K]V {
	if m == nil || len(m) > maxKept/8 {
		return map[K]V{}
	}
	clear(m)
	return m
}

// slab hands out a transaction's first maxKept values from memory that it reuses.
type slab[T any] struct {
	blocks []*[slabBlock]T
	used   int
}

const slabBlock = 16

func (s *slab[T]) new() *T {
	if s.used == maxKept {
		return new(T)
	}
	if s.used == len(s.blocks)*slabBlock {
		s.blocks = append(s.blocks, new([slabBlock]T))
	}
	s.used++
	return &s.blocks[(s.used-1)/slabBlock][(s.used-1)%slabBlock]
}

func (s *slab[T]) reset() {
	for i := 0; s.used > 0; i++ {
		n := min(s.used, slabBlock)
		clear(s.blocks[i][:n])
		s.used -= n
	}
}
