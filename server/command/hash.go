package command

import (
	"strconv"

	"cairn/encoding"
	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/hash"
)

func init() {
	const adds = Write | DenyOOM | Fast
	reads, peeks := FirstKey(RO|Access), FirstKey(RO)
	register("hash", []Spec{
		{Name: "hset", Arity: -4, Flags: adds, Keys: FirstKey(RW | Update), Run: hset, Summary: "Sets fields of a hash, and clears their deadlines."},
		{Name: "hmset", Arity: -4, Flags: adds, Keys: FirstKey(RW | Update), Run: hmset, Summary: "Sets fields as HSET does, and replies OK."},
		{Name: "hsetnx", Arity: 4, Flags: adds, Keys: FirstKey(RW | Insert), Run: hsetnx, Summary: "Sets a field that does not exist yet."},
		{Name: "hincrby", Arity: 4, Flags: adds, Keys: FirstKey(RW | Access | Update), Run: hincrby, Summary: "Adds to the integer in a field."},
		{Name: "hincrbyfloat", Arity: 4, Flags: adds, Keys: FirstKey(RW | Access | Update), Run: hincrbyfloat, Summary: "Adds to the decimal number in a field."},
		{Name: "hdel", Arity: -3, Flags: Write | Fast, Keys: FirstKey(RW | Delete), Run: hdel, Summary: "Removes fields from a hash."},
		{Name: "hget", Arity: 3, Flags: ReadOnly | Fast, Keys: reads, Run: hget, Summary: "Returns one field's value."},
		{Name: "hmget", Arity: -3, Flags: ReadOnly | Fast, Keys: reads, Run: hmget, Summary: "Returns the values of the given fields."},
		{Name: "hexists", Arity: 3, Flags: ReadOnly | Fast, Keys: peeks, Run: hexists, Summary: "Tells whether a hash has a field."},
		{Name: "hstrlen", Arity: 3, Flags: ReadOnly | Fast, Keys: peeks, Run: hstrlen, Summary: "Returns the size of a field's value in bytes."},
		{Name: "hlen", Arity: 2, Flags: ReadOnly | Fast, Keys: peeks, Run: hlen, Summary: "Counts the fields that have not expired."},
		{Name: "hgetall", Arity: 2, Flags: ReadOnly, Keys: reads, Run: hgetall, Summary: "Returns a whole hash."},
		{Name: "hkeys", Arity: 2, Flags: ReadOnly, Keys: reads, Run: hkeys, Summary: "Returns the name of every field."},
		{Name: "hvals", Arity: 2, Flags: ReadOnly, Keys: reads, Run: hvals, Summary: "Returns the value of every field."},
		{Name: "hrandfield", Arity: -2, Flags: ReadOnly, Keys: reads, Run: hrandfield, Summary: "Returns fields chosen at random."},
		{Name: "hscan", Arity: -3, Flags: ReadOnly, Keys: reads, Run: hscan, Summary: "Returns the next fields after a cursor."},
	})
}

// fieldEvent gathers the fields for one keyspace event.
type fieldEvent struct {
	count int
	names [][]byte // only if somebody wants them
}

func (e *fieldEvent) add(c *Call, name []byte) {
	if e.count++; c.Txn.Wants(engine.ClassFields) {
		e.names = append(e.names, name)
	}
}

// raise saves the hash and raises the event, if it concerns any field.
func (e *fieldEvent) raise(h *hash.Hash, event string) {
	if e.count > 0 {
		h.Save()
		h.Key().Notify(engine.ClassHash, event, e.names...)
	}
}

func hset(c *Call) error {
	added, err := hsetArgs(c)
	c.Reply.Count(added)
	return err
}

func hmset(c *Call) error {
	_, err := hsetArgs(c)
	c.Reply.OK()
	return err
}

func hsetArgs(c *Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, c.Spec.ArityError()
	}
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return 0, err
	}
	added, _ = setFields(c, &h, c.Args[2:], 0)
	return added, nil
}

// setFields stores pairs of name and value, and raises "hset".
func setFields(c *Call, h *hash.Hash, pairs [][]byte, deadline engine.Millis) (added int, event fieldEvent) {
	for i := 0; i < len(pairs); i += 2 {
		if h.Set(pairs[i], pairs[i+1], deadline) {
			added++
		}
		event.add(c, pairs[i])
	}
	event.raise(h, "hset")
	return added, event
}

func hsetnx(c *Call) error {
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	absent := !h.Find(c.Args[2]).Found
	if absent {
		setFields(c, &h, c.Args[2:], 0)
	}
	c.Reply.Flag(absent)
	return nil
}

func hincrby(c *Call) error {
	increment, err := Int(c.Args[3])
	if err != nil {
		return err
	}
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	var n int64
	if text, ok := h.Get(c.Args[2]); ok {
		if n, ok = number.ParseInt(text); !ok {
			return Error("ERR hash value is not an integer")
		}
	}
	sum, ok := number.AddInt(n, increment)
	if !ok {
		return Error("ERR increment or decrement would overflow")
	}
	storeFieldSum(c, &h, strconv.AppendInt(c.Txn.Alloc(number.MaxIntLen), sum, 10))
	c.Reply.Int(sum)
	return nil
}

func hincrbyfloat(c *Call) error {
	increment, ok := number.ParseExtended(c.Args[3])
	if !ok {
		return ErrNotFloat
	}
	if increment.IsInf() {
		return Error("ERR value is NaN or Infinity")
	}
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	var x number.Extended
	if text, ok := h.Get(c.Args[2]); ok {
		if x, ok = number.ParseExtended(text); !ok {
			return Error("ERR hash value is not a float")
		}
	}
	sum, finite := x.Add(increment)
	if !finite {
		return Error("ERR increment would produce NaN or Infinity")
	}
	text := number.AppendExtended(nil, sum)
	storeFieldSum(c, &h, text)
	c.Reply.Bulk(text)
	return nil
}

// storeFieldSum ends an increment, whose event has the command's name.
func storeFieldSum(c *Call, h *hash.Hash, sum []byte) {
	h.Set(c.Args[2], sum, hash.KeepDeadline)
	h.Save()
	h.Key().Notify(engine.ClassHash, c.Spec.Name, c.Args[2:3]...)
}

func hdel(c *Call) error {
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	var removed fieldEvent
	for _, name := range c.Args[2:] {
		if f := h.Find(name); f.Found {
			h.Remove(&f)
			removed.add(c, name)
		}
	}
	removed.raise(&h, "hdel")
	c.Reply.Count(removed.count)
	return nil
}

// replyFieldValue writes a field's value, or null.
func replyFieldValue(c *Call, h *hash.Hash, f *hash.Field) {
	if f.Size <= engine.MaxRowBytes {
		c.Reply.BulkOrNull(h.Value(f), f.Found)
		return
	}
	replyPieces(c, int64(f.Size), h.Chunks(f))
}

func hget(c *Call) error {
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	f := h.Find(c.Args[2])
	replyFieldValue(c, &h, &f)
	return nil
}

func hmget(c *Call) error {
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, name := range c.Args[2:] {
		f := h.Find(name)
		replyFieldValue(c, &h, &f)
	}
	return nil
}

func hexists(c *Call) error {
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Flag(h.Find(c.Args[2]).Found)
	return nil
}

func hstrlen(c *Call) error {
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Count(h.Find(c.Args[2]).Size)
	return nil
}

func hlen(c *Call) error {
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Count(h.Len())
	return nil
}

// fieldParts says what of each field a reply lists.
type fieldParts struct{ name, value bool }

func hgetall(c *Call) error { return listFields(c, c.Reply.Map, fieldParts{name: true, value: true}) }
func hkeys(c *Call) error   { return listFields(c, c.Reply.Array, fieldParts{name: true}) }
func hvals(c *Call) error   { return listFields(c, c.Reply.Array, fieldParts{value: true}) }

func listFields(c *Call, header func(n int), parts fieldParts) error {
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	header(h.Len())
	for f := range h.All() {
		if parts.name {
			c.Reply.Bulk(f.Name)
		}
		if parts.value {
			replyFieldValue(c, &h, &f)
		}
	}
	return nil
}

func hrandfield(c *Call) error {
	count, withValues, err := parseRandomCount(c, "withvalues")
	if err != nil {
		return err
	}
	h, err := hash.Open(c.Read(1))
	if err != nil {
		return err
	}
	n, fields, err := randomChoice(c, count, h.Len(), h.Sample, h.Draw)
	switch {
	case err != nil:
		return err
	case withValues:
		c.Reply.Pairs(n)
	case len(c.Args) > 2:
		c.Reply.Array(n)
	case n == 0:
		c.Reply.Null()
	}
	for f := range fields {
		if withValues {
			c.Reply.Pair()
		}
		if c.Reply.Bulk(f.Name); withValues {
			replyFieldValue(c, &h, &f)
		}
	}
	return nil
}

func hscan(c *Call) error {
	return scanMembers(c, encoding.Hash, func(v *engine.Value, cursor uint64, page *scanPage) uint64 {
		h, visited := hash.Of(v), int64(0)
		return h.Scan(cursor, func(f hash.Field) bool {
			if visited++; f.Found && page.matches(f.Name) {
				if page.add(c, f.Name); !page.noValues {
					page.add(c, h.Value(&f))
				}
			}
			return !page.full(visited)
		})
	})
}
