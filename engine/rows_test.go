package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
)

func update(t *testing.T, s *Store, name string, work func(*Key)) {
	t.Helper()
	_, err := s.Update(Exclusive, [][]byte{[]byte(name)}, func(txn *Txn) error {
		work(txn.Key(0, []byte(name)))
		return nil
	})
	must(t, err)
}

// putRows gives a value count rows, each of which holds its key.
func putRows(v *Value, count int) {
	for i := range count {
		key := fmt.Append(nil, i)
		v.PutRow(key, key)
	}
	v.Save(nil)
}

func countRows(v *Value) (count int) {
	for range v.RowKeys(nil, nil) {
		count++
	}
	return count
}

func TestScanSeesWhatWasCommittedBeforeALaterLock(t *testing.T) {
	for _, midScan := range []bool{false, true} {
		s := openSmall(t, vfs.NewMem())
		update(t, s, "first", func(k *Key) { putRows(k.Overwrite(encoding.Hash), 1) })
		other := "other"
		for s.stripeOf([]byte(other)) == s.stripeOf([]byte("first")) {
			other += "'"
		}
		update(t, s, "first", func(k *Key) {
			var late *Key
			lockLate := func() {
				update(t, s, other, func(k *Key) { putRows(k.Overwrite(encoding.Hash), 3) })
				late = k.txn.Key(0, []byte(other))
			}
			for range k.RowKeys(nil, nil) {
				if midScan {
					lockLate()
				}
			}
			if !midScan {
				lockLate()
			}
			if got := countRows(&late.Value); got != 3 {
				t.Errorf("locked in mid-scan %t: %d rows, want 3", midScan, got)
			}
		})
		must(t, s.Close())
	}
}

func TestScanSeesEverySpill(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	update(t, s, "key", func(k *Key) {
		v := k.Overwrite(encoding.Hash)
		for count := 10; count < 40; count += 10 {
			putRows(v, count)
			k.txn.spill()
			if got := countRows(v); got != count {
				t.Errorf("%d rows, want %d", got, count)
			}
		}
	})
	must(t, s.Close())
}

func TestRowsOfANewValueAreFoundBeforeAFlush(t *testing.T) {
	for name, count := range map[string]int{"cached": 100, "bulky": 2500, "spilled": 10_000} {
		s := openSmall(t, vfs.NewMem())
		update(t, s, name, func(k *Key) { putRows(k.Overwrite(encoding.Hash), count) })
		update(t, s, name, func(k *Key) {
			for i := range count {
				key := fmt.Append(nil, i)
				if value, _ := k.Row(key); !bytes.Equal(value, key) {
					t.Fatalf("%s: row %s holds %q", name, key, value)
				}
			}
		})
		must(t, s.Close())
	}
}

func TestOnlyManyDeadRowsGetARangeTombstone(t *testing.T) {
	for count, want := range map[int]uint64{rangeDeleteRows - 1: 0, rangeDeleteRows: 1} {
		s := openSmall(t, vfs.NewMem())
		update(t, s, "key", func(k *Key) { putRows(k.Overwrite(encoding.Hash), count) })
		update(t, s, "key", func(k *Key) { k.Delete() })
		must(t, s.Reclaim(t.Context()))
		lower, upper := encoding.PrefixMember.Span()
		must(t, each(s.db, lower, upper, func(row *pebble.Iterator) error { return fmt.Errorf("row %q is left", row.Key()) }))

		must(t, s.db.Flush())
		levels, err := s.db.SSTables(pebble.WithProperties())
		must(t, err)
		var got uint64
		for _, tables := range levels {
			for i := range tables {
				got += tables[i].Properties.NumRangeDeletions
			}
		}
		if got != want {
			t.Errorf("%d rows: %d range tombstones, want %d", count, got, want)
		}
		must(t, s.Close())
	}
}

func TestScanSeesEveryKeyThatHasBeenCounted(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	_, err := s.Update(Shared, nil, func(txn *Txn) error {
		for _, name := range []string{"first", "second"} {
			swap(t, s, name, "value")
			counted := txn.Counts(0).Keys
			if listed := len(slices.Collect(txn.Keys(0, 0, nil))); int64(listed) != counted {
				t.Errorf("%d keys are counted, and then %d listed", counted, listed)
			}
		}
		return nil
	})
	must(t, errors.Join(err, s.Close()))
}

func TestSmallDeadValueDoesNotCountItsNeighboursAsDead(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	for i := range 100 {
		update(t, s, fmt.Sprint(i), func(k *Key) { putRows(k.Overwrite(encoding.Hash), 3) })
	}
	must(t, s.db.Flush())
	update(t, s, "50", func(k *Key) { k.Delete() })
	must(t, s.Reclaim(t.Context()))
	if dead := s.deadBytes.Load(); dead > 100 {
		t.Errorf("three tiny rows count as %d bytes", dead)
	}
	must(t, s.Close())
}
