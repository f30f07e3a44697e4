package command

import (
	"iter"
	"math"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/stream"
	"cairn/server/resp"
)

func init() {
	register("stream", []Spec{
		{Name: "xack", Arity: -4, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: unwatched(xack), Summary: "Ends the time for which entries are pending in a group."},
		{Name: "xnack", Arity: -7, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: unwatched(xnack), Summary: "Gives pending entries back to their group, for any consumer to claim."},
		{Name: "xpending", Arity: -3, Flags: ReadOnly, Keys: FirstKey(RO | Access), Run: xpending, Summary: "Sums up or lists a group's pending entries."},
		{Name: "xclaim", Arity: -6, Flags: Write | Fast, Keys: FirstKey(RW | Update), Run: unwatched(xclaim), Summary: "Hands the given pending entries to a consumer."},
		{Name: "xautoclaim", Arity: -6, Flags: Write | Fast, Keys: FirstKey(RW | Delete), Run: unwatched(xautoclaim), Summary: "Hands a consumer the next pending entries that have been idle long enough."},
	})
}

// withGroup calls work with the group that the second argument names.
func withGroup(c *Call, k *engine.Key, work func(*stream.Stream, *stream.Group) error) error {
	s, err := openStream(k)
	if err != nil {
		return err
	}
	defer s.Close()
	g := s.Group(c.Args[2])
	if g == nil {
		return noGroupError(k.Name(), c.Args[2])
	}
	defer g.Close()
	return work(s, g)
}

func xack(c *Call) error {
	s, err := openStream(c.Read(1))
	if err != nil {
		return err
	}
	defer s.Close()
	g := s.Group(c.Args[2])
	if g == nil {
		c.Reply.Int(0)
		return nil
	}
	defer g.Close()
	ids, err := parseStreamIDs(c.Args[3:])
	if err != nil {
		return err
	}
	acked := 0
	for _, id := range ids {
		if g.Ack(id) {
			acked++
		}
	}
	if acked > 0 {
		g.Save()
	}
	c.Reply.Count(acked)
	return nil
}

// release holds the arguments of XNACK.
type release struct {
	ids   []stream.ID
	force bool
	// recount gives an entry's new count of deliveries.
	recount func(int64) int64
}

func parseRelease(c *Call) (r release, err error) {
	switch string(c.Word(3)) {
	case "silent":
		r.recount = func(n int64) int64 { return max(n-1, 0) }
	case "fail":
		r.recount = func(n int64) int64 { return n }
	case "fatal":
		r.recount = func(int64) int64 { return stream.MaxDeliveries }
	default:
		return r, Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	var ids [][]byte
	for o := c.Options(4); o.More() && err == nil; {
		switch {
		case o.Eat("force"):
			r.force = true
		case o.Left() >= 2 && o.Eat("ids"):
			ids, err = o.takeIDs("ERR numids must be a positive integer", "ERR number of IDs doesn't match numids")
		case o.Left() >= 2 && o.Eat("retrycount"):
			var count int64
			if count, err = o.Int(); count < 0 {
				err = Error("ERR Invalid RETRYCOUNT value, must be >= 0")
			}
			r.recount = func(int64) int64 { return count }
		default:
			err = Errorf("Unrecognized XNACK option '%s'", untilNUL(o.Rest()[0]))
		}
	}
	switch {
	case err != nil:
	case ids == nil:
		err = Error("ERR syntax error, expected IDS keyword")
	default:
		r.ids, err = parseStreamIDs(ids)
	}
	return r, err
}

func xnack(c *Call) error {
	return withGroup(c, c.Key(1), func(s *stream.Stream, g *stream.Group) error {
		r, err := parseRelease(c)
		if err != nil {
			return err
		}
		released := 0
		for _, id := range r.ids {
			if p, pending := g.Pending(id); pending || r.force && s.Has(id) {
				g.Release(id, r.recount(p.Deliveries))
				released++
			}
		}
		if released > 0 {
			g.Save()
			s.Key().Wake()
		}
		c.Reply.Count(released)
		return nil
	})
}

// pendingQuery holds the arguments of XPENDING's long form.
type pendingQuery struct {
	first, last    stream.ID
	minIdle, count int64
	consumer       [][]byte // empty for all of them
}

func parsePendingQuery(c *Call) (q pendingQuery, err error) {
	const maxOptions = 6
	o := c.Options(3)
	if o.Left() < 3 || o.Left() > maxOptions {
		return q, ErrSyntax
	}
	if o.Eat("idle") {
		if q.minIdle, err = o.Int(); err != nil {
			return q, err
		}
	}
	args := o.Rest()
	if len(args) < 3 {
		return q, ErrSyntax
	}
	if q.count, err = Int(args[2]); err != nil {
		return q, err
	}
	q.first, q.last, err = parseIDInterval(args[0], args[1])
	q.consumer = args[3:]
	return q, err
}

func xpending(c *Call) error {
	if len(c.Args) == 3 {
		return withGroup(c, c.Read(1), func(_ *stream.Stream, g *stream.Group) error {
			writePendingSummary(c.Reply, g)
			return nil
		})
	}
	q, err := parsePendingQuery(c)
	if err != nil {
		return err
	}
	return withGroup(c, c.Read(1), func(_ *stream.Stream, g *stream.Group) error {
		pending := g.PendingFrom(q.first)
		if len(q.consumer) > 0 {
			consumer, exists := g.Consumer(q.consumer[0])
			if !exists {
				c.Reply.Array(0)
				return nil
			}
			pending = consumer.PendingFrom(q.first)
		}
		c.Reply.Counted(c.Reply.Array, func() int { return q.write(c.Reply, g, pending, c.Txn.Now()) })
		return nil
	})
}

func (q *pendingQuery) write(w *resp.Writer, g *stream.Group, pending iter.Seq[stream.Pending], now engine.Millis) (n int) {
	for p := range pending {
		if int64(n) >= q.count || q.last.Less(p.ID) {
			break
		}
		if !p.IdleFor(q.minIdle, now) {
			continue
		}
		idle := max(now-p.DeliveredAt, 0)
		if p.Released() {
			idle = -1
		}
		w.Array(4)
		writeStreamID(w, p.ID)
		w.Bulk(g.OwnerName(p))
		w.Int(idle)
		w.Int(p.Deliveries)
		n++
	}
	return n
}

func writePendingSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	w.Count(g.PendingLen())
	if g.PendingLen() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	first, last := g.PendingBounds()
	writeStreamID(w, first)
	writeStreamID(w, last)
	w.Counted(w.Array, func() (n int) {
		for consumer := range g.Consumers() {
			if owned := consumer.PendingLen(); owned > 0 {
				w.Array(2)
				w.Bulk(consumer.Name)
				w.BulkUint(uint64(owned))
				n++
			}
		}
		return n
	})
}

// parseClaim reads the minimum idle time of XCLAIM or XAUTOCLAIM.
func parseClaim(c *Call, command string) (stream.Claim, error) {
	minIdle, err := Int(c.Args[4])
	if err != nil {
		err = Errorf("Invalid min-idle-time argument for %s", command)
	}
	return stream.Claim{Now: c.Txn.Now(), DeliveredAt: c.Txn.Now(), MinIdle: minIdle, Deliveries: -1}, err
}

// parseClaimOptions reads what follows the IDs of XCLAIM into terms.
func parseClaimOptions(o Options, terms *stream.Claim) (lastID stream.ID, err error) {
	number := func(option string) (n int64) {
		if n, err = o.Int(); err != nil {
			err = Errorf("Invalid %s option argument for XCLAIM", option)
		}
		return n
	}
	for o.More() && err == nil {
		switch hasValue := o.Left() >= 2; {
		case o.Eat("force"):
			terms.Force = true
		case o.Eat("justid"):
			terms.JustID = true
		case hasValue && o.Eat("idle"):
			terms.DeliveredAt = terms.Now - number("IDLE")
		case hasValue && o.Eat("time"):
			terms.DeliveredAt = number("TIME")
		case hasValue && o.Eat("retrycount"):
			terms.Deliveries = number("RETRYCOUNT")
		case hasValue && o.Eat("lastid"):
			arg, _ := o.Next()
			lastID, err = parseStreamID(arg)
		default:
			err = Errorf("Unrecognized XCLAIM option '%s'", untilNUL(o.Rest()[0]))
		}
	}
	if terms.DeliveredAt < 0 || terms.DeliveredAt > terms.Now {
		terms.DeliveredAt = terms.Now
	}
	return lastID, err
}

func xclaim(c *Call) error {
	return withGroup(c, c.Read(1), func(s *stream.Stream, g *stream.Group) error {
		terms, err := parseClaim(c, "XCLAIM")
		if err != nil {
			return err
		}
		var ids []stream.ID
		o := c.Options(5)
		for ; o.More(); o.At++ {
			id, ok := stream.ParseID(o.Rest()[0], 0)
			if !ok {
				break
			}
			ids = append(ids, id)
		}
		lastID, err := parseClaimOptions(o, &terms)
		if err != nil {
			return err
		}
		if g.LastID.Less(lastID) {
			g.LastID = lastID
		}
		consumer := joinGroup(s, g, c.Args[3], terms.Now)
		claimed := ids[:0]
		for _, id := range ids {
			if consumer.Claim(id, terms) {
				claimed = append(claimed, id)
			}
		}
		consumer.Save()
		g.Save()
		writeClaimed(c.Reply, s, claimed, terms.JustID)
		return nil
	})
}

func writeClaimed(w *resp.Writer, s *stream.Stream, ids []stream.ID, justID bool) {
	if !justID {
		writeEntriesByID(w, s, ids)
		return
	}
	w.Array(len(ids))
	for _, id := range ids {
		writeStreamID(w, id)
	}
}

func parseAutoClaim(c *Call) (terms stream.Claim, first stream.ID, count int64, err error) {
	const (
		defaultCount, maxCount       = 100, math.MaxInt64 / 16
		errCount               Error = "ERR COUNT must be > 0"
	)
	count = defaultCount
	if terms, err = parseClaim(c, "XAUTOCLAIM"); err == nil {
		first, err = parseFirstID(c.Args[5])
	}
	for o := c.Options(6); o.More() && err == nil; {
		switch {
		case o.Eat("justid"):
			terms.JustID = true
		case o.Left() >= 2 && o.Eat("count"):
			if count, err = o.Int(); count < 1 || count > maxCount {
				err = errCount
			}
		default:
			err = ErrSyntax
		}
	}
	return terms, first, count, err
}

func xautoclaim(c *Call) error {
	k := c.Read(1)
	if _, err := k.As(encoding.Stream); err != nil {
		return err
	}
	terms, first, count, err := parseAutoClaim(c)
	if err != nil {
		return err
	}
	return withGroup(c, k, func(s *stream.Stream, g *stream.Group) error {
		consumer := joinGroup(s, g, c.Args[3], terms.Now)
		claimed, dropped, next := consumer.AutoClaim(first, int(count), terms)
		consumer.Save()
		g.Save()
		c.Reply.Array(3)
		writeStreamID(c.Reply, next)
		writeClaimed(c.Reply, s, claimed, terms.JustID)
		writeClaimed(c.Reply, s, dropped, true)
		return nil
	})
}
