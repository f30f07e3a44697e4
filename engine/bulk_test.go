package engine

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
)

// openCramped returns a function that runs transactions in a store which allows
// each of them 1 MiB.
func openCramped(t *testing.T) func(work func(*Txn)) error {
	t.Helper()
	s, err := Open(Options{Dir: "store", FS: vfs.NewMem(), Idle: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	s.budget.TxnBytes = 1 << 20
	return func(work func(*Txn)) error {
		_, err := s.Update(Alone, nil, func(txn *Txn) error {
			work(txn)
			return nil
		})
		return err
	}
}

func TestReadEachSharesAndCountsBodies(t *testing.T) {
	do := openCramped(t)
	var names [][]byte
	for i := range 40 {
		names = append(names, fmt.Append(nil, i))
		if err := do(func(txn *Txn) { txn.Key(0, names[i]).Overwrite(encoding.String).Save(make([]byte, MaxRowBytes)) }); err != nil {
			t.Fatal(err)
		}
	}
	itself := func(k *Key) (*Key, error) { return k, nil }
	err := do(func(txn *Txn) {
		keys, _ := ReadEach(txn, 0, slices.Repeat(names[:2], 100), itself)
		if keys[0] == keys[1] || !slices.Equal(keys, slices.Repeat(keys[:2], 100)) {
			t.Error("two names did not give two handles")
		}
		if txn.hits != 200 || txn.HeldBytes() != 0 {
			t.Errorf("%d hits and %d bytes held, want 200 and 0", txn.hits, txn.HeldBytes())
		}
	})
	if err != nil {
		t.Errorf("repeated names: %v", err)
	}
	if err := do(func(txn *Txn) { _, _ = ReadEach(txn, 0, names, itself) }); !errors.Is(err, ErrTooLarge) {
		t.Errorf("distinct names: got %v, want ErrTooLarge", err)
	}
}

func TestBulkEditCopiesOnlyWhenItPays(t *testing.T) {
	const total = 1_000_000 // as the owner would count its elements
	for _, test := range []struct {
		name          string
		deleted, plan int
		copies        bool
	}{
		{"a small edit", 100, total, false},
		{"a real share", 3000, total / 2, true},
		{"a modest share", 3000, total / 10, false},
		{"a modest share that would not fit", 10_000, total / 10, true},
	} {
		do, name := openCramped(t), []byte("k")
		created := do(func(txn *Txn) {
			v := txn.Key(0, name).Overwrite(encoding.List)
			v.PutRow([]byte("kept"), []byte("row"))
			v.Save(nil)
		})
		edited := do(func(txn *Txn) {
			v := &txn.Key(0, name).Value
			before, edit := v.record.ID, v.BulkEdit(test.plan, total)
			for i := 0; i < test.deleted && v.record.ID == before; i++ {
				v.DeleteRow(fmt.Append(nil, i))
				edit.Step()
			}
			if row, _ := v.Row([]byte("kept")); string(row) != "row" || (v.record.ID != before) != test.copies {
				t.Errorf("%s: the row is %q, and the ID went from %d to %d", test.name, row, before, v.record.ID)
			}
		})
		if err := errors.Join(created, edited); err != nil {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}
