package power

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	minCuts   = flag.Int("cuts", 0, "go on to further seeds until the tests together have checked this many power cuts")
)

// tally counts cuts by the name of their moment.
type tally map[string]int

func (c tally) total() (cuts int) {
	for _, n := range c {
		cuts += n
	}
	return cuts
}

var allCuts = tally{}

func TestMain(m *testing.M) {
	m.Run()
	for _, name := range slices.Sorted(maps.Keys(allCuts)) {
		fmt.Printf("%7d  %s\n", allCuts[name], name)
	}
	fmt.Printf("%7d  power cuts in all\n", allCuts.total())
}

// eachSeed calls run with one seed, or as many as it takes to check percent of
// -cuts. The tests' shares add up to 100. Unless run says otherwise, all of its
// work is the usual moment.
func eachSeed(t *testing.T, percent int, usual moment, run func(o *outages, seed uint64)) {
	cuts, seed := 0, *firstSeed
	for ; !t.Failed() && cuts*100 < max(*minCuts*percent, 1); seed++ {
		o := &outages{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), cuts: tally{},
			during: func(errorfs.Op) moment { return usual }, recovery: moment{"recovery from an earlier cut", 150},
		}
		run(o, seed)
		for name, n := range o.cuts {
			allCuts[name] += n
		}
		cuts += o.cuts.total()
	}
	t.Logf("checked %d power cuts, with seeds %d to %d", cuts, *firstSeed, seed-1)
}
