package cache

import (
	"sync/atomic"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// Filter is a Bloom filter of a fixed size. A key's bits lie in one word,
// so that it costs one miss in the processor's cache and needs no lock.
type Filter struct {
	memory []byte
	words  []atomic.Uint64
}

// NewFilter returns an empty filter of about the given number of bytes, outside
// the Go heap.
func NewFilter(size int) (*Filter, error) {
	memory, err := reserve(size)
	if err != nil {
		return nil, err
	}
	return &Filter{memory, unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[0])), size/8)}, nil
}

// NewHeapFilter is NewFilter for a small filter, which is not to be closed.
func NewHeapFilter(size int) *Filter { return &Filter{words: make([]atomic.Uint64, size/8)} }

// Close returns the memory to the system. The filter must not be used again.
func (f *Filter) Close() error { return unix.Munmap(f.memory) }

// Capacity returns how many keys the filter holds before it errs about one
// time in five.
func (f *Filter) Capacity() int { return len(f.words) * 16 }

// Clear forgets every key.
func (f *Filter) Clear() { clear(f.words) }

// Add remembers key.
func (f *Filter) Add(key []byte) {
	if word, bits := f.locate(key); word.Load()&bits != bits {
		word.Or(bits)
	}
}

// MayHold returns false only if key has not been added.
func (f *Filter) MayHold(key []byte) bool {
	word, bits := f.locate(key)
	return word.Load()&bits == bits
}

func (f *Filter) locate(key []byte) (word *atomic.Uint64, bits uint64) {
	hash := xxh3.Hash(key)
	return &f.words[hash>>32*uint64(len(f.words))>>32], 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64)
}
