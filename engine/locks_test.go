package engine

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStripesAreSortedHoweverMany(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var l lockSet
	for _, count := range []int{0, 1, manyStripes - 1, manyStripes, 1000, stripeCount} {
		for _, index := range random.Perm(stripeCount)[:count] {
			l.add(uint16(index))
		}
		want := slices.Sorted(slices.Values(l.stripes))
		if l.sort(); len(want) != count || !slices.Equal(l.stripes, want) {
			t.Errorf("%d stripes come out as %v", count, l.stripes)
		}
		l.reset()
	}
}
