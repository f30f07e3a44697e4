package transfer

import (
	"iter"
	"slices"

	"cairn/encoding"
	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/engine/hash"
	"cairn/engine/list"
	"cairn/engine/set"
	"cairn/engine/str"
	"cairn/engine/stream"
	"cairn/engine/zset"
)

// Encode writes a value that exists. The Encoder keeps any error.
func Encode(out *rdb.Encoder, v *engine.Value) {
	switch v.Type() {
	case encoding.String:
		s := str.Of(v)
		if data, inline := s.Inline(); inline {
			out.WholeString(data)
		} else {
			out.String(s.Len(), s.Pieces(0, s.Len()))
		}
	case encoding.List:
		l := list.Open(v)
		defer l.Close()
		out.List(counted2(l.Len(), l.All(), func(_ int, element []byte) []byte { return element }))
	case encoding.Set:
		s := set.Of(v)
		out.Set(rdb.Counted[[]byte]{Len: int64(s.Len()), All: s.All()})
	case encoding.ZSet:
		s := zset.Of(v)
		defer s.Close()
		out.SortedSet(counted2(s.Len(), s.All(), func(member []byte, score float64) rdb.Scored {
			return rdb.Scored{Member: member, Score: score}
		}))
	case encoding.Hash:
		h := hash.Of(v)
		earliest, _ := v.FieldDeadlines()
		out.Hash(earliest, counted(h.Len(), h.All(), func(f hash.Field) rdb.Field {
			return rdb.Field{Name: f.Name, Value: h.Value(&f), Deadline: f.Deadline}
		}))
	default:
		encodeStream(out, v)
	}
}

// counted converts the first n of items.
func counted[A, B any](n int, items iter.Seq[A], convert func(A) B) rdb.Counted[B] {
	return rdb.Counted[B]{Len: int64(n), All: func(yield func(B) bool) {
		left := n
		for item := range items {
			if left--; left < 0 || !yield(convert(item)) {
				return
			}
		}
	}}
}

func counted2[K, V, B any](n int, items iter.Seq2[K, V], convert func(K, V) B) rdb.Counted[B] {
	return rdb.Counted[B]{Len: int64(n), All: func(yield func(B) bool) {
		for key, value := range items {
			if !yield(convert(key, value)) {
				return
			}
		}
	}}
}

func encodeStream(out *rdb.Encoder, v *engine.Value) {
	s := stream.Open(v)
	defer s.Close()
	ledger := s.Ledger()
	defer ledger.Close()

	var fields [][]byte
	limits := v.Txn().Limits()
	usual := stream.Retention{Seconds: limits.StreamIdempotencySeconds, PerProducer: limits.StreamIdempotencyEntries}
	out.Stream(rdb.StreamSource{
		StreamInfo: rdb.StreamInfo{
			Length: uint64(s.Len()), EntriesAdded: uint64(s.EntriesAdded),
			FirstID: rdb.ID(s.FirstID()), LastID: rdb.ID(s.LastID), MaxDeletedID: rdb.ID(s.MaxDeletedID),
		},
		Entries: counted(s.Len(), s.All().Entries(), func(e stream.Entry) rdb.Entry {
			fields = slices.AppendSeq(fields[:0], e.Fields())
			return rdb.Entry{ID: rdb.ID(e.ID), Fields: fields}
		}).All,
		Groups: counted(s.GroupLen(), s.Groups(), groupSource),

		Idempotent:     s.Retention != usual || ledger.Len() > 0 || ledger.Added > 0,
		Retention:      rdb.Retention{Seconds: uint64(s.Retention.Seconds), MaxSize: uint64(s.Retention.PerProducer)},
		ProducedCounts: rdb.ProducedCounts{Added: uint64(ledger.Added), Duplicates: uint64(ledger.Duplicates)},
		Producers: counted2(ledger.ProducerLen(), ledger.Producers(), func(name []byte, n int) rdb.ProducerSource {
			return rdb.ProducerSource{Name: name, Records: counted(n, ledger.Receipts(name), func(r stream.Receipt) rdb.Produced {
				return rdb.Produced{Token: r.Token, ID: rdb.ID(r.ID)}
			})}
		}),
	})
}

func groupSource(g *stream.Group) rdb.GroupSource {
	id := func(p stream.Pending) rdb.ID { return rdb.ID(p.ID) }
	return rdb.GroupSource{
		Group: rdb.Group{Name: g.Name, LastID: rdb.ID(g.LastID), EntriesRead: g.EntriesRead},
		Pending: counted(g.PendingLen(), g.PendingFrom(stream.ID{}), func(p stream.Pending) rdb.Pending {
			return rdb.Pending{ID: id(p), DeliveredAt: p.DeliveredAt, Deliveries: uint64(p.Deliveries)}
		}),
		Consumers: counted(g.ConsumerLen(), g.Consumers(), func(c *stream.Consumer) rdb.ConsumerSource {
			return rdb.ConsumerSource{
				Consumer: rdb.Consumer{Name: c.Name, SeenAt: c.SeenAt, ActiveAt: c.ActiveAt},
				Owned:    counted(c.PendingLen(), c.PendingFrom(stream.ID{}), id),
			}
		}),
		Released: counted(g.ReleasedLen(), g.PendingByTime(), id),
	}
}
