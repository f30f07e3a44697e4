package command

import (
	"bytes"
	"math"

	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/str"
)

func init() {
	register("bitmap", []Spec{
		{Name: "getbit", Arity: 3, Flags: ReadOnly | Fast, Keys: FirstKey(RO | Access), Run: getBit, Summary: "Returns one bit of a string."},
		{Name: "setbit", Arity: 4, Flags: Write | DenyOOM, Keys: FirstKey(RW | Access | Update), Run: setBit, Summary: "Sets or clears one bit of a string."},
		{Name: "bitcount", Arity: -2, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: bitCount, Summary: "Counts the bits that are set in a string."},
		{Name: "bitpos", Arity: -3, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: bitPos, Summary: "Finds a string's first set or clear bit."},
		{Name: "bitop", Arity: -4, Flags: Write | DenyOOM, Keys: []KeySpec{KeyAt(2, OW|Update), KeysFrom(3, RO|Access)}, Run: bitOp, Summary: "Combines strings bit by bit into a key."},
	})
}

// parseBitOffset reads the position of a bit. Given a field's width, it also
// accepts "#n" for the nth field of that width.
func parseBitOffset(c *Call, arg []byte, width int64) (int64, error) {
	scale := int64(1)
	if digits, scaled := bytes.CutPrefix(arg, []byte("#")); scaled && width > 0 {
		arg, scale = digits, width
	}
	n, ok := number.ParseInt(arg)
	// The margin keeps arithmetic on a field's last bit from overflowing.
	if !ok || n < 0 || n > math.MaxInt64/2/scale || n*scale/8 >= c.Txn.Limits().StringBytes {
		return 0, Error("ERR bit offset is not an integer or out of range")
	}
	return n * scale, nil
}

func getBit(c *Call) error {
	position, err := parseBitOffset(c, c.Args[2], 0)
	if err != nil {
		return err
	}
	s, err := str.Open(c.Read(1))
	if err == nil {
		c.Reply.Flag(s.Bit(position))
	}
	return err
}

func setBit(c *Call) error {
	position, err := parseBitOffset(c, c.Args[2], 0)
	if err != nil {
		return err
	}
	on := string(c.Args[3]) == "1"
	if !on && string(c.Args[3]) != "0" {
		return Error("ERR bit is not an integer or out of range")
	}
	s, err := str.Open(c.Key(1))
	if err != nil {
		return err
	}
	was, changed := s.SetBit(position, on)
	if changed {
		s.Key().Notify(engine.ClassString, "setbit")
	}
	c.Reply.Flag(was)
	return nil
}

// parseBitUnit reads an optional BIT or BYTE, and returns the bits in one.
func parseBitUnit(c *Call, index int) (int64, error) {
	switch {
	case index >= len(c.Args) || Is(c.Args[index], "byte"):
		return 8, nil
	case Is(c.Args[index], "bit"):
		return 1, nil
	}
	return 0, ErrSyntax
}

// detachIfLong lets writers go on while a long string is read.
func detachIfLong(c *Call, bits int64) {
	const longBits = 8 << 20
	if bits > longBits && c.Origin == FromClient {
		c.Detach()
	}
}

func bitCount(c *Call) (err error) {
	r := wholeRange
	if len(c.Args) == 3 || len(c.Args) > 5 {
		return ErrSyntax
	}
	if len(c.Args) > 3 {
		if r, err = parseIndexRange(c.Args[2], c.Args[3]); err != nil {
			return err
		}
	}
	unit, err := parseBitUnit(c, 4)
	if err != nil {
		return err
	}
	s, err := str.Open(c.Read(1))
	if err != nil {
		return err
	}
	start, end := r.clampUnlessBackwards(8 * s.Len() / unit)
	detachIfLong(c, (end-start)*unit)
	c.Reply.Int(s.CountBits(start*unit, end*unit))
	return nil
}

func parseBitPosRange(c *Call) (r indexRange, unit int64, err error) {
	r = wholeRange
	if len(c.Args) > 6 {
		return r, 0, ErrSyntax
	}
	if len(c.Args) > 3 {
		if r.first, err = Int(c.Args[3]); err != nil {
			return r, 0, err
		}
	}
	if unit, err = parseBitUnit(c, 5); err == nil && len(c.Args) > 4 {
		r.last, err = Int(c.Args[4])
	}
	return r, unit, err
}

func bitPos(c *Call) error {
	bit, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	if bit != 0 && bit != 1 {
		return Error("ERR The bit argument must be 1 or 0.")
	}
	r, unit, err := parseBitPosRange(c)
	if err != nil {
		return err
	}
	s, err := str.Open(c.Read(1))
	if err != nil {
		return err
	}
	start, end := r.clamp(8 * s.Len() / unit)
	position := s.FindBit(bit == 1, start*unit, end*unit)
	// Unless the client names an end, a string is followed by clear bits.
	if openEnded := len(c.Args) <= 4; position < 0 && bit == 0 && (!s.Exists() || openEnded && start < end) {
		position = 8 * s.Len()
	}
	c.Reply.Int(position)
	return nil
}

var bitOps = map[string]str.BitOp{
	"and": str.And, "or": str.Or, "xor": str.Xor, "one": str.One,
	"not": str.Not, "diff": str.Diff, "diff1": str.Diff1, "andor": str.AndOr,
}

func bitOp(c *Call) error {
	op, known := bitOps[string(c.Word(1))]
	names := c.Args[3:]
	switch {
	case !known:
		return ErrSyntax
	case op == str.Not && len(names) != 1:
		return Error("ERR BITOP NOT must be called with a single source key.")
	case (op == str.Diff || op == str.Diff1 || op == str.AndOr) && len(names) < 2:
		return Errorf("BITOP %s must be called with at least two source keys.", bytes.ToUpper(c.Args[1]))
	}
	sources, err := engine.ReadEach(c.Txn, c.DB, names, str.Open)
	if err != nil {
		return err
	}
	result, target := str.Combine(c.Txn, op, sources), c.Key(2)
	length := str.Of(result).Len()
	if length > 0 {
		target.Set(result)
		target.Notify(engine.ClassString, "set")
	} else {
		deleteAndNotify(target)
	}
	c.Reply.Int(length)
	return nil
}
