package command

import (
	"errors"
	"iter"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/str"
)

func init() {
	register("string", []Spec{
		{Name: "get", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO | Access), Run: get, Summary: "Returns a string."},
		{Name: "mget", Arity: -2, Flags: ReadOnly | Fast, Keys: []KeySpec{KeysFrom(1, RO|Access)}, Run: mget, Summary: "Returns several strings."},
		{Name: "getdel", Arity: 2, Flags: Write | Fast, Keys: FirstKey(RW | Access | Delete), Run: getDel, Summary: "Returns a string and removes it."},
		{Name: "getex", Arity: -2, Flags: Write | Fast, Keys: FirstKey(RW | Access | Update), Run: getEx, Summary: "Returns a string and changes its deadline."},
		{Name: "strlen", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: strLen, Summary: "Returns a string's length in bytes."},
		{Name: "getrange", Arity: 4, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: getRange, Summary: "Returns part of a string."},
		{Name: "substr", Arity: 4, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: getRange, Summary: "Is the old name of GETRANGE."},
		{Name: "setrange", Arity: 4, Flags: Write | DenyOOM, Keys: FirstKey(RW | Update), Run: setRange, Summary: "Writes into a string at an offset."},
		{Name: "append", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Insert), Run: appendString, Summary: "Adds to the end of a string."},
		{Name: "lcs", Arity: -3, Flags: ReadOnly, Keys: []KeySpec{{Flags: RO | Access, Index: 1, Last: 1, Step: 1}}, Run: lcs, Summary: "Finds a longest subsequence that two strings share."},
	})
}

// replyString writes a whole string, or null if it does not exist.
func replyString(c *Call, s str.String) {
	if data, inline := s.Inline(); inline {
		c.Reply.BulkOrNull(data, s.Exists())
	} else {
		replySubstring(c, s, 0, s.Len())
	}
}

func replySubstring(c *Call, s str.String, start, end int64) {
	replyPieces(c, end-start, s.Pieces(start, end))
}

// replyPieces writes one string of a known size without holding all of it.
func replyPieces(c *Call, size int64, pieces iter.Seq[[]byte]) {
	c.Reply.BeginBulk(size)
	for piece := range pieces {
		c.Reply.Raw(piece)
	}
	c.Reply.EndBulk()
}

// replyStringAt writes the string at a key, unless that holds another type.
func replyStringAt(c *Call, k *engine.Key) error {
	s, err := str.Open(k)
	if err == nil {
		replyString(c, s)
	}
	return err
}

func get(c *Call) error { return replyStringAt(c, c.Read(1)) }

func mget(c *Call) error {
	c.Reply.Array(len(c.Args) - 1)
	for i := 1; i < len(c.Args); i++ {
		if replyStringAt(c, c.Read(i)) != nil {
			c.Reply.Null()
		}
	}
	return nil
}

func getDel(c *Call) error {
	k := c.Read(1)
	if err := replyStringAt(c, k); err != nil {
		return err
	}
	deleteAndNotify(k)
	return nil
}

// deleteAndNotify removes a key as DEL does, and reports whether it existed.
func deleteAndNotify(k *engine.Key) bool {
	existed := k.Delete()
	if existed {
		k.Notify(engine.ClassGeneric, "del")
	}
	return existed
}

func getEx(c *Call) error {
	var expiry expiryOption
	for o := c.Options(2); o.More(); {
		if !expiry.parse(&o, "persist") {
			return ErrSyntax
		}
	}
	k := c.Read(1)
	if k.Type() != encoding.String {
		return replyStringAt(c, k)
	}
	deadline, err := expiry.deadline(c)
	if err != nil {
		return err
	}
	replyString(c, str.Of(&k.Value))
	expiry.apply(k, deadline)
	return nil
}

func strLen(c *Call) error {
	s, err := str.Open(c.Read(1))
	if err == nil {
		c.Reply.Int(s.Len())
	}
	return err
}

// indexRange is a range of a string's bytes or bits as a client gives it: both
// ends are included, and a negative one counts from the end.
type indexRange struct{ first, last int64 }

var wholeRange = indexRange{0, math.MaxInt64}

func parseIndexRange(first, last []byte) (r indexRange, err error) {
	if r.first, err = Int(first); err == nil {
		r.last, err = Int(last)
	}
	return r, err
}

// clamp returns r as [start, end) within a length. An end that lies before the
// string moves to its first element, as in Redis.
func (r indexRange) clamp(length int64) (start, end int64) {
	resolve := func(index int64) int64 {
		if index < 0 {
			return max(index+length, 0)
		}
		return index
	}
	end = min(resolve(r.last), length-1) + 1
	return min(resolve(r.first), end), end
}

// clampUnlessBackwards is clamp, but ends in the wrong order always select nothing.
func (r indexRange) clampUnlessBackwards(length int64) (start, end int64) {
	if r.last < r.first && r.first < 0 {
		return 0, 0
	}
	return r.clamp(length)
}

func getRange(c *Call) error {
	r, err := parseIndexRange(c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	s, err := str.Open(c.Read(1))
	if err != nil {
		return err
	}
	start, end := r.clampUnlessBackwards(s.Len())
	replySubstring(c, s, start, end)
	return nil
}

func setRange(c *Call) error {
	offset, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return Error("ERR offset is out of range")
	}
	s, err := str.Open(c.Key(1))
	if err != nil {
		return err
	}
	if len(c.Args[3]) == 0 {
		c.Reply.Int(s.Len())
		return nil
	}
	return writeString(c, s, c.Args[3], offset)
}

func appendString(c *Call) error {
	s, err := str.Open(c.Key(1))
	if err != nil {
		return err
	}
	return writeString(c, s, c.Args[2], s.Len())
}

// writeString ends SETRANGE and APPEND, whose events have their names.
func writeString(c *Call, s str.String, data []byte, offset int64) error {
	if errors.Is(s.WriteAt(data, offset), str.ErrTooLong) {
		return Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	s.Key().Notify(engine.ClassString, c.Spec.Name)
	c.Reply.Int(s.Len())
	return nil
}

type lcsOptions struct {
	length, indexes, matchLengths bool
	minMatchLength                int64
}

func (opts *lcsOptions) parse(c *Call) (err error) {
	for o := c.Options(3); o.More() && err == nil; {
		switch string(o.Word()) {
		case "len":
			opts.length = true
		case "idx":
			opts.indexes = true
		case "withmatchlen":
			opts.matchLengths = true
		case "minmatchlen":
			opts.minMatchLength, err = o.Int()
		default:
			err = ErrSyntax
		}
	}
	if err == nil && opts.length && opts.indexes {
		return Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return err
}

func lcs(c *Call) error {
	a, errA := str.Open(c.Read(1))
	b, errB := str.Open(c.Read(2))
	if errA != nil || errB != nil {
		return Error("ERR The specified keys must contain string values")
	}
	var opts lcsOptions
	if err := opts.parse(c); err != nil {
		return err
	}
	found, err := str.CommonSubsequence(a, b)
	switch {
	case errors.Is(err, str.ErrLCSTableTooLarge):
		return Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	case err != nil:
		return err
	case opts.indexes:
		opts.replyMatches(c, found)
	case opts.length:
		c.Reply.Count(len(found.Text))
	default:
		c.Reply.Bulk(found.Text)
	}
	return nil
}

func (opts *lcsOptions) replyMatches(c *Call, found str.Subsequence) {
	c.Reply.Map(2)
	c.Reply.Text("matches")
	c.Reply.Counted(c.Reply.Array, func() (count int) {
		for _, match := range found.Matches {
			if int64(match.Len) < opts.minMatchLength {
				continue
			}
			count++
			c.Reply.Array(2 + countTrue(opts.matchLengths))
			for _, start := range []int{match.A, match.B} {
				c.Reply.Array(2)
				c.Reply.Count(start)
				c.Reply.Count(start + match.Len - 1)
			}
			if opts.matchLengths {
				c.Reply.Count(match.Len)
			}
		}
		return count
	})
	c.Reply.Text("len")
	c.Reply.Count(len(found.Text))
}

func countTrue(flags ...bool) (count int) {
	for _, flag := range flags {
		if flag {
			count++
		}
	}
	return count
}
