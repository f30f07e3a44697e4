// Package cache keeps recently used rows, and the absence of rows, in a fixed
// amount of memory outside the Go heap.
//
// The cache knows nothing of the store. It stays true because a row is only
// read or written here by a transaction that holds the lock of the row's key.
package cache

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"runtime"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// Row is what the cache knows about one stored key.
type Row struct {
	Value  []byte
	Exists bool
	// Patches counts the patches stored since the row was last stored whole.
	Patches uint8
}

// Cache is a set of shards, each a ring of entries with a hash index:
//
//	entry:  key length(2) exists(1) patches(1) value length(2) room(2) key value
//	slot:   fingerprint(16 bits) offset(48 bits)
//
// Offsets count every byte ever appended to the ring, so an entry is evicted by
// nothing more than the head passing over it. An entry that is read when it is
// about to be overrun moves to the head, which approximates LRU. The index is
// set-associative, and forgets a bucket's oldest entry when the bucket is full.
type Cache struct {
	memory []byte
	shards []shard // a power of two of them
}

type shard struct {
	mu           sync.Mutex
	index, ring  []byte
	head         uint64
	hits, misses uint64
	_            [48]byte // keeps neighbours' locks off one cache line
}

const (
	headerBytes = 8
	slotBytes   = 8
	bucketBytes = 8 * slotBytes
	alignment   = 8
	offsetBits  = 48
	// indexShare gives a slot to about every 80 bytes of ring.
	indexShare = 11
	// maxEntryBytes keeps lengths within their 16 bits, with room to grow.
	maxEntryBytes = 48 << 10
)

// shardsFor keeps it rare that two cores want one shard, as far as the shards
// stay large enough for the largest entries.
func shardsFor(size, cores int) int {
	const least, most, perCore, leastBytes = 64, 4096, 32, 512 << 10
	wanted := max(min(perCore*cores, size/leastBytes, most), least)
	return 1 << (bits.Len(uint(wanted)) - 1)
}

// New returns a cache that will come to occupy the given number of bytes.
func New(size int) (*Cache, error) {
	shardCount := shardsFor(size, runtime.GOMAXPROCS(0))
	shardBytes := max(size/shardCount, 16<<10) &^ (bucketBytes - 1)
	memory, err := reserve(shardBytes * shardCount)
	if err != nil {
		return nil, err
	}
	c := &Cache{memory: memory, shards: make([]shard, shardCount)}
	indexBytes := shardBytes / indexShare &^ (bucketBytes - 1)
	for i := range c.shards {
		s, own := &c.shards[i], memory[i*shardBytes:][:shardBytes]
		s.index, s.ring = own[:indexBytes], own[indexBytes:]
		s.head = 2 * uint64(len(s.ring)) // so that a zeroed slot is long evicted
	}
	return c, nil
}

// reserve maps zeroed memory, which is occupied only as it is used.
func reserve(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes for a cache: %w", size, err)
	}
	preferHugePages(memory)
	return memory, nil
}

// Close returns the memory to the system. The cache must not be used again.
func (c *Cache) Close() error { return unix.Munmap(c.memory) }

// Allocator supplies the memory that values are copied into.
type Allocator interface{ Clone([]byte) []byte }

// Get returns what is known about key, with the value copied by into.
func (c *Cache) Get(key []byte, into Allocator) (Row, bool) {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	slot, e := s.find(hash, key)
	if e == nil {
		s.misses++
		return Row{}, false
	}
	s.hits++
	row := e.row()
	row.Value = into.Clone(row.Value)
	if s.nearlyOverrun(slot) {
		s.append(slot, hash, key, row, len(row.Value))
	}
	return row, true
}

// Put replaces what is known about key. A row too large to keep is forgotten.
// It reports whether the row was known to exist before.
func (c *Cache) Put(key []byte, row Row) (existed bool) {
	s, hash := c.lock(key)
	defer s.mu.Unlock()
	slot, e := s.find(hash, key)
	existed = e != nil && e.row().Exists
	switch {
	case e != nil && len(row.Value) <= e.room() && !s.nearlyOverrun(slot):
		e.setRow(row)
	case len(key)+len(row.Value) > min(maxEntryBytes, len(s.ring)/8):
		if e != nil {
			clear(slot)
		}
	case e != nil && 0 < e.room() && e.room() < len(row.Value):
		// A row that has grown once is likely to grow again.
		s.append(slot, hash, key, row, len(row.Value)+len(row.Value)/4)
	default:
		s.append(slot, hash, key, row, len(row.Value))
	}
	return existed
}

// Stats describes the cache's use since it was made.
type Stats struct{ Hits, Misses, UsedBytes, CapacityBytes uint64 }

// Stats returns current figures.
func (c *Cache) Stats() Stats {
	stats := Stats{CapacityBytes: uint64(len(c.memory))}
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		stats.Hits += s.hits
		stats.Misses += s.misses
		stats.UsedBytes += min(s.head-2*uint64(len(s.ring)), uint64(len(s.ring)))
		s.mu.Unlock()
	}
	return stats
}

func (c *Cache) lock(key []byte) (*shard, uint64) {
	hash := xxh3.Hash(key)
	s := &c.shards[int(hash>>32)&(len(c.shards)-1)]
	s.mu.Lock()
	return s, hash
}

// find returns key's slot and entry, or else the slot to reuse and nil.
func (s *shard) find(hash uint64, key []byte) (slot []byte, e entry) {
	buckets := uint64(len(s.index) / bucketBytes)
	bucket := s.index[uint64(uint32(hash))*buckets>>32*bucketBytes:][:bucketBytes]
	var oldest uint64
	for ; len(bucket) > 0; bucket = bucket[slotBytes:] {
		candidate := bucket[:slotBytes]
		age := s.age(candidate)
		if age <= uint64(len(s.ring)) && binary.LittleEndian.Uint64(candidate)>>offsetBits == hash>>offsetBits {
			if e := entry(s.ring[(s.head-age)%uint64(len(s.ring)):]); bytes.Equal(e.key(), key) {
				return candidate, e
			}
		}
		if age >= oldest {
			slot, oldest = candidate, age
		}
	}
	return slot, nil
}

func (s *shard) nearlyOverrun(slot []byte) bool { return s.age(slot) > uint64(len(s.ring))/4*3 }

// age returns how far behind the head a slot's entry lies.
func (s *shard) age(slot []byte) uint64 {
	return s.head - binary.LittleEndian.Uint64(slot)&(1<<offsetBits-1)*alignment
}

func (s *shard) append(slot []byte, hash uint64, key []byte, row Row, room int) {
	size := uint64(headerBytes+len(key)+room+alignment-1) &^ (alignment - 1)
	at := s.head % uint64(len(s.ring))
	if left := uint64(len(s.ring)) - at; left < size {
		s.head, at = s.head+left, 0
	}
	e := entry(s.ring[at:])
	binary.LittleEndian.PutUint16(e, uint16(len(key)))
	binary.LittleEndian.PutUint16(e[6:], uint16(int(size)-headerBytes-len(key)))
	copy(e[headerBytes:], key)
	e.setRow(row)
	binary.LittleEndian.PutUint64(slot, hash>>offsetBits<<offsetBits|s.head/alignment)
	s.head += size
}

// entry is the ring from the start of one entry onwards.
type entry []byte

func (e entry) key() []byte { return e[headerBytes:][:binary.LittleEndian.Uint16(e)] }
func (e entry) room() int   { return int(binary.LittleEndian.Uint16(e[6:])) }

func (e entry) row() Row {
	value := e[headerBytes+len(e.key()):][:binary.LittleEndian.Uint16(e[4:])]
	return Row{Value: value, Exists: e[2] != 0, Patches: e[3]}
}

func (e entry) setRow(row Row) {
	e[2], e[3] = 0, row.Patches
	if row.Exists {
		e[2] = 1
	}
	binary.LittleEndian.PutUint16(e[4:], uint16(len(row.Value)))
	copy(e[headerBytes+len(e.key()):], row.Value)
}
