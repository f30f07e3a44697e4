package rdb

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// StreamSource is a stream to be written. Its sequences are walked more than once.
type StreamSource struct {
	StreamInfo
	Entries iter.Seq[Entry]
	Groups  Counted[GroupSource]

	// Idempotent says that the stream has producers, or settings or counters of its own.
	Idempotent bool
	Retention
	ProducedCounts
	Producers Counted[ProducerSource]
}

// GroupSource is a consumer group to be written.
type GroupSource struct {
	Group
	Pending   Counted[Pending]
	Consumers Counted[ConsumerSource]
	Released  Counted[ID]
}

// ConsumerSource is a consumer to be written.
type ConsumerSource struct {
	Consumer
	Owned Counted[ID]
}

// ProducerSource is an idempotent producer to be written.
type ProducerSource struct {
	Name    []byte
	Records Counted[Produced]
}

// Stream writes a stream.
func (e *Encoder) Stream(s StreamSource) {
	encoding := e.streamEncoding(s)
	e.begin(encoding)
	e.streamNodes(s.Entries)
	e.length(s.Length)
	e.id(s.LastID)
	if encoding >= typeStreamCounted {
		e.id(s.FirstID)
		e.id(s.MaxDeletedID)
		e.length(s.EntriesAdded)
	}
	each(e, s.Groups, func(g GroupSource) { e.group(g, encoding) })
	if encoding >= typeStreamIdempotent {
		e.idempotency(s)
	}
}

// streamEncoding picks the oldest encoding from which a reader would rebuild s
// exactly, or comes as near as the Encoder's limit allows.
func (e *Encoder) streamEncoding(s StreamSource) byte {
	counted := s.EntriesAdded != s.Length || s.MaxDeletedID != ID{}
	var active, released bool
	for g := range s.Groups.all() {
		counted = counted || g.EntriesRead != -1 && g.EntriesRead != s.impliedReads(g.LastID)
		released = released || g.Released.Len > 0
		for c := range g.Consumers.all() {
			active = active || c.ActiveAt != c.SeenAt
		}
	}
	encoding, version, what := byte(typeStream), VersionStreams, "streams"
	switch {
	case released:
		encoding, version, what = typeStreamReleased, VersionLatest, "stream entries released by XNACK"
	case s.Idempotent && e.limit.has(VersionIdempotency):
		encoding, version = typeStreamIdempotent, VersionIdempotency
	case active && e.limit.has(VersionActiveTime):
		encoding, version = typeStreamActive, VersionActiveTime
	case counted && e.limit.has(VersionFunctions):
		encoding, version = typeStreamCounted, VersionFunctions
	}
	e.need(version, what)
	return encoding
}

func (c Counted[T]) all() iter.Seq[T] {
	if c.All == nil {
		return func(func(T) bool) {}
	}
	return c.All
}

func (e *Encoder) id(id ID) {
	e.length(id.Ms)
	e.length(id.Seq)
}

func (e *Encoder) rawID(id ID) {
	e.buf = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.buf, id.Ms), id.Seq)
}

func (e *Encoder) group(g GroupSource, encoding byte) {
	e.string(g.Name)
	e.id(g.LastID)
	if encoding >= typeStreamCounted {
		e.length(uint64(g.EntriesRead))
	}
	each(e, g.Pending, func(p Pending) {
		e.rawID(p.ID)
		e.int64(p.DeliveredAt)
		e.length(p.Deliveries)
	})
	each(e, g.Consumers, func(c ConsumerSource) {
		e.string(c.Name)
		e.int64(c.SeenAt)
		if encoding >= typeStreamActive {
			e.int64(c.ActiveAt)
		}
		each(e, c.Owned, e.rawID)
	})
	if encoding >= typeStreamReleased {
		each(e, g.Released, e.rawID)
	}
}

func (e *Encoder) idempotency(s StreamSource) {
	e.length(s.Seconds)
	e.length(s.MaxSize)
	each(e, s.Producers, func(p ProducerSource) {
		e.string(p.Name)
		each(e, p.Records, func(r Produced) {
			e.string(r.Token)
			e.id(r.ID)
		})
	})
	e.length(s.Added)
	e.length(s.Duplicates)
}

// nodeFill decides where nodes end, by Redis's default limits.
type nodeFill struct{ entries, size int }

// add counts an entry and reports whether it begins a node.
func (f *nodeFill) add(entry Entry) (begins bool) {
	const maxEntries, maxSize = 100, 4096
	size := 0
	for _, field := range entry.Fields {
		size += len(field) + 2
	}
	if f.entries == maxEntries || f.size+size > maxSize {
		*f = nodeFill{}
	}
	f.entries++
	f.size += size
	return f.entries == 1
}

// streamNodes walks the entries twice, because the number of nodes comes first.
func (e *Encoder) streamNodes(entries iter.Seq[Entry]) {
	var (
		fill  nodeFill
		count uint64
		node  nodeBuilder
	)
	for entry := range entries {
		if fill.add(entry) {
			count++
		}
	}
	e.length(count)

	fill = nodeFill{}
	padded := !e.limit.has(VersionActiveTime)
	node.head.padded, node.body.padded = padded, padded
	for entry := range entries {
		if fill.add(entry) {
			if node.writeTo(e); e.err != nil {
				return
			}
			node.begin(entry)
		}
		node.add(entry)
	}
	node.writeTo(e)
	if node.head.ambiguous || node.body.ambiguous { // better refused by Redis 7.0 than misread
		e.needed = max(e.needed, VersionActiveTime)
	}
}

type nodeBuilder struct {
	base       ID
	names      [][]byte
	entries    int64
	head, body listpackBuilder
	packed     []byte
}

func (n *nodeBuilder) begin(first Entry) {
	n.base, n.names, n.entries = first.ID, n.names[:0], 0
	n.body.reset()
	for i := 0; i < len(first.Fields); i += 2 {
		n.names = append(n.names, bytes.Clone(first.Fields[i]))
	}
}

func (n *nodeBuilder) add(entry Entry) {
	sameNames := len(entry.Fields) == 2*len(n.names)
	for i := 0; sameNames && i < len(n.names); i++ {
		sameNames = bytes.Equal(entry.Fields[2*i], n.names[i])
	}
	before := n.body.count
	if sameNames {
		n.body.integer(entrySameNames)
	} else {
		n.body.integer(0)
	}
	n.body.integer(int64(entry.ID.Ms - n.base.Ms))
	n.body.integer(int64(entry.ID.Seq - n.base.Seq))
	if !sameNames {
		n.body.integer(int64(len(entry.Fields) / 2))
	}
	for i, field := range entry.Fields {
		if isValue := i%2 == 1; isValue || !sameNames {
			n.body.text(field)
		}
	}
	n.body.integer(int64(n.body.count - before))
	n.entries++
}

func (n *nodeBuilder) writeTo(e *Encoder) {
	if n.entries == 0 {
		return
	}
	n.head.reset()
	n.head.integer(n.entries)
	n.head.integer(0)
	n.head.integer(int64(len(n.names)))
	for _, name := range n.names {
		n.head.text(name)
	}
	n.head.integer(0)
	n.packed = appendListpack(n.packed[:0], &n.head, &n.body)
	e.length(16)
	e.rawID(n.base)
	e.string(n.packed)
}
