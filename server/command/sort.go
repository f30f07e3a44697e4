package command

import (
	"iter"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/list"
	"cairn/engine/set"
	"cairn/engine/zset"
)

func init() {
	const categories = CatSet | CatSortedSet | CatList | CatDangerous
	source, patterns := KeyAt(1, RO|Access), KeySpec{Flags: RO | Access}
	register("generic", []Spec{
		{Name: "sort", Arity: -2, Flags: Write | DenyOOM, Categories: categories, Run: sortKey,
			Keys: []KeySpec{source, patterns, {Flags: OW | Update}}, FindKeys: findSortKeys,
			Summary: "Returns or stores the items of a list, set or sorted set in order."},
		{Name: "sort_ro", Arity: -2, Flags: ReadOnly, Categories: categories, Run: sortKey,
			Keys: []KeySpec{source, patterns}, Summary: "Returns what SORT does, and cannot store it."},
	})
}

// findSortKeys finds the source, and the last STORE that is no option's argument.
func findSortKeys(args [][]byte) []KeyRef {
	keys := []KeyRef{{1, RO | Access}}
	for i := 2; i < len(args)-1; i++ {
		switch {
		case Is(args[i], "limit"):
			i += 2
		case Is(args[i], "by") || Is(args[i], "get"):
			i++
		case Is(args[i], "store"):
			i++
			keys = append(keys[:1], KeyRef{i, OW | Update})
		}
	}
	return keys
}

type sortOptions struct {
	descending, alpha bool
	unsorted          bool // a BY pattern has no star
	by                *sortPattern
	get               []sortPattern
	offset, count     int64
	storeAt           int // the index of the destination, or zero
}

func parseSort(c *Call) (s sortOptions, err error) {
	s.count = -1
	for o := c.Options(2); o.More() && err == nil; {
		switch word := string(o.Word()); {
		case word == "asc" || word == "desc":
			s.descending = word == "desc"
		case word == "alpha":
			s.alpha = true
		case word == "limit" && o.Left() >= 2:
			if s.offset, err = o.Int(); err == nil {
				s.count, err = o.Int()
			}
		case word == "store" && c.Spec.Is(Write):
			s.storeAt = o.At
			_, err = o.Next()
		case word == "by" && o.More():
			by := takeSortPattern(&o)
			s.by, s.unsorted = &by, s.unsorted || !by.starred
		case word == "get" && o.More():
			s.get = append(s.get, takeSortPattern(&o))
		default:
			err = ErrSyntax
		}
	}
	return s, err
}

// window returns the part of size items that LIMIT selects.
func (s *sortOptions) window(size int) (skip, n int) {
	skip, n = min(max(int(s.offset), 0), size), math.MaxInt
	if s.count >= 0 {
		n = int(s.count)
	}
	return skip, min(n, size-skip)
}

func sortKey(c *Call) error {
	s, err := parseSort(c)
	if err != nil {
		return err
	}
	k := c.Read(1)
	if s.unsorted && k.Type() == encoding.Set && (s.storeAt != 0 || c.Origin == FromScript) {
		// A set has no order of its own, and what is stored must not depend on chance.
		s.unsorted, s.alpha, s.by = false, true, nil
	}
	size, walk, err := openSortSource(k)
	if err != nil {
		return err
	}
	skip, n := s.window(size)
	items := walk(skip, n, s.descending)
	if !s.unsorted {
		if items, err = s.order(c, walk(0, size, false), skip, n); err != nil {
			return err
		}
	}
	n *= max(len(s.get), 1)
	if s.storeAt == 0 {
		c.Reply.Array(n)
		for value := range s.output(c, items) {
			value.reply(c)
		}
		return nil
	}
	v := c.Txn.NewValue(encoding.List)
	result := list.Open(v)
	defer result.Close()
	for value := range s.output(c, items) {
		if limit := c.Txn.SortBytes(); value.size > limit {
			return Errorf("SORT cannot store an item longer than its limit of %d MiB", limit>>20)
		}
		result.Push(list.Right, value.whole())
	}
	result.Save()
	publishResult(c.Key(s.storeAt), v, engine.ClassList, "sortstore")
	c.Reply.Count(n)
	return nil
}

// output yields what GET selects for each item.
func (s *sortOptions) output(c *Call, items iter.Seq[[]byte]) iter.Seq[sortValue] {
	patterns := s.get
	if len(patterns) == 0 {
		patterns = []sortPattern{{self: true}}
	}
	return func(yield func(sortValue) bool) {
		for item := range items {
			for i := range patterns {
				if !yield(patterns[i].lookup(c, item)) {
					return
				}
			}
		}
	}
}

// sortWalk yields n items in a collection's own order, after skipping some.
type sortWalk func(skip, n int, reverse bool) iter.Seq[[]byte]

func openSortSource(k *engine.Key) (size int, walk sortWalk, err error) {
	switch k.Type() {
	case encoding.List:
		l := list.Open(&k.Value)
		return l.Len(), func(skip, n int, reverse bool) iter.Seq[[]byte] {
			end := list.Left
			if reverse {
				end = list.Right
			}
			return func(yield func([]byte) bool) {
				l.Walk(end, skip, n)(func(_ int, item []byte) bool { return yield(item) })
			}
		}, nil
	case encoding.ZSet:
		z := zset.Of(&k.Value)
		return z.Len(), func(skip, n int, reverse bool) iter.Seq[[]byte] {
			span := zset.Span{To: z.Len()}.Limit(int64(skip), int64(n), reverse)
			return func(yield func([]byte) bool) {
				z.Range(span, reverse)(func(name []byte, _ float64) bool { return yield(name) })
			}
		}, nil
	}
	s, err := set.Open(k)
	return s.Len(), func(skip, n int, _ bool) iter.Seq[[]byte] {
		return func(yield func([]byte) bool) {
			seen := 0
			for name := range s.All() {
				if seen++; seen > skip+n || seen > skip && !yield(name) {
					return
				}
			}
		}
	}, err
}
