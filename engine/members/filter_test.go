package members

import (
	"math/rand/v2"
	"testing"

	"cairn/encoding"
)

func TestFilterExcludesOnlyWhatWasNotAdded(t *testing.T) {
	var f filter
	added := make([]encoding.Position, 4*earlyPositions)
	for i := range added {
		added[i] = rand.N(encoding.PositionEnd)
		f.add(added[i])
	}
	passed := 0
	for _, at := range added {
		if f.excludes(at) {
			t.Fatalf("position %d was added, and is excluded", at)
		}
		if !f.excludes(rand.N(encoding.PositionEnd)) {
			passed++
		}
	}
	if passed > len(added)/100 {
		t.Errorf("%d of %d absent positions pass", passed, len(added))
	}
}
