// Package stream is the logic of Redis streams: entries, consumer groups with
// their pending entries, and the receipts of idempotent adds.
//
// Everything that can grow is in a tree, which is reached by point reads. So a
// stream that is used as a queue never has to step over what it has deleted.
package stream

import (
	"errors"
	"math"
	"sync"

	"cairn/engine"
	"cairn/engine/tree"
)

// Reasons for which an entry cannot have an ID.
var (
	ErrIDTooSmall   = errors.New("the ID is not above the stream's last")
	ErrIDsExhausted = errors.New("the stream has used the last possible ID")
)

// Stream is an open stream. Changes count from Save, which is not needed after
// changes to an existing [Group] alone.
//
// Its body is a row of numbers (see appendNumber), and then the header of the
// tree of entries:
//
//	last ID | max deleted ID | first ID | entries added | tail node, entries, bytes |
//	groups | last group | retention seconds, count | oldest receipt | tree header
type Stream struct {
	// LastID is the greatest ID ever added, and MaxDeletedID the greatest that
	// was deleted other than by trimming.
	LastID, MaxDeletedID ID
	// EntriesAdded counts every entry ever added.
	EntriesAdded int64
	// Retention applies to the receipts in the Ledger.
	Retention Retention

	v             *engine.Value
	entries       *tree.Tree
	firstID       ID
	tail          node
	groups        int
	lastGroup     uint64
	oldestReceipt ID

	// key and value are scratch space, which no function relies on across a
	// call to another.
	key   [64]byte
	value []byte
}

var (
	entriesPrefix    = []byte{tagEntries}
	groupNamesPrefix = []byte{tagGroupNames}
	receiptsPrefix   = []byte{tagReceipts}
	directoryKey     = []byte{tagDirectory}
	ledgerKey        = []byte{tagLedger}
)

const scratchBytes = engine.MaxRowBytes / 4

// OpenBytes is about the most memory that an open stream takes.
const OpenBytes = scratchBytes + 4<<10

var pool = sync.Pool{New: func() any { return &Stream{value: make([]byte, 0, scratchBytes)} }}

// Open returns the stream in v, which is new if v does not exist.
func Open(v *engine.Value) *Stream {
	s := pool.Get().(*Stream)
	s.v = v
	d := decoder(v.Body())
	s.LastID, s.MaxDeletedID, s.firstID, s.EntriesAdded = d.id(), d.id(), d.id(), d.int()
	s.tail = node{d.number(), int(d.number()), int(d.number())}
	s.groups, s.lastGroup = int(d.number()), d.number()
	s.Retention, s.oldestReceipt = Retention{int(d.number()), int(d.number())}, d.id()
	s.entries = tree.Open(v, entriesPrefix, d, tree.Options{})
	if !v.Exists() {
		limits := v.Txn().Limits()
		s.Retention = Retention{limits.StreamIdempotencySeconds, limits.StreamIdempotencyEntries}
	}
	return s
}

// Save stores the stream. Unlike other types, it exists even when empty.
func (s *Stream) Save() {
	body := appendID(appendID(appendID(s.value[:0], s.LastID), s.MaxDeletedID), s.firstID)
	for _, n := range [...]uint64{
		uint64(s.EntriesAdded), s.tail.number, uint64(s.tail.entries), uint64(s.tail.bytes),
		uint64(s.groups), s.lastGroup, uint64(s.Retention.Seconds), uint64(s.Retention.PerProducer),
	} {
		body = appendNumber(body, n)
	}
	s.v.Save(s.entries.AppendHeader(appendID(body, s.oldestReceipt)))
	s.v.SetFieldDeadlines(s.due(), 0)
}

// due returns when the sweeper should come for the oldest receipt, or zero.
func (s *Stream) due() engine.Millis {
	if s.oldestReceipt.IsZero() {
		return 0
	}
	return s.expiry(s.oldestReceipt)
}

// Close lets the stream's memory be reused. It does not save.
func (s *Stream) Close() {
	s.entries.Close()
	s.v, s.entries = nil, nil
	pool.Put(s)
}

// Key returns the key that holds the stream, or nil.
func (s *Stream) Key() *engine.Key { return s.v.Key() }

// Exists reports whether the stream has been saved.
func (s *Stream) Exists() bool { return s.v.Exists() }

// Len returns the number of entries.
func (s *Stream) Len() int { return s.entries.Len() }

// FirstID returns the ID of the oldest entry, or the zero ID.
func (s *Stream) FirstID() ID { return s.firstID }

// NewestID returns the ID of the newest entry that is left, or the zero ID.
func (s *Stream) NewestID() ID {
	if s.Len() == 0 {
		return ID{}
	}
	return s.idAt(s.Len() - 1)
}

// Proposal is what a client says about the ID of a new entry. The zero Proposal
// leaves all of it to the stream.
type Proposal struct {
	ID
	HasMs, HasSeq bool
}

// NextID completes a proposal, at a Unix time in milliseconds.
func (s *Stream) NextID(p Proposal, now int64) (ID, error) {
	next, ok := s.LastID.Next()
	switch {
	case !ok:
		return ID{}, ErrIDsExhausted
	case !p.HasMs && uint64(now) > s.LastID.Ms:
		return ID{Ms: uint64(now)}, nil
	case !p.HasMs, !p.HasSeq && p.Ms == s.LastID.Ms && s.LastID.Seq < math.MaxUint64:
		return next, nil
	case s.LastID.Less(p.ID):
		return p.ID, nil
	}
	return ID{}, ErrIDTooSmall
}

// Append adds an entry, whose ID must be above LastID. Fields alternates names
// and values.
func (s *Stream) Append(id ID, fields [][]byte) {
	limits := s.v.Txn().Limits()
	s.tail.add(fields, limits.StreamNodeEntries, limits.StreamNodeBytes)
	if s.Len() == 0 {
		s.firstID = id
	}
	s.entries.Put(s.idKey(id), appendEntry(s.value[:0], s.tail.number, fields))
	s.LastID = id
	s.EntriesAdded++
}

func (s *Stream) idKey(id ID) []byte { return appendID(s.key[:0], id) }
