package command

import (
	"bytes"
	"errors"
	"strconv"

	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/zset"
)

func init() {
	read, remove := FirstKey(RO|Access), FirstKey(RW|Delete)
	register("sorted-set", []Spec{
		{Name: "zrange", Arity: -4, Flags: ReadOnly, Keys: read, Run: zrange(zrangeQuery{open: true}), Summary: "Returns the members in a range of ranks, scores or names."},
		{Name: "zrevrange", Arity: -4, Flags: ReadOnly, Keys: read, Run: zrange(zrangeQuery{reverse: true}), Summary: "Returns the members in a range of ranks, highest first."},
		{Name: "zrangebyscore", Arity: -4, Flags: ReadOnly, Keys: read, Run: zrange(zrangeQuery{by: byScore}), Summary: "Returns the members in a range of scores."},
		{Name: "zrevrangebyscore", Arity: -4, Flags: ReadOnly, Keys: read, Run: zrange(zrangeQuery{by: byScore, reverse: true}), Summary: "Returns the members in a range of scores, highest first."},
		{Name: "zrangebylex", Arity: -4, Flags: ReadOnly, Keys: read, Run: zrange(zrangeQuery{by: byName}), Summary: "Returns the members in a range of names."},
		{Name: "zrevrangebylex", Arity: -4, Flags: ReadOnly, Keys: read, Run: zrange(zrangeQuery{by: byName, reverse: true}), Summary: "Returns the members in a range of names, highest first."},
		{Name: "zrangestore", Arity: -5, Flags: Write | DenyOOM, Keys: []KeySpec{KeyAt(1, OW|Update), KeyAt(2, RO|Access)}, Run: zrangestore, Summary: "Copies a range of members to another key."},
		{Name: "zcount", Arity: 4, Flags: ReadOnly | Fast, Keys: read, Run: zcount(byScore), Summary: "Counts the members in a range of scores."},
		{Name: "zlexcount", Arity: 4, Flags: ReadOnly | Fast, Keys: read, Run: zcount(byName), Summary: "Counts the members in a range of names."},
		{Name: "zremrangebyrank", Arity: 4, Flags: Write, Keys: remove, Run: zremrange(byRank, "zremrangebyrank"), Summary: "Removes the members in a range of ranks."},
		{Name: "zremrangebyscore", Arity: 4, Flags: Write, Keys: remove, Run: zremrange(byScore, "zremrangebyscore"), Summary: "Removes the members in a range of scores."},
		{Name: "zremrangebylex", Arity: 4, Flags: Write, Keys: remove, Run: zremrange(byName, "zremrangebylex"), Summary: "Removes the members in a range of names."},
	})
}

// zrangeKind is what the two ends of a range are.
type zrangeKind uint8

const (
	byRank zrangeKind = iota
	byScore
	byName
)

// zrangeQuery is a range of a sorted set, as any command may give it.
type zrangeQuery struct {
	by      zrangeKind
	reverse bool
	open    bool // whether options may choose by and reverse

	// The low and high end, in the array for the query's kind.
	ranks  [2]int64
	scores [2]zset.ScoreBound
	names  [2]zset.NameBound

	offset, count int64
	withScores    bool
}

// parse reads the two ends at an argument, and the options after them.
func (q *zrangeQuery) parse(c *Call, at int) (err error) {
	q.count = -1
	for o := c.Options(at + 2); o.More() && err == nil; {
		switch {
		case c.Spec.Is(ReadOnly) && o.Eat("withscores"):
			q.withScores = true
		case o.Left() > 2 && o.Eat("limit"):
			if q.offset, err = o.Int(); err == nil {
				q.count, err = o.Int()
			}
		case q.open && !q.reverse && o.Eat("rev"):
			q.reverse = true
		case q.open && q.by == byRank && o.Eat("byscore"):
			q.by = byScore
		case q.open && q.by == byRank && o.Eat("bylex"):
			q.by = byName
		default:
			err = ErrSyntax
		}
	}
	switch {
	case err != nil:
		return err
	case q.by == byRank && q.count != -1:
		return Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.by == byName && q.withScores:
		return Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	case q.by != byRank && q.reverse:
		return q.parseEnds(c.Args[at+1], c.Args[at])
	}
	return q.parseEnds(c.Args[at], c.Args[at+1])
}

func (q *zrangeQuery) parseEnds(low, high []byte) (err error) {
	for i, arg := range [...][]byte{low, high} {
		switch q.by {
		case byRank:
			q.ranks[i], err = Int(arg)
		case byScore:
			q.scores[i], err = parseScoreBound(arg)
		case byName:
			q.names[i], err = parseNameBound(arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseScoreBound is laxer than Float, as Redis is: the number ends at a NUL,
// may follow white space, is 0 if empty, and is rounded if out of range.
func parseScoreBound(arg []byte) (bound zset.ScoreBound, err error) {
	arg, bound.Exclusive = bytes.CutPrefix(arg, []byte("("))
	var ok bool
	if bound.Score, ok = number.ParseFloat(arg); ok {
		return bound, nil
	}
	if arg, _, _ = bytes.Cut(arg, []byte{0}); len(arg) == 0 {
		return bound, nil
	}
	arg = bytes.TrimLeft(arg, " \t\n\v\f\r")
	if bound.Score, ok = number.ParseFloat(arg); ok {
		return bound, nil
	}
	bound.Score, err = strconv.ParseFloat(string(arg), 64)
	if errors.Is(err, strconv.ErrRange) || err == nil && bound.Score == 0 {
		return bound, nil
	}
	return bound, Error("ERR min or max is not a float")
}

func parseNameBound(arg []byte) (zset.NameBound, error) {
	switch text, _, _ := bytes.Cut(arg, []byte{0}); {
	case string(text) == "-":
		return zset.NameBound{Infinite: -1}, nil
	case string(text) == "+":
		return zset.NameBound{Infinite: +1}, nil
	case len(arg) > 0 && (arg[0] == '[' || arg[0] == '('):
		return zset.NameBound{Name: arg[1:], Exclusive: arg[0] == '('}, nil
	}
	return zset.NameBound{}, Error("ERR min or max not valid string range item")
}

// span returns the ranks that the query selects in a set.
func (q *zrangeQuery) span(s *zset.Set) zset.Span {
	switch q.by {
	case byScore:
		return s.ByScore(q.scores[0], q.scores[1]).Limit(q.offset, q.count, q.reverse)
	case byName:
		return s.ByName(q.names[0], q.names[1]).Limit(q.offset, q.count, q.reverse)
	default:
		return s.ByRank(q.ranks[0], q.ranks[1], q.reverse)
	}
}

// zrange returns the handler that starts from the given query.
func zrange(preset zrangeQuery) Handler {
	return func(c *Call) error {
		q := preset
		if err := q.parse(c, 2); err != nil {
			return err
		}
		return readZSet(c, func(s *zset.Set) {
			span := q.span(s)
			replyScored(c, span.Len(), s.Range(span, q.reverse), q.withScores)
		})
	}
}

func zrangestore(c *Call) error {
	q := zrangeQuery{open: true}
	if err := q.parse(c, 3); err != nil {
		return err
	}
	source, err := zset.Open(c.Read(2))
	if err != nil {
		return err
	}
	defer source.Close()
	span, result := q.span(source), zset.New(c.Txn)
	defer result.Close()
	if q.by == byRank { // Only then does Redis size the result ahead, which shows in the sign of a zero.
		result.Expect(span.Len(), 0)
	}
	result.Copy(source, span, q.reverse)
	storeZSet(c, c.Key(1), result, "zrangestore")
	return nil
}

func zcount(by zrangeKind) Handler {
	return func(c *Call) error {
		q := zrangeQuery{by: by}
		if err := q.parse(c, 2); err != nil {
			return err
		}
		return readZSet(c, func(s *zset.Set) { c.Reply.Count(q.span(s).Len()) })
	}
}

func zremrange(by zrangeKind, event string) Handler {
	return func(c *Call) error {
		q := zrangeQuery{by: by}
		if err := q.parse(c, 2); err != nil {
			return err
		}
		k := c.Key(1)
		s, err := zset.Open(k)
		if err != nil {
			return err
		}
		defer s.Close()
		span := q.span(s)
		removeSpan(k, s, span, event)
		c.Reply.Count(span.Len())
		return nil
	}
}

// removeSpan removes members from the set at a key, and raises an event if
// there were any.
func removeSpan(k *engine.Key, s *zset.Set, span zset.Span, event string) {
	if span.Len() > 0 {
		s.RemoveRange(span)
		s.Save()
		k.Notify(engine.ClassZSet, event)
	}
}
