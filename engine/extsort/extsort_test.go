package extsort

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestSortsAtEveryBudget(t *testing.T) {
	// The budgets make no run, a few, and enough for two levels of merges.
	for _, budget := range []int{1 << 20, 20_000, 800, 1} {
		fs := vfs.NewMem()
		s := New(fs, "run", budget)
		random := rand.New(rand.NewPCG(1, 2))
		var want, got []string
		for range 1500 {
			key := fmt.Sprintf("shared%0*d", random.IntN(14), random.IntN(3000))
			key += strings.Repeat("\x00", random.IntN(3)) // a hint cannot tell these from a key's end
			want = append(want, key)
			if err := s.Add([]byte(key), []byte("="+key)); err != nil {
				t.Fatal(err)
			}
		}
		err := s.Drain(func(key, value []byte) error {
			if got = append(got, string(key)); string(value) != "="+string(key) {
				return fmt.Errorf("%q has the value %q", key, value)
			}
			return nil
		})
		if slices.Sort(want); err != nil || !slices.Equal(got, want) {
			t.Errorf("budget %d: %d of %d pairs, sorted: %v, %v", budget, len(got), len(want), slices.IsSorted(got), err)
		}
		if left, _ := fs.List(""); len(left) > 0 {
			t.Errorf("budget %d: left %q", budget, left)
		}
	}
}

// fill adds about 2 MB in all, with some pairs that are larger than a block.
func fill(t *testing.T, s *Sorter) {
	t.Helper()
	for i := range 2000 {
		if err := s.Add(fmt.Append(nil, i), make([]byte, 600+i%200/199*3*blockBytes)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDrainStopsAtAnError(t *testing.T) {
	refusal := errors.New("refused")
	for _, at := range []int{1, 700, 2000} {
		s, seen := New(vfs.NewMem(), "run", 200_000), 0
		fill(t, s)
		err := s.Drain(func(_, _ []byte) error {
			if seen++; seen == at {
				return refusal
			}
			return nil
		})
		if !errors.Is(err, refusal) || seen != at {
			t.Errorf("refused pair %d, but saw %d and got %v", at, seen, err)
		}
	}
}

func TestDamagedRunIsRefused(t *testing.T) {
	for _, offset := range []int64{0, 3, 4, 8, 5000} {
		fs := vfs.NewMem()
		s := New(fs, "run", 1<<20)
		fill(t, s)
		file, err := fs.OpenReadWrite("run.1", vfs.WriteCategoryUnspecified)
		if err != nil {
			t.Fatal(err)
		}
		b := []byte{0}
		_, readErr := file.ReadAt(b, offset)
		_, err = file.WriteAt([]byte{^b[0]}, offset)
		if err := errors.Join(readErr, err, file.Close()); err != nil {
			t.Fatal(err)
		}
		if err := s.Drain(func(_, _ []byte) error { return nil }); !errors.Is(err, errDamaged) {
			t.Errorf("with byte %d flipped, got %v", offset, err)
		}
	}
}
