package zset

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cairn/engine"
	"cairn/engine/enginetest"
)

func mustOpen(t *testing.T, txn *engine.Txn, name string) *Set {
	t.Helper()
	s, err := Open(txn.Key(0, []byte(name)))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func collect(members iter.Seq2[[]byte, float64]) (all []scored) {
	for name, score := range members {
		all = append(all, scored{string(name), score})
	}
	return all
}

func inOrder(scores map[string]float64) (all []scored) {
	for name, score := range scores {
		all = append(all, scored{name, score})
	}
	slices.SortFunc(all, func(a, b scored) int {
		return cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.name, b.name))
	})
	return all
}

func TestAgainstMap(t *testing.T) {
	store := enginetest.Open(t)
	r := rand.New(rand.NewPCG(1, 2))
	scores := []float64{math.Inf(-1), -1e300, -2.5, -5e-324, math.Copysign(0, -1), 0, 5e-324, 1, 7, math.Inf(1)}
	score := func() float64 { return scores[r.IntN(len(scores))] }
	want := map[string]float64{}
	for round := range 400 {
		store.Do(func(txn *engine.Txn) {
			s := mustOpen(t, txn, "z")
			defer s.Close()
			defer s.Save()
			for range r.IntN(60) {
				name := fmt.Sprint(r.IntN(800))
				_, had := want[name]
				if delete(want, name); r.IntN(4) == 0 {
					if s.Remove([]byte(name)) != had {
						t.Fatalf("round %d: Remove(%s) is not %v", round, name, had)
					}
				} else if want[name] = score(); s.Put([]byte(name), want[name]) == had {
					t.Fatalf("round %d: Put(%s) is %v", round, name, had)
				}
			}

			low, high := ScoreBound{score(), r.IntN(2) == 0}, ScoreBound{score(), r.IntN(2) == 0}
			inside := slices.DeleteFunc(inOrder(want), func(m scored) bool {
				return m.score < low.Score || m.score == low.Score && low.Exclusive ||
					m.score > high.Score || m.score == high.Score && high.Exclusive
			})
			span := s.ByScore(low, high)
			if got := collect(s.Range(span, false)); !slices.Equal(got, inside) {
				t.Fatalf("round %d: from %v to %v are %v, want %v", round, low, high, got, inside)
			}
			if len(inside) > 0 {
				if rank, _, _ := s.Rank(inside[0].nameBytes()); rank != span.From {
					t.Fatalf("round %d: Rank = %d, want %d", round, rank, span.From)
				}
			}
			if round%10 == 0 {
				s.RemoveRange(span)
				for _, m := range inside {
					delete(want, m.name)
				}
			}
		})
		if round%10 == 0 {
			store.Check()
		}
	}
}

// Members of 100 KB pass the bounds on memory with few operations.
func longName(i int) []byte { return append(fmt.Appendf(nil, "%04d", i), make([]byte, 100<<10)...) }

func TestHugeRemovalStaysWithinMemory(t *testing.T) {
	store := enginetest.Open(t)
	store.Do(func(txn *engine.Txn) {
		s := mustOpen(t, txn, "z")
		for i := range 200 {
			s.Put(longName(i), float64(i))
		}
		s.Save()
	})
	// The first removal deletes in place, and the second rebuilds.
	for _, want := range []struct{ removed, left, second int }{{140, 60, 141}, {55, 5, 196}} {
		store.Do(func(txn *engine.Txn) {
			s := mustOpen(t, txn, "z")
			s.RemoveRange(Span{1, 1 + want.removed})
			s.Save()
			if held := txn.HeldBytes(); held > 12<<20 {
				t.Errorf("the transaction holds %d bytes", held)
			}
			if name, _ := s.At(1); s.Len() != want.left || !bytes.Equal(name, longName(want.second)) {
				t.Errorf("%d members are left, and the second is %.4s", s.Len(), name)
			}
		})
		store.Check()
	}
}

func TestResultsLargerThanOneBatch(t *testing.T) {
	store := enginetest.Open(t)
	store.Do(func(txn *engine.Txn) {
		a, b, want := New(txn), New(txn), map[string]float64{}
		for i := range 200 {
			a.Put(longName(i), float64(i))
			b.Put(longName(i+20), 1)
			want[string(longName(i))] += float64(i)
			want[string(longName(i+20))] += 1000
		}
		result := Union(txn, []Input{{a, 1}, {b, 1000}}, Sum)
		if result.set.Len() == 0 {
			t.Fatal("the union fitted in one batch")
		}
		if n, members := result.Members(); n != len(want) || !slices.Equal(collect(members), inOrder(want)) {
			t.Errorf("the union of %d members is wrong", n)
		}

		both := Intersection(txn, []Input{{a, 1}, {b, 1000}}, Sum).Set()
		maps.DeleteFunc(want, func(_ string, score float64) bool { return score <= 1000 })
		if !slices.Equal(collect(both.All()), inOrder(want)) {
			t.Errorf("the intersection of %d members is wrong", both.Len())
		}
		txn.Key(0, []byte("both")).Set(both.Value())
	})
}

func TestSample(t *testing.T) {
	enginetest.Open(t).Do(func(txn *engine.Txn) {
		s := New(txn)
		for i := range 10 {
			s.Put(fmt.Append(nil, i), float64(i))
		}
		seen := map[float64]int{}
		for range 5000 {
			for _, score := range s.AtEach(s.Sample(4)) {
				seen[score]++
			}
		}
		for score := range 10 { // The bounds are more than eight standard deviations out.
			if n := seen[float64(score)]; n < 1700 || n > 2300 {
				t.Errorf("member %d was in %d of 5000 samples, want about 2000", score, n)
			}
		}

		for i := 10; i < maxRemembered+100; i++ {
			s.insert(fmt.Append(nil, i), float64(i))
		}
		for _, count := range []int{0, 1000, maxRemembered + 1, s.Len()} {
			got := collect(s.AtEach(s.Sample(count)))
			distinct := map[scored]bool{}
			for _, m := range got {
				distinct[m] = true
			}
			if len(got) != count || len(distinct) != count {
				t.Errorf("Sample(%d) gave %d members, %d distinct", count, len(got), len(distinct))
			}
		}
	})
}

func TestCheckFindsDisagreement(t *testing.T) {
	for name, damage := range map[string]func(*Set){
		"lost row":    func(s *Set) { s.byName.Delete([]byte("7")) },
		"orphan row":  func(s *Set) { s.byName.Put([]byte("x"), s.rowOf(1)) },
		"other score": func(s *Set) { s.byName.Put([]byte("7"), s.rowOf(1)) },
	} {
		enginetest.Open(t).Do(func(txn *engine.Txn) {
			s := New(txn)
			for i := range 200 {
				s.Put(fmt.Append(nil, i), float64(i))
			}
			if damage(s); check(s.Value()) == nil {
				t.Errorf("%s: the audit found nothing", name)
			}
		})
	}
}

func TestChurnRenewsRows(t *testing.T) {
	const size, rounds, perRound = 200, 130, 100
	store, renewals := enginetest.Open(t), 0
	name := func(i int) []byte { return fmt.Append(nil, i) }
	for round := range rounds {
		store.Do(func(txn *engine.Txn) {
			s := mustOpen(t, txn, "z")
			for i := round * perRound; i < (round+1)*perRound; i++ {
				if s.Put(name(i), float64(i)); s.Len() > size {
					s.RemoveRange(Span{0, 1})
				}
			}
			order := s.order.AppendHeader(nil)
			if s.Save(); !bytes.Equal(order, s.order.AppendHeader(nil)) {
				renewals++
			}
			if first, _ := s.At(0); !bytes.Equal(first, name(max((round+1)*perRound-size, 0))) {
				t.Fatalf("round %d: the first member is %s", round, first)
			}
		})
	}
	// That is one for about twenty times the set's size in removals.
	if renewals != 2 {
		t.Errorf("the set was renewed %d times, want 2", renewals)
	}
}
