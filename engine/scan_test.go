package engine_test

import (
	"fmt"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
)

func TestRandomKeyReachesEveryKey(t *testing.T) {
	store, unseen := enginetest.Open(t), map[string]bool{"": true}
	for i := range 20 {
		for _, format := range []string{"plain%d", "a:%d", "b:%d", "b:c:%d", "b:c:d:%d", "b:%d:d:e:f"} {
			unseen[fmt.Sprintf(format, i)] = true
		}
	}
	store.Do(func(txn *engine.Txn) {
		for name := range unseen {
			txn.Key(0, []byte(name)).Overwrite(encoding.String).Save(nil)
		}
	})
	for draws := 0; len(unseen) > 0; draws += 100 {
		if draws == 1_000_000 {
			t.Fatalf("these were never drawn: %v", unseen)
		}
		store.Do(func(txn *engine.Txn) {
			for range 100 {
				name := txn.RandomKey(0)
				if name == nil {
					t.Fatal("no key was found")
				}
				delete(unseen, string(name))
			}
		})
	}
}
