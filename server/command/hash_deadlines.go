package command

import (
	"cairn/engine"
	"cairn/engine/hash"
)

func init() {
	setter := func(name string, unit timeUnit, summary string) Spec {
		return Spec{Name: name, Arity: -6, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: unit.hexpire, Summary: summary}
	}
	getter := func(name string, unit timeUnit, summary string) Spec {
		return Spec{Name: name, Arity: -5, Flags: ReadOnly | Fast, Keys: FirstKey(RO | Access), Run: unit.httl, Summary: summary}
	}
	register("hash", []Spec{
		setter("hexpire", inSeconds, "Makes fields expire after some seconds."),
		setter("hpexpire", inMillis, "Makes fields expire after some milliseconds."),
		setter("hexpireat", atSeconds, "Makes fields expire at a Unix time in seconds."),
		setter("hpexpireat", atMillis, "Makes fields expire at a Unix time in milliseconds."),
		getter("httl", inSeconds, "Returns the seconds that fields have left."),
		getter("hpttl", inMillis, "Returns the milliseconds that fields have left."),
		getter("hexpiretime", atSeconds, "Returns fields' deadlines as Unix times in seconds."),
		getter("hpexpiretime", atMillis, "Returns fields' deadlines as Unix times in milliseconds."),
		{Name: "hpersist", Arity: -5, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: hpersist, Summary: "Removes the deadlines of fields."},
		{Name: "hgetdel", Arity: -5, Flags: Write | Fast, Keys: FirstKey(RW | Access | Delete), Run: hgetdel, Summary: "Returns fields' values and removes the fields."},
		{Name: "hgetex", Arity: -5, Flags: Write | Fast, Keys: FirstKey(RW | Access | Update), Run: hgetex, Summary: "Returns fields' values and changes their deadlines."},
		{Name: "hsetex", Arity: -6, Flags: Write | DenyOOM | Fast, Keys: FirstKey(RW | Update), Run: hsetex, Summary: "Sets fields together with a deadline, on a condition if one is given."},
	})
}

// What the deadline commands reply for each field.
const (
	fieldMissing   = -2
	fieldPermanent = -1
	fieldUnchanged = 0
	fieldChanged   = 1
	fieldRemoved   = 2
)

// deadlineChange gives fields one deadline, or none, or removes them because the
// deadline has come.
type deadlineChange struct {
	deadline engine.Millis
	removes  bool
	fields   fieldEvent
}

func changeDeadlineTo(c *Call, deadline engine.Millis) deadlineChange {
	return deadlineChange{deadline: deadline, removes: deadline != 0 && c.Txn.Reached(deadline)}
}

// apply returns the reply for a field.
func (d *deadlineChange) apply(c *Call, h *hash.Hash, f *hash.Field) int64 {
	switch {
	case !f.Found:
		return fieldMissing
	case d.removes:
		d.fields.add(c, f.Name)
		h.Remove(f)
		return fieldRemoved
	case d.deadline == 0 && f.Deadline == 0:
		return fieldPermanent
	}
	d.fields.add(c, f.Name)
	h.SetDeadline(f, d.deadline)
	return fieldChanged
}

func (d *deadlineChange) finish(h *hash.Hash) {
	switch {
	case d.removes:
		d.fields.raise(h, "hdel")
	case d.deadline == 0:
		d.fields.raise(h, "hpersist")
	default:
		d.fields.raise(h, "hexpire")
	}
}

func (u timeUnit) hexpire(c *Call) error {
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	deadline, err := u.fieldDeadline(c, c.Args[2])
	if err != nil {
		return err
	}
	names, condition, err := parseHExpire(c)
	if err != nil {
		return err
	}
	change := changeDeadlineTo(c, deadline)
	c.Reply.Array(len(names))
	for _, name := range names {
		if f := h.Find(name); f.Found && !condition.allows(f.Deadline, deadline) {
			c.Reply.Int(fieldUnchanged)
		} else {
			c.Reply.Int(change.apply(c, &h, &f))
		}
	}
	change.finish(&h)
	return nil
}

func (u timeUnit) httl(c *Call) error {
	h, names, err := openWithFields(c, c.Read(1))
	if err != nil {
		return err
	}
	c.Reply.Array(len(names))
	for _, name := range names {
		switch f := h.Find(name); {
		case !f.Found:
			c.Reply.Int(fieldMissing)
		case f.Deadline == 0:
			c.Reply.Int(fieldPermanent)
		default:
			c.Reply.Int((f.Deadline - u.base(c) + u.millis - 1) / u.millis)
		}
	}
	return nil
}

func hpersist(c *Call) error {
	h, names, err := openWithFields(c, c.Key(1))
	if err != nil {
		return err
	}
	change := changeDeadlineTo(c, 0)
	c.Reply.Array(len(names))
	for _, name := range names {
		f := h.Find(name)
		c.Reply.Int(change.apply(c, &h, &f))
	}
	change.finish(&h)
	return nil
}

func hgetdel(c *Call) error {
	h, names, err := openWithFields(c, c.Key(1))
	if err != nil {
		return err
	}
	getAndChange(c, &h, names, &deadlineChange{removes: true})
	return nil
}

func hgetex(c *Call) error {
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	options, err := hgetexSyntax.parse(c)
	if err != nil {
		return err
	}
	if !options.timed {
		getAndChange(c, &h, options.fields, nil)
		return nil
	}
	change := changeDeadlineTo(c, options.deadline)
	getAndChange(c, &h, options.fields, &change)
	return nil
}

// getAndChange replies with each field's value before it applies change, if any.
func getAndChange(c *Call, h *hash.Hash, names [][]byte, change *deadlineChange) {
	c.Reply.Array(len(names))
	for _, name := range names {
		f := h.Find(name)
		if replyFieldValue(c, h, &f); change != nil {
			change.apply(c, h, &f)
		}
	}
	if change != nil {
		change.finish(h)
	}
}

func hsetex(c *Call) error {
	options, err := hsetexSyntax.parse(c)
	if err != nil {
		return err
	}
	h, err := hash.Open(c.Key(1))
	if err != nil {
		return err
	}
	pairs := options.fields
	for i := 0; i < len(pairs) && options.conditional; i += 2 {
		if h.Find(pairs[i]).Found != options.mustExist {
			c.Reply.Flag(false)
			return nil
		}
	}
	switch deadline := options.deadline; {
	case deadline == 0 || deadline == hash.KeepDeadline:
		setFields(c, &h, pairs, deadline)
	case c.Txn.Reached(deadline):
		// Listeners hear of the fields coming and going, as they do from Redis.
		_, event := setFields(c, &h, pairs, 0)
		for i := 0; i < len(pairs); i += 2 {
			if f := h.Find(pairs[i]); f.Found {
				h.Remove(&f)
			}
		}
		event.raise(&h, "hdel")
	default:
		_, event := setFields(c, &h, pairs, deadline)
		event.raise(&h, "hexpire")
	}
	c.Reply.Flag(true)
	return nil
}
