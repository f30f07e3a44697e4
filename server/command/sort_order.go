package command

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"cairn/encoding/number"
)

// maxSortBytes bounds what SORT holds in memory.
const maxSortBytes = 128 << 20

// sortItem is an item with what it is compared by.
type sortItem struct {
	name     []byte
	text     []byte // for ALPHA
	weight   float64
	sequence int
}

func (i *sortItem) size() int {
	const overhead = 64
	return overhead + len(i.name) + len(i.text)
}

// order sorts items, and returns n of them after skipping some. It holds only
// those that may still be among the first skip+n, so with a LIMIT the input may
// be of any size.
func (s *sortOptions) order(c *Call, items iter.Seq[[]byte], skip, n int) (iter.Seq[[]byte], error) {
	var held []sortItem
	wanted, heldBytes, seen := skip+n, 0, 0
	trim := func() {
		slices.SortFunc(held, s.compare)
		for _, item := range held[wanted:] {
			heldBytes -= item.size()
		}
		held = slices.Delete(held, wanted, len(held))
	}
	for name := range items {
		item, err := s.weigh(c, name)
		if err != nil {
			return nil, err
		}
		seen++
		item.sequence = seen
		held, heldBytes = append(held, item), heldBytes+item.size()
		if len(held) > 2*wanted+16 {
			trim()
		}
		if heldBytes > maxSortBytes {
			return nil, Errorf("SORT would hold more than its limit of %d MiB; ask for fewer items with LIMIT", maxSortBytes>>20)
		}
	}
	trim()
	return func(yield func([]byte) bool) {
		for _, item := range held[skip:] {
			if !yield(item.name) {
				return
			}
		}
	}, nil
}

// weigh gives an item whose BY key is missing the weight 0, or with ALPHA one
// that comes before every text.
func (s *sortOptions) weigh(c *Call, name []byte) (item sortItem, err error) {
	item.name = bytes.Clone(name)
	by, found := item.name, true
	if s.by != nil {
		by, found = s.by.lookup(c, name)
	}
	switch {
	case !found:
	case !s.alpha:
		var ok bool
		if item.weight, ok = number.ParseFloat(by); !ok {
			err = Error("ERR One or more scores can't be converted into double")
		}
	case s.by != nil:
		item.weight, item.text = 1, bytes.Clone(by)
	}
	return item, err
}

// compare breaks ties by name, except those between ALPHA weights, which keep
// the order of the source.
func (s *sortOptions) compare(a, b sortItem) int {
	order := cmp.Compare(a.weight, b.weight)
	switch {
	case order != 0:
	case s.alpha && s.by != nil:
		order = bytes.Compare(a.text, b.text)
	default:
		order = bytes.Compare(a.name, b.name)
	}
	if s.descending {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.sequence, b.sequence))
}
