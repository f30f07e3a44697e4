package members

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
)

var testBounds = Bounds{Entries: 16, Bytes: PackedBytes}

// edit opens the store's one map, and saves and checks it afterwards.
func edit(t *testing.T, store *enginetest.Store, work func(*Map)) {
	t.Helper()
	store.Do(func(txn *engine.Txn) {
		v, _ := txn.Key(0, []byte("map")).As(encoding.Set)
		m := Open(v, v.Body(), testBounds)
		work(&m)
		m.Tidy()
		v.Save(m.AppendState(nil))
		if err := m.Check(0); err != nil {
			t.Fatal(err)
		}
	})
}

func name(i int) []byte { return fmt.Appendf(nil, "m%d", i) }

func put(m *Map, from, to int) {
	for i := from; i < to; i++ {
		e := m.Find(name(i))
		m.Put(&e, nil, 0)
	}
}

func remove(m *Map, name []byte) {
	if e := m.Find(name); e.Found {
		m.Remove(&e)
	}
}

func scan(m *Map, cursor uint64, count int, visit func(Entry)) uint64 {
	return m.Scan(cursor, func(e Entry) bool {
		visit(e)
		count--
		return count > 0
	})
}

func TestMapAgreesWithModel(t *testing.T) {
	store, random := enginetest.Open(t), rand.New(rand.NewPCG(1, 2))
	model, forms := map[string][]byte{}, map[bool]int{}
	sizes := []int{0, 1, 5, 5, 5, 127, 128, 300, 5, 5, 5, 5, chunkBytes, chunkBytes + 1, 3 * chunkBytes}
	for round := range 400 {
		edit(t, store, func(m *Map) {
			for range 1 + random.IntN(6) {
				e := m.Find(name(random.IntN(30)))
				if want, ok := model[string(e.Name)]; e.Found != ok || !bytes.Equal(m.Value(&e), want) {
					t.Fatalf("round %d: %s differs from the model", round, e.Name)
				}
				switch growing := round/40%2 == 0; {
				case e.Found && random.IntN(8) == 0:
					m.SetDeadline(&e, enginetest.Start+1)
				case growing:
					model[string(e.Name)] = bytes.Repeat([]byte{byte(round)}, sizes[random.IntN(len(sizes))])
					m.Put(&e, model[string(e.Name)], 0)
				case e.Found:
					delete(model, string(e.Name))
					m.Remove(&e)
				}
			}
			if forms[m.Packed()]++; m.Len() != len(model) {
				t.Fatalf("round %d: %d entries, want %d", round, m.Len(), len(model))
			}
		})
	}
	if len(forms) != 2 {
		t.Errorf("only one form was tested: %v", forms)
	}
}

func TestScanSurvivesChangeOfForm(t *testing.T) {
	const kept = 8
	store := enginetest.Open(t)
	for stopAfter := 1; stopAfter < 12; stopAfter++ {
		edit(t, store, func(m *Map) { put(m, 0, 120) })
		seen, cursor := map[string]int{}, uint64(0)
		step := func(m *Map) { cursor = scan(m, cursor, 10, func(e Entry) { seen[string(e.Name)]++ }) }
		for range stopAfter {
			edit(t, store, step)
		}
		edit(t, store, func(m *Map) {
			for i := kept; i < 120; i++ {
				remove(m, name(i))
			}
		})
		if edit(t, store, step); cursor != 0 {
			t.Fatal("a packed map did not end the scan")
		}
		for i := range kept {
			if times := seen[string(name(i))]; times != 1 {
				t.Errorf("stopping after %d calls, %s came %d times", stopAfter, name(i), times)
			}
		}
	}
}

func TestCursorPastTheEnd(t *testing.T) {
	store := enginetest.Open(t)
	for _, size := range []int{3, 100} {
		edit(t, store, func(m *Map) {
			put(m, 0, size)
			for _, cursor := range []uint64{1 << 53, 1 << 56, 1<<56 + 1, math.MaxUint64} {
				if next := scan(m, cursor, 10, func(e Entry) { t.Errorf("cursor %d gave %s", cursor, e.Name) }); next != 0 {
					t.Errorf("cursor %d led to %d", cursor, next)
				}
			}
		})
	}
}

func TestRandomChoicesAreUniform(t *testing.T) {
	const size, draws = 100, 10_000
	ways := map[string]func(m *Map, count func(Entry)){
		"pick": func(m *Map, count func(Entry)) { count(m.pick()) },
		"sample": func(m *Map, count func(Entry)) {
			for e := range m.Sample(1, size) {
				count(e)
			}
		},
	}
	for way, choose := range ways {
		edit(t, enginetest.Open(t), func(m *Map) {
			put(m, 0, size)
			times := map[string]float64{}
			for range draws {
				choose(m, func(e Entry) { times[string(e.Name)]++ })
			}
			chiSquare := 0.0
			for i := range size {
				chiSquare += math.Pow(times[string(name(i))]-draws/size, 2) / (draws / size)
			}
			// A fair choice gives about 100, and the entry after a random position 10,000.
			if chiSquare > 300 {
				t.Errorf("%s: chi-square is %.0f", way, chiSquare)
			}
		})
	}
}

func TestPicksReachEntriesLeftByAScan(t *testing.T) {
	edit(t, enginetest.Open(t), func(m *Map) {
		put(m, 0, 1000)
		scan(m, 0, 960, func(e Entry) { remove(m, e.Name) })
		m.table.renew()
		seen := map[string]bool{}
		for range 3000 {
			seen[string(m.pick().Name)] = true
		}
		if len(seen) != m.Len() {
			t.Errorf("%d of %d entries were picked", len(seen), m.Len())
		}
	})
}

func TestChurnRenewsRows(t *testing.T) {
	const size = 100
	store := enginetest.Open(t)
	edit(t, store, func(m *Map) { put(m, 0, size) })
	for start := 0; start < 3000; start += size {
		edit(t, store, func(m *Map) {
			if m.table.removed > 10*size {
				t.Fatalf("%d tombstones lie among %d entries", m.table.removed, m.Len())
			}
			put(m, start+size, start+2*size)
			for i := range size {
				remove(m, name(start+i))
			}
		})
	}
}

func TestFloorFollowsAScanThatDeletes(t *testing.T) {
	store := enginetest.Open(t)
	edit(t, store, func(m *Map) { put(m, 0, 2000) })
	var deleted []encoding.Position
	for range 12 {
		edit(t, store, func(m *Map) {
			if passed := len(deleted) - removalsPerRaise; passed >= 0 && m.table.floor <= deleted[passed] {
				t.Fatalf("after %d removals, a scan starts below the last %d", len(deleted), removalsPerRaise)
			}
			scan(m, 0, 100, func(e Entry) {
				deleted = append(deleted, m.txn().Seed().MemberPosition(e.Name))
				remove(m, e.Name)
			})
		})
	}
	edit(t, store, func(m *Map) {
		put(m, 0, 2000)
		found := 0
		if scan(m, 0, math.MaxInt, func(Entry) { found++ }); found != 2000 {
			t.Errorf("a scan finds %d of 2000 entries after they were put back", found)
		}
	})
}
