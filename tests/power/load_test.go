package power

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/hash"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/wire"
)

// An import and a full synchronisation both go through the loader.
func TestLoadIsAllOrNothing(t *testing.T) {
	const keys = 600
	eachSeed(t, 15, moment{"loading a file or a source's copy", 4}, func(o *outages, _ uint64) {
		const nothing, old, loaded = 0, 1, 2
		states := []string{`[0 0 0]`, `[1 1 0]`, fmt.Sprintf(`[%d 0 %d]`, keys, largeFields)}
		var reached atomic.Int32
		o.promised = func() verdict {
			least := reached.Load()
			return func(s *embedded.Server) error { return holdsOneOf(s, states[least:]) }
		}
		reached.Store(nothing)
		s := embedded.MustStart(t, engine.Options{FS: o.watch(vfs.NewCrashableMem()), Idle: true})
		s.Connect(t).Call("HSET", "old", "field", fmt.Sprintf("%0100d", 0))
		reached.Store(old)

		loader, err := s.Store.NewLoader(t.Context())
		for i := 0; i < keys && err == nil; i++ {
			err = loader.Add(0, fmt.Append(nil, "key", i), int64(i%2)*(embedded.Epoch+1000), func(txn *engine.Txn) (*engine.Value, error) {
				return loadedValue(txn, i), nil
			})
		}
		if err == nil {
			err = loader.Publish(func(*engine.Txn) error { return nil })
		}
		if err != nil {
			t.Fatal(err)
		}
		reached.Store(loaded)
		if err := errors.Join(loader.Close(), s.Store.Reclaim(t.Context())); err != nil {
			t.Fatal(err)
		}
		s.Finish(t)
	})
}

const largeFields = 50

// loadedValue is a hash, which for a few keys is large enough to have rows.
func loadedValue(txn *engine.Txn, i int) *engine.Value {
	if i%100 == 0 {
		return hashOf(txn, largeFields, 100)
	}
	return hashOf(txn, 1, 10)
}

func hashOf(txn *engine.Txn, fields, width int) *engine.Value {
	v := txn.NewValue(encoding.Hash)
	h := hash.Of(v)
	for field := range fields {
		h.Set(fmt.Append(nil, field), fmt.Appendf(nil, "%0*d", width, field), 0)
	}
	h.Save()
	return v
}

func holdsOneOf(s *embedded.Server, states []string) error {
	conn, err := wire.Dial(s.Addr, 2)
	if err != nil {
		return err
	}
	defer conn.Close()
	replies, err := conn.Pipeline(wire.Words("DBSIZE"), wire.Words("HLEN old"), wire.Words("HLEN key500"))
	if got := (wire.Value{Kind: wire.Array, Items: replies}).String(); err == nil && !slices.Contains(states, got) {
		return fmt.Errorf("the store holds %s, not one of %s", got, states)
	}
	return err
}
