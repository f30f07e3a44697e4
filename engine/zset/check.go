package zset

import (
	"errors"
	"fmt"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/members"
)

func init() {
	engine.Register(encoding.ZSet, engine.Kind{Encoding: encodingName, Check: check, RowBytes: rowBytes})
}

func encodingName(v *engine.Value) string {
	if v.Body()[0] == formLarge {
		return "skiplist"
	}
	return "listpack"
}

func rowBytes(v *engine.Value) int {
	const tagBytes = 2 // of an entry in the tree
	s := Of(v)
	defer s.Close()
	if !s.large {
		return 0
	}
	scoredNames := s.nameBytes + scoreBytes*s.Len()
	return members.TableBytes(s.Len(), scoredNames) + scoredNames + tagBytes*s.Len()
}

// check audits the tree, that it agrees with the by-name rows, and that the
// value has no other rows.
func check(v *engine.Value) error {
	if body := v.Body(); len(body) < 2 || body[0] > formLarge {
		return errors.New("the sorted set is empty or of no known form")
	}
	s := Of(v)
	defer s.Close()
	owned, err := s.order.Check()
	switch {
	case err != nil:
		return err
	case s.large:
		owned += s.Len()
	case owned > 0:
		return errors.New("a small sorted set has pages")
	}
	if err := errors.Join(s.checkMembers(), s.checkTable()); err != nil {
		return err
	}
	stored := 0
	for range v.RowKeys(nil, nil) {
		stored++
	}
	if stored != owned {
		return fmt.Errorf("the sorted set accounts for %d rows, and has %d", owned, stored)
	}
	return nil
}

// checkTable makes sure that a scan finds every member of a large set.
func (s *Set) checkTable() error {
	if !s.large {
		return nil
	}
	rows, err := s.byName.Check()
	if err != nil {
		return err
	}
	nameBytes := 0
	for name := range s.byName.All() {
		nameBytes += len(name)
	}
	if rows != s.Len() || nameBytes != s.nameBytes {
		return fmt.Errorf("a scan finds %d names of %d bytes, but the sorted set counts %d of %d", rows, nameBytes, s.Len(), s.nameBytes)
	}
	return nil
}

// checkMembers finds each member of the tree by its name. A name that is in the
// tree twice has two scores, so one of them will not match.
func (s *Set) checkMembers() error {
	for key, value := range s.order.Ascend(0) {
		if len(key) < scoreBytes {
			return fmt.Errorf("the tree key %q has no score", key)
		}
		name, score := member(key, value)
		if byName, ok := s.Score(name); !ok || byName != score || math.Signbit(byName) != math.Signbit(score) {
			return fmt.Errorf("member %.40q is ordered by score %v, which its name does not lead to", name, score)
		}
	}
	return nil
}
