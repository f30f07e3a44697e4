package engine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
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

// A Loader's transaction takes no locks, whatever its last user held.
func TestLoaderLeavesTheTicketOfTheGateAlone(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	_, err := s.Update(Alone, nil, func(*Txn) error { return nil })
	must(t, err)
	l := loadKey(t, s, 1)
	must(t, l.commit())
	if s.aloneTicket != 0 {
		t.Error("the Loader has set the ticket without holding the gate")
	}
	must(t, l.Close())
	must(t, s.Close())
}
