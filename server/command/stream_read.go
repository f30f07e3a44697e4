package command

import (
	"cmp"
	"math"
	"slices"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/stream"
	"cairn/server/resp"
)

func init() {
	afterStreams := func(from int) []KeySpec {
		return []KeySpec{{Flags: RO | Access, Keyword: "STREAMS", Index: from, Last: -1, Step: 1, Limit: 2}}
	}
	register("stream", []Spec{
		{Name: "xread", Arity: -4, Flags: ReadOnly | Blocking, Keys: afterStreams(1), FindKeys: findStreamKeys, AsksToBlock: namesBlock, Run: xread, Summary: "Returns the entries after given IDs in several streams, and may wait for some."},
		{Name: "xreadgroup", Arity: -7, Flags: Write | Blocking, Keys: afterStreams(4), FindKeys: findStreamKeys, AsksToBlock: namesBlock, Run: xreadgroup, Summary: "Delivers new or pending entries to a consumer of a group, and may wait for some."},
	})
}

// findStreamKeys steps over the options, because a group or a consumer may
// itself be called STREAMS.
func findStreamKeys(args [][]byte) (refs []KeyRef) {
	at := 1
	for at < len(args) && !Is(args[at], "streams") {
		switch {
		case Is(args[at], "group"):
			at += 3
		case Is(args[at], "noack"):
			at++
		default:
			at += 2
		}
	}
	for i := range (len(args) - at - 1) / 2 {
		refs = append(refs, KeyRef{at + 1 + i, RO | Access})
	}
	return refs
}

// namesBlock also takes a key, group or consumer called BLOCK for the option, which is harmless.
func namesBlock(args [][]byte) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool { return Is(arg, "block") })
}

// streamRead is a call of XREAD or XREADGROUP.
type streamRead struct {
	Wait
	blocks bool
	count  int
	// cursors has one element for each of Keys.
	cursors []streamCursor

	grouped         bool
	group, consumer []byte
	noAck, claims   bool
	minIdle         int64
	tried           bool
}

// streamCursor is where a read of one stream begins.
type streamCursor struct {
	after stream.ID
	// newest stands for "+" in XREAD, and ">" in XREADGROUP.
	newest bool
}

// delivery is what a read returns from one stream, which it keeps open.
type delivery struct {
	stream  *stream.Stream
	claimed []stream.Pending
	fresh   stream.Span
	// A read of history is answered even if it finds nothing.
	isHistory bool
	history   []stream.ID
}

func xread(c *Call) error {
	r := &streamRead{}
	r.Type, r.Try = encoding.Stream, r.try
	return r.run(c)
}

// xreadgroup waits with no type, because losing the key is an answer too.
func xreadgroup(c *Call) error {
	r := &streamRead{grouped: true}
	r.Try = r.try
	return r.run(c)
}

func (r *streamRead) run(c *Call) error {
	ids, err := r.parseOptions(c)
	if err != nil {
		return err
	}
	r.cursors = make([]streamCursor, len(ids))
	for i, name := range r.Keys {
		s, err := r.open(c.Txn.Read(c.DB, name))
		if err != nil {
			return err
		}
		r.cursors[i], err = r.parseCursor(ids[i], s)
		if s.Close(); err != nil {
			return err
		}
	}
	if r.blocks {
		return c.Await(&r.Wait)
	}
	served, err := r.try(c)
	if !served {
		c.Reply.NullArray()
	}
	return err
}

// parseOptions reads as far as the keys, and returns the IDs that follow them.
func (r *streamRead) parseOptions(c *Call) (ids [][]byte, err error) {
	hasGroup := false
	for o := c.Options(1); o.More() && err == nil && ids == nil; {
		switch word := o.Word(); {
		case string(word) == "noack":
			r.noAck, err = true, r.onlyInGroup("NOACK")
		case !o.More():
			err = ErrSyntax
		case string(word) == "count":
			var count int64
			count, err = o.Int()
			r.count = int(max(count, 0))
		case string(word) == "block":
			arg, _ := o.Next()
			r.blocks = true
			r.Deadline, err = MillisTimeout(arg, c.Txn.Now())
		case string(word) == "claim":
			arg, _ := o.Next()
			err = cmp.Or(r.onlyInGroup("CLAIM"), r.parseClaim(arg))
		case string(word) == "group" && o.Left() >= 2:
			r.group, _ = o.Next()
			r.consumer, _ = o.Next()
			hasGroup, err = true, r.onlyInGroup("GROUP")
		case string(word) != "streams":
			err = ErrSyntax
		case o.Left()%2 == 0:
			r.Keys, ids = o.Rest()[:o.Left()/2], o.Rest()[o.Left()/2:]
		case r.grouped:
			err = Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
		default:
			err = Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
		}
	}
	switch {
	case err != nil:
	case ids == nil:
		err = ErrSyntax
	case r.grouped && !hasGroup:
		err = Error("ERR Missing GROUP option for XREADGROUP")
	}
	r.count = cmp.Or(r.count, math.MaxInt)
	return ids, err
}

func (r *streamRead) onlyInGroup(option string) error {
	if r.grouped {
		return nil
	}
	return Errorf("The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
}

func (r *streamRead) parseClaim(arg []byte) (err error) {
	r.claims = true
	if r.minIdle, err = Int(arg); err != nil {
		return Error("ERR min-idle-time is not an integer or out of range")
	}
	if r.minIdle < 0 {
		return Error("ERR min-idle-time must be a positive integer")
	}
	return nil
}

func (r *streamRead) parseCursor(arg []byte, s *stream.Stream) (streamCursor, error) {
	switch text := string(arg); {
	case r.grouped && (text == "$" || text == "+"):
		return streamCursor{}, Errorf("The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this "+
			"consumer by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", arg)
	case !r.grouped && text == ">":
		return streamCursor{}, Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	case text == "$":
		return streamCursor{after: s.LastID}, nil
	case text == "+", text == ">":
		return streamCursor{newest: true}, nil
	}
	id, err := parseStreamID(arg)
	// Redis takes the greatest ID for ">".
	return streamCursor{after: id, newest: r.grouped && id == stream.MaxID}, err
}

// open returns the stream at a key, if the read may go ahead on it.
func (r *streamRead) open(k *engine.Key) (*stream.Stream, error) {
	s, err := openStream(k)
	if err == nil && r.grouped && !s.HasGroup(r.group) {
		s.Close()
		return nil, noGroupError(k.Name(), r.group) + " in XREADGROUP with GROUP option"
	}
	return s, err
}

func (r *streamRead) try(c *Call) (served bool, err error) {
	if r.tried {
		// The keys may have changed, and no error may follow a delivery.
		for _, name := range r.Keys {
			s, err := r.open(c.Txn.Peek(c.DB, name))
			if err != nil {
				return false, err
			}
			s.Close()
		}
	}
	r.tried, r.RetryAt = true, 0
	deliveries := make([]delivery, 0, 1)
	for i, name := range r.Keys {
		s, err := openStream(c.Txn.Read(c.DB, name))
		if err != nil {
			return false, err
		}
		if d := r.read(c, s, r.cursors[i]); d.isHistory || len(d.claimed)+d.fresh.Len() > 0 {
			deliveries = append(deliveries, d)
			c.Txn.CheckRoom(len(deliveries) * stream.OpenBytes)
		} else {
			s.Close()
		}
	}
	if len(deliveries) > 0 {
		r.reply(c.Reply, deliveries, c.Txn.Now())
	}
	return len(deliveries) > 0, nil
}

func (r *streamRead) read(c *Call, s *stream.Stream, cursor streamCursor) delivery {
	d := delivery{stream: s}
	switch {
	case r.grouped:
		c.Txn.Silently(func() { r.deliver(&d, cursor, c.Txn.Now()) })
	case cursor.newest:
		d.fresh = s.All().Reverse().Limit(1)
	default:
		d.fresh = s.After(cursor.after).Limit(r.count)
	}
	return d
}

func (r *streamRead) deliver(d *delivery, cursor streamCursor, now engine.Millis) {
	g := d.stream.Group(r.group)
	defer g.Close()
	consumer := joinGroup(d.stream, g, r.consumer, now)
	if cursor.newest && r.claims {
		var dueAt engine.Millis
		if d.claimed, dueAt = consumer.ClaimIdle(r.minIdle, r.count, now); dueAt != 0 {
			r.RetryAt = min(dueAt, cmp.Or(r.RetryAt, dueAt))
		}
	}
	if cursor.newest {
		d.fresh = consumer.ReadNew(r.count-len(d.claimed), r.noAck, now)
	} else {
		d.isHistory, d.history = true, consumer.ReadHistory(cursor.after, r.count, now)
	}
	consumer.Save()
	g.Save()
}

// reply writes the deliveries, and closes their streams.
func (r *streamRead) reply(w *resp.Writer, deliveries []delivery, now engine.Millis) {
	if w.RESP3 {
		w.Map(len(deliveries))
	} else {
		w.Array(len(deliveries))
	}
	for _, d := range deliveries {
		if !w.RESP3 {
			w.Array(2)
		}
		w.Bulk(d.stream.Key().Name())
		switch {
		case d.isHistory:
			writeEntriesByID(w, d.stream, d.history)
		case r.claims:
			d.writeWithAges(w, now)
		default:
			writeEntries(w, d.fresh)
		}
		d.stream.Close()
	}
}

// writeWithAges adds to each entry how long it was idle, and how often it had
// been delivered.
func (d *delivery) writeWithAges(w *resp.Writer, now engine.Millis) {
	write := func(e stream.Entry, idle, deliveries int64) {
		writeEntry(w, e, 2)
		w.Int(idle)
		w.Int(deliveries)
	}
	w.Array(len(d.claimed) + d.fresh.Len())
	for _, p := range d.claimed {
		e, _ := d.stream.Get(p.ID)
		write(e, now-p.DeliveredAt, p.Deliveries)
	}
	for e := range d.fresh.Entries() {
		write(e, 0, 0)
	}
}
