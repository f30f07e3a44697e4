package geo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"cairn/encoding/geohash"
	"cairn/engine"
	"cairn/engine/enginetest"
	"cairn/engine/zset"
)

func TestSearchMatchesAFullScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	enginetest.Open(t).Do(func(txn *engine.Txn) {
		set := zset.New(txn)
		// The names are long, so that the widest search is too large to be kept.
		for i := range 3000 {
			place := geohash.Point{Longitude: random.Float64(), Latitude: 50 + random.Float64()}
			set.Put(fmt.Appendf(nil, "%0400d", i), place.Score())
		}
		for _, radius := range []float64{1, 10_000, 1_000_000} {
			area := geohash.Circle(radius)
			area.Centre = geohash.Point{Longitude: 0.5, Latitude: 50.5}
			var all []float64
			for _, score := range set.All() {
				if meters, inside := area.Locate(geohash.FromScore(score)); inside {
					all = append(all, meters)
				}
			}
			slices.Sort(all)
			few := min(len(all), 7)
			search := func(q Query) (distances []float64) {
				q.Area = area
				count, hits, err := Search(set, q)
				for hit := range hits {
					if score, _ := set.Score(hit.Name); score != hit.Score {
						t.Fatalf("%+v: a hit has the wrong name", q)
					}
					distances = append(distances, hit.Meters)
				}
				if err != nil || count != len(distances) {
					t.Fatalf("%+v: announced %d hits, gave %d (%v)", q, count, len(distances), err)
				}
				return distances
			}
			farthest := search(Query{Count: 7, Order: FarthestFirst})
			slices.Reverse(farthest)
			switch {
			case !slices.Equal(slices.Sorted(slices.Values(search(Query{}))), all):
				t.Errorf("within %v m: wrong hits", radius)
			case !slices.Equal(search(Query{Count: 7}), all[:few]):
				t.Errorf("within %v m: wrong nearest hits", radius)
			case !slices.Equal(farthest, all[len(all)-few:]):
				t.Errorf("within %v m: wrong farthest hits", radius)
			case !slices.Equal(search(Query{Count: 7, Any: true}), search(Query{})[:few]):
				t.Errorf("within %v m: wrong first hits", radius)
			}
		}
	})
}
