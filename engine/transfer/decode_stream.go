package transfer

import (
	"bytes"
	"math"

	"cairn/encoding"
	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/engine/stream"
)

// The bounds of XCFGSET.
const (
	maxRetentionSeconds = 86400
	maxRetentionSize    = 10000
)

// streamBuilder puts a stream together from its parts.
type streamBuilder struct {
	*stream.Stream
	group    *stream.Group
	consumer stream.Consumer
	ledger   *stream.Ledger

	// A group's pending entries come before their owners. Until one has been
	// named by its consumer, or as released, it is unclaimed.
	unclaimed int
}

// releasedSince tells a pending entry that is unclaimed from one that has been
// released, which has neither an owner nor a delivery time.
const releasedSince = 0

func decodeStream(txn *engine.Txn, in *rdb.Value) (*engine.Value, error) {
	v := txn.NewValue(encoding.Stream)
	b := streamBuilder{Stream: stream.Open(v)}
	defer b.Close()
	for part := range in.StreamParts {
		if err := b.add(part); err != nil {
			return nil, err
		}
	}
	if err := in.Err(); err != nil {
		return nil, err
	}
	if err := b.finishGroup(); err != nil {
		return nil, err
	}
	b.Save()
	return v, nil
}

func count(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

func (b *streamBuilder) add(part rdb.StreamPart) error {
	switch p := part.(type) {
	case rdb.Entry:
		b.Append(stream.ID(p.ID), p.Fields)
	case rdb.StreamInfo:
		b.LastID, b.MaxDeletedID, b.EntriesAdded = stream.ID(p.LastID), stream.ID(p.MaxDeletedID), count(p.EntriesAdded)
	case rdb.Group:
		return b.beginGroup(p)
	case rdb.Pending:
		return b.addPending(p)
	case rdb.Consumer:
		return b.addConsumer(p)
	case rdb.Owned:
		return b.claim(stream.ID(p), b.consumer.Own)
	case rdb.Released:
		return b.claim(stream.ID(p), func(p stream.Pending) { b.group.Release(p.ID, p.Deliveries) })
	case rdb.Retention:
		if p.Seconds < 1 || p.Seconds > maxRetentionSeconds || p.MaxSize < 1 || p.MaxSize > maxRetentionSize {
			return damaged("a stream's settings for idempotent producers are out of range")
		}
		b.Retention = stream.Retention{Seconds: int(p.Seconds), PerProducer: int(p.MaxSize)}
		b.ledger = b.Ledger()
	case rdb.Produced:
		if p.ID == (rdb.ID{}) {
			return damaged("producer %.100q has made no entry", p.Producer)
		}
		b.ledger.Record(stream.Receipt{Producer: p.Producer, Token: p.Token, ID: stream.ID(p.ID)})
	case rdb.ProducedCounts:
		b.ledger.Added, b.ledger.Duplicates = count(p.Added), count(p.Duplicates)
		if b.ledger.Len() > 0 || p != (rdb.ProducedCounts{}) {
			b.ledger.Save()
		}
		b.ledger.Close()
	}
	return nil
}

func (b *streamBuilder) beginGroup(g rdb.Group) error {
	if err := b.finishGroup(); err != nil {
		return err
	}
	if b.group = b.CreateGroup(bytes.Clone(g.Name)); b.group == nil {
		return repeated(g.Name)
	}
	b.group.LastID, b.group.EntriesRead = stream.ID(g.LastID), g.EntriesRead
	return nil
}

func (b *streamBuilder) finishGroup() error {
	if b.unclaimed > 0 {
		return damaged("group %.100q has a pending entry that belongs to nobody", b.group.Name)
	}
	if b.group != nil {
		b.group.Save()
		b.group.Close()
	}
	return nil
}

func (b *streamBuilder) addPending(p rdb.Pending) error {
	before := b.group.PendingLen()
	// The time is kept one too late until the entry is claimed, and so is never releasedSince.
	at := min(max(p.DeliveredAt, 0), math.MaxInt64-1) + 1
	b.group.Load(stream.Pending{ID: stream.ID(p.ID), DeliveredAt: at, Deliveries: count(p.Deliveries)})
	if b.unclaimed++; b.group.PendingLen() == before {
		return repeated(stream.ID(p.ID).Append(nil))
	}
	return nil
}

func (b *streamBuilder) addConsumer(c rdb.Consumer) error {
	var isNew bool
	if b.consumer, isNew = b.group.Join(c.Name, max(c.SeenAt, 0)); !isNew {
		return repeated(c.Name)
	}
	b.consumer.ActiveAt = max(c.ActiveAt, stream.Never)
	b.consumer.Save()
	return nil
}

func (b *streamBuilder) claim(id stream.ID, settle func(stream.Pending)) error {
	p, found := b.group.Pending(id)
	if !found || !p.Released() || p.DeliveredAt == releasedSince {
		return damaged("entry %s is not pending in group %.100q, or is claimed twice", id.Append(nil), b.group.Name)
	}
	p.DeliveredAt--
	settle(p)
	b.unclaimed--
	return nil
}
