package faults

import (
	"errors"
	"testing"
	"time"

	"cairn/engine"
	"cairn/engine/hash"
	"cairn/tests/internal/wire"
)

// A transaction locks an undeclared key only when it comes to it. By then others
// may have used that key at a later time than the transaction's.
func TestLateLockSeesNothingThatOthersSawExpire(t *testing.T) {
	for name, c := range map[string]struct {
		store, look string
		before      func(*engine.Txn) bool
		after       func(*engine.Txn) bool
	}{
		"one of two keys": {
			"MSETEX 2 x v y v PX 100", "GET y",
			func(txn *engine.Txn) bool { return txn.Peek(0, []byte("x")).Exists() },
			func(txn *engine.Txn) bool { return txn.Peek(0, []byte("y")).Exists() },
		},
		"a hidden field": {
			"HSETEX h PX 100 FIELDS 1 f v", "HGET h f",
			func(*engine.Txn) bool { return false },
			func(txn *engine.Txn) bool {
				h := hash.Of(&txn.Peek(0, []byte("h")).Value)
				return h.Len() > 1
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, clock := startWithClock(t)
			for shareALock(s.Store, "x", "y") { // by the chance of the store's seed
				s.Finish(t)
				s, clock = startWithClock(t)
			}
			defer s.Finish(t)
			other := s.Connect(t)
			pipeline(t, other, wire.Words("HSET h kept v"), wire.Words("%s", c.store))
			var overtaken, seen bool
			_, err := s.Store.Update(engine.Exclusive, nil, func(txn *engine.Txn) error {
				if seen = c.before(txn); !overtaken {
					overtaken = true
					clock.Advance(time.Second)
					other.Expect("nil", wire.Words("%s", c.look)...)
				}
				seen = c.after(txn) || seen
				return nil
			})
			if err != nil || seen {
				t.Errorf("the transaction saw what had expired: %v; its error: %v", seen, err)
			}
		})
	}
}

func shareALock(store *engine.Store, a, b string) bool {
	first, second := store.Begin(), store.Begin()
	defer first.End()
	defer second.End()
	first.Declare([]byte(a))
	first.Lock(engine.Exclusive)
	second.Lock(engine.Exclusive)
	return errors.Is(second.Run(func() error {
		second.Hold([]byte(b))
		return nil
	}), engine.ErrConflict)
}
