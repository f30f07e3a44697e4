package command

import (
	"errors"
	"math"

	"cairn/encoding/rdb"
	"cairn/engine"
	values "cairn/engine/transfer"
)

func init() {
	register("generic", []Spec{
		{Name: "dump", Arity: 2, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: dump,
			Summary: "Returns a key's value in the form that RESTORE takes, here or in Redis."},
		{Name: "restore", Arity: -4, Flags: Write | DenyOOM, Categories: CatDangerous, Keys: FirstKey(OW | Update), Run: restore,
			Summary: "Creates a key from what DUMP returned."},
	})
	register("server", []Spec{
		{Name: "restore-asking", Arity: -4, Flags: Write | DenyOOM, Categories: CatKeyspace | CatDangerous, Keys: FirstKey(OW | Update), Run: restore,
			Summary: "Is RESTORE, as a cluster node's MIGRATE sends it."},
	})
}

func dump(c *Call) error {
	k := c.Read(1)
	if !k.Exists() {
		c.Reply.Null()
		return nil
	}
	if k.HasRows() && c.Origin == FromClient && !c.Txn.Dirty() {
		c.Detach() // it may be huge, and is read once before the reply begins
	}
	payload, err := values.Dump(&k.Value)
	if err != nil {
		return err
	}
	c.Reply.BeginBulk(payload.Size)
	defer c.Reply.EndBulk()
	return payload.Each(c.Reply.Raw)
}

type restoreOptions struct{ replace, absolute bool }

func parseRestoreOptions(c *Call) (options restoreOptions, err error) {
	var idle, frequency bool // they are for eviction, so they are only checked
	for o := c.Options(4); o.More() && err == nil; {
		var n int64
		switch word := string(o.Word()); {
		case word == "replace":
			options.replace = true
		case word == "absttl":
			options.absolute = true
		case word == "idletime" && !frequency:
			if n, err = o.Int(); n < 0 {
				err = Error("ERR Invalid IDLETIME value, must be >= 0")
			}
			idle = true
		case word == "freq" && !idle:
			if n, err = o.Int(); n < 0 || n > math.MaxUint8 {
				err = Error("ERR Invalid FREQ value, must be >= 0 and <= 255")
			}
			frequency = true
		default:
			err = ErrSyntax
		}
	}
	return options, err
}

func restore(c *Call) error {
	options, err := parseRestoreOptions(c)
	if err != nil {
		return err
	}
	k := c.Key(1)
	if k.Exists() && !options.replace {
		return Error("BUSYKEY Target key name already exists.")
	}
	deadline, err := Int(c.Args[2])
	switch {
	case err != nil:
		return err
	case deadline < 0:
		return Error("ERR Invalid TTL value, must be >= 0")
	case deadline != 0 && !options.absolute:
		deadline = c.Txn.Now() + min(deadline, math.MaxInt64-c.Txn.Now())
	}
	v, err := decodePayload(c.Txn, c.Args[3])
	if err != nil {
		return err
	}
	if v.Exists() && !c.Txn.Expired(deadline) {
		k.Supplant(v, deadline, func() { k.Notify(engine.ClassGeneric, "restore") })
	} else if k.Delete() {
		k.Notify(engine.ClassGeneric, "del")
	}
	c.Reply.OK()
	return nil
}

func decodePayload(txn *engine.Txn, payload []byte) (v *engine.Value, err error) {
	in, err := rdb.OpenPayload(payload)
	if err == nil {
		v, err = values.Decode(txn, in)
	}
	switch {
	case errors.Is(err, rdb.ErrFooter):
		return nil, Error("ERR DUMP payload version or checksum are wrong")
	case errors.Is(err, rdb.ErrCorrupt):
		return nil, Error("ERR Bad data format")
	}
	return v, err
}
