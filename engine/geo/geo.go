// Package geo searches a sorted set whose scores are places.
package geo

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"cairn/encoding/geohash"
	"cairn/engine/zset"
)

const (
	// maxKeptBytes bounds the unsorted hits that are kept rather than found twice.
	maxKeptBytes = 1 << 20
	// hitBytes is about what a hit costs beyond its name.
	hitBytes = 56
)

// Order is an order of hits. It is also the sign with which distances compare.
type Order int

// The orders.
const (
	FarthestFirst Order = iota - 1
	Unordered
	NearestFirst
)

// Query is a search.
type Query struct {
	Area  geohash.Area
	Order Order
	// Count, unless zero, limits the hits: to the first that are found if Any,
	// and otherwise to the first in Order, which is then NearestFirst by default.
	Count int64
	Any   bool
}

// Hit is a member inside the area.
type Hit struct {
	Name   []byte
	Score  float64
	Meters float64 // from the centre
	found  int64   // its place in the order of finding
}

// Search returns the number of hits, and the hits. A name is valid for its step only.
func Search(set *zset.Set, q Query) (int, iter.Seq[Hit], error) {
	if q.Order == Unordered && q.Count > 0 && !q.Any {
		q.Order = NearestFirst
	}
	if q.Order != Unordered {
		hits, err := q.sorted(set)
		return len(hits), slices.Values(hits), err
	}
	var kept collection
	count := 0
	for hit := range q.scan(set) {
		if count++; kept.bytes <= maxKeptBytes {
			kept.add(hit)
		}
	}
	if count > len(kept.hits) {
		return count, q.scan(set), nil
	}
	return count, slices.Values(kept.hits), nil
}

func (q Query) scan(set *zset.Set) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		var found int64
		for _, r := range q.Area.Cover() {
			span := set.ByScore(zset.ScoreBound{Score: r.Min}, zset.ScoreBound{Score: r.Max, Exclusive: true})
			for name, score := range set.Range(span, false) {
				meters, inside := q.Area.Locate(geohash.FromScore(score))
				if !inside {
					continue
				}
				if found++; !yield(Hit{name, score, meters, found}) || q.Any && found == q.Count {
					return
				}
			}
		}
	}
}

// sorted holds no more than twice Count hits, however many there are.
func (q Query) sorted(set *zset.Set) ([]Hit, error) {
	var best collection
	limit := set.Txn().SortBytes()
	trimmed := false
	for hit := range q.scan(set) {
		if trimmed && q.compare(hit, best.hits[q.Count-1]) > 0 {
			continue
		}
		if best.add(hit); q.Count > 0 && int64(len(best.hits)/2) >= q.Count {
			best.keepFirst(q)
			trimmed = true
		}
		if best.bytes > limit {
			return nil, fmt.Errorf("sorting these places needs more than the limit of %d MiB; use a COUNT or a smaller area", limit>>20)
		}
	}
	best.keepFirst(q)
	return best.hits, nil
}

// compare leaves ties in the order of finding.
func (q Query) compare(a, b Hit) int {
	if a.Meters == b.Meters {
		return cmp.Compare(a.found, b.found)
	}
	return int(q.Order) * cmp.Compare(a.Meters, b.Meters)
}

type collection struct {
	hits  []Hit
	bytes int
}

func (c *collection) add(hit Hit) {
	hit.Name = slices.Clone(hit.Name)
	c.hits, c.bytes = append(c.hits, hit), c.bytes+hitBytes+len(hit.Name)
}

// keepFirst sorts the hits, and drops any past Count.
func (c *collection) keepFirst(q Query) {
	slices.SortFunc(c.hits, q.compare)
	if q.Count > 0 && int64(len(c.hits)) > q.Count {
		for _, dropped := range c.hits[q.Count:] {
			c.bytes -= hitBytes + len(dropped.Name)
		}
		c.hits = c.hits[:q.Count]
	}
}
