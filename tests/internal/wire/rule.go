package wire

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Order says which part of a reply may come in any order.
type Order int

// The list that Unordered and Pairs apply to is the reply itself, or the items of a scan's page.
const (
	Ordered   Order = iota
	Unordered       // the items of the list
	Pairs           // the name-value pairs of the list, flat or nested
	Deep            // the items of every aggregate, at any depth
)

// Detail says how much of a reply is compared. Errors are always compared in full.
type Detail int

// The levels of detail.
const (
	Everything Detail = iota
	Shape             // types and lengths at every depth
	KindOnly          // the type of the outermost value
)

// Rule says when two replies count as the same. The zero Rule asks for equality.
type Rule struct {
	Order  Order
	Detail Detail
	Within float64 // how far apart two numbers may be
}

// ParseMark applies a mark such as `@unordered` or `@within=5` to the rule.
func (r *Rule) ParseMark(mark string) (err error) {
	switch name, value, _ := strings.Cut(mark, "="); name {
	case "@unordered":
		r.Order = Unordered
	case "@pairs":
		r.Order = Pairs
	case "@deep":
		r.Order = Deep
	case "@shape":
		r.Detail = Shape
	case "@kind":
		r.Detail = KindOnly
	case "@within":
		r.Within, err = strconv.ParseFloat(value, 64)
	default:
		err = fmt.Errorf("unknown mark %s", mark)
	}
	return err
}

// Match reports whether two replies are the same under the rule.
func (r Rule) Match(a, b Value) bool {
	return r.near(r.Normalize(a), r.Normalize(b))
}

// Normalize puts v in the order that the rule compares in, and blanks what the rule ignores.
func (r Rule) Normalize(v Value) Value {
	switch {
	case r.Detail == KindOnly && v.Kind != Error:
		return blank(Value{Kind: v.Kind})
	case r.Detail == Shape:
		v = v.Transform(blank)
	}
	switch {
	case r.Order == Ordered:
		return v
	case r.Order == Deep:
		return v.Transform(Value.Sorted)
	case len(v.Items) == 2 && v.Items[0].Kind == Bulk && v.Items[1].Kind == Array:
		v.Items = []Value{v.Items[0], r.sortList(v.Items[1])}
		return v
	default:
		return r.sortList(v)
	}
}

func blank(v Value) Value {
	switch v.Kind {
	case Error:
	case Integer, Double:
		v.Text = "0"
	default:
		v.Text = ""
	}
	return v
}

func (r Rule) sortList(v Value) Value {
	if r.Order == Pairs && len(v.Items) > 0 && !v.Items[0].IsAggregate() {
		return v.sortedInGroups(2)
	}
	return v.Sorted()
}

// Sorted returns v with its items in a canonical order. A map's entries stay whole.
func (v Value) Sorted() Value {
	if v.Kind == Map {
		return v.sortedInGroups(2)
	}
	return v.sortedInGroups(1)
}

func (v Value) sortedInGroups(size int) Value {
	groups := slices.SortedFunc(slices.Chunk(v.Items, size), func(a, b []Value) int {
		return slices.CompareFunc(a, b, compare)
	})
	v.Items = slices.Concat(groups...)
	return v
}

func compare(a, b Value) int {
	if order := strings.Compare(a.Text, b.Text); order != 0 {
		return order
	}
	if a.Kind != b.Kind {
		return int(a.Kind) - int(b.Kind)
	}
	return slices.CompareFunc(a.Items, b.Items, compare)
}

func (r Rule) near(a, b Value) bool {
	if a.Kind != b.Kind || !slices.EqualFunc(a.Items, b.Items, r.near) {
		return false
	}
	if a.Text == b.Text {
		return true
	}
	// Negative integers are codes, such as TTL's -1 and -2, and never close to anything.
	isCode := a.Kind == Integer && min(a.Int(), b.Int()) < 0
	x, errX := strconv.ParseFloat(a.Text, 64)
	y, errY := strconv.ParseFloat(b.Text, 64)
	return r.Within > 0 && !isCode && errX == nil && errY == nil && math.Abs(x-y) <= r.Within
}
