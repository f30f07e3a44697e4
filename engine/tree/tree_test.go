package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
)

// memRows is Rows in a map, with a count of the calls.
type memRows struct {
	rows          map[string][]byte
	reads, writes int
}

func newRows() *memRows { return &memRows{rows: map[string][]byte{}} }

func (m *memRows) Row(key []byte) ([]byte, bool) {
	m.reads++
	value, ok := m.rows[string(key)]
	return value, ok
}

func (m *memRows) PutRow(key, value []byte) {
	m.writes++
	m.rows[string(key)] = bytes.Clone(value)
}

func (m *memRows) DeleteRow(key []byte) { delete(m.rows, string(key)) }

type pair struct{ key, value []byte }

func (p pair) is(key, value []byte) bool {
	return bytes.Equal(p.key, key) && bytes.Equal(p.value, value)
}

func mustCheck(t *testing.T, tr *Tree, rows *memRows) {
	t.Helper()
	if owned, err := tr.Check(); err != nil || owned != len(rows.rows) {
		t.Fatalf("Check() = %d, %v with %d rows stored", owned, err, len(rows.rows))
	}
}

func mustYield(t *testing.T, got iter.Seq2[[]byte, []byte], want []pair) {
	t.Helper()
	n := 0
	for key, value := range got {
		if n == len(want) || !want[n].is(key, value) {
			t.Fatalf("entry %d of %d is wrong: %.20q", n, len(want), key)
		}
		n++
	}
	if n != len(want) {
		t.Fatalf("got %d entries, want %d", n, len(want))
	}
}

func number(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// randomBytes is mostly short, and sometimes long with a long shared prefix.
func randomBytes(r *rand.Rand) []byte {
	padding := 0
	switch n := r.IntN(1000); {
	case n < 2:
		padding = chunkBytes - 2 + r.IntN(3)*chunkBytes/2
	case n < 100:
		padding = r.IntN(200)
	case n < 105:
		return nil
	}
	return fmt.Append(bytes.Repeat([]byte{'5'}, padding), r.IntN(3000))
}

func TestAgainstSlice(t *testing.T) {
	options := []Options{
		{},
		{InlineBytes: 1, PageBytes: 48, SpillBytes: 20},
		{InlineBytes: 4096, PageBytes: 100, SpillBytes: 150},
		{InlineBytes: 64, PageBytes: 200, SpillBytes: 60},
	}
	for seed := range 16 {
		keyed, opts := seed%2 == 0, options[seed/2%len(options)]
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := model{T: t, r: rand.New(rand.NewPCG(uint64(seed), 0)), keyed: keyed}
			rows := newRows()
			m.tree = Open(rows, []byte("p"), nil, opts)
			for i := range 9000 {
				if growing := i%3000 < 1800; m.r.IntN(10) < 8 == growing || len(m.want) == 0 {
					m.add()
				} else {
					m.change()
				}
				if i%[]int{7, 1000}[seed/8] == 0 {
					header := m.tree.AppendHeader(nil)
					m.tree.Close()
					m.tree = Open(rows, []byte("p"), header, opts)
				}
				if i%150 == 0 {
					mustCheck(t, m.tree, rows)
					m.compare()
				}
			}
			m.tree.DeleteRange(0, m.tree.Len())
			if len(rows.rows) > 0 || len(m.tree.Header()) > 0 || !m.tree.Inline() {
				t.Fatalf("an emptied tree keeps %d rows and header %q", len(rows.rows), m.tree.Header())
			}
		})
	}
}

// model applies random operations to a tree and to a slice.
type model struct {
	*testing.T
	r     *rand.Rand
	keyed bool
	tree  *Tree
	want  []pair
}

func (m *model) search(key []byte) (int, bool) {
	return slices.BinarySearchFunc(m.want, key, func(p pair, key []byte) int { return bytes.Compare(p.key, key) })
}

func (m *model) add() {
	value := randomBytes(m.r)
	if !m.keyed {
		rank := []int{0, len(m.want), m.r.IntN(len(m.want) + 1)}[m.r.IntN(3)]
		m.tree.InsertAt(rank, value)
		m.want = slices.Insert(m.want, rank, pair{nil, value})
		return
	}
	key := randomBytes(m.r)
	rank, found := m.search(key)
	if got, ok := m.tree.Rank(key); got != rank || ok != found {
		m.Fatalf("Rank = %d, %v, want %d, %v", got, ok, rank, found)
	}
	if got, ok := m.tree.Get(key); ok != found || ok && !bytes.Equal(got, m.want[rank].value) {
		m.Fatalf("Get = %.20q, %v", got, ok)
	}
	if m.tree.Put(key, value) == found {
		m.Fatalf("Put reports added = %v", found)
	}
	if !found {
		m.want = slices.Insert(m.want, rank, pair{key: key})
	}
	m.want[rank].value = value
}

func (m *model) change() {
	rank := m.r.IntN(len(m.want))
	if !m.want[rank].is(m.tree.At(rank)) {
		m.Fatalf("At(%d) is wrong", rank)
	}
	end := rank + 1
	switch n := m.r.IntN(200); {
	case n < 30:
		m.want[rank].value, end = randomBytes(m.r), rank
		m.tree.SetAt(rank, m.want[rank].value)
	case n < 31:
		end += m.r.IntN(len(m.want) - rank)
		m.tree.DeleteRange(rank, end)
	case n < 120 && m.keyed:
		if key, _ := m.tree.At(rank); !m.tree.Delete(key) || m.tree.Delete(m.want[rank].key) {
			m.Fatal("Delete must succeed exactly once")
		}
	default:
		m.tree.DeleteAt(rank)
	}
	m.want = slices.Delete(m.want, rank, end)
}

func (m *model) compare() {
	if m.tree.Len() != len(m.want) || Len(m.tree.Header()) != len(m.want) {
		m.Fatalf("Len = %d, want %d", m.tree.Len(), len(m.want))
	}
	rank := m.r.IntN(len(m.want) + 1)
	mustYield(m.T, m.tree.Ascend(rank), m.want[rank:])
	below := slices.Clone(m.want[:rank])
	slices.Reverse(below)
	mustYield(m.T, m.tree.Descend(rank-1), below)
	if m.keyed {
		key := randomBytes(m.r)
		rank, _ = m.search(key)
		mustYield(m.T, m.tree.From(key), m.want[rank:])
	}
}

func TestEndsLeaveFullPages(t *testing.T) {
	for _, end := range []int{0, 1} {
		rows := newRows()
		tr := Open(rows, nil, nil, Options{})
		for i := range 30_000 {
			tr.InsertAt(end*i, number(i))
		}
		mustCheck(t, tr, rows)
		if full := 30_000 * 10 / defaultPageBytes; len(rows.rows) > full*105/100 {
			t.Errorf("%d rows hold what fits in %d", len(rows.rows), full)
		}
	}
}

func TestKilobyteItemCostsOneRow(t *testing.T) {
	rows := newRows()
	tr := Open(rows, nil, nil, Options{})
	for i := range 50 {
		tr.InsertAt(i, make([]byte, 1024))
	}
	if rows.writes != 50 {
		t.Errorf("50 items took %d writes", rows.writes)
	}
}

func TestNeighboursShareTheirPages(t *testing.T) {
	rows := newRows()
	tr := Open(rows, nil, nil, Options{})
	for i := range 50_000 {
		tr.Put(number(i), nil)
	}
	mustCheck(t, tr, rows)
	if rows.writes > 3*len(rows.rows) {
		t.Errorf("%d rows took %d writes", len(rows.rows), rows.writes)
	}
	rows.reads = 0
	for rank := range tr.Len() {
		tr.At(rank)
	}
	if rows.reads > len(rows.rows) {
		t.Errorf("%d rows took %d reads", len(rows.rows), rows.reads)
	}
}

func TestThinnedTreeShrinks(t *testing.T) {
	rows := newRows()
	tr := Open(rows, nil, nil, Options{})
	r := rand.New(rand.NewPCG(1, 1))
	for _, i := range r.Perm(20_000) {
		tr.Put(number(i), nil)
	}
	for tr.Len() > 10 {
		tr.DeleteAt(r.IntN(tr.Len()))
		if full := 1 + tr.Len()*10/defaultPageBytes; tr.Len()%1000 == 0 && len(rows.rows) > 4*full {
			t.Fatalf("%d rows hold what fits in %d", len(rows.rows), full)
		}
	}
	if !tr.Inline() || len(rows.rows) > 0 {
		t.Errorf("10 entries keep %d rows", len(rows.rows))
	}
}

func TestDeleteRangeSkipsLeaves(t *testing.T) {
	rows := newRows()
	tr := Open(rows, nil, nil, Options{})
	for i := range 100_000 {
		tr.Put(number(i), nil)
	}
	rows.reads, rows.writes = 0, 0
	tr.DeleteRange(1, tr.Len()-1)
	if rows.reads > 60 || rows.writes > 20 || !tr.Inline() {
		t.Errorf("%d reads, %d writes, inline %v", rows.reads, rows.writes, tr.Inline())
	}
	mustCheck(t, tr, rows)
	mustYield(t, tr.Ascend(0), []pair{{key: number(0)}, {key: number(99_999)}})
}

func TestLongKeysKeepTreeShallow(t *testing.T) {
	for _, shared := range []int{1200, 5000} {
		rows := newRows()
		tr := Open(rows, nil, nil, Options{})
		for _, i := range rand.New(rand.NewPCG(2, 2)).Perm(2000) {
			tr.Put(append(make([]byte, shared), number(i)...), nil)
		}
		mustCheck(t, tr, rows)
		if tr.height > 6 {
			t.Errorf("height is %d with %d shared bytes", tr.height, shared)
		}
	}
}

func TestCheckFindsDamage(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"entry lost": func(page []byte) []byte { return page[10:] },
		"cut short":  func(page []byte) []byte { return page[:len(page)-1] },
		"disorder":   func(page []byte) []byte { return slices.Concat(page[10:], page[:10]) },
	} {
		rows := newRows()
		tr := Open(rows, nil, nil, Options{})
		for i := range 500 {
			tr.Put(number(i), nil)
		}
		rows.PutRow(number(1), damage(rows.rows[string(number(1))]))
		if _, err := tr.Check(); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: Check returned %v", name, err)
		}
	}
}

// FuzzCheck holds that a tree which passes Check can be read to its end.
func FuzzCheck(f *testing.F) {
	rows := newRows()
	tr := Open(rows, nil, nil, Options{PageBytes: 64, SpillBytes: 7})
	for i := range 200 {
		tr.Put(number(i)[i%2:], nil)
		if i%50 == 0 {
			f.Add(tr.AppendHeader(nil))
		}
	}
	f.Add(tr.AppendHeader(nil))
	f.Fuzz(func(t *testing.T, header []byte) {
		tr := Open(rows, nil, header, Options{})
		if _, err := tr.Check(); err != nil {
			return
		}
		n := 0
		for range tr.Ascend(0) {
			n++
		}
		if n != tr.Len() {
			t.Errorf("read %d of %d entries", n, tr.Len())
		}
	})
}

func BenchmarkRank(b *testing.B) {
	tr := Open(newRows(), nil, nil, Options{})
	for i := range 1_000_000 {
		tr.Put(number(i), nil)
	}
	key := number(0)
	for i := uint64(0); b.Loop(); i++ {
		binary.BigEndian.PutUint64(key, i*7919%1_000_000)
		tr.Rank(key)
	}
}

func TestHeadsReadNoLongValue(t *testing.T) {
	rows := newRows()
	tr := Open(rows, nil, nil, Options{})
	long := bytes.Repeat([]byte("0123456789"), chunkBytes)
	tr.Put(number(0), long)
	tr.Put(number(1), []byte("short"))
	want := []pair{{number(0), long[:ValueHeadBytes]}, {number(1), []byte("short")}}
	rows.reads = 0
	mustYield(t, tr.AscendHeads(0), want)
	if !want[0].is(tr.HeadAt(0)) || rows.reads != 0 {
		t.Errorf("the head is wrong, or took %d reads", rows.reads)
	}
	mustCheck(t, tr, rows)
}
