// Package zset is the logic of sorted sets.
package zset

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"sync"

	"cairn/encoding"
	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/members"
	"cairn/engine/tree"
)

// Set is an open sorted set. Its members are the keys of a counted tree:
//
//	body:  form | if large: state of the table, bytes of all names (uvarint) | tree header
//	key:   score (8 bytes that sort as the scores do) | name
//	value: empty, or one byte if the score is -0, which sorts as 0
//
// In the small form the tree is one leaf in the body, and a name is found by
// reading through it. The large form keeps the tree's pages in rows, beside a
// [members.Table] from each name to its score. As in Redis, a set never returns
// to the small form, and only the large form keeps the sign of a zero.
//
// Changes reach the value with Save. A name that a method returns is valid
// until the next change, and a set must not be changed while it is iterated.
type Set struct {
	value   *engine.Value
	order   *tree.Tree
	large   bool
	changed bool
	key     []byte // scratch space for tree keys and by-name rows

	// These are for the large form.
	byName    members.Table
	nameBytes int
}

const (
	formSmall = iota
	formLarge
)

const scoreBytes = 8

var (
	pagePrefix   = []byte{'t'}
	negativeZero = []byte{'-'}
	// The small form's leaf never splits or spills; Set bounds it instead.
	oneLeaf = tree.Options{InlineBytes: math.MaxInt, SpillBytes: math.MaxInt}

	pool = sync.Pool{New: func() any { return new(Set) }}
)

// Open returns the sorted set at a key, which is empty if the key is missing.
func Open(k *engine.Key) (*Set, error) {
	v, err := k.As(encoding.ZSet)
	if err != nil {
		return nil, err
	}
	return Of(v), nil
}

// New returns an empty set that belongs to no key, and may outgrow memory.
func New(txn *engine.Txn) *Set { return Of(txn.NewValue(encoding.ZSet)) }

// Of returns the set in a value of the sorted set type.
func Of(v *engine.Value) *Set {
	s := pool.Get().(*Set)
	*s = Set{value: v, key: s.key, byName: members.Table{Value: v}}
	header := v.Body()
	if len(header) > 0 {
		s.large, header = header[0] == formLarge, header[1:]
	}
	if s.large {
		s.byName, header = members.OpenTable(v, header)
		nameBytes, n := binary.Uvarint(header)
		s.nameBytes, header = int(nameBytes), header[n:]
	}
	s.openTree(header)
	return s
}

func (s *Set) openTree(header []byte) {
	var opts tree.Options
	if !s.large {
		opts = oneLeaf
	}
	s.order = tree.Open(s.value, pagePrefix, header, opts)
}

// Close lets a later Open reuse the set's memory. It does not save, and calling
// it is optional.
func (s *Set) Close() {
	s.order.Close()
	*s = Set{key: s.key}
	pool.Put(s)
}

// Save stores any changes. A set that has become empty ceases to exist.
func (s *Set) Save() {
	switch {
	case !s.changed:
	case s.Len() == 0:
		s.value.Clear()
		s.byName = members.Table{Value: s.value}
	case s.large:
		s.tidy()
		body := s.value.Txn().Alloc(1 + members.MaxTableStateBytes + binary.MaxVarintLen64 + s.order.MaxHeaderBytes())
		body = binary.AppendUvarint(s.byName.AppendState(append(body, formLarge)), uint64(s.nameBytes))
		s.value.Adopt(s.order.AppendHeader(body))
	default:
		body := s.value.Txn().Alloc(1 + s.order.MaxHeaderBytes())
		s.value.Adopt(s.order.AppendHeader(append(body, formSmall)))
	}
	s.changed = false
}

// Value saves the set and returns its value, for [engine.Key.Set]. The value
// of an empty set does not exist.
func (s *Set) Value() *engine.Value {
	s.Save()
	return s.value
}

// Txn returns the transaction that the set belongs to.
func (s *Set) Txn() *engine.Txn { return s.value.Txn() }

// Len returns the number of members.
func (s *Set) Len() int { return s.order.Len() }

// Large reports whether the set has left the small form.
func (s *Set) Large() bool { return s.large }

// Score returns a member's score.
func (s *Set) Score(name []byte) (score float64, ok bool) {
	if !s.large {
		_, score, ok = s.search(name)
		return score, ok
	}
	row, ok := s.byName.Get(name)
	if !ok {
		return 0, false
	}
	return s.scoreOfRow(row), true
}

// Rank returns how many members come before a member, and its score.
func (s *Set) Rank(name []byte) (rank int, score float64, ok bool) {
	if !s.large {
		return s.search(name)
	}
	if score, ok = s.Score(name); ok {
		rank, _ = s.order.Rank(s.keyOf(name, score))
	}
	return rank, score, ok
}

// search is Rank by reading through the set.
func (s *Set) search(name []byte) (rank int, score float64, ok bool) {
	for key, value := range s.order.Ascend(0) {
		if bytes.Equal(key[scoreBytes:], name) {
			_, score = member(key, value)
			return rank, score, true
		}
		rank++
	}
	return 0, 0, false
}

// At returns the member of a rank from 0 to Len-1.
func (s *Set) At(rank int) (name []byte, score float64) { return member(s.order.At(rank)) }

// All yields the members in order.
func (s *Set) All() iter.Seq2[[]byte, float64] { return s.Range(Span{0, s.Len()}, false) }

// Scan visits members from a cursor on, until soon after visit has had enough,
// and returns the cursor of the rest, or 0. A small set ends in one call.
func (s *Set) Scan(cursor uint64, visit func(name []byte, score float64) (more bool)) (next uint64) {
	if s.large {
		return s.byName.Scan(cursor, func(name, row []byte) bool { return visit(name, s.scoreOfRow(row)) })
	}
	for name, score := range s.All() {
		if members.Ahead(s.value, cursor, name) {
			visit(name, score)
		}
	}
	return 0
}

// rowOf returns the by-name row for a score, valid until the next key is made.
func (s *Set) rowOf(score float64) []byte {
	s.key = binary.BigEndian.AppendUint64(s.key[:0], math.Float64bits(score))
	return s.key
}

func (s *Set) scoreOfRow(row []byte) float64 {
	if len(row) != scoreBytes {
		s.value.Corrupt("a sorted set's score has the wrong size")
	}
	return math.Float64frombits(binary.BigEndian.Uint64(row))
}

// keyOf returns a member's tree key, valid until the next key is made.
func (s *Set) keyOf(name []byte, score float64) []byte { return s.keyAt(number.Sortable(score), name) }

func (s *Set) keyAt(sortableScore uint64, name []byte) []byte {
	s.key = append(binary.BigEndian.AppendUint64(s.key[:0], sortableScore), name...)
	return s.key
}

// member decodes a tree entry.
func member(key, value []byte) (name []byte, score float64) {
	if len(value) > 0 {
		return key[scoreBytes:], math.Copysign(0, -1)
	}
	return key[scoreBytes:], number.FromSortable(binary.BigEndian.Uint64(key))
}
