package engine_test

import (
	"errors"
	"fmt"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
)

func valueOf(body string, rows int) func(*engine.Txn) (*engine.Value, error) {
	return func(txn *engine.Txn) (*engine.Value, error) {
		v := txn.NewValue(encoding.String)
		for i := range rows {
			v.PutRow(fmt.Append(nil, i), make([]byte, 4096))
		}
		v.Save([]byte(body))
		return v, nil
	}
}

// startLoad gives a store that holds the key "old" a loader that has been given
// 20,000 keys, more than it sorts in memory. A few have rows, and one spills them.
func startLoad(t *testing.T) (*enginetest.Store, *engine.Loader) {
	t.Helper()
	s := enginetest.Open(t)
	s.Do(func(txn *engine.Txn) { txn.Key(5, []byte("old")).Overwrite(encoding.String).Save(nil) })
	l, err := s.NewLoader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i := range 20_000 {
		rows := map[int]int{0: 3, 1: 3, 500: 2000, 19_999: 1}[i]
		deadline := int64(i%2) * (enginetest.Start + 10)
		if err := l.Add(i%4, fmt.Append(nil, "key", i), deadline, valueOf(fmt.Sprintf("%0400d", i), rows)); err != nil {
			t.Fatal(err)
		}
	}
	return s, l
}

func expectKeys(t *testing.T, s *enginetest.Store, want string) {
	t.Helper()
	var got []int64
	for db := range 6 {
		got = append(got, s.Counts(db).Keys)
	}
	if fmt.Sprint(got) != want {
		t.Errorf("the databases hold %v keys, want %s", got, want)
	}
}

func TestLoadReplacesEverythingAtOnce(t *testing.T) {
	s, l := startLoad(t)
	s.Advance(100)
	s.Tidy() // the sweeper passes the deadlines before they are published
	expectKeys(t, s, "[0 0 0 0 0 1]")
	if err := errors.Join(l.Publish(func(*engine.Txn) error { return nil }), l.Close()); err != nil {
		t.Fatal(err)
	}
	expectKeys(t, s, "[5000 5000 5000 5000 0 0]")
	s.Check()
	s.Tidy()
	s.Reopen()
	expectKeys(t, s, "[5000 0 5000 0 0 0]")
	s.Do(func(txn *engine.Txn) {
		k := txn.Peek(0, []byte("key500"))
		if _, found := k.Row([]byte("1999")); !found || string(k.Body()) != fmt.Sprintf("%0400d", 500) {
			t.Errorf("key500 has the body %q, and its last row: %v", k.Body(), found)
		}
	})
}

// The audit that ends each test finds any row that a failed load has orphaned.
func TestFailedLoadLeavesTheStore(t *testing.T) {
	refusal := errors.New("refused")
	for name, c := range map[string]struct {
		key  string
		rows int
		want error
	}{
		"small duplicate":          {"key4", 0, engine.ErrDuplicateKey},
		"small duplicate of large": {"key0", 0, engine.ErrDuplicateKey},
		"large duplicate":          {"key0", 2000, engine.ErrDuplicateKey},
		"refused after ingestion":  {"fresh", 1, refusal},
	} {
		t.Run(name, func(t *testing.T) {
			s, l := startLoad(t)
			err := l.Add(0, []byte(c.key), 0, valueOf("again", c.rows))
			if err == nil {
				err = l.Publish(func(*engine.Txn) error { return refusal })
			}
			if !errors.Is(err, c.want) || l.Close() != nil {
				t.Errorf("got %v", err)
			}
			expectKeys(t, s, "[0 0 0 0 0 1]")
		})
	}
}

func TestInterruptedLoadIsReclaimed(t *testing.T) {
	s, _ := startLoad(t)
	s.Reopen()
	s.Tidy()
	expectKeys(t, s, "[0 0 0 0 0 1]")
}

// Such a load ingests no table, so nothing but its commits tell the store of it.
func TestLoadOfOnlyKeysWithRowsIsFound(t *testing.T) {
	s := enginetest.Open(t)
	l, err := s.NewLoader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(l.Add(0, []byte("key"), 0, valueOf("body", 3)), l.Publish(func(*engine.Txn) error { return nil }), l.Close()); err != nil {
		t.Fatal(err)
	}
	s.Do(func(txn *engine.Txn) {
		k := txn.Peek(0, []byte("key"))
		if _, found := k.Row([]byte("2")); !k.Exists() || !found {
			t.Errorf("the key is found: %v, and its row: %v", k.Exists(), found)
		}
	})
}
