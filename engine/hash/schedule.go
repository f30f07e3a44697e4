package hash

import (
	"encoding/binary"
	"iter"

	"cairn/engine"
	"cairn/engine/tree"
)

// schedule orders the fields that have a deadline. It is a tree, with its pages
// in the rows that begin with 't', whose entries are
//
//	deadline (8 bytes, big-endian) | name -> nothing
//
// The tree is opened only when it is needed.
type schedule struct {
	value   *engine.Value
	header  []byte
	tree    *tree.Tree
	touched bool // a deadline has been set or removed since the last close
}

const deadlineBytes = 8

var pagePrefix = []byte{'t'}

func (s *schedule) open() *tree.Tree {
	if s.tree == nil {
		s.tree = tree.Open(s.value, pagePrefix, s.header, tree.Options{})
	}
	return s.tree
}

// close returns the header to store.
func (s *schedule) close() []byte {
	if s.tree != nil {
		s.header = s.value.Txn().Clone(s.tree.Header())
		s.tree.Close()
	}
	s.tree, s.touched = nil, false
	return s.header
}

// reset forgets a schedule whose rows have been dropped.
func (s *schedule) reset() { *s = schedule{value: s.value} }

func (s *schedule) len() int {
	if s.tree != nil {
		return s.tree.Len()
	}
	return tree.Len(s.header)
}

// add and remove ignore a field without a deadline.
func (s *schedule) add(deadline engine.Millis, name []byte) {
	if deadline != 0 {
		s.open().Put(s.key(deadline, name), nil)
		s.touched = true
	}
}

func (s *schedule) remove(deadline engine.Millis, name []byte) {
	if deadline != 0 {
		s.open().Delete(s.key(deadline, name))
		s.touched = true
	}
}

func (s *schedule) has(deadline engine.Millis, name []byte) bool {
	_, found := s.open().Get(s.key(deadline, name))
	return found
}

// before returns how many deadlines are earlier than the given time.
func (s *schedule) before(time engine.Millis) int {
	rank, _ := s.open().Rank(s.key(time, nil))
	return rank
}

func (s *schedule) deadlineAt(rank int) engine.Millis {
	key, _ := s.open().At(rank)
	return engine.Millis(binary.BigEndian.Uint64(key))
}

// names yields the fields from the earliest deadline on.
func (s *schedule) names() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for key := range s.open().Ascend(0) {
			if !yield(key[deadlineBytes:]) {
				return
			}
		}
	}
}

func (s *schedule) key(deadline engine.Millis, name []byte) []byte {
	key := s.value.Txn().Alloc(deadlineBytes + len(name))
	return append(binary.BigEndian.AppendUint64(key, uint64(deadline)), name...)
}
