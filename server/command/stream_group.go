package command

import (
	"bytes"
	"fmt"

	"cairn/engine"
	"cairn/engine/stream"
)

func init() {
	secondKey := func(flags KeyFlags) []KeySpec { return []KeySpec{KeyAt(2, flags)} }
	register("stream", []Spec{
		{Name: "xgroup|create", Arity: -5, Flags: Write | DenyOOM, Keys: secondKey(RW | Insert), Run: xgroupCreate, Summary: "Adds a consumer group to a stream."},
		{Name: "xgroup|setid", Arity: -5, Flags: Write, Keys: secondKey(RW | Update), Run: unwatched(xgroupSetID), Summary: "Sets the ID after which a group reads on."},
		{Name: "xgroup|destroy", Arity: 4, Flags: Write, Keys: secondKey(RW | Delete), Run: unwatched(xgroupDestroy), Summary: "Removes a group, with its consumers and pending entries."},
		{Name: "xgroup|createconsumer", Arity: 5, Flags: Write | DenyOOM, Keys: secondKey(RW | Insert), Run: unwatched(xgroupCreateConsumer), Summary: "Adds a consumer to a group."},
		{Name: "xgroup|delconsumer", Arity: 5, Flags: Write, Keys: secondKey(RW | Delete), Run: unwatched(xgroupDelConsumer), Summary: "Removes a consumer and its pending entries."},
	})
}

const errGroupNeedsKey Error = "ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

// untilNUL returns as much of a name as Redis quotes in the errors of streams.
func untilNUL(name []byte) []byte {
	name, _, _ = bytes.Cut(name, []byte{0})
	return name
}

func noGroupError(key, group []byte) Error {
	return Error(fmt.Sprintf("NOGROUP No such key '%s' or consumer group '%s'", untilNUL(key), untilNUL(group)))
}

// withSubcommandGroup calls work with the group that the arguments of XGROUP or
// XINFO name.
func withSubcommandGroup(c *Call, k *engine.Key, noKey error, work func(*stream.Stream, *stream.Group) error) error {
	if !k.Exists() {
		return noKey
	}
	s, err := openStream(k)
	if err != nil {
		return err
	}
	defer s.Close()
	g := s.Group(c.Args[3])
	if g == nil {
		return Error(fmt.Sprintf("NOGROUP No such consumer group '%s' for key name '%s'", untilNUL(c.Args[3]), untilNUL(k.Name())))
	}
	defer g.Close()
	return work(s, g)
}

// joinGroup returns a consumer as seen now, which the caller saves.
func joinGroup(s *stream.Stream, g *stream.Group, name []byte, now engine.Millis) stream.Consumer {
	consumer, created := g.Join(name, now)
	if created {
		s.Key().Notify(engine.ClassStream, "xgroup-createconsumer")
	}
	return consumer
}

// parseGroupOptions reads what follows the ID in XGROUP CREATE and SETID.
func parseGroupOptions(c *Call, creating bool) (entriesRead int64, makeStream bool, err error) {
	entriesRead = stream.Unknown
	for o := c.Options(5); o.More() && err == nil; {
		switch {
		case creating && o.Eat("mkstream"):
			makeStream = true
		case o.Left() >= 2 && o.Eat("entriesread"):
			if entriesRead, err = o.Int(); entriesRead < stream.Unknown {
				err = Error("ERR value for ENTRIESREAD must be positive or -1")
			}
		default:
			err = c.SubcommandError()
		}
	}
	return entriesRead, makeStream, err
}

func xgroupCreate(c *Call) error {
	const maxArgs = 8
	entriesRead, makeStream, err := parseGroupOptions(c, true)
	if err != nil {
		return err
	}
	s, err := openStream(c.Key(2))
	if err != nil {
		return err
	}
	defer s.Close()
	id := s.LastID
	switch {
	case !s.Exists() && !makeStream:
		err = errGroupNeedsKey
	case len(c.Args) > maxArgs:
		err = c.SubcommandError()
	case string(c.Args[4]) != "$":
		id, err = parseStreamID(c.Args[4])
	}
	if err != nil {
		return err
	}
	if s.HasGroup(c.Args[3]) {
		return Error("BUSYGROUP Consumer Group name already exists")
	}
	if !s.Exists() {
		s.Save()
	}
	c.Txn.Silently(func() {
		g := s.CreateGroup(c.Args[3])
		defer g.Close()
		g.Seek(id, entriesRead)
		g.Save()
		s.Save()
	})
	s.Key().Notify(engine.ClassStream, "xgroup-create")
	c.Reply.OK()
	return nil
}

func xgroupSetID(c *Call) error {
	const maxArgs = 7
	entriesRead, _, err := parseGroupOptions(c, false)
	if err != nil {
		return err
	}
	return withSubcommandGroup(c, c.Key(2), errGroupNeedsKey, func(s *stream.Stream, g *stream.Group) (err error) {
		id := s.LastID
		if len(c.Args) > maxArgs {
			err = c.SubcommandError()
		} else if string(c.Args[4]) != "$" {
			id, err = parseStreamBound(c.Args[4], 0)
		}
		if err != nil {
			return err
		}
		g.Seek(id, entriesRead)
		g.Save()
		s.Key().Notify(engine.ClassStream, "xgroup-setid")
		c.Reply.OK()
		return nil
	})
}

func xgroupDestroy(c *Call) error {
	s, err := openStream(c.Key(2))
	if err != nil {
		return err
	}
	defer s.Close()
	if !s.Exists() {
		return errGroupNeedsKey
	}
	g := s.Group(c.Args[3])
	if g != nil {
		defer g.Close()
		g.Destroy()
		s.Save()
		s.Key().Notify(engine.ClassStream, "xgroup-destroy")
		s.Key().Wake()
	}
	c.Reply.Flag(g != nil)
	return nil
}

func xgroupCreateConsumer(c *Call) error {
	return withSubcommandGroup(c, c.Key(2), errGroupNeedsKey, func(s *stream.Stream, g *stream.Group) error {
		_, exists := g.Consumer(c.Args[4])
		if !exists {
			consumer := joinGroup(s, g, c.Args[4], c.Txn.Now())
			consumer.Save()
			g.Save()
		}
		c.Reply.Flag(!exists)
		return nil
	})
}

func xgroupDelConsumer(c *Call) error {
	return withSubcommandGroup(c, c.Key(2), errGroupNeedsKey, func(s *stream.Stream, g *stream.Group) error {
		pending := 0
		if consumer, exists := g.Consumer(c.Args[4]); exists {
			pending = consumer.Delete()
			g.Save()
			s.Key().Notify(engine.ClassStream, "xgroup-delconsumer")
		}
		c.Reply.Count(pending)
		return nil
	})
}
