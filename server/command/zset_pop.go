package command

import (
	"cairn/encoding"
	"cairn/engine/zset"
)

func init() {
	const take = RW | Access | Delete
	beforeTimeout := []KeySpec{{Flags: take, Index: 1, Last: -2, Step: 1}}
	register("sorted-set", []Spec{
		{Name: "zpopmin", Arity: -2, Flags: Write | Fast, Keys: FirstKey(take), Run: zpop(false), Summary: "Removes and returns the members with the lowest scores."},
		{Name: "zpopmax", Arity: -2, Flags: Write | Fast, Keys: FirstKey(take), Run: zpop(true), Summary: "Removes and returns the members with the highest scores."},
		{Name: "zmpop", Arity: -4, Flags: Write, Keys: []KeySpec{CountedKeys(1, take)}, Run: zmpop, Summary: "Pops members from the first of several sorted sets that has any."},
		{Name: "bzpopmin", Arity: -3, Flags: Write | Blocking | Fast, Keys: beforeTimeout, Run: bzpop(false), Summary: "Pops the lowest member of the first sorted set that has one, or waits."},
		{Name: "bzpopmax", Arity: -3, Flags: Write | Blocking | Fast, Keys: beforeTimeout, Run: bzpop(true), Summary: "Pops the highest member of the first sorted set that has one, or waits."},
		{Name: "bzmpop", Arity: -5, Flags: Write | Blocking, Keys: []KeySpec{CountedKeys(2, take)}, Run: bzmpop, Summary: "Does as ZMPOP, or waits for a member."},
	})
}

// zpopShape is the form of a pop's reply.
type zpopShape uint8

const (
	popOne      zpopShape = iota // name, score
	popMany                      // pairs
	popKeyOne                    // key, name, score
	popKeyPairs                  // key, pairs that are arrays in RESP2 too
)

// zsetPop takes members from one end of the first sorted set that has any.
type zsetPop struct {
	keys    [][]byte
	highest bool
	count   int64
	shape   zpopShape
}

// try pops and replies, unless all the keys are missing.
func (p zsetPop) try(c *Call) (served bool, err error) {
	for _, name := range p.keys {
		k := c.Txn.Key(c.DB, name)
		if !k.Exists() {
			continue
		}
		s, err := zset.Open(k)
		if err != nil {
			return false, err
		}
		span, event := s.End(p.count, p.highest), "zpopmin"
		if p.highest {
			event = "zpopmax"
		}
		p.reply(c, name, s, span)
		removeSpan(k, s, span, event)
		s.Close()
		return true, nil
	}
	return false, nil
}

func (p zsetPop) reply(c *Call, key []byte, s *zset.Set, span zset.Span) {
	switch p.shape {
	case popOne:
		c.Reply.Array(2)
	case popMany:
		c.Reply.Pairs(span.Len())
	case popKeyOne:
		c.Reply.Array(3)
		c.Reply.Bulk(key)
	case popKeyPairs:
		c.Reply.Array(2)
		c.Reply.Bulk(key)
		c.Reply.Array(span.Len())
	}
	for name, score := range s.Range(span, p.highest) {
		switch p.shape {
		case popMany:
			c.Reply.Pair()
		case popKeyPairs:
			c.Reply.Array(2)
		}
		c.Reply.Bulk(name)
		c.Reply.Float(score)
	}
}

// await is try for a blocking command, whose timeout is at an argument.
func (p zsetPop) await(c *Call, timeoutAt int) error {
	deadline, err := SecondsTimeout(c.Args[timeoutAt], c.Txn.Now())
	if err != nil {
		return err
	}
	return c.Await(&Wait{Keys: p.keys, Type: encoding.ZSet, Deadline: deadline, Try: p.try})
}

func zpop(highest bool) Handler {
	return func(c *Call) (err error) {
		p := zsetPop{keys: c.Args[1:2], highest: highest, count: 1, shape: popOne}
		switch {
		case len(c.Args) > 3:
			return ErrSyntax
		case len(c.Args) == 3:
			p.shape = popMany
			if p.count, err = IntAtLeast(c.Args[2], 0, ErrNotPositive); err != nil {
				return err
			}
		}
		served, err := p.try(c)
		if !served && err == nil {
			c.Reply.Array(0)
		}
		return err
	}
}

func bzpop(highest bool) Handler {
	return func(c *Call) error {
		last := len(c.Args) - 1
		return zsetPop{keys: c.Args[1:last], highest: highest, count: 1, shape: popKeyOne}.await(c, last)
	}
}

func zmpop(c *Call) error {
	p, err := parseZMPop(c, 1)
	if err != nil {
		return err
	}
	served, err := p.try(c)
	if !served && err == nil {
		c.Reply.NullArray()
	}
	return err
}

func bzmpop(c *Call) error {
	p, err := parseZMPop(c, 2)
	if err != nil {
		return err
	}
	return p.await(c, 1)
}

func parseZMPop(c *Call, at int) (zsetPop, error) {
	p, err := parseMultiPop(c, at, "min", "max")
	return zsetPop{p.keys, p.side == 1, p.count, popKeyPairs}, err
}
