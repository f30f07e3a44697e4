package command

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"math"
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
	const overhead = 80
	return overhead + len(i.name) + len(i.text)
}

// heldItem is small to move, and its lead settles most comparisons.
type heldItem struct {
	lead uint64
	*sortItem
}

// order sorts items, and returns n of them after skipping some. It holds only
// those that may still be among the first skip+n, so with a LIMIT the input may
// be of any size.
func (s *sortOptions) order(c *Call, items iter.Seq[[]byte], skip, n int) (iter.Seq[[]byte], error) {
	var held []heldItem
	cutoff := uint64(math.MaxUint64) // no item with a greater lead is wanted
	wanted, limit, heldBytes, seen := skip+n, c.Txn.SortBytes(), 0, 0
	trim := func() {
		slices.SortFunc(held, func(a, b heldItem) int {
			if a.lead != b.lead {
				return cmp.Compare(a.lead, b.lead)
			}
			return s.compare(a.sortItem, b.sortItem)
		})
		for _, item := range held[wanted:] {
			heldBytes -= item.size()
		}
		held = slices.Delete(held, wanted, len(held))
		if wanted > 0 {
			cutoff = held[wanted-1].lead
		}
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
		if heldBytes+size > limit {
			return nil, Errorf("SORT would hold more than its limit of %d MiB; ask for fewer items with LIMIT", limit>>20)
		}
		item.text = text.clone()
		if lead := s.lead(&item); lead <= cutoff {
			seen, heldBytes = seen+1, heldBytes+size
			held = append(held, heldItem{lead, &sortItem{bytes.Clone(name), item.text, item.weight, seen}})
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
// that comes before every text. It leaves the item's text for the caller to read.
func (s *sortOptions) weigh(c *Call, name []byte) (item sortItem, text sortValue, err error) {
	item.name = name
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

// lead returns a number that is lower only for an item that comes earlier.
func (s *sortOptions) lead(item *sortItem) (lead uint64) {
	var start [8]byte
	switch {
	case !s.alpha:
		lead = number.Sortable(item.weight)
	case s.by != nil:
		copy(start[:], item.text)
	default:
		copy(start[:], item.name)
	}
	if lead |= binary.BigEndian.Uint64(start[:]); s.descending {
		return ^lead
	}
	return lead
}

// compare breaks ties by name, except those between ALPHA weights, which keep
// the order of the source.
func (s *sortOptions) compare(a, b *sortItem) int {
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
