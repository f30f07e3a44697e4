package hll

import (
	"errors"
	"fmt"
	"slices"
)

// Sparse is a whole value whose registers are written as runs of equal ranks:
//
//	00llllll           l+1 zeros
//	01llllll llllllll  l+1 zeros
//	1rrrrrll           l+1 registers of rank r+1
type Sparse []byte

const (
	longZerosTag = 0x40
	rankTag      = 0x80

	maxShortZeros = 64
	maxSparseRank = 32
	maxRankRun    = 4
)

// ErrNeedsDense is returned for an update that a Sparse value cannot take.
var ErrNeedsDense = errors.New("HyperLogLog has outgrown the sparse encoding")

type run struct {
	rank   uint8
	length int
}

// runAt decodes the run at an offset, and returns the offset of the next. That
// is past the end of s if the run is cut short.
func (s Sparse) runAt(offset int) (r run, next int) {
	switch op := s[offset]; {
	case op >= rankTag:
		return run{rank: op>>2%maxSparseRank + 1, length: int(op%maxRankRun) + 1}, offset + 1
	case op < longZerosTag:
		return run{length: int(op) + 1}, offset + 1
	case offset+1 < len(s):
		return run{length: int(op-longZerosTag)<<8 + int(s[offset+1]) + 1}, offset + 2
	}
	return run{}, offset + 2
}

func (r run) appendTo(b []byte) []byte {
	switch n := r.length - 1; {
	case r.length == 0:
		return b
	case r.rank > 0:
		return append(b, rankTag|(r.rank-1)<<2|byte(n))
	case r.length <= maxShortZeros:
		return append(b, byte(n))
	default:
		return append(b, longZerosTag|byte(n>>8), byte(n))
	}
}

// NewSparse returns an empty HyperLogLog.
func NewSparse() Sparse {
	h := Header{encodingOffset: encodingSparse}
	copy(h[:], magic)
	return run{length: registerCount}.appendTo(h[:])
}

// Raise records o in place and reports whether a register changed. It leaves s
// alone and returns ErrNeedsDense rather than grow it past maxSize bytes.
func (s *Sparse) Raise(o Observation, maxSize int) (changed bool, err error) {
	if o.Rank > maxSparseRank {
		return false, ErrNeedsDense
	}
	previous, before := HeaderSize, o.Register
	for offset := HeaderSize; offset < len(*s); {
		r, next := s.runAt(offset)
		if before >= r.length {
			previous, offset, before = offset, next, before-r.length
			continue
		}
		if r.rank >= o.Rank {
			return false, nil
		}
		split := run{r.rank, before}.appendTo(make([]byte, 0, 5))
		split = run{o.Rank, 1}.appendTo(split)
		split = run{r.rank, r.length - before - 1}.appendTo(split)
		if growth := len(split) - (next - offset); growth > 0 && len(*s)+growth > maxSize {
			return false, ErrNeedsDense
		}
		*s = slices.Replace(*s, offset, next, split...)
		s.joinRuns(previous)
		return true, nil
	}
	return false, ErrCorrupt
}

// joinRuns joins neighbouring runs of one rank after an update. It takes the
// same five steps from the run before the update as Redis, which makes the
// bytes, and the moment at which a value turns dense, the same too.
func (s *Sparse) joinRuns(offset int) {
	for step := 0; step < 5 && offset < len(*s); step++ {
		r, next := s.runAt(offset)
		if r.rank > 0 && next < len(*s) {
			if following, _ := s.runAt(next); following.rank == r.rank && r.length+following.length <= maxRankRun {
				(*s)[offset] += byte(following.length)
				*s = slices.Delete(*s, next, next+1)
				continue
			}
		}
		offset = next
	}
}

// MergeInto raises each of r's registers to at least the value that it has in s.
func (s Sparse) MergeInto(r *Registers) error {
	rest, offset := r[:], HeaderSize
	for offset < len(s) {
		var current run
		if current, offset = s.runAt(offset); current.length > len(rest) {
			return ErrCorrupt
		}
		if current.rank > 0 {
			for i := range current.length {
				rest[i] = max(rest[i], current.rank)
			}
		}
		rest = rest[current.length:]
	}
	if len(rest) > 0 || offset > len(s) {
		return ErrCorrupt
	}
	return nil
}

// Describe lists the runs of s in the notation of PFDEBUG DECODE.
func (s Sparse) Describe() []byte {
	var text []byte
	for offset := HeaderSize; offset < len(s); {
		r, next := s.runAt(offset)
		switch {
		case r.rank > 0:
			text = fmt.Appendf(text, "v:%d,%d ", r.rank, r.length)
		case next == offset+1:
			text = fmt.Appendf(text, "z:%d ", r.length)
		default:
			text = fmt.Appendf(text, "Z:%d ", r.length)
		}
		offset = next
	}
	return text[:max(len(text)-1, 0)]
}
