package command

import (
	"cairn/engine"
	"cairn/engine/zset"
)

func init() {
	read := []KeySpec{CountedKeys(1, RO|Access)}
	store := []KeySpec{KeyAt(1, OW|Update), CountedKeys(2, RO|Access)}
	register("sorted-set", []Spec{
		{Name: "zunion", Arity: -3, Flags: ReadOnly, Keys: read, Run: zsetUnion.reply, Summary: "Returns the members that are in any of the sets."},
		{Name: "zinter", Arity: -3, Flags: ReadOnly, Keys: read, Run: zsetIntersection.reply, Summary: "Returns the members that are in all of the sets."},
		{Name: "zdiff", Arity: -3, Flags: ReadOnly, Keys: read, Run: zsetDifference.reply, Summary: "Returns the members that are in the first set and no other."},
		{Name: "zunionstore", Arity: -4, Flags: Write | DenyOOM, Keys: store, Run: zsetUnion.store("zunionstore"), Summary: "Saves the result of ZUNION at a key."},
		{Name: "zinterstore", Arity: -4, Flags: Write | DenyOOM, Keys: store, Run: zsetIntersection.store("zinterstore"), Summary: "Saves the result of ZINTER at a key."},
		{Name: "zdiffstore", Arity: -4, Flags: Write | DenyOOM, Keys: store, Run: zsetDifference.store("zdiffstore"), Summary: "Saves the result of ZDIFF at a key."},
		{Name: "zintercard", Arity: -3, Flags: ReadOnly, Keys: read, Run: zintercard, Summary: "Counts the members that are in all of the sets."},
	})
}

// zsetOperation is a way of combining sorted sets.
type zsetOperation uint8

const (
	zsetUnion zsetOperation = iota
	zsetIntersection
	zsetDifference
)

func (op zsetOperation) reply(c *Call) error {
	result, withScores, err := op.run(c, 1)
	if err != nil {
		return err
	}
	count, members := result.Members()
	replyScored(c, count, members, withScores)
	return nil
}

func (op zsetOperation) store(event string) Handler {
	return func(c *Call) error {
		result, _, err := op.run(c, 2)
		if err != nil {
			return err
		}
		storeZSet(c, c.Key(1), result.Set(), event)
		return nil
	}
}

// run combines the inputs whose number is at an argument.
func (op zsetOperation) run(c *Call, at int) (_ *zset.Result, withScores bool, _ error) {
	o := c.Options(at)
	inputs, err := openZSetInputs(c, &o)
	how, weighs := zset.Sum, op != zsetDifference
	for err == nil && o.More() {
		switch {
		case weighs && o.Left() > len(inputs) && o.Eat("weights"):
			err = parseWeights(&o, inputs)
		case weighs && o.Eat("aggregate"):
			how, err = parseAggregate(&o)
		case c.Spec.Is(ReadOnly) && o.Eat("withscores"):
			withScores = true
		default:
			err = ErrSyntax
		}
	}
	switch {
	case err != nil:
		return nil, false, err
	case op == zsetUnion:
		return zset.Union(c.Txn, inputs, how), withScores, nil
	case op == zsetIntersection:
		return zset.Intersection(c.Txn, inputs, how), withScores, nil
	}
	return zset.Difference(c.Txn, inputs), withScores, nil
}

// openZSetInputs takes a number of keys, and the keys.
func openZSetInputs(c *Call, o *Options) ([]zset.Input, error) {
	count, err := o.Int()
	switch {
	case err != nil:
		return nil, err
	case count < 1:
		return nil, Errorf("at least 1 input key is needed for '%s' command", c.Spec.Name)
	case count > int64(o.Left()):
		return nil, ErrSyntax
	}
	names := o.Rest()[:count]
	o.At += len(names)
	return engine.ReadEach(c.Txn, c.DB, names, zset.OpenInput)
}

func parseWeights(o *Options, inputs []zset.Input) (err error) {
	for i, arg := range o.Rest()[:len(inputs)] {
		if inputs[i].Weight, err = Float(arg); err != nil {
			return Error("ERR weight value is not a float")
		}
	}
	o.At += len(inputs)
	return nil
}

func parseAggregate(o *Options) (zset.Aggregate, error) {
	switch {
	case o.Eat("sum"):
		return zset.Sum, nil
	case o.Eat("min"):
		return zset.Min, nil
	case o.Eat("max"):
		return zset.Max, nil
	case o.Eat("count"):
		return zset.Count, nil
	}
	return 0, ErrSyntax
}

func zintercard(c *Call) error {
	o := c.Options(1)
	inputs, err := openZSetInputs(c, &o)
	var limit int64
	for err == nil && o.More() {
		if o.Left() < 2 || !o.Eat("limit") {
			return ErrSyntax
		}
		limit, err = IntAtLeast(c.Args[o.At], 0, Error("ERR LIMIT can't be negative"))
		o.At++
	}
	if err != nil {
		return err
	}
	c.Reply.Int(zset.IntersectionLen(inputs, limit))
	return nil
}
