package command

import (
	"errors"

	"cairn/encoding/hll"
	"cairn/engine"
	"cairn/engine/str"
)

func init() {
	register("hyperloglog", []Spec{
		{Name: "pfadd", Arity: -2, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Insert), Run: withHLLErrors(pfAdd), Summary: "Records elements in a HyperLogLog."},
		{Name: "pfcount", Arity: -2, Flags: ReadOnly | MayWrite, Keys: []KeySpec{KeysFrom(1, RW|Access)}, Run: withHLLErrors(pfCount), Summary: "Estimates how many distinct elements some HyperLogLogs have seen."},
		{Name: "pfmerge", Arity: -2, Flags: Write | DenyOOM, Keys: []KeySpec{KeyAt(1, RW|Access|Insert), KeysFrom(2, RO|Access)}, Run: withHLLErrors(pfMerge), Summary: "Merges HyperLogLogs into the first."},
		{Name: "pfdebug", Arity: 3, Flags: Write | DenyOOM | Admin, Keys: []KeySpec{KeyAt(2, RW|Access)}, Run: withHLLErrors(pfDebug), Summary: "Shows or changes the encoding of a HyperLogLog."},
	})
}

func withHLLErrors(run Handler) Handler {
	return func(c *Call) error {
		switch err := run(c); {
		case errors.Is(err, hll.ErrNotHLL):
			return Error("WRONGTYPE Key is not a valid HyperLogLog string value.")
		case errors.Is(err, hll.ErrCorrupt):
			return Error("INVALIDOBJ Corrupted HLL object detected")
		default:
			return err
		}
	}
}

func pfAdd(c *Call) error {
	h, err := str.OpenHyperLogLog(c.Key(1))
	if err != nil {
		return err
	}
	changed, err := h.Add(c.Args[2:])
	if changed && err == nil {
		h.Key().Notify(engine.ClassString, "pfadd")
	}
	c.Reply.Flag(changed)
	return err
}

// unionOfArgs returns the union of the HyperLogLogs at all the arguments.
func unionOfArgs(c *Call) (*str.Union, error) {
	union := new(str.Union)
	for i := 1; i < len(c.Args); i++ {
		if err := union.Include(c.Read(i)); err != nil {
			return nil, err
		}
	}
	return union, nil
}

func pfCount(c *Call) error {
	if len(c.Args) > 2 {
		union, err := unionOfArgs(c)
		if err == nil {
			c.Reply.Int(union.Count())
		}
		return err
	}
	h, err := str.OpenHyperLogLog(c.Read(1))
	if err != nil {
		return err
	}
	count, err := h.Count()
	c.Reply.Int(count)
	return err
}

func pfMerge(c *Call) error {
	union, err := unionOfArgs(c)
	if err != nil {
		return err
	}
	h, err := str.OpenHyperLogLog(c.Key(1))
	if err == nil {
		err = h.Store(union)
	}
	if err == nil {
		h.Key().Notify(engine.ClassString, "pfadd")
		c.Reply.OK()
	}
	return err
}

func pfDebug(c *Call) error {
	h, err := str.OpenHyperLogLog(c.Key(2))
	if err != nil {
		return err
	}
	if !h.Exists() {
		return Error("ERR The specified key does not exist")
	}
	wasDense := h.IsDense()
	switch string(c.Word(1)) {
	case "encoding":
		if wasDense {
			c.Reply.Status("dense")
		} else {
			c.Reply.Status("sparse")
		}
		return nil
	case "decode":
		if wasDense {
			return Error("ERR HLL encoding is not sparse")
		}
		sparse, err := h.Sparse()
		c.Reply.Bulk(sparse.Describe())
		return err
	case "todense":
		c.Reply.Flag(!wasDense)
		return h.MakeDense(new(hll.Registers))
	case "getreg":
		var registers hll.Registers
		if err := h.MakeDense(&registers); err != nil {
			return err
		}
		c.Reply.Array(len(registers))
		for _, rank := range &registers {
			c.Reply.Int(int64(rank))
		}
		return nil
	}
	return Errorf("Unknown PFDEBUG subcommand '%s'", Excerpt(c.Args[1]))
}
