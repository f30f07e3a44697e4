// Package hll reads and writes HyperLogLogs in the string format of Redis, with
// its hash and its estimator, so that values move between the two unchanged.
//
//	"HYLL" | encoding | 3 unused bytes | cached count, little endian | registers
//
// The top bit of the cached count marks it as stale. There are 16,384 registers,
// in one of two encodings: Dense or Sparse.
package hll

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

const (
	indexBits     = 14
	registerCount = 1 << indexBits
	// rankBits is how many bits of a hash are left to count zeros in.
	rankBits = 64 - indexBits

	magic          = "HYLL"
	encodingOffset = 4
	countOffset    = 8
	staleBit       = 0x80

	// HeaderSize is the length of a Header.
	HeaderSize = 16
	// MaxSize is the length of the longest value that is not corrupt.
	MaxSize = HeaderSize + 2*registerCount
)

var (
	// ErrNotHLL is returned for a string that has no HyperLogLog's header.
	ErrNotHLL = errors.New("not a HyperLogLog")
	// ErrCorrupt is returned for a sparse value whose runs do not add up.
	ErrCorrupt = errors.New("corrupt HyperLogLog")
)

const (
	encodingDense = iota
	encodingSparse
)

// Header is the start of every value.
type Header [HeaderSize]byte

// ParseHeader checks the first bytes of a string whose whole length is size.
func ParseHeader(start []byte, size int64) (Header, error) {
	if len(start) < HeaderSize || string(start[:len(magic)]) != magic {
		return Header{}, ErrNotHLL
	}
	h := Header(start)
	if h[encodingOffset] > encodingSparse || h.IsDense() && size != DenseSize {
		return Header{}, ErrNotHLL
	}
	return h, nil
}

// IsDense tells a Dense value from a Sparse one.
func (h *Header) IsDense() bool { return h[encodingOffset] == encodingDense }

// Count returns the cached count, and whether it is up to date.
func (h *Header) Count() (count int64, fresh bool) {
	return int64(binary.LittleEndian.Uint64(h[countOffset:])), h[HeaderSize-1]&staleBit == 0
}

// SetCount caches count.
func (h *Header) SetCount(count int64) {
	binary.LittleEndian.PutUint64(h[countOffset:], uint64(count))
}

// Invalidate marks the cached count as stale.
func (h *Header) Invalidate() { h[HeaderSize-1] |= staleBit }

// Observation is what an element tells: that a register is at least Rank.
type Observation struct {
	Register int
	Rank     uint8
}

// Observe hashes an element.
func Observe(element []byte) Observation {
	hash := murmur64A(element)
	return Observation{
		Register: int(hash % registerCount),
		Rank:     uint8(bits.TrailingZeros64(hash>>indexBits|1<<rankBits) + 1),
	}
}

// murmur64A is Appleby's MurmurHash64A with the seed that the format fixes.
func murmur64A(b []byte) uint64 {
	const (
		seed       = 0xadc83b19
		multiplier = 0xc6a4a7935bd1e995
		shift      = 47
	)
	hash := seed ^ uint64(len(b))*multiplier
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b) * multiplier
		hash = (hash ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(b) > 0 {
		var tail [8]byte
		copy(tail[:], b)
		hash = (hash ^ binary.LittleEndian.Uint64(tail[:])) * multiplier
	}
	hash = (hash ^ hash>>shift) * multiplier
	return hash ^ hash>>shift
}
