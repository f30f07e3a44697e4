// Package extsort sorts more key-value pairs than fit in memory.
package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fanIn is how many runs are merged at once. With their buffers it bounds the
// memory of a merge, however many runs there are.
const fanIn = 64

// Sorter gathers pairs in memory, and writes them out as a sorted run whenever
// they fill its budget. In memory and in a run, a pair is
//
//	key length (uvarint) | value length (uvarint) | key | value
type Sorter struct {
	fs     vfs.FS
	path   string // a run's file is this and its number
	budget int

	pairs  []byte
	slots  []slot
	levels [][]string // the runs, by how many merges made them
	made   int
}

// slot locates a pair. Most comparisons are settled by its hint, without a
// cache miss on the pair.
type slot struct {
	hint   uint64 // the first bytes of the key after those that the whole run shares
	offset int
}

const slotSize = 16

// New returns a Sorter that holds about budget bytes in memory. It names its
// files by adding to path, and the caller removes any that an error leaves.
func New(fs vfs.FS, path string, budget int) *Sorter {
	return &Sorter{fs: fs, path: path, budget: budget}
}

// Add copies a pair into the Sorter.
func (s *Sorter) Add(key, value []byte) error {
	if len(s.pairs)+len(key)+len(value)+slotSize*len(s.slots) > s.budget {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if s.pairs == nil {
		s.pairs = make([]byte, 0, s.budget) // its pages cost nothing until they are used
	}
	s.slots = append(s.slots, slot{offset: len(s.pairs)})
	s.pairs = append(append(appendLengths(s.pairs, key, value), key...), value...)
	return nil
}

// Drain calls visit for every pair in order of key, and empties the Sorter.
// The slices are valid during the call.
func (s *Sorter) Drain(visit func(key, value []byte) error) error {
	if s.levels == nil {
		defer func() { s.pairs, s.slots = nil, nil }()
		return s.drainMemory(visit)
	}
	if err := s.spill(); err != nil {
		return err
	}
	runs := slices.Concat(s.levels...)
	s.pairs, s.slots, s.levels = nil, nil, nil
	return s.merge(runs, visit)
}

func appendLengths(dst, key, value []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
}

func (s *Sorter) pair(at slot) (key, value []byte) {
	p := s.pairs[at.offset:]
	keySize, n := binary.Uvarint(p)
	valueSize, m := binary.Uvarint(p[n:])
	p = p[n+m:]
	return p[:keySize], p[keySize:][:valueSize]
}

func (s *Sorter) key(at slot) []byte {
	key, _ := s.pair(at)
	return key
}

func (s *Sorter) drainMemory(visit func(key, value []byte) error) error {
	if len(s.slots) == 0 {
		return nil
	}
	shared := s.key(s.slots[0])
	for _, at := range s.slots {
		for key := s.key(at); !bytes.HasPrefix(key, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	for i, at := range s.slots {
		var hint [8]byte
		copy(hint[:], s.key(at)[len(shared):])
		s.slots[i].hint = binary.BigEndian.Uint64(hint[:])
	}
	slices.SortFunc(s.slots, func(a, b slot) int {
		if a.hint != b.hint {
			return cmp.Compare(a.hint, b.hint)
		}
		return bytes.Compare(s.key(a), s.key(b))
	})
	for _, at := range s.slots {
		if err := visit(s.pair(at)); err != nil {
			return err
		}
	}
	s.pairs, s.slots = s.pairs[:0], s.slots[:0]
	return nil
}

// spill turns the pairs in memory into a run, and merges each level that fills.
func (s *Sorter) spill() error {
	run, err := s.writeRun(s.drainMemory)
	for level := 0; err == nil; level++ {
		if level == len(s.levels) {
			s.levels = append(s.levels, nil)
		}
		s.levels[level] = append(s.levels[level], run)
		runs := s.levels[level]
		if len(runs) < fanIn {
			break
		}
		s.levels[level] = nil
		run, err = s.writeRun(func(visit func(key, value []byte) error) error { return s.merge(runs, visit) })
	}
	return err
}

func (s *Sorter) writeRun(drain func(visit func(key, value []byte) error) error) (path string, err error) {
	s.made++
	path = fmt.Sprintf("%s.%d", s.path, s.made)
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return "", err
	}
	w := newRunWriter(file)
	return path, errors.Join(drain(w.add), w.Flush(), file.Close())
}
