package geohash

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestScoresAreThoseOfRedis(t *testing.T) {
	for _, tc := range []struct {
		point, centre Point
		score         float64
		text          string
	}{
		{Point{13.361389, 38.115556}, Point{13.361389338970184, 38.1155563954963}, 3479099956230698, "sqc8b49rny0"},
		{Point{180, 85.05112878}, Point{180, 85.05112878}, 13510798882111488, "bp05b5048p0"},
		{Point{-180, -85.05112878}, Point{-179.99999731779099, -85.05112751263943}, 0, "00bh0hbj200"},
	} {
		score := tc.point.Score()
		centre := FromScore(score)
		if text := centre.AppendText(nil); score != tc.score || centre != tc.centre || string(text) != tc.text {
			t.Errorf("%v: score %.0f, centre %v, text %s", tc.point, score, centre, text)
		}
	}
}

func TestAnyScoreIsOnTheMap(t *testing.T) {
	for _, score := range []float64{-1, 1.5, 1e19, 1e30, math.Inf(1), math.Inf(-1)} {
		if p := FromScore(score); !p.Valid() {
			t.Errorf("FromScore(%v) = %v", score, p)
		}
	}
}

func TestCoverHoldsEachPointOfTheAreaOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	within := func(limit float64) float64 { return (2*random.Float64() - 1) * limit }
	found := 0
	for i := range 50_000 {
		meters := math.Pow(10, 6*random.Float64())
		area := Circle(meters)
		if i%2 == 0 {
			area = Box(2*meters, 2*meters*random.Float64())
		}
		area.Centre = Point{within(180), within(70)}
		degrees := meters / 100_000
		score := Point{
			Longitude: math.Remainder(area.Centre.Longitude+within(2*degrees), 360),
			Latitude:  area.Centre.Latitude + within(degrees),
		}.Score()
		if _, inside := area.Locate(FromScore(score)); !inside {
			continue
		}
		found++
		holders := 0
		for _, r := range area.Cover() {
			if r.Min <= score && score < r.Max {
				holders++
			}
		}
		if holders != 1 {
			t.Fatalf("%v of %+v is in %d ranges", FromScore(score), area, holders)
		}
	}
	if found < 10_000 {
		t.Errorf("only %d points were inside their areas", found)
	}
}
