package command

import (
	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/str"
)

func init() {
	register("bitmap", []Spec{
		{Name: "bitfield", Arity: -2, Flags: Write | DenyOOM, Keys: FirstKey(RW | Access | Update | VariableFlags), FindKeys: findBitFieldKey, Run: bitField, Summary: "Reads, writes and adds to integers packed in a string."},
		{Name: "bitfield_ro", Arity: -2, Flags: ReadOnly | Fast, Keys: FirstKey(RO | Access), Run: bitField, Summary: "Reads integers packed in a string."},
	})
}

func findBitFieldKey(args [][]byte) []KeyRef {
	for args = args[2:]; len(args) > 0; {
		switch {
		case len(args) >= 3 && Is(args[0], "get"):
			args = args[3:]
		case len(args) >= 2 && Is(args[0], "overflow"):
			args = args[2:]
		default:
			return keyReadAndUpdated
		}
	}
	return keyRead
}

type bitFieldVerb uint8

const (
	bitFieldGet bitFieldVerb = iota
	bitFieldSet
	bitFieldIncrBy
)

// bitFieldStep is one GET, SET or INCRBY of BITFIELD.
type bitFieldStep struct {
	verb     bitFieldVerb
	field    str.Field
	operand  int64
	overflow str.Overflow
}

var overflowsByName = map[string]str.Overflow{"wrap": str.Wrap, "sat": str.Saturate, "fail": str.Fail}

func appendBitFieldSteps(steps []bitFieldStep, c *Call) ([]bitFieldStep, error) {
	var step bitFieldStep
	for o := c.Options(2); o.More(); {
		switch word := o.Word(); {
		case string(word) == "get" && o.Left() >= 2:
			step.verb = bitFieldGet
		case string(word) == "set" && o.Left() >= 3:
			step.verb = bitFieldSet
		case string(word) == "incrby" && o.Left() >= 3:
			step.verb = bitFieldIncrBy
		case string(word) == "overflow" && o.More():
			var known bool
			if step.overflow, known = overflowsByName[string(o.Word())]; !known {
				return nil, Error("ERR Invalid OVERFLOW type specified")
			}
			continue
		default:
			return nil, ErrSyntax
		}
		var err error
		step.field, err = parseBitField(c, o.Rest()[0], o.Rest()[1])
		if o.At += 2; err == nil && step.verb != bitFieldGet {
			step.operand, err = o.Int()
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func parseBitField(c *Call, kind, offset []byte) (str.Field, error) {
	const errKind Error = "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is."
	if len(kind) == 0 {
		return str.Field{}, errKind
	}
	width, ok := number.ParseInt(kind[1:])
	signed := kind[0] == 'i'
	if !ok || !signed && kind[0] != 'u' || width < 1 || width > 64 || width == 64 && !signed {
		return str.Field{}, errKind
	}
	position, err := parseBitOffset(c, offset, width)
	return str.Field{Position: position, Width: int(width), Signed: signed}, err
}

func bitField(c *Call) error {
	steps, err := appendBitFieldSteps(make([]bitFieldStep, 0, 8), c)
	if err != nil {
		return err
	}
	var writtenBytes int64
	for _, step := range steps {
		if step.verb != bitFieldGet {
			writtenBytes = max(writtenBytes, step.field.End())
		}
	}
	var k *engine.Key
	switch {
	case writtenBytes == 0:
		k = c.Read(1)
	case c.Spec.Is(ReadOnly):
		return Error("ERR BITFIELD_RO only supports the GET subcommand")
	default:
		k = c.Key(1)
	}
	s, err := str.Open(k)
	if err != nil {
		return err
	}
	// As in Redis, the string grows even for writes that go on to fail.
	grown, changed := s.Grow(writtenBytes), false
	c.Reply.Array(len(steps))
	for _, step := range steps {
		old := s.Field(step.field)
		next, reply, ok := step.apply(old)
		if !ok {
			c.Reply.Null()
			continue
		}
		if next != old {
			s.SetField(step.field, next)
		}
		changed = changed || next != old || grown && step.verb != bitFieldGet
		c.Reply.Int(reply)
	}
	if changed {
		k.Notify(engine.ClassString, "setbit")
	}
	return nil
}

// apply returns the field's next value and the step's reply, unless it fails.
func (step *bitFieldStep) apply(old int64) (next, reply int64, ok bool) {
	switch step.verb {
	case bitFieldSet:
		next, ok = step.field.Fit(step.operand, step.overflow)
		return next, old, ok
	case bitFieldIncrBy:
		next, ok = step.field.Add(old, step.operand, step.overflow)
		return next, next, ok
	default:
		return old, old, true
	}
}
