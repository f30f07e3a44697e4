package extsort

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestSortsAtEveryBudget(t *testing.T) {
	// The budgets make no run, a few, and enough for two levels of merges.
	for _, budget := range []int{1 << 20, 50_000, 1} {
		fs := vfs.NewMem()
		s := New(fs, "run", budget)
		random := rand.New(rand.NewPCG(1, 2))
		var want, got []string
		for range fanIn*fanIn + 100 {
			key := fmt.Sprintf("shared%0*d", random.IntN(14), random.IntN(3000))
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
