package stream

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
)

var groupName, oneField = []byte("g"), [][]byte{[]byte("field"), []byte("value")}

// edit runs work on the test's one stream and its one group, and saves both.
func edit(store *enginetest.Store, work func(*Stream, *Group)) {
	store.Do(func(txn *engine.Txn) {
		v, _ := txn.Key(0, []byte("s")).As(encoding.Stream)
		s := Open(v)
		defer s.Close()
		g := s.Group(groupName)
		if g == nil {
			g = s.CreateGroup(groupName)
		}
		defer g.Close()
		work(s, g)
		g.Save()
		s.Save()
	})
}

func add(s *Stream, n int) {
	for range n {
		s.Append(ID{Ms: s.LastID.Ms + 1}, oneField)
	}
}

func join(g *Group, name string) *Consumer {
	c, _ := g.Join([]byte(name), enginetest.Start)
	c.Save()
	return &c
}

func countRows(s *Stream) (n int) {
	for range s.v.RowKeys(nil, nil) {
		n++
	}
	return n
}

func TestPendingEntriesAgainstMap(t *testing.T) {
	store, random := enginetest.Open(t), rand.New(rand.NewPCG(3, 4))
	owners := map[uint64]string{} // by the ID's first part; empty if released
	for step := range 300 {
		edit(store, func(s *Stream, g *Group) {
			add(s, 20)
			name := fmt.Sprint("consumer-", random.IntN(60))
			c, now := join(g, name), enginetest.Start+int64(step)
			for e := range c.ReadNew(random.IntN(40), false, now).Entries() {
				owners[e.ID.Ms] = name
			}
			for range 20 {
				id := ID{Ms: 1 + random.Uint64N(s.LastID.Ms)}
				_, pending := owners[id.Ms]
				switch random.IntN(3) {
				case 0:
					if g.Ack(id) != pending {
						t.Fatalf("step %d: Ack(%v) is not %v", step, id, pending)
					}
					delete(owners, id.Ms)
				case 1:
					g.Release(id, 0)
					owners[id.Ms] = ""
				default:
					c.Claim(id, Claim{Now: now, DeliveredAt: now, Force: true})
					owners[id.Ms] = name
				}
			}
			if random.IntN(10) == 0 {
				c.Delete()
				maps.DeleteFunc(owners, func(_ uint64, owner string) bool { return owner == name })
			}
		})
	}
	store.Reopen()
	edit(store, func(_ *Stream, g *Group) {
		got := map[uint64]string{}
		var before int64
		for p := range g.PendingByTime() {
			if p.DeliveredAt < before {
				t.Fatalf("%v is out of order", p)
			}
			got[p.ID.Ms], before = string(g.OwnerName(p)), p.DeliveredAt
		}
		if !maps.Equal(got, owners) {
			t.Errorf("%d pending entries differ from the %d of the model", len(got), len(owners))
		}
	})
}

func TestQueueKeepsItsSize(t *testing.T) {
	store := enginetest.Open(t)
	var rows []int
	for range 60 {
		edit(store, func(s *Stream, g *Group) {
			add(s, 200)
			for e := range join(g, "c").ReadNew(math.MaxInt, false, enginetest.Start).Entries() {
				g.Ack(e.ID)
			}
			s.Trim(Trim{MaxLen: 1000, Approximate: true})
			rows = append(rows, countRows(s))
		})
	}
	if early, late := rows[10], slices.Max(rows[10:]); late > early*5/4 {
		t.Errorf("the queue grew from %d rows to %d", early, late)
	}
}

func TestHugeTrimKeepsGroups(t *testing.T) {
	const entries, kept, pending = 70_000, 150, 500
	store := enginetest.Open(t)
	edit(store, func(s *Stream, g *Group) {
		add(s, entries)
		join(g, "c").ReadNew(pending, false, enginetest.Start)
	})
	edit(store, func(s *Stream, _ *Group) {
		s.Trim(Trim{MaxLen: kept})
		if held := s.v.Txn().HeldBytes(); held > 100<<10 {
			t.Errorf("the transaction holds %d bytes", held)
		}
	})
	edit(store, func(s *Stream, g *Group) {
		if s.Len() != kept || s.FirstID().Ms != entries-kept+1 || g.PendingLen() != pending {
			t.Errorf("got %d entries from %v, and %d pending", s.Len(), s.FirstID(), g.PendingLen())
		}
	})
}

func TestAckedTrimSparesWhatAnyGroupHasPending(t *testing.T) {
	const entries = 3 * stepEntries
	store, random := enginetest.Open(t), rand.New(rand.NewPCG(5, 6))
	edit(store, func(s *Stream, g *Group) {
		add(s, entries)
		other := s.CreateGroup([]byte("other"))
		defer other.Close()
		for _, g := range []*Group{g, other} {
			for e := range join(g, "c").ReadNew(entries, false, enginetest.Start).Entries() {
				if random.IntN(3) > 0 {
					g.Ack(e.ID)
				}
			}
			g.Save()
		}
		for range entries / 10 { // which leaves some pending
			s.Delete(ID{Ms: random.Uint64N(entries)}, KeepRefs)
		}
	})
	for _, bound := range []ID{{Ms: 2}, {Ms: 9}, {Ms: 300}, {Ms: entries - 5}} {
		edit(store, func(s *Stream, _ *Group) {
			var want, got []ID
			for e := range s.All().Entries() {
				if !e.ID.Less(bound) || s.referenced(e.ID) {
					want = append(want, e.ID)
				}
			}
			s.Trim(Trim{ByID: true, MinID: bound, Refs: OnlyAcked})
			for e := range s.All().Entries() {
				got = append(got, e.ID)
			}
			if !slices.Equal(got, want) {
				t.Errorf("a trim up to %v left %d entries, want %d", bound, len(got), len(want))
			}
		})
	}
}

func TestHugeGroupGoesInBoundedMemory(t *testing.T) {
	const consumers = 80_000
	store, name := enginetest.Open(t), []byte("huge")
	edit(store, func(s *Stream, _ *Group) {
		add(s, 1000)
		g := s.CreateGroup(name)
		defer g.Close()
		for i := range consumers {
			join(g, fmt.Sprint(i)).ReadNew(1, false, enginetest.Start)
		}
		g.Save()
	})
	edit(store, func(s *Stream, _ *Group) {
		g := s.Group(name)
		defer g.Close()
		g.Destroy()
		if held := s.v.Txn().HeldBytes(); held > 8<<20 {
			t.Errorf("the transaction holds %d bytes", held)
		}
	})
}

func TestReceiptsExpire(t *testing.T) {
	const producers, each = 30, 40
	store := enginetest.Open(t)
	ledger := func(work func(*Ledger)) {
		edit(store, func(s *Stream, _ *Group) {
			l := s.Ledger()
			defer l.Close()
			work(l)
			l.Save()
		})
	}
	ledger(func(l *Ledger) {
		l.stream.Retention = Retention{Seconds: 10, PerProducer: each}
		for p := range producers {
			for token := range each + 5 {
				id := ID{uint64(enginetest.Start + int64(p)*1000), uint64(token)}
				l.Record(Receipt{fmt.Append(nil, p), fmt.Append(nil, token), id})
			}
		}
	})
	store.Advance(30_500)
	ledger(func(l *Ledger) {
		for receipt, want := range map[[2]string]bool{{"20", "44"}: false, {"21", "4"}: false, {"21", "5"}: true} {
			if _, got := l.Find([]byte(receipt[0]), []byte(receipt[1]), store.Now()); got != want {
				t.Errorf("Find(%v) = %v", receipt, got)
			}
		}
	})
	for _, left := range []int{9, 0} {
		store.Tidy()
		store.Check()
		ledger(func(l *Ledger) {
			if l.ProducerLen() != left || l.Len() != left*each {
				t.Errorf("%d producers have %d receipts, want %d producers", l.ProducerLen(), l.Len(), left)
			}
		})
		store.Advance(10_000)
	}
}

func TestAuditFindsDamage(t *testing.T) {
	for name, damage := range map[string]func(*Stream, *Group){
		"stray row":  func(s *Stream, _ *Group) { s.v.PutRow([]byte("stray"), nil) },
		"first ID":   func(s *Stream, _ *Group) { s.firstID.Seq++ },
		"time index": func(_ *Stream, g *Group) { g.byTime.DeleteAt(0) },
		"lost name":  func(s *Stream, g *Group) { s.v.DeleteRow(g.nameKey(1)) },
	} {
		enginetest.Open(t).Do(func(txn *engine.Txn) {
			s := Open(txn.NewValue(encoding.Stream))
			g := s.CreateGroup(groupName)
			add(s, 3)
			join(g, "c").ReadNew(3, false, enginetest.Start)
			damage(s, g)
			g.Save()
			s.Save()
			if check(s.v) == nil {
				t.Errorf("%s: the audit found nothing", name)
			}
		})
	}
}

func FuzzParseID(f *testing.F) {
	f.Add("1-2", "1-300")
	f.Add("18446744073709551615", " +7--0")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, _ := ParseID([]byte(first), 0)
		b, _ := ParseID([]byte(second), math.MaxUint64)
		if again, ok := ParseID(a.Append(nil), 1); !ok || again != a || decodeID(appendID(nil, a)) != a {
			t.Errorf("%v does not survive printing or storing", a)
		}
		if a.Less(b) != (bytes.Compare(appendID(nil, a), appendID(nil, b)) < 0) {
			t.Errorf("the keys of %v and %v are in the wrong order", a, b)
		}
	})
}

func TestClaimStopsAtTheFirstEntryNotIdle(t *testing.T) {
	edit(enginetest.Open(t), func(s *Stream, g *Group) {
		add(s, 3)
		c := join(g, "c")
		c.ReadNew(2, false, 1000)
		c.ReadNew(1, false, 2000)
		s.Trim(Trim{MaxLen: 1})
		// Only a walk past the two trimmed entries would come to 2500.
		if claimed, nextAt := c.ClaimIdle(500, 10, 1100); len(claimed) != 0 || nextAt != 1500 {
			t.Errorf("claimed %v, with the next at %d; want none, and 1500", claimed, nextAt)
		}
		if claimed, _ := c.ClaimIdle(500, 10, 2500); len(claimed) != 1 || claimed[0].ID.Ms != 3 {
			t.Errorf("claimed %v, want the entry that was not trimmed", claimed)
		}
	})
}
