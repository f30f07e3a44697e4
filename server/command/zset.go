package command

import (
	"iter"
	"math"
	"strconv"

	"cairn/encoding"
	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/zset"
)

func init() {
	read := FirstKey(RO | Access)
	register("sorted-set", []Spec{
		{Name: "zadd", Arity: -4, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Update), Run: zadd(zset.AddOptions{}), Summary: "Sets the scores of members, adding those that are new."},
		{Name: "zincrby", Arity: 4, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Access | Update), Run: zadd(zset.AddOptions{Increment: true}), Summary: "Adds a number to a member's score."},
		{Name: "zrem", Arity: -3, Flags: Write | Fast, Keys: FirstKey(RW | Delete), Run: zrem, Summary: "Removes members by name."},
		{Name: "zcard", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: zcard, Summary: "Counts the members."},
		{Name: "zscore", Arity: 3, Flags: ReadOnly | Fast, Keys: read, Run: zscore, Summary: "Returns a member's score."},
		{Name: "zmscore", Arity: -3, Flags: ReadOnly | Fast, Keys: read, Run: zmscore, Summary: "Returns the scores of several members."},
		{Name: "zrank", Arity: -3, Flags: ReadOnly | Fast, Keys: read, Run: zrank(false), Summary: "Returns a member's place, counted from the lowest score."},
		{Name: "zrevrank", Arity: -3, Flags: ReadOnly | Fast, Keys: read, Run: zrank(true), Summary: "Returns a member's place, counted from the highest score."},
		{Name: "zrandmember", Arity: -2, Flags: ReadOnly, Keys: read, Run: zrandmember, Summary: "Returns members chosen at random."},
		{Name: "zscan", Arity: -3, Flags: ReadOnly, Keys: read, Run: zscan, Summary: "Returns the next members and scores after a cursor."},
	})
}

// scoredName is a member and the score that a request gives it.
type scoredName struct {
	name  []byte
	score float64
}

// zadd returns the handler that starts from the given options.
func zadd(preset zset.AddOptions) Handler {
	return func(c *Call) error {
		o := c.Options(2)
		opts, countChanged := parseZAddOptions(&o, preset)
		switch {
		case o.Left() == 0 || o.Left()%2 != 0:
			return ErrSyntax
		case opts.OnlyNew && opts.OnlyExisting:
			return Error("ERR XX and NX options at the same time are not compatible")
		case opts.OnlyGreater && opts.OnlyLess, opts.OnlyNew && (opts.OnlyGreater || opts.OnlyLess):
			return Error("ERR GT, LT, and/or NX options at the same time are not compatible")
		case opts.Increment && o.Left() > 2:
			return Error("ERR INCR option supports a single increment-element pair")
		}
		pairs := make([]scoredName, 0, 8)
		for rest := o.Rest(); len(rest) > 0; rest = rest[2:] {
			score, err := Float(rest[0])
			if err != nil {
				return err
			}
			pairs = append(pairs, scoredName{rest[1], score})
		}
		return addScored(c, c.Key(1), pairs, opts, countChanged)
	}
}

func parseZAddOptions(o *Options, opts zset.AddOptions) (_ zset.AddOptions, countChanged bool) {
	for {
		switch {
		case o.Eat("nx"):
			opts.OnlyNew = true
		case o.Eat("xx"):
			opts.OnlyExisting = true
		case o.Eat("gt"):
			opts.OnlyGreater = true
		case o.Eat("lt"):
			opts.OnlyLess = true
		case o.Eat("incr"):
			opts.Increment = true
		case o.Eat("ch"):
			countChanged = true
		default:
			return opts, countChanged
		}
	}
}

// addScored does the work of ZADD, and replies. An increment takes one pair.
func addScored(c *Call, k *engine.Key, pairs []scoredName, opts zset.AddOptions, countChanged bool) error {
	s, err := zset.Open(k)
	if err != nil {
		return err
	}
	defer s.Close()
	if len(pairs) > 1 {
		// As in Redis, a change of form alone is no change for WATCH.
		c.Txn.Silently(func() {
			s.Expect(len(pairs), 0)
			s.Save()
		})
	}
	var (
		tally   [zset.Added + 1]int
		score   float64
		outcome zset.Outcome
	)
	for _, pair := range pairs {
		if score, outcome, err = s.Add(pair.name, pair.score, opts); err != nil {
			return err
		}
		tally[outcome]++
	}
	s.Save()

	changed, event := tally[zset.Added]+tally[zset.Updated], "zadd"
	switch {
	case opts.Increment:
		event = "zincr"
		replyScore(c, score, outcome != zset.Skipped)
	case countChanged:
		c.Reply.Count(changed)
	default:
		c.Reply.Count(tally[zset.Added])
	}
	if changed > 0 {
		k.Notify(engine.ClassZSet, event)
	}
	return nil
}

func zrem(c *Call) error {
	k := c.Key(1)
	s, err := zset.Open(k)
	if err != nil {
		return err
	}
	defer s.Close()
	before := s.Len()
	for _, name := range c.Args[2:] {
		s.Remove(name)
	}
	if s.Len() < before {
		s.Save()
		k.Notify(engine.ClassZSet, "zrem")
	}
	c.Reply.Count(before - s.Len())
	return nil
}

// readZSet calls reply with the sorted set at the first argument.
func readZSet(c *Call, reply func(*zset.Set)) error {
	s, err := zset.Open(c.Read(1))
	if err != nil {
		return err
	}
	defer s.Close()
	reply(s)
	return nil
}

func zcard(c *Call) error { return readZSet(c, func(s *zset.Set) { c.Reply.Count(s.Len()) }) }

func zscore(c *Call) error {
	return readZSet(c, func(s *zset.Set) {
		score, found := s.Score(c.Args[2])
		replyScore(c, score, found)
	})
}

func zmscore(c *Call) error {
	return readZSet(c, func(s *zset.Set) {
		c.Reply.Array(len(c.Args) - 2)
		for _, name := range c.Args[2:] {
			score, found := s.Score(name)
			replyScore(c, score, found)
		}
	})
}

func zrank(reverse bool) Handler {
	return func(c *Call) error {
		withScore := len(c.Args) == 4
		switch {
		case len(c.Args) > 4:
			return c.Spec.ArityError()
		case withScore && !Is(c.Args[3], "withscore"):
			return ErrSyntax
		}
		return readZSet(c, func(s *zset.Set) {
			rank, score, found := s.Rank(c.Args[2])
			if reverse {
				rank = s.Len() - 1 - rank
			}
			switch {
			case found && withScore:
				c.Reply.Array(2)
				c.Reply.Count(rank)
				c.Reply.Float(score)
			case found:
				c.Reply.Count(rank)
			case withScore:
				c.Reply.NullArray()
			default:
				c.Reply.Null()
			}
		})
	}
}

func zrandmember(c *Call) error {
	if len(c.Args) == 2 {
		return readZSet(c, func(s *zset.Set) {
			if s.Len() == 0 {
				c.Reply.Null()
				return
			}
			for name := range s.AtEach(s.Draw(1)) {
				c.Reply.Bulk(name)
			}
		})
	}
	count, withScores, err := parseRandomCount(c, "withscores")
	if err != nil {
		return err
	}
	s, err := zset.Open(c.Read(1))
	if err != nil {
		return err
	}
	defer s.Close()
	n, ranks, err := randomChoice(c, count, s.Len(), s.Sample, s.Draw)
	if err == nil {
		replyScored(c, n, s.AtEach(ranks), withScores)
	}
	return err
}

func zscan(c *Call) error {
	return scanMembers(c, encoding.ZSet, func(v *engine.Value, cursor uint64, page *scanPage) uint64 {
		s, visited := zset.Of(v), int64(0)
		defer s.Close()
		return s.Scan(cursor, func(name []byte, score float64) bool {
			if visited++; page.matches(name) {
				var digits [32]byte
				page.add(c, name)
				page.add(c, appendScannedScore(digits[:0], score, s.Large()))
			}
			return !page.full(visited)
		})
	})
}

// appendScannedScore prints a score as Redis's ZSCAN does, which for a large set
// is with 17 digits and not the fewest that are exact.
func appendScannedScore(dst []byte, score float64, large bool) []byte {
	if large && !math.IsInf(score, 0) {
		return strconv.AppendFloat(dst, score, 'g', 17, 64)
	}
	return number.AppendFloat(dst, score)
}

func replyScore(c *Call, score float64, found bool) {
	if found {
		c.Reply.Float(score)
	} else {
		c.Reply.Null()
	}
}

// replyScored writes the count members that a sequence yields.
func replyScored(c *Call, count int, members iter.Seq2[[]byte, float64], withScores bool) {
	if !withScores {
		c.Reply.Array(count)
		for name := range members {
			c.Reply.Bulk(name)
		}
		return
	}
	c.Reply.Pairs(count)
	for name, score := range members {
		c.Reply.Pair()
		c.Reply.Bulk(name)
		c.Reply.Float(score)
	}
}

// storeZSet puts a set that belongs to no key at dest, or deletes dest if the
// set is empty, and replies with its size.
func storeZSet(c *Call, dest *engine.Key, s *zset.Set, event string) {
	publishResult(dest, s.Value(), engine.ClassZSet, event)
	c.Reply.Count(s.Len())
}
