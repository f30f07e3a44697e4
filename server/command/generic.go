package command

import (
	"bytes"
	"math"

	"cairn/engine"
)

func init() {
	sourceAndTarget := func(source, target KeyFlags) []KeySpec { return []KeySpec{KeyAt(1, source), KeyAt(2, target)} }
	object := []KeySpec{KeyAt(2, RO)}
	register("generic", []Spec{
		{Name: "del", Arity: -2, Flags: Write, Keys: []KeySpec{KeysFrom(1, RM|Delete)}, Run: del, Summary: "Removes keys."},
		{Name: "unlink", Arity: -2, Flags: Write | Fast, Keys: []KeySpec{KeysFrom(1, RM|Delete)}, Run: del, Summary: "Removes keys, as DEL does."},
		{Name: "exists", Arity: -2, Flags: ReadOnly | Fast, Keys: []KeySpec{KeysFrom(1, RO)}, Run: exists, Summary: "Counts the given keys that exist."},
		{Name: "touch", Arity: -2, Flags: ReadOnly | Fast, Keys: []KeySpec{KeysFrom(1, RO)}, Run: exists, Summary: "Counts the given keys that exist, and warms the cache."},
		{Name: "type", Arity: 2, Flags: ReadOnly | Fast, Keys: FirstKey(RO), Run: typeOf, Summary: "Returns the type of a key's value."},
		{Name: "rename", Arity: 3, Flags: Write, Keys: sourceAndTarget(RW|Access|Delete, OW|Update), Run: rename, Summary: "Gives a key another name, replacing any key of that name."},
		{Name: "renamenx", Arity: 3, Flags: Write | Fast, Keys: sourceAndTarget(RW|Access|Delete, OW|Insert), Run: renameNX, Summary: "Gives a key another name, if that is free."},
		{Name: "copy", Arity: -3, Flags: Write | DenyOOM, Keys: sourceAndTarget(RO|Access, OW|Update), Run: copyKey, Summary: "Copies a key's value and deadline to another key."},
		{Name: "move", Arity: 3, Flags: Write | Fast, Keys: FirstKey(RW | Access | Update), Run: move, Summary: "Moves a key to another database."},
		{Name: "object|encoding", Arity: 3, Flags: ReadOnly, Keys: object, Run: describe(objectEncoding), Summary: "Names the form in which a value is stored."},
		{Name: "object|refcount", Arity: 3, Flags: ReadOnly, Keys: object, Run: describe(objectRefCount), Summary: "Returns 1, because values are never shared."},
		{Name: "object|idletime", Arity: 3, Flags: ReadOnly, Keys: object, Run: describe(objectIdleTime), Summary: "Returns 0, because access times are not kept."},
		{Name: "object|freq", Arity: 3, Flags: ReadOnly, Keys: object, Run: describe(objectFreq), Summary: "Fails, because access counts are not kept."},
	})
}

const errSameObject Error = "ERR source and destination objects are the same"

func del(c *Call) error {
	deleted := 0
	for _, name := range c.Args[1:] {
		if k := c.Txn.Peek(c.DB, name); k.Delete() {
			k.Notify(engine.ClassGeneric, "del")
			deleted++
		}
	}
	c.Reply.Count(deleted)
	return nil
}

func exists(c *Call) error {
	found := 0
	for i := 1; i < len(c.Args); i++ {
		if c.Read(i).Exists() {
			found++
		}
	}
	c.Reply.Count(found)
	return nil
}

func typeOf(c *Call) error {
	c.Reply.Status(c.Read(1).Type().String())
	return nil
}

func rename(c *Call) error {
	_, err := renameKey(c, true)
	c.Reply.OK()
	return err
}

func renameNX(c *Call) error {
	renamed, err := renameKey(c, false)
	c.Reply.Flag(renamed)
	return err
}

func renameKey(c *Call, replace bool) (renamed bool, err error) {
	source := c.Key(1)
	if !source.Exists() {
		return false, ErrNoSuchKey
	}
	target := c.Key(2)
	if source == target || target.Exists() && !replace {
		return false, nil
	}
	handOver(source, target, source.Take, "rename_from", "rename_to")
	return true, nil
}

// handOver gives target the value that take gets from source, with its deadline.
func handOver(source, target *engine.Key, take func() *engine.Value, sourceEvent, targetEvent string) {
	deadline := source.Deadline()
	target.Supplant(take(), deadline, func() {
		if sourceEvent != "" {
			source.Notify(engine.ClassGeneric, sourceEvent)
		}
		target.Notify(engine.ClassGeneric, targetEvent)
	})
}

func copyKey(c *Call) (err error) {
	db, replace := c.DB, false
	for o := c.Options(3); o.More() && err == nil; {
		switch word := string(o.Word()); {
		case word == "replace":
			replace = true
		case word == "db" && o.More():
			arg, _ := o.Next()
			db, err = databaseNumber(arg, c.Txn.Databases())
		default:
			err = ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	if db == c.DB && bytes.Equal(c.Args[1], c.Args[2]) {
		return errSameObject
	}
	copied := false
	if source := c.Read(1); source.Exists() {
		target := c.Txn.Key(db, c.Args[2])
		if copied = replace || !target.Exists(); copied {
			handOver(source, target, source.Copy, "", "copy_to")
		}
	}
	c.Reply.Flag(copied)
	return nil
}

func move(c *Call) error {
	db, err := databaseNumber(c.Args[2], c.Txn.Databases())
	if err != nil {
		return err
	}
	if db == c.DB {
		return errSameObject
	}
	moved := false
	if source := c.Key(1); source.Exists() {
		target := c.Txn.Key(db, c.Args[1])
		if moved = !target.Exists(); moved {
			handOver(source, target, source.Take, "move_from", "move_to")
		}
	}
	c.Reply.Flag(moved)
	return nil
}

const errDatabaseRange Error = "ERR DB index is out of range"

func databaseNumber(arg []byte, databases int) (int, error) {
	db, err := IntBetween(arg, math.MinInt32, math.MaxInt32)
	if err == nil && (db < 0 || db >= int64(databases)) {
		return 0, errDatabaseRange
	}
	return int(db), err
}

// describe makes an OBJECT subcommand, which answers null for a missing key.
func describe(fact func(*Call, *engine.Key) error) Handler {
	return func(c *Call) error {
		if k := c.Read(2); k.Exists() {
			return fact(c, k)
		}
		c.Reply.Null()
		return nil
	}
}

func objectEncoding(c *Call, k *engine.Key) error {
	c.Reply.Text(k.Encoding())
	return nil
}

func objectRefCount(c *Call, _ *engine.Key) error {
	c.Reply.Int(1)
	return nil
}

func objectIdleTime(c *Call, _ *engine.Key) error {
	c.Reply.Int(0)
	return nil
}

func objectFreq(*Call, *engine.Key) error {
	return Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked. Please note that when " +
		"switching between policies at runtime LRU and LFU data will take some time to adjust.")
}
