// Package set is the set type.
package set

import (
	"bytes"
	"cmp"
	"errors"
	"iter"

	"cairn/encoding"
	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/members"
)

func init() {
	engine.Register(encoding.Set, engine.Kind{Encoding: encodingName, Check: check, RowBytes: rowBytes})
}

// Set is an open set. Its changes take effect with Save. The body is
//
//	guise (1 byte) | state of the map
//
// and every value in the map is empty. A member that an iteration yields is
// valid until the next step.
type Set struct {
	value   *engine.Value
	guise   guise
	members members.Map
	changed bool
}

// guise is the encoding that Redis would have chosen for a set with the same
// history. OBJECT ENCODING reports it, and a packed intset is in numeric order.
type guise byte

const (
	intset guise = iota
	listpack
	hashtable
)

// intsetBytes lets Redis's default of 512 integers stay packed, and so in order.
const intsetBytes = 512 * number.MaxIntLen

func encodingName(v *engine.Value) string {
	return [...]string{"intset", "listpack", "hashtable"}[v.Body()[0]]
}

func rowBytes(v *engine.Value) int {
	s := Of(v)
	return s.members.RowBytes()
}

func check(v *engine.Value) error {
	s := Of(v)
	if s.Len() == 0 || s.guise > hashtable {
		return errors.New("the set is empty or has an unknown encoding")
	}
	return s.members.Check(0)
}

// Open returns the set at a key, which is empty if the key does not exist.
func Open(k *engine.Key) (Set, error) {
	v, err := k.As(encoding.Set)
	if err != nil {
		return Set{}, err
	}
	return Of(v), nil
}

// Of returns the set that v holds. The value may be a new one.
func Of(v *engine.Value) Set {
	s := Set{value: v}
	body := v.Body()
	if len(body) > 0 {
		s.guise, body = guise(body[0]), body[1:]
	}
	s.members = members.Open(v, body, s.bounds())
	return s
}

func (s *Set) bounds() members.Bounds {
	limits := s.value.Txn().Limits()
	if s.guise == intset {
		return members.Bounds{Entries: limits.SetIntEntries, Bytes: intsetBytes}
	}
	return members.Bounds{Entries: limits.SetEntries, Bytes: members.PackedBytes}
}

// Save stores the changes, if there are any. A set goes with its last member.
func (s *Set) Save() {
	switch {
	case !s.changed:
	case s.Len() == 0:
		s.clear()
	default:
		s.tidy()
		body := append(s.value.Txn().Alloc(1+s.members.MaxStateBytes()), byte(s.guise))
		s.value.Adopt(s.members.AppendState(body))
		s.changed = false
	}
}

func (s *Set) tidy() {
	inRows := !s.members.Packed()
	if s.members.Tidy(); inRows && s.members.Packed() && s.guise == intset {
		s.members.Sort(compareIntegers)
	}
}

func (s *Set) clear() {
	s.value.Clear()
	*s = Of(s.value)
}

// Value returns the value that holds the set.
func (s *Set) Value() *engine.Value { return s.value }

// Key returns the key that holds the set, or nil.
func (s *Set) Key() *engine.Key { return s.value.Key() }

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Has reports whether name is a member.
func (s *Set) Has(name []byte) bool { return s.members.Find(name).Found }

// Add reports whether name is a new member.
func (s *Set) Add(name []byte) bool {
	e := s.members.Find(name)
	if e.Found {
		return false
	}
	if next := s.guiseWith(name); next != s.guise {
		s.guise = next
		s.members.Bounds = s.bounds()
	}
	if s.guise == intset {
		s.members.PlaceInOrder(&e, compareIntegers)
	}
	s.members.Put(&e, nil, 0)
	s.changed = true
	return true
}

func (s *Set) guiseWith(name []byte) guise {
	limits := s.value.Txn().Limits()
	if s.guise == intset {
		if _, ok := number.ParseInt(name); ok {
			if s.Len() < limits.SetIntEntries {
				return intset
			}
			if s.Len() > 0 {
				return hashtable
			}
		}
	}
	if s.Len() < limits.SetEntries && len(name) <= limits.SetValueBytes {
		return max(s.guise, listpack)
	}
	return hashtable
}

// compareIntegers orders canonical decimals without parsing them.
func compareIntegers(a, b []byte) int {
	magnitude := cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
	switch {
	case a[0] == '-' && b[0] == '-':
		return -magnitude
	case a[0] == '-':
		return -1
	case b[0] == '-':
		return 1
	}
	return magnitude
}

// Remove reports whether name was a member.
func (s *Set) Remove(name []byte) bool {
	e := s.members.Find(name)
	if e.Found {
		s.members.Remove(&e)
		s.changed = true
	}
	return e.Found
}

// Pop removes and visits count members at random, or all if there are fewer.
func (s *Set) Pop(count int, visit func(name []byte)) {
	all, edit := count >= s.Len(), s.value.BulkEdit(count, s.Len())
	for name := range s.Sample(count) {
		if visit(name); !all {
			s.Remove(name)
			edit.Step()
		}
	}
	if all {
		s.clear()
	}
}

// All yields every member.
func (s *Set) All() iter.Seq[[]byte] { return names(s.members.All()) }

// Sample yields count distinct members at random, or all if there are fewer.
func (s *Set) Sample(count int) iter.Seq[[]byte] { return names(s.members.Sample(count, s.Len())) }

// Draw yields count members of a set that is not empty, each chosen afresh.
func (s *Set) Draw(count int) iter.Seq[[]byte] { return names(s.members.Draw(count, s.Len())) }

// Scan is [members.Map.Scan].
func (s *Set) Scan(cursor uint64, visit func(name []byte) (more bool)) (next uint64) {
	return s.members.Scan(cursor, func(e members.Entry) bool { return visit(e.Name) })
}

func names(entries iter.Seq[members.Entry]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for e := range entries {
			if !yield(e.Name) {
				return
			}
		}
	}
}
