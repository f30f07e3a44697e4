package hash

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"cairn/engine"
	"cairn/engine/enginetest"
)

var key = []byte("h")

func edit(t *testing.T, store *enginetest.Store, work func(*Hash)) {
	t.Helper()
	store.Do(func(txn *engine.Txn) {
		h, err := Open(txn.Key(0, key))
		if err != nil {
			t.Fatal(err)
		}
		work(&h)
		h.Save()
	})
}

func fill(h *Hash, from, to int, deadline engine.Millis) {
	for i := from; i < to; i++ {
		h.Set(fmt.Appendf(nil, "f%d", i), []byte("v"), deadline)
	}
}

type modelField struct {
	value    string
	deadline engine.Millis
}

func TestHashAgreesWithModel(t *testing.T) {
	for seed := range uint64(4) {
		store, random := enginetest.Open(t), rand.New(rand.NewPCG(seed, 0))
		limits := engine.DefaultLimits()
		limits.HashEntries = []int{0, 8, 20, 512}[seed]
		store.SetLimits(limits)
		model := map[string]modelField{}
		for round := range 500 {
			store.Advance(random.Int64N(8))
			maps.DeleteFunc(model, func(_ string, f modelField) bool { return f.deadline != 0 && f.deadline < store.Now() })
			if random.IntN(10) == 0 {
				store.Tidy()
			}
			edit(t, store, func(h *Hash) {
				compare(t, h, model)
				for range random.IntN(1 + round%50/3) {
					change(h, model, random, round)
				}
				compare(t, h, model)
			})
			store.Check()
		}
	}
}

func change(h *Hash, model map[string]modelField, random *rand.Rand, round int) {
	name, value := fmt.Sprint("f", random.IntN(40)), fmt.Sprint(round)
	deadline := h.txn().Now() + 1 + random.Int64N(40)
	if round/100%2 == 1 && random.IntN(4) == 0 {
		deadline = 0
	}
	switch f, choice := h.Find([]byte(name)), random.IntN(4); {
	case f.Found && (choice == 0 || f.Deadline == 0):
		h.Remove(&f)
		delete(model, name)
	case f.Found && choice == 1:
		h.SetDeadline(&f, deadline)
		model[name] = modelField{model[name].value, deadline}
	case choice == 2 && round/100%2 == 1:
		h.Set([]byte(name), []byte(value), KeepDeadline)
		model[name] = modelField{value, model[name].deadline}
	default:
		h.Set([]byte(name), []byte(value), deadline)
		model[name] = modelField{value, deadline}
	}
}

func compare(t *testing.T, h *Hash, model map[string]modelField) {
	t.Helper()
	ways := map[string]func(yield func(Field) bool){
		"All":    h.All(),
		"Sample": h.Sample(100),
		"Scan":   func(yield func(Field) bool) { h.Scan(0, func(f Field) bool { return !f.Found || yield(f) }) },
	}
	for way, fields := range ways {
		got := map[string]modelField{}
		for f := range fields {
			got[string(f.Name)] = modelField{string(h.Value(&f)), f.Deadline}
		}
		if !maps.Equal(got, model) || h.Len() != len(model) {
			t.Fatalf("%s gave %v and Len %d, want %v", way, got, h.Len(), model)
		}
	}
}

func TestOverdueFieldsAreHiddenUntilSwept(t *testing.T) {
	store := enginetest.Open(t)
	edit(t, store, func(h *Hash) {
		fill(h, 0, 200, 0)
		fill(h, 200, 5000, enginetest.Start+10)
	})
	store.Advance(11)
	edit(t, store, func(h *Hash) {
		if h.Len() != 200 || h.fields.Len() != 5000 {
			t.Errorf("Len is %d of %d stored, want 200 of 5000", h.Len(), h.fields.Len())
		}
		for _, count := range []int{2, 500} {
			for _, f := range slices.AppendSeq(slices.Collect(h.Draw(count)), h.Sample(count)) {
				if f.Deadline != 0 {
					t.Fatal("an expired field was drawn")
				}
			}
		}
	})
	store.Do(func(txn *engine.Txn) { expire(txn.Key(0, key), 100) })
	edit(t, store, func(h *Hash) {
		if h.fields.Len() != 4900 {
			t.Errorf("a step of 100 left %d of 5000 fields", h.fields.Len())
		}
	})
	store.Tidy()
	edit(t, store, func(h *Hash) {
		if h.fields.Len() != 200 || h.value.HasRows() {
			t.Errorf("%d fields are left, want 200 in the record", h.fields.Len())
		}
	})
}

func TestHashGoesWithItsLastLiveField(t *testing.T) {
	store := enginetest.Open(t)
	edit(t, store, func(h *Hash) {
		fill(h, 0, 1, 0)
		fill(h, 1, 1000, enginetest.Start+10)
	})
	store.Advance(11)
	edit(t, store, func(h *Hash) {
		f := h.Find([]byte("f0"))
		h.Remove(&f)
		if h.Save(); h.value.Exists() {
			t.Error("a hash of expired fields exists")
		}
	})
}

func TestSweeperNamesEveryField(t *testing.T) {
	for _, size := range []int{3, 2000} {
		store := enginetest.Open(t)
		edit(t, store, func(h *Hash) { fill(h, 0, size, enginetest.Start+10) })
		store.SetClasses(engine.ClassHash | engine.ClassGeneric | engine.ClassFields)
		var events []string
		named := map[string]bool{}
		store.Observe(func(journal []engine.Change, _ engine.Ticket) {
			for _, change := range journal {
				if change.Kind == engine.Event {
					events = append(events, change.Event)
				}
				for _, field := range change.Fields {
					named[string(field)] = true
				}
			}
		})
		store.Advance(11)
		store.Tidy()
		if events = slices.Compact(events); !slices.Equal(events, []string{"hexpired", "del"}) || len(named) != size {
			t.Errorf("events %v named %d of %d fields", events, len(named), size)
		}
	}
}
