package command

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"cairn/encoding/number"
	"cairn/engine"
)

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
	wanted, limit, heldBytes, seen := skip+n, c.Txn.SortBytes(), 0, 0
	trim := func() {
		slices.SortFunc(held, s.compare)
		for _, item := range held[wanted:] {
			heldBytes -= item.size()
		}
		held = slices.Delete(held, wanted, len(held))
	}
	for name := range items {
		item, text, err := s.weigh(c, name)
		if err != nil {
			return nil, err
		}
		size := item.size() + text.size // known before a long text is read
		if spare := len(held) - 2*wanted; spare >= 16 || spare >= 0 && heldBytes+size > limit {
			trim()
		}
		if heldBytes += size; heldBytes > limit {
			return nil, Errorf("SORT would hold more than its limit of %d MiB; ask for fewer items with LIMIT", limit>>20)
		}
		seen++
		item.text, item.sequence = text.clone(), seen
		held = append(held, item)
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
// that comes before every text. It leaves the item's text for the caller to read.
func (s *sortOptions) weigh(c *Call, name []byte) (item sortItem, text sortValue, err error) {
	item.name = bytes.Clone(name)
	by := sortValueOf(item.name)
	if s.by != nil {
		by = s.by.lookup(c, name)
	}
	switch {
	case !by.found:
	case !s.alpha:
		ok := by.size <= engine.MaxRowBytes
		if ok {
			item.weight, ok = number.ParseFloat(by.whole())
		}
		if !ok {
			err = Error("ERR One or more scores can't be converted into double")
		}
	case s.by != nil:
		item.weight, text = 1, by
	}
	return item, text, err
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
