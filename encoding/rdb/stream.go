package rdb

import "cmp"

// ID identifies a stream entry.
type ID struct{ Ms, Seq uint64 }

func (id ID) compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// StreamPart is a piece of a stream. The parts are read in this order:
//
//	{ Entry } StreamInfo
//	{ Group { Pending } { Consumer { Owned } } { Released } }
//	[ Retention { Produced } ProducedCounts ]
type StreamPart interface{ streamPart() }

// Entry is a stream entry. Fields alternates names and values.
type Entry struct {
	ID     ID
	Fields [][]byte
}

// StreamInfo holds a stream's counters.
type StreamInfo struct {
	Length                        uint64
	LastID, FirstID, MaxDeletedID ID
	EntriesAdded                  uint64
}

// Group is a consumer group.
type Group struct {
	Name        []byte
	LastID      ID
	EntriesRead int64 // or -1 if unknown
}

// Pending is an entry that the group has delivered and nobody has acknowledged.
type Pending struct {
	ID          ID
	DeliveredAt int64
	Deliveries  uint64
}

// Consumer is a member of the group.
type Consumer struct {
	Name             []byte
	SeenAt, ActiveAt int64
}

// Owned names a pending entry that belongs to the consumer.
type Owned ID

// Released names a pending entry that XNACK gave back to the group. They come
// in the order in which they will be delivered again.
type Released ID

// Produced remembers which entry an idempotent XADD made. A producer's records come oldest first.
type Produced struct {
	Producer, Token []byte
	ID              ID
}

// Retention says for how long, and how many, records of each producer are kept.
type Retention struct{ Seconds, MaxSize uint64 }

// ProducedCounts counts a stream's idempotent additions, and the repeats that were stopped.
type ProducedCounts struct{ Added, Duplicates uint64 }

func (Entry) streamPart()          {}
func (StreamInfo) streamPart()     {}
func (Group) streamPart()          {}
func (Pending) streamPart()        {}
func (Consumer) streamPart()       {}
func (Owned) streamPart()          {}
func (Released) streamPart()       {}
func (Produced) streamPart()       {}
func (Retention) streamPart()      {}
func (ProducedCounts) streamPart() {}

// Entries are stored in nodes, each a listpack under the id of its first entry:
//
//	node  = live deleted count { name } 0 { entry }
//	entry = flags ms seq ( { value } | count { name value } ) items
//
// An entry's id is relative to the node's, and it leaves out its names if they are the node's.
const (
	entryDeleted   = 1
	entrySameNames = 2
)

// impliedReads is the read counter that a group gets when it is loaded from
// the first stream encoding, which stores none.
func (s StreamInfo) impliedReads(lastRead ID) int64 {
	switch {
	case s.Length == 0:
		return 0
	case lastRead == s.LastID:
		return int64(s.Length)
	case lastRead.compare(s.FirstID) < 0:
		return 0
	case lastRead == s.FirstID:
		return 1
	}
	return -1
}
