package command

import (
	"iter"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/set"
)

func init() {
	reads, sources := FirstKey(RO|Access), []KeySpec{KeysFrom(1, RO|Access)}
	storing := func(name string, combine setOperation, summary string) Spec {
		keys := []KeySpec{KeyAt(1, OW|Update), KeysFrom(2, RO|Access)}
		return Spec{Name: name, Arity: -3, Flags: Write | DenyOOM, Keys: keys, Run: combine.store, Summary: summary}
	}
	register("set", []Spec{
		{Name: "sadd", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Insert), Run: sadd, Summary: "Puts members in a set."},
		{Name: "srem", Arity: -3, Flags: Write | Fast, Keys: FirstKey(RW | Delete), Run: srem, Summary: "Takes members out of a set."},
		{Name: "smove", Arity: 4, Flags: Write | Fast, Keys: []KeySpec{KeyAt(1, RW|Access|Delete), KeyAt(2, RW|Insert)}, Run: smove, Summary: "Takes a member out of one set and puts it in another."},
		{Name: "spop", Arity: -2, Flags: Write | Fast, Keys: FirstKey(RW | Access | Delete), Run: spop, Summary: "Removes members chosen at random, and returns them."},
		{Name: "scard", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: scard, Summary: "Counts a set's members."},
		{Name: "sismember", Arity: 3, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: sismember, Summary: "Tells whether a set has a member."},
		{Name: "smismember", Arity: -3, Flags: ReadOnly | Fast, Keys: reads, Run: smismember, Summary: "Tells which of the given members a set has."},
		{Name: "smembers", Arity: 2, Flags: ReadOnly, Keys: reads, Run: smembers, Summary: "Returns a whole set."},
		{Name: "srandmember", Arity: -2, Flags: ReadOnly, Keys: reads, Run: srandmember, Summary: "Returns members chosen at random."},
		{Name: "sscan", Arity: -3, Flags: ReadOnly, Keys: reads, Run: sscan, Summary: "Returns the next members after a cursor."},
		{Name: "sinter", Arity: -2, Flags: ReadOnly, Keys: sources, Run: setOperation(set.Intersect).reply, Summary: "Returns the members that all the sets have."},
		{Name: "sdiff", Arity: -2, Flags: ReadOnly, Keys: sources, Run: setOperation(set.Subtract).reply, Summary: "Returns the members that only the first set has."},
		{Name: "sunion", Arity: -2, Flags: ReadOnly, Keys: sources, Run: setOperation(set.Unite).reply, Summary: "Returns the members that any of the sets has."},
		{Name: "sintercard", Arity: -3, Flags: ReadOnly, Keys: []KeySpec{CountedKeys(1, RO|Access)}, Run: sintercard, Summary: "Counts the members that all the sets have."},
		storing("sinterstore", set.Intersect, "Stores the members that all the sets have."),
		storing("sdiffstore", set.Subtract, "Stores the members that only the first set has."),
		storing("sunionstore", set.Concat, "Stores the members that any of the sets has."),
	})
}

func sadd(c *Call) error {
	s, err := set.Open(c.Key(1))
	if err != nil {
		return err
	}
	c.Reply.Count(addMembers(&s, c.Args[2:]))
	return nil
}

func srem(c *Call) error {
	s, err := set.Open(c.Key(1))
	if err != nil {
		return err
	}
	c.Reply.Count(removeMembers(&s, c.Args[2:]))
	return nil
}

func addMembers(s *set.Set, names [][]byte) (added int) {
	for _, name := range names {
		if s.Add(name) {
			added++
		}
	}
	saveSet(s, added, "sadd")
	return added
}

func removeMembers(s *set.Set, names [][]byte) (removed int) {
	for _, name := range names {
		if s.Remove(name) {
			removed++
		}
	}
	saveSet(s, removed, "srem")
	return removed
}

func saveSet(s *set.Set, changes int, event string) {
	if changes > 0 {
		s.Save()
		s.Key().Notify(engine.ClassSet, event)
	}
}

func smove(c *Call) error {
	from, err := set.Open(c.Key(1))
	to, toErr := set.Open(c.Key(2))
	switch {
	case err != nil:
		return err
	case from.Len() == 0:
		c.Reply.Flag(false)
	case toErr != nil:
		return toErr
	case from.Key() == to.Key():
		c.Reply.Flag(from.Has(c.Args[3]))
	default:
		moved := removeMembers(&from, c.Args[3:])
		if moved > 0 {
			addMembers(&to, c.Args[3:])
		}
		c.Reply.Count(moved)
	}
	return nil
}

// optionalCount parses the one optional argument of SPOP or SRANDMEMBER.
func optionalCount(c *Call, parse func([]byte) (int64, error)) (count int64, given bool, err error) {
	switch len(c.Args) {
	case 2:
		return 1, false, nil
	case 3:
		count, err = parse(c.Args[2])
		return count, true, err
	}
	return 0, false, ErrSyntax
}

func spop(c *Call) error {
	count, given, err := optionalCount(c, func(arg []byte) (int64, error) { return IntAtLeast(arg, 0, ErrNotPositive) })
	if err != nil {
		return err
	}
	s, err := set.Open(c.Key(1))
	if err != nil {
		return err
	}
	n := min(int(count), s.Len())
	if given {
		c.Reply.Set(n)
	} else if n == 0 {
		c.Reply.Null()
	}
	s.Pop(n, c.Reply.Bulk)
	saveSet(&s, n, "spop")
	return nil
}

func srandmember(c *Call) error {
	count, given, err := optionalCount(c, func(arg []byte) (int64, error) { return IntBetween(arg, -math.MaxInt64, math.MaxInt64) })
	if err != nil {
		return err
	}
	s, err := set.Open(c.Read(1))
	if err != nil {
		return err
	}
	n, names, err := randomChoice(c, count, s.Len(), s.Sample, s.Draw)
	switch {
	case err != nil:
		return err
	case given:
		c.Reply.Array(n)
	case n == 0:
		c.Reply.Null()
	}
	replyEach(c, names)
	return nil
}

// replyEach writes binary strings, and returns how many there were.
func replyEach(c *Call, items iter.Seq[[]byte]) (n int) {
	for item := range items {
		c.Reply.Bulk(item)
		n++
	}
	return n
}

func scard(c *Call) error {
	s, err := set.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Count(s.Len())
	return nil
}

func sismember(c *Call) error {
	s, err := set.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Flag(s.Has(c.Args[2]))
	return nil
}

func smismember(c *Call) error {
	s, err := set.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, name := range c.Args[2:] {
		c.Reply.Flag(s.Has(name))
	}
	return nil
}

func smembers(c *Call) error {
	s, err := set.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Set(s.Len())
	replyEach(c, s.All())
	return nil
}

func sscan(c *Call) error {
	return scanMembers(c, encoding.Set, func(v *engine.Value, cursor uint64, page *scanPage) uint64 {
		s, visited := set.Of(v), int64(0)
		return s.Scan(cursor, func(name []byte) bool {
			if visited++; page.matches(name) {
				page.add(c, name)
			}
			return !page.full(visited)
		})
	})
}

func readSets(c *Call, keys [][]byte) ([]*set.Set, error) {
	return engine.ReadEach(c.Txn, c.DB, keys, func(k *engine.Key) (*set.Set, error) {
		s, err := set.Open(k)
		return &s, err
	})
}

// setOperation yields what several sets combine to.
type setOperation func([]*set.Set) iter.Seq[[]byte]

// reply is for an operation that yields no member twice.
func (combine setOperation) reply(c *Call) error {
	sets, err := readSets(c, c.Args[1:])
	if err != nil {
		return err
	}
	names := combine(sets)
	c.Reply.Counted(c.Reply.Set, func() int { return replyEach(c, names) })
	return nil
}

// store raises the event that has the command's name.
func (combine setOperation) store(c *Call) error {
	sets, err := readSets(c, c.Args[2:])
	if err != nil {
		return err
	}
	result := set.Collect(c.Txn, combine(sets))
	c.Reply.Count(result.Len())
	publishResult(c.Key(1), result.Value(), engine.ClassSet, c.Spec.Name)
	return nil
}

// publishResult replaces a key with a command's result, or deletes it if that is empty.
func publishResult(k *engine.Key, result *engine.Value, class engine.Class, event string) {
	if result.Exists() {
		k.Set(result)
		k.Notify(class, event)
	} else if k.Delete() {
		k.Notify(engine.ClassGeneric, "del")
	}
}

func sintercard(c *Call) error {
	keys, err := IntAtLeast(c.Args[1], 1, Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return err
	}
	if keys > int64(len(c.Args)-2) {
		return Error("ERR Number of keys can't be greater than number of args")
	}
	var limit, count int64
	for o := c.Options(2 + int(keys)); o.More(); {
		if !o.Eat("limit") || !o.More() {
			return ErrSyntax
		}
		if limit, err = o.Int(); err != nil || limit < 0 {
			return Error("ERR LIMIT can't be negative")
		}
	}
	sets, err := readSets(c, c.Args[2:2+keys])
	if err != nil {
		return err
	}
	for range set.Intersect(sets) {
		if count++; count == limit {
			break
		}
	}
	c.Reply.Int(count)
	return nil
}
