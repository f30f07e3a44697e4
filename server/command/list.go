package command

import (
	"cmp"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/list"
)

func init() {
	const adds = Write | DenyOOM | Fast
	register("list", []Spec{
		{Name: "lpush", Arity: -3, Flags: adds, Keys: FirstKey(RW | Insert), Run: pushItems(list.Left, true), Summary: "Adds items at the left of a list, creating it if need be."},
		{Name: "rpush", Arity: -3, Flags: adds, Keys: FirstKey(RW | Insert), Run: pushItems(list.Right, true), Summary: "Adds items at the right of a list, creating it if need be."},
		{Name: "lpushx", Arity: -3, Flags: adds, Keys: FirstKey(RW | Insert), Run: pushItems(list.Left, false), Summary: "Adds items at the left of a list that exists."},
		{Name: "rpushx", Arity: -3, Flags: adds, Keys: FirstKey(RW | Insert), Run: pushItems(list.Right, false), Summary: "Adds items at the right of a list that exists."},
		{Name: "llen", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: llen, Summary: "Counts the items of a list."},
		{Name: "lindex", Arity: 3, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: lindex, Summary: "Returns the item at an index."},
		{Name: "lrange", Arity: 4, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: lrange, Summary: "Returns the items between two indexes."},
		{Name: "lpos", Arity: -3, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: lpos, Summary: "Finds the indexes at which an item occurs."},
		{Name: "lset", Arity: 4, Flags: Write | DenyOOM, Keys: FirstKey(RW | Update), Run: lset, Summary: "Replaces the item at an index."},
		{Name: "linsert", Arity: 5, Flags: Write | DenyOOM, Keys: FirstKey(RW | Insert), Run: linsert, Summary: "Adds an item next to another."},
		{Name: "lrem", Arity: 4, Flags: Write, Keys: FirstKey(RW | Delete), Run: lrem, Summary: "Removes copies of an item."},
		{Name: "ltrim", Arity: 4, Flags: Write, Keys: FirstKey(RW | Delete), Run: ltrim, Summary: "Keeps only the items between two indexes."},
	})
}

var (
	listPushEvents = [...]string{list.Left: "lpush", list.Right: "rpush"}
	listPopEvents  = [...]string{list.Left: "lpop", list.Right: "rpop"}
)

// openList returns the list at a key, which is empty if there is none. It is
// returned by value, which keeps it off the heap.
func openList(k *engine.Key) (list.List, error) {
	v, err := k.As(encoding.List)
	if err != nil {
		return list.List{}, err
	}
	return *list.Open(v), nil
}

func saveList(l *list.List, event string) {
	l.Save()
	l.Key().Notify(engine.ClassList, event)
}

func pushItems(end list.End, create bool) Handler {
	return func(c *Call) error {
		l, err := openList(c.Key(1))
		if err != nil {
			return err
		}
		defer l.Close()
		if create || l.Len() > 0 {
			for _, item := range c.Args[2:] {
				l.Push(end, item)
			}
			saveList(&l, listPushEvents[end])
		}
		c.Reply.Count(l.Len())
		return nil
	}
}

func llen(c *Call) error {
	l, err := openList(c.Read(1))
	if err != nil {
		return err
	}
	defer l.Close()
	c.Reply.Count(l.Len())
	return nil
}

func lindex(c *Call) error {
	l, err := openList(c.Read(1))
	if err != nil {
		return err
	}
	defer l.Close()
	index, err := Int(c.Args[2])
	if err != nil && l.Len() > 0 {
		return err
	}
	if at, ok := l.Index(index); ok {
		c.Reply.Bulk(l.At(at))
	} else {
		c.Reply.Null()
	}
	return nil
}

func lset(c *Call) error {
	l, err := openList(c.Key(1))
	if err != nil {
		return err
	}
	defer l.Close()
	index, err := Int(c.Args[2])
	at, ok := l.Index(index)
	switch {
	case l.Len() == 0:
		return ErrNoSuchKey
	case err != nil:
		return err
	case !ok:
		return Error("ERR index out of range")
	}
	l.Set(at, c.Args[3])
	saveList(&l, "lset")
	c.Reply.OK()
	return nil
}

// openListRange serves the commands that take a key and two indexes.
func openListRange(c *Call, lookup func(int) *engine.Key) (l list.List, from, to int, err error) {
	start, startErr := Int(c.Args[2])
	stop, stopErr := Int(c.Args[3])
	if err = cmp.Or(startErr, stopErr); err != nil {
		return l, 0, 0, err
	}
	if l, err = openList(lookup(1)); err == nil {
		from, to = l.Clamp(start, stop)
	}
	return l, from, to, err
}

func lrange(c *Call) error {
	l, from, to, err := openListRange(c, c.Read)
	if err != nil {
		return err
	}
	defer l.Close()
	replyItems(c, &l, list.Left, from, to-from)
	return nil
}

func replyItems(c *Call, l *list.List, end list.End, skip, n int) {
	c.Reply.Array(n)
	for _, item := range l.Walk(end, skip, n) {
		c.Reply.Bulk(item)
	}
}

func ltrim(c *Call) error {
	l, from, to, err := openListRange(c, c.Key)
	if err != nil {
		return err
	}
	defer l.Close()
	if l.Len() > 0 {
		l.Keep(from, to)
		saveList(&l, "ltrim")
	}
	c.Reply.OK()
	return nil
}

func linsert(c *Call) error {
	offset := 0
	if Is(c.Args[2], "after") {
		offset = 1
	} else if !Is(c.Args[2], "before") {
		return ErrSyntax
	}
	l, err := openList(c.Key(1))
	if err != nil {
		return err
	}
	defer l.Close()
	pivot := -1
	for pivot = range l.Find(c.Args[3], list.Left, l.Len()) {
		break
	}
	switch {
	case l.Len() == 0:
		c.Reply.Int(0)
	case pivot < 0:
		c.Reply.Int(-1)
	default:
		l.Insert(pivot+offset, c.Args[4])
		saveList(&l, "linsert")
		c.Reply.Count(l.Len())
	}
	return nil
}

// parseFromEnd reads a number whose sign says from which end of a list it counts.
func parseFromEnd(arg []byte) (list.End, int, error) {
	n, err := IntBetween(arg, -math.MaxInt64, math.MaxInt64)
	if n < 0 {
		return list.Right, int(-n), err
	}
	return list.Left, int(n), err
}

func lrem(c *Call) error {
	end, limit, err := parseFromEnd(c.Args[2])
	if err != nil {
		return err
	}
	l, err := openList(c.Key(1))
	if err != nil {
		return err
	}
	defer l.Close()
	removed := l.Remove(c.Args[3], end, cmp.Or(limit, math.MaxInt))
	if removed > 0 {
		saveList(&l, "lrem")
	}
	c.Reply.Count(removed)
	return nil
}

// listSearch holds the options of LPOS. A count or maxLen of zero is no limit.
type listSearch struct {
	end           list.End
	rank          int
	count, maxLen int64
	counted       bool
}

func parseListSearch(c *Call) (s listSearch, err error) {
	s.rank, s.count = 1, 1
	for o := c.Options(3); o.More() && err == nil; {
		word := o.Word()
		arg, missing := o.Next()
		if missing != nil {
			return s, missing
		}
		switch string(word) {
		case "rank":
			if s.end, s.rank, err = parseFromEnd(arg); err == nil && s.rank == 0 {
				err = Error("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
					"or use negative to start from the end of the list")
			}
		case "count":
			s.count, err = IntAtLeast(arg, 0, Error("ERR COUNT can't be negative"))
			s.counted = true
		case "maxlen":
			s.maxLen, err = IntAtLeast(arg, 0, Error("ERR MAXLEN can't be negative"))
		default:
			err = ErrSyntax
		}
	}
	return s, err
}

func lpos(c *Call) error {
	s, err := parseListSearch(c)
	if err != nil {
		return err
	}
	l, err := openList(c.Read(1))
	if err != nil {
		return err
	}
	defer l.Close()
	replyMatches := func() (written int) {
		seen := 0
		for index := range l.Find(c.Args[2], s.end, cmp.Or(int(s.maxLen), l.Len())) {
			if seen++; seen < s.rank {
				continue
			}
			c.Reply.Count(index)
			if written++; written == int(s.count) {
				break
			}
		}
		return written
	}
	if s.counted {
		c.Reply.Counted(c.Reply.Array, replyMatches)
	} else if replyMatches() == 0 {
		c.Reply.Null()
	}
	return nil
}
