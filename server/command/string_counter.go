package command

import (
	"math"

	"cairn/encoding/number"
	"cairn/engine"
	"cairn/engine/str"
)

func init() {
	counter := func(name string, arity int, run Handler, summary string) Spec {
		return Spec{Name: name, Arity: arity, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Access | Update), Run: run, Summary: summary}
	}
	register("string", []Spec{
		counter("incr", 2, func(c *Call) error { return addToCounter(c, 1) }, "Adds one to an integer."),
		counter("decr", 2, func(c *Call) error { return addToCounter(c, -1) }, "Takes one from an integer."),
		counter("incrby", 3, incrBy, "Adds to an integer."),
		counter("decrby", 3, decrBy, "Subtracts from an integer."),
		counter("incrbyfloat", 3, incrByFloat, "Adds to a decimal number."),
		counter("increx", -2, incrEx, "Adds to a number within bounds, and changes its deadline."),
	})
}

func openIntCounter(c *Call) (str.String, int64, error) {
	s, err := str.Open(c.Key(1))
	if err != nil {
		return s, 0, err
	}
	n, ok := s.Int()
	if !ok {
		return s, 0, ErrNotInteger
	}
	return s, n, nil
}

func openFloatCounter(c *Call) (str.String, number.Extended, error) {
	s, err := str.Open(c.Key(1))
	if err != nil {
		return s, number.Extended{}, err
	}
	x, ok := s.Float()
	if !ok {
		return s, x, ErrNotFloat
	}
	return s, x, nil
}

func addToCounter(c *Call, increment int64) error {
	s, n, err := openIntCounter(c)
	if err != nil {
		return err
	}
	n, fits := number.AddInt(n, increment)
	if !fits {
		return Error("ERR increment or decrement would overflow")
	}
	s.SetInt(n)
	s.Key().Notify(engine.ClassString, "incrby")
	c.Reply.Int(n)
	return nil
}

func incrBy(c *Call) error {
	increment, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	return addToCounter(c, increment)
}

func decrBy(c *Call) error {
	decrement, err := Int(c.Args[2])
	if err != nil {
		return err
	}
	if decrement == math.MinInt64 {
		return Error("ERR decrement would overflow")
	}
	return addToCounter(c, -decrement)
}

func incrByFloat(c *Call) error {
	s, x, err := openFloatCounter(c)
	if err != nil {
		return err
	}
	increment, ok := number.ParseExtended(c.Args[2])
	if !ok {
		return ErrNotFloat
	}
	x, finite := x.Add(increment)
	if !finite {
		return Error("ERR increment would produce NaN or Infinity")
	}
	text := number.AppendExtended(nil, x)
	s.Replace(text)
	s.Key().Notify(engine.ClassString, "incrbyfloat")
	c.Reply.Bulk(text)
	return nil
}
