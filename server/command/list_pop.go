package command

import (
	"cmp"
	"slices"

	"cairn/encoding"
	"cairn/engine/list"
	"cairn/server/resp"
)

func init() {
	const takes, moves = RW | Access | Delete, Write | DenyOOM
	var (
		beforeTimeout = []KeySpec{{Flags: takes, Index: 1, Last: -2, Step: 1}}
		fromAndTo     = []KeySpec{KeyAt(1, takes), KeyAt(2, RW|Insert)}
	)
	register("list", []Spec{
		{Name: "lpop", Arity: -2, Flags: Write | Fast, Keys: FirstKey(takes), Run: popItems(list.Left), Summary: "Takes items from the left of a list."},
		{Name: "rpop", Arity: -2, Flags: Write | Fast, Keys: FirstKey(takes), Run: popItems(list.Right), Summary: "Takes items from the right of a list."},
		{Name: "blpop", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout, Run: awaitItem(list.Left), Summary: "Takes the left item of the first of several lists, waiting for one."},
		{Name: "brpop", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout, Run: awaitItem(list.Right), Summary: "Takes the right item of the first of several lists, waiting for one."},
		{Name: "lmpop", Arity: -4, Flags: Write, Keys: []KeySpec{CountedKeys(1, takes)}, Run: lmpop, Summary: "Takes items from the first of several lists."},
		{Name: "blmpop", Arity: -5, Flags: Write | Blocking, Keys: []KeySpec{CountedKeys(2, takes)}, Run: blmpop, Summary: "Takes items from the first of several lists, waiting for one."},
		{Name: "lmove", Arity: 5, Flags: moves, Keys: fromAndTo, Run: lmove, Summary: "Moves an item from an end of one list to an end of another."},
		{Name: "blmove", Arity: 6, Flags: moves | Blocking, Keys: fromAndTo, Run: lmove, Summary: "Moves an item between lists, waiting for one."},
		{Name: "rpoplpush", Arity: 3, Flags: moves, Keys: fromAndTo, Run: rpoplpush, Summary: "Moves an item from the right of one list to the left of another."},
		{Name: "brpoplpush", Arity: 4, Flags: moves | Blocking, Keys: fromAndTo, Run: rpoplpush, Summary: "Does what RPOPLPUSH does, waiting for an item."},
	})
}

func parseListEnd(arg []byte) (list.End, error) {
	switch {
	case Is(arg, "left"):
		return list.Left, nil
	case Is(arg, "right"):
		return list.Right, nil
	}
	return 0, ErrSyntax
}

// listPop is a request for items from one end of a list.
type listPop struct {
	end list.End
	// count is the most items to take, as an array, or bareItem.
	count int
}

// bareItem asks for one item that is not wrapped in an array.
const bareItem = -1

// take replies with the items of a list that is not empty, and removes them.
func (p listPop) take(c *Call, l *list.List) {
	n := min(p.count, l.Len())
	if p.count == bareItem {
		n = 1
		c.Reply.Bulk(l.Peek(p.end))
	} else {
		replyItems(c, l, p.end, 0, n)
	}
	if n > 0 {
		l.Drop(p.end, n)
		saveList(l, listPopEvents[p.end])
	}
}

// takeFirst takes from the first of the keys that exists, and names it.
func (p listPop) takeFirst(c *Call, names [][]byte) (served bool, err error) {
	for _, name := range names {
		k := c.Txn.Peek(c.DB, name)
		if !k.Exists() {
			continue
		}
		l, err := openList(k)
		if err != nil {
			return false, err
		}
		c.Reply.Array(2)
		c.Reply.Bulk(name)
		p.take(c, &l)
		l.Close()
		return true, nil
	}
	return false, nil
}

func (p listPop) await(c *Call, names [][]byte, timeout []byte) error {
	deadline, err := SecondsTimeout(timeout, c.Txn.Now())
	if err != nil {
		return err
	}
	return c.Await(&Wait{Keys: names, Type: encoding.List, Deadline: deadline, Try: func(c *Call) (bool, error) {
		return p.takeFirst(c, names)
	}})
}

func popItems(end list.End) Handler {
	return func(c *Call) error {
		p := listPop{end, bareItem}
		if len(c.Args) > 3 {
			return c.Spec.ArityError()
		}
		if len(c.Args) == 3 {
			count, err := IntAtLeast(c.Args[2], 0, ErrNotPositive)
			if err != nil {
				return err
			}
			p.count = int(count)
		}
		l, err := openList(c.Key(1))
		if err != nil {
			return err
		}
		defer l.Close()
		switch {
		case l.Len() > 0:
			p.take(c, &l)
		case p.count == bareItem:
			c.Reply.Null()
		default:
			c.Reply.NullArray()
		}
		return nil
	}
}

func awaitItem(end list.End) Handler {
	return func(c *Call) error {
		last := len(c.Args) - 1
		return listPop{end, bareItem}.await(c, c.Args[1:last], c.Args[last])
	}
}

// multiPop holds the arguments that LMPOP and ZMPOP share.
type multiPop struct {
	keys [][]byte
	// side is the index of the word that named the end to pop from.
	side  int
	count int64
}

// parseMultiPop reads "numkeys key... side [COUNT count]" from an argument on.
func parseMultiPop(c *Call, at int, sides ...string) (p multiPop, err error) {
	numKeys, err := IntAtLeast(c.Args[at], 1, Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return p, err
	}
	o := c.Options(at + 1)
	if numKeys >= int64(o.Left()) {
		return p, ErrSyntax
	}
	p = multiPop{keys: o.Rest()[:numKeys], count: 1}
	o.At += len(p.keys)
	if p.side = slices.IndexFunc(sides, o.Eat); p.side < 0 {
		return p, ErrSyntax
	}
	if o.Left() >= 2 && o.Eat("count") {
		arg, _ := o.Next()
		p.count, err = IntAtLeast(arg, 1, Error("ERR count should be greater than 0"))
	}
	if err == nil && o.More() {
		err = ErrSyntax
	}
	return p, err
}

func parseListMultiPop(c *Call, at int) (listPop, [][]byte, error) {
	p, err := parseMultiPop(c, at, "left", "right")
	return listPop{list.End(p.side), int(p.count)}, p.keys, err
}

func lmpop(c *Call) error {
	p, names, err := parseListMultiPop(c, 1)
	if err != nil {
		return err
	}
	served, err := p.takeFirst(c, names)
	if !served {
		c.Reply.NullArray()
	}
	return err
}

func blmpop(c *Call) error {
	p, names, err := parseListMultiPop(c, 2)
	if err != nil {
		return err
	}
	return p.await(c, names, c.Args[1])
}

// listMove is a request to move an item between the lists at the first two
// arguments.
type listMove struct{ from, to list.End }

func lmove(c *Call) error {
	from, fromErr := parseListEnd(c.Args[3])
	to, toErr := parseListEnd(c.Args[4])
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	return listMove{from, to}.run(c)
}

func rpoplpush(c *Call) error { return listMove{list.Right, list.Left}.run(c) }

// run also serves the blocking forms, which end with a timeout.
func (m listMove) run(c *Call) error {
	if !c.Spec.Is(Blocking) {
		served, err := m.try(c)
		if !served {
			c.Reply.Null()
		}
		return err
	}
	deadline, err := SecondsTimeout(c.Args[len(c.Args)-1], c.Txn.Now())
	if err != nil {
		return err
	}
	return c.Await(&Wait{Keys: c.Args[1:2], Type: encoding.List, Deadline: deadline, Try: m.try, Unserved: (*resp.Writer).Null})
}

func (m listMove) try(c *Call) (served bool, err error) {
	source, err := openList(c.Key(1))
	if err != nil {
		return false, err
	}
	defer source.Close()
	if source.Len() == 0 {
		return false, nil
	}
	target := &source
	if k := c.Key(2); k != source.Key() {
		other, err := openList(k)
		if err != nil {
			return false, err
		}
		defer other.Close()
		target = &other
	}
	item := c.Txn.Clone(source.Peek(m.from))
	source.Drop(m.from, 1)
	target.Push(m.to, item)
	saveList(target, listPushEvents[m.to])
	saveList(&source, listPopEvents[m.from])
	c.Reply.Bulk(item)
	return true, nil
}
