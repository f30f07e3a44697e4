package set

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"cairn/engine"
	"cairn/engine/enginetest"
)

// multiples yields the multiples of step below limit, padded to width.
func multiples(step, limit, width int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 0; i < limit && yield(fmt.Appendf(nil, "%0*d", width, i)); i += step {
		}
	}
}

func sorted(names iter.Seq[[]byte]) (all []string) {
	for name := range names {
		all = append(all, string(name))
	}
	slices.Sort(all)
	return all
}

func TestIntegersStayInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	enginetest.Open(t).Do(func(txn *engine.Txn) {
		s, _ := Open(txn.Key(0, []byte("s")))
		for s.Len() < 512 {
			s.Add(strconv.AppendInt(nil, int64(random.Uint64())>>random.IntN(64), 10))
		}
		s.Save()
		var numbers []int64
		for name := range s.All() {
			n, _ := strconv.ParseInt(string(name), 10, 64)
			numbers = append(numbers, n)
		}
		if len(numbers) != 512 || !slices.IsSorted(numbers) {
			t.Errorf("the members are %v", numbers)
		}
	})
}

func TestIntegersRegainTheirOrderWhenPackedAgain(t *testing.T) {
	store, limits := enginetest.Open(t), engine.DefaultLimits()
	limits.SetIntEntries = 10_000
	store.SetLimits(limits)
	store.Do(func(txn *engine.Txn) {
		s := Collect(txn, multiples(1, limits.SetIntEntries, 1))
		for i := 10; i < limits.SetIntEntries; i++ {
			s.Remove(fmt.Append(nil, i))
		}
		s.Save()
		var got []byte
		for name := range s.All() {
			got = append(got, name...)
		}
		if string(got) != "0123456789" {
			t.Errorf("the members are in the order %s", got)
		}
	})
}

func TestAlgebra(t *testing.T) {
	// The widest members make results that spill to disk before they are published.
	for _, size := range []struct{ limit, width int }{{60, 1}, {3000, 1}, {3000, 4000}} {
		store := enginetest.Open(t)
		store.Do(func(txn *engine.Txn) {
			for _, step := range []int{2, 3, 10, 14} {
				txn.Key(0, []byte{byte(step)}).Set(Collect(txn, multiples(step, size.limit, size.width)).Value())
			}
		})
		operations := []struct {
			combine func([]*Set) iter.Seq[[]byte]
			steps   []byte
			keeps   func(int) bool
		}{
			{Intersect, []byte{2, 3, 2}, func(i int) bool { return i%6 == 0 }},
			{Subtract, []byte{2, 10, 3, 14, 99}, func(i int) bool { return i%2 == 0 && i%3 != 0 && i%5 != 0 && i%7 != 0 }},
			{Concat, []byte{3, 2, 3}, func(i int) bool { return i%2 == 0 || i%3 == 0 }},
			{Unite, []byte{3, 2, 3}, func(i int) bool { return i%2 == 0 || i%3 == 0 }},
		}
		for n, op := range operations {
			store.Do(func(txn *engine.Txn) {
				var sets []*Set
				for _, step := range op.steps {
					s, _ := Open(txn.Key(0, []byte{step}))
					sets = append(sets, &s)
				}
				txn.Key(1, nil).Set(Collect(txn, op.combine(sets)).Value())
			})
			want := slices.DeleteFunc(sorted(multiples(1, size.limit, size.width)), func(name string) bool {
				i, _ := strconv.Atoi(name)
				return !op.keeps(i)
			})
			store.Do(func(txn *engine.Txn) {
				if s, _ := Open(txn.Key(1, nil)); !slices.Equal(sorted(s.All()), want) {
					t.Errorf("operation %d at %+v gave %d members, want %d", n, size, s.Len(), len(want))
				}
			})
		}
	}
}

func TestPopDrainsEachMemberOnce(t *testing.T) {
	store, key := enginetest.Open(t), []byte("s")
	store.Do(func(txn *engine.Txn) { txn.Key(0, key).Set(Collect(txn, multiples(1, 3000, 5)).Value()) })
	var popped []string
	for round := 0; len(popped) < 3000; round++ {
		store.Do(func(txn *engine.Txn) {
			s, _ := Open(txn.Key(0, key))
			count := []int{1, 7, 90}[round%3]
			want := len(popped) + min(count, s.Len())
			s.Pop(count, func(name []byte) { popped = append(popped, string(name)) })
			if s.Save(); len(popped) != want || s.Len() != 3000-want || s.value.Exists() != (want < 3000) {
				t.Fatalf("round %d: %d popped, want %d; %d left", round, len(popped), want, s.Len())
			}
		})
	}
	if slices.Sort(popped); !slices.Equal(popped, sorted(multiples(1, 3000, 5))) {
		t.Error("the popped members are not the set's")
	}
}
