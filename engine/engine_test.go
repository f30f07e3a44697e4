package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
)

// modelKey is what a key should hold.
type modelKey struct {
	body     string
	rows     map[string]string
	deadline engine.Millis
}

// TestRandomTransactionsMatchAModel mixes every way in which a key changes
// hands, with aborts, expiry and restarts, and audits the store as it goes.
func TestRandomTransactionsMatchAModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			store, random := enginetest.Open(t), rand.New(rand.NewPCG(seed, 0))
			model := [2]map[string]modelKey{{}, {}}
			errDropped := errors.New("dropped")
			for round := range 400 {
				next := [2]map[string]modelKey{maps.Clone(model[0]), maps.Clone(model[1])}
				_, err := store.Update(engine.Alone, nil, func(txn *engine.Txn) error {
					for range random.IntN(12) {
						randomStep(txn, random, &next)
						if random.IntN(4) == 0 {
							compare(t, txn, next)
						}
					}
					if random.IntN(8) == 0 {
						return errDropped
					}
					return nil
				})
				if err == nil {
					model = next
				} else if !errors.Is(err, errDropped) {
					t.Fatal(err)
				}
				store.Advance(random.Int64N(10))
				for _, db := range model {
					maps.DeleteFunc(db, func(_ string, k modelKey) bool { return k.deadline != 0 && k.deadline < store.Now() })
				}
				switch {
				case round%100 == 99:
					store.Reopen()
				case round%10 == 0:
					store.Tidy()
					store.Check()
					if got := store.Counts(0).Keys; got != int64(len(model[0])) {
						t.Fatalf("round %d: %d keys after a sweep, want %d", round, got, len(model[0]))
					}
				}
				store.Do(func(txn *engine.Txn) { compare(t, txn, model) })
			}
		})
	}
}

func randomStep(txn *engine.Txn, random *rand.Rand, model *[2]map[string]modelKey) {
	pick := func() (int, string) {
		return random.IntN(2), []string{"a", "b\x00", "\xff", "u:1", "u:2:x", "{t}:y:z:w"}[random.IntN(6)]
	}
	db, name := pick()
	k, want := txn.Key(db, []byte(name)), model[db][name]
	text := string(bytes.Repeat(fmt.Append(nil, random.IntN(20)), 1+random.IntN(2)*400))
	switch op := random.IntN(40); {
	case op < 6:
		k.Overwrite(encoding.Hash).Save([]byte(text))
		model[db][name] = modelKey{body: text}
	case op < 20:
		v, _ := k.As(encoding.Hash)
		row := fmt.Sprint(random.IntN(8))
		want.rows = maps.Collect(maps.All(want.rows))
		if op < 16 {
			v.PutRow([]byte(row), []byte(text))
			want.rows[row] = text
		} else {
			v.DeleteRow([]byte(row))
			delete(want.rows, row)
		}
		v.Save([]byte(want.body))
		model[db][name] = want
	case op == 20:
		txn.Flush(db)
		clear(model[db])
	case op == 21:
		txn.Swap(0, 1)
		model[0], model[1] = model[1], model[0]
	case !k.Exists():
	case op < 25:
		k.Delete()
		delete(model[db], name)
	case op < 33:
		if want.deadline = txn.Now() + random.Int64N(40); op == 25 {
			want.deadline = 0
		}
		k.SetDeadline(want.deadline)
		model[db][name] = want
	default:
		moved := k.Copy()
		if op < 37 {
			moved = k.Take()
			delete(model[db], name)
		}
		db, name = pick()
		txn.Key(db, []byte(name)).Set(moved)
		want.deadline = 0
		model[db][name] = want
	}
}

func compare(t *testing.T, txn *engine.Txn, model [2]map[string]modelKey) {
	t.Helper()
	for db, keys := range model {
		var listed []string
		for key := range txn.Keys(db, 0, nil) {
			if key.Type() != encoding.None {
				listed = append(listed, string(key.Name))
			}
		}
		if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(maps.Keys(keys))) {
			t.Fatalf("database %d lists %q, want %q", db, listed, slices.Sorted(maps.Keys(keys)))
		}
		for name, want := range keys {
			k, rows := txn.Peek(db, []byte(name)), map[string]string{}
			for row, value := range k.Rows(nil, nil) {
				if point, _ := k.Row(row); !bytes.Equal(point, value) {
					t.Fatalf("%q: row %q reads %q by key and %q in a range", name, row, point, value)
				}
				rows[string(row)] = string(value)
			}
			if string(k.Body()) != want.body || k.Deadline() != want.deadline || !maps.Equal(rows, want.rows) {
				t.Fatalf("%q holds %q, %d, %q; want %+v", name, k.Body(), k.Deadline(), rows, want)
			}
		}
	}
}

func TestALargeValueAppearsWholeOrNotAtAll(t *testing.T) {
	const rows = 12_000
	store := enginetest.Open(t)
	build := func(txn *engine.Txn) *engine.Value {
		v := txn.NewValue(encoding.Set)
		for i := range rows {
			v.PutRow(fmt.Append(nil, i), make([]byte, 1000))
		}
		v.Save(nil)
		if txn.HeldBytes() > 5<<20 {
			t.Fatalf("the transaction holds %d bytes", txn.HeldBytes())
		}
		return v
	}
	count := func(v *engine.Value) (n int) {
		for range v.RowKeys(nil, nil) {
			n++
		}
		return n
	}
	errDropped := errors.New("dropped")
	if _, err := store.Update(engine.Exclusive, nil, func(txn *engine.Txn) error {
		txn.Key(0, []byte("dropped")).Set(build(txn))
		return errDropped
	}); !errors.Is(err, errDropped) {
		t.Fatal(err)
	}
	store.Do(func(txn *engine.Txn) {
		if got := count(build(txn)); got != rows {
			t.Fatalf("a scratch value has %d rows, want %d", got, rows)
		}
	})
	store.Do(func(txn *engine.Txn) { txn.Key(0, []byte("kept")).Set(build(txn)) })
	store.Tidy()
	store.Reopen()
	store.Do(func(txn *engine.Txn) {
		if got := count(&txn.Peek(0, []byte("kept")).Value); got != rows || txn.Counts(0).Keys != 1 {
			t.Fatalf("%d rows and %d keys, want %d and 1", got, txn.Counts(0).Keys, rows)
		}
	})
}
