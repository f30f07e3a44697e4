package list_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
	"cairn/engine/list"
)

// edit runs work on the test's one list, and saves it.
func edit(store *enginetest.Store, work func(*list.List)) {
	store.Do(func(txn *engine.Txn) {
		v, _ := txn.Key(0, []byte("l")).As(encoding.List)
		l := list.Open(v)
		defer l.Close()
		work(l)
		l.Save()
	})
}

func items(l *list.List) (all []string) {
	for _, item := range l.All() {
		all = append(all, string(item))
	}
	return all
}

func TestAgainstSlice(t *testing.T) {
	store, random := enginetest.Open(t), rand.New(rand.NewPCG(1, 2))
	item := func() string {
		if random.IntN(200) == 0 {
			return strings.Repeat("long", 1000)
		}
		return fmt.Sprint("item-", random.IntN(1+random.IntN(30)))
	}
	var model []string
	for step := range 400 {
		edit(store, func(l *list.List) {
			end := list.End(random.IntN(2))
			if end == list.Right { // The model always works on the left.
				slices.Reverse(model)
			}
			switch op := random.IntN(8); {
			case op < 3 || len(model) == 0:
				added := make([]string, random.IntN(2<<random.IntN(13)))
				for i := range added {
					added[len(added)-1-i] = item()
					l.Push(end, []byte(added[len(added)-1-i]))
				}
				model = append(added, model...)
			case op < 5:
				n := random.IntN(len(model) + 1)
				l.Drop(end, n)
				model = model[n:]
			default:
				doomed, limit, removed := item(), 1+random.IntN(100), 0
				model = slices.DeleteFunc(model, func(s string) bool {
					if s != doomed || removed == limit {
						return false
					}
					removed++
					return true
				})
				if got := l.Remove([]byte(doomed), end, limit); got != removed {
					t.Fatalf("step %d: removed %d, want %d", step, got, removed)
				}
			}
			if end == list.Right {
				slices.Reverse(model)
			}
			if !slices.Equal(items(l), model) {
				t.Fatalf("step %d: the list differs from its model", step)
			}
		})
	}
}

// Short removals from the ends only hide items, and no other method may notice.
func TestHiddenItemsAgainstSlice(t *testing.T) {
	store, random := enginetest.Open(t), rand.New(rand.NewPCG(3, 4))
	var model []string
	for step := range 3000 {
		edit(store, func(l *list.List) {
			item, at := fmt.Sprintf("%0100d", step), random.IntN(len(model)+1)
			// The length swings between nothing and a few hundred.
			switch op := random.IntN(8); {
			case len(model) < 4 || op < 2 && step%1000 < 500:
				for range 4 {
					l.Push(list.Left, []byte("left"+item))
					l.Push(list.Right, []byte(item))
					model = append(slices.Insert(model, 0, "left"+item), item)
				}
			case op == 2:
				l.Insert(at, []byte(item))
				model = slices.Insert(model, at, item)
			case op == 3 && at < len(model):
				l.Set(at, []byte(item))
				model[at] = item
			case op == 4:
				l.Remove(bytes.Clone(l.Peek(list.Right)), list.Right, 1)
				model = model[:len(model)-1]
			default:
				from, to := l.Clamp(random.Int64N(2), -1-random.Int64N(3))
				l.Keep(from, to)
				model = model[from:to]
			}
		})
		edit(store, func(l *list.List) {
			var backwards []string
			for _, item := range l.Walk(list.Right, 0, math.MaxInt) {
				backwards = append(backwards, string(item))
			}
			if slices.Reverse(backwards); !slices.Equal(items(l), model) || !slices.Equal(backwards, model) {
				t.Fatalf("step %d: the list differs from its model", step)
			}
		})
	}
	store.Check()
}

func TestSmallListIsOneRow(t *testing.T) {
	store := enginetest.Open(t)
	edit(store, func(l *list.List) {
		for i := range 1000 {
			l.Push(list.Right, fmt.Append(nil, i))
		}
	})
	edit(store, func(l *list.List) { l.Keep(500, 510) })
	edit(store, func(l *list.List) {
		for range l.Key().RowKeys(nil, nil) {
			t.Fatal("a list that has shrunk to ten items still has rows")
		}
	})
}

func TestHugeRemovalsStayWithinMemory(t *testing.T) {
	const pairs, itemBytes, deadline = 40_000, 400, enginetest.Start + 1000
	store := enginetest.Open(t)
	doomed, kept := make([]byte, 8), make([]byte, itemBytes)
	edit(store, func(l *list.List) {
		for range pairs {
			l.Push(list.Right, doomed)
			l.Push(list.Right, kept)
		}
		l.Save()
		l.Key().SetDeadline(deadline)
	})
	for _, shrink := range []struct {
		do   func(*list.List)
		left int
	}{
		{func(l *list.List) { l.Remove(doomed, list.Left, pairs) }, pairs},
		{func(l *list.List) { l.Keep(10, 20) }, 10},
	} {
		edit(store, func(l *list.List) {
			shrink.do(l)
			if held := l.Key().Txn().HeldBytes(); held > pairs*itemBytes*3/4 {
				t.Errorf("the transaction holds %d bytes", held)
			}
			if l.Len() != shrink.left || l.Key().Deadline() != deadline {
				t.Errorf("got %d items until %d, want %d until %d", l.Len(), l.Key().Deadline(), shrink.left, deadline)
			}
		})
		store.Check()
	}
}
