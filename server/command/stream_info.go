package command

import (
	"cmp"
	"iter"
	"math"

	"cairn/engine/stream"
	"cairn/server/resp"
)

func init() {
	keys := []KeySpec{KeyAt(2, RO|Access)}
	register("stream", []Spec{
		{Name: "xinfo|stream", Arity: -3, Flags: ReadOnly, Keys: keys, Run: xinfoStream, Summary: "Describes a stream, with FULL down to its pending entries."},
		{Name: "xinfo|groups", Arity: 3, Flags: ReadOnly, Keys: keys, Run: xinfoGroups, Summary: "Describes a stream's consumer groups."},
		{Name: "xinfo|consumers", Arity: 4, Flags: ReadOnly, Keys: keys, Run: xinfoConsumers, Summary: "Describes a group's consumers."},
	})
}

// streamReport writes the maps of XINFO. Its limit caps the lists of FULL.
type streamReport struct {
	*resp.Writer
	limit int
}

// field writes a name, and returns the writer for its value.
func (r streamReport) field(name string) *resp.Writer {
	r.Text(name)
	return r.Writer
}

func (r streamReport) optionalInt(name string, n int64, known bool) {
	if w := r.field(name); known {
		w.Int(n)
	} else {
		w.Null()
	}
}

func xinfoStream(c *Call) error {
	s, err := openExistingStream(c.Read(2))
	if err != nil {
		return err
	}
	defer s.Close()
	r, o := streamReport{Writer: c.Reply, limit: 10}, c.Options(3)
	full := o.Eat("full")
	if full && o.Left() == 2 && o.Eat("count") {
		count, err := o.Int()
		if err != nil {
			return err
		}
		if count >= 0 {
			r.limit = cmp.Or(int(count), math.MaxInt)
		}
	}
	switch {
	case o.More():
		return c.SubcommandError()
	case full:
		r.counters(s, 2)
		writeEntries(r.field("entries"), s.All().Limit(r.limit))
		r.field("groups").Array(s.GroupLen())
		for g := range s.Groups() {
			r.fullGroup(g)
		}
	default:
		r.counters(s, 3)
		r.field("groups").Count(s.GroupLen())
		r.firstOf("first-entry", s.All())
		r.firstOf("last-entry", s.All().Reverse())
	}
	return nil
}

// counters starts the map of a stream, with room for extra fields.
func (r streamReport) counters(s *stream.Stream, extra int) {
	ledger := s.Ledger()
	defer ledger.Close()
	r.Map(13 + extra)
	r.field("length").Count(s.Len())
	r.field("radix-tree-keys").Count(s.Nodes())
	r.field("radix-tree-nodes").Count(s.Nodes() + 1)
	writeStreamID(r.field("last-generated-id"), s.LastID)
	writeStreamID(r.field("max-deleted-entry-id"), s.MaxDeletedID)
	r.field("entries-added").Int(s.EntriesAdded)
	writeStreamID(r.field("recorded-first-entry-id"), s.FirstID())
	r.field("idmp-duration").Count(s.Retention.Seconds)
	r.field("idmp-maxsize").Count(s.Retention.PerProducer)
	r.field("pids-tracked").Count(ledger.ProducerLen())
	r.field("iids-tracked").Count(ledger.Len())
	r.field("iids-added").Int(ledger.Added)
	r.field("iids-duplicates").Int(ledger.Duplicates)
}

func (r streamReport) firstOf(name string, span stream.Span) {
	w := r.field(name)
	if span.Len() == 0 {
		w.Null()
	}
	for e := range span.Limit(1).Entries() {
		writeEntry(w, e, 0)
	}
}

// progress writes three fields on how far a group has read.
func (r streamReport) progress(g *stream.Group) {
	lag, known := g.Lag()
	writeStreamID(r.field("last-delivered-id"), g.LastID)
	r.optionalInt("entries-read", g.EntriesRead, g.EntriesRead != stream.Unknown)
	r.optionalInt("lag", lag, known)
}

func (r streamReport) fullGroup(g *stream.Group) {
	r.Map(8)
	r.field("name").Bulk(g.Name)
	r.progress(g)
	r.field("pel-count").Count(g.PendingLen())
	r.field("nacked-count").Count(g.ReleasedLen())
	r.pending(g.PendingFrom(stream.ID{}), g.PendingLen(), g)
	r.field("consumers").Array(g.ConsumerLen())
	for consumer := range g.Consumers() {
		r.Map(5)
		r.field("name").Bulk(consumer.Name)
		r.field("seen-time").Int(consumer.SeenAt)
		r.field("active-time").Int(consumer.ActiveAt)
		r.field("pel-count").Count(consumer.PendingLen())
		r.pending(consumer.PendingFrom(stream.ID{}), consumer.PendingLen(), nil)
	}
}

// pending lists some of n pending entries, and their owners if given the group.
func (r streamReport) pending(entries iter.Seq[stream.Pending], n int, g *stream.Group) {
	n = min(n, r.limit)
	r.field("pending").Array(n)
	for p := range entries {
		if g == nil {
			r.Array(3)
			writeStreamID(r.Writer, p.ID)
		} else {
			r.Array(4)
			writeStreamID(r.Writer, p.ID)
			r.Bulk(g.OwnerName(p))
		}
		r.Int(p.DeliveredAt)
		r.Int(p.Deliveries)
		if n--; n == 0 {
			break
		}
	}
}

func xinfoGroups(c *Call) error {
	s, err := openExistingStream(c.Read(2))
	if err != nil {
		return err
	}
	defer s.Close()
	r := streamReport{Writer: c.Reply}
	r.Array(s.GroupLen())
	for g := range s.Groups() {
		r.Map(6)
		r.field("name").Bulk(g.Name)
		r.field("consumers").Count(g.ConsumerLen())
		r.field("pending").Count(g.PendingLen())
		r.progress(g)
	}
	return nil
}

func xinfoConsumers(c *Call) error {
	return withSubcommandGroup(c, c.Read(2), ErrNoSuchKey, func(_ *stream.Stream, g *stream.Group) error {
		r, now := streamReport{Writer: c.Reply}, c.Txn.Now()
		r.Array(g.ConsumerLen())
		for consumer := range g.Consumers() {
			inactive := int64(stream.Never)
			if consumer.ActiveAt != stream.Never {
				inactive = max(now-consumer.ActiveAt, 0)
			}
			r.Map(4)
			r.field("name").Bulk(consumer.Name)
			r.field("pending").Count(consumer.PendingLen())
			r.field("idle").Int(max(now-consumer.SeenAt, 0))
			r.field("inactive").Int(inactive)
		}
		return nil
	})
}
