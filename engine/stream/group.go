package stream

import (
	"iter"

	"cairn/engine/tree"
)

// Group is an open consumer group. Changes to it and to its consumers count
// from Save, and it must be closed before its stream is.
//
// The directory, a tree with its header in a row of its own, maps each name to
// a number that is never reused. The group is then one row,
//
//	last ID | entries read + 1 | highest pending ID | turns | last consumer | 4 tree headers
//
// so that while few entries are pending, delivering or acknowledging any number
// of them writes that row alone.
type Group struct {
	Name []byte
	// LastID is the newest entry delivered.
	LastID ID
	// EntriesRead counts the entries up to LastID, or is Unknown.
	EntriesRead int64

	stream         *Stream
	number         uint64
	highestPending ID     // no greater ID has ever been pending
	turns          uint64 // deliveries and releases so far
	lastConsumer   uint64

	consumers, byID, byOwner, byTime *tree.Tree
}

// groupTags are the row tags of the trees of Group.trees.
var groupTags = [...]byte{tagConsumers, tagByID, tagByOwner, tagByTime}

func (g *Group) trees() [len(groupTags)]**tree.Tree {
	return [...]**tree.Tree{&g.consumers, &g.byID, &g.byOwner, &g.byTime}
}

func (g *Group) rowKey(tag byte) []byte { return appendNumber(append(g.stream.key[:0], tag), g.number) }

func (s *Stream) openDirectory() *tree.Tree {
	header, _ := s.v.Row(directoryKey)
	return tree.Open(s.v, groupNamesPrefix, header, tree.Options{})
}

func (s *Stream) saveDirectory(directory *tree.Tree) {
	if s.groups = directory.Len(); s.groups == 0 {
		s.v.DeleteRow(directoryKey)
	} else {
		s.v.PutRow(directoryKey, directory.Header())
	}
}

func (s *Stream) openGroup(name []byte, number decoder) *Group {
	g := &Group{Name: name, stream: s, number: number.number()}
	row, _ := s.v.Row(g.rowKey(tagGroup))
	d := decoder(row)
	g.LastID, g.EntriesRead = d.id(), d.int()+Unknown
	g.highestPending, g.turns, g.lastConsumer = d.id(), d.number(), d.number()
	for i, t := range g.trees() {
		*t = tree.Open(s.v, g.rowKey(groupTags[i]), d.bytes(), tree.Options{})
	}
	return g
}

// Save stores the group.
func (g *Group) Save() {
	s := g.stream
	row := appendNumber(appendID(s.value[:0], g.LastID), uint64(g.EntriesRead-Unknown))
	row = appendNumber(appendNumber(appendID(row, g.highestPending), g.turns), g.lastConsumer)
	for _, t := range g.trees() {
		row = appendBytes(row, (*t).Header())
	}
	s.v.PutRow(g.rowKey(tagGroup), row)
}

// Close ends the use of the group, without saving it.
func (g *Group) Close() {
	for _, t := range g.trees() {
		(*t).Close()
	}
}

// GroupLen returns the number of groups.
func (s *Stream) GroupLen() int { return s.groups }

// HasGroup reports whether a group of that name exists.
func (s *Stream) HasGroup(name []byte) bool {
	directory := s.openDirectory()
	defer directory.Close()
	_, ok := directory.Get(name)
	return ok
}

// Group opens the group of a name, or returns nil.
func (s *Stream) Group(name []byte) *Group {
	if s.groups == 0 {
		return nil
	}
	directory := s.openDirectory()
	defer directory.Close()
	number, ok := directory.Get(name)
	if !ok {
		return nil
	}
	return s.openGroup(name, number)
}

// Groups yields the groups by name, each open until the next one.
func (s *Stream) Groups() iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		if s.groups == 0 {
			return
		}
		directory := s.openDirectory()
		defer directory.Close()
		for name, number := range directory.Ascend(0) {
			g := s.openGroup(name, number)
			more := yield(g)
			g.Close()
			if !more {
				return
			}
		}
	}
}

// CreateGroup opens a new group that starts at the beginning of the stream, or
// returns nil if the name is taken. The caller saves the group and the stream.
func (s *Stream) CreateGroup(name []byte) *Group {
	directory := s.openDirectory()
	defer directory.Close()
	if _, taken := directory.Get(name); taken {
		return nil
	}
	s.lastGroup++
	number := appendNumber(nil, s.lastGroup)
	directory.Put(name, number)
	s.saveDirectory(directory)
	return s.openGroup(name, number)
}

// Destroy removes the group with its consumers and pending entries. The caller
// still closes it, and saves the stream.
func (g *Group) Destroy() {
	s := g.stream
	size := g.ConsumerLen() + g.PendingLen()
	edit := s.v.BulkEdit(size, max(size, s.Len()))
	for c := range g.Consumers() {
		s.v.DeleteRow(g.nameKey(c.number))
		edit.Step()
	}
	for _, t := range g.trees() {
		deleteFirst(*t, (*t).Len(), edit)
	}
	s.v.DeleteRow(g.rowKey(tagGroup))
	directory := s.openDirectory()
	defer directory.Close()
	directory.Delete(g.Name)
	s.saveDirectory(directory)
}

// Consumer is a member of an open group. Its tree holds
//
//	name -> number | seen at | active at + 1
//
// and a row leads back from the number, which pending entries carry, to the name.
type Consumer struct {
	Name []byte
	// SeenAt is when the consumer last asked for entries, and ActiveAt when it
	// last got some, or Never. Both are Unix milliseconds.
	SeenAt, ActiveAt int64

	group  *Group
	number uint64
}

// Never is the ActiveAt of a consumer that has not been given an entry.
const Never = -1

func (g *Group) nameKey(consumer uint64) []byte {
	return appendNumber(g.rowKey(tagConsumerName), consumer)
}

func (g *Group) decodeConsumer(name []byte, d decoder) Consumer {
	return Consumer{Name: name, group: g, number: d.number(), SeenAt: d.int(), ActiveAt: d.int() + Never}
}

// Save puts the consumer's times into its group, which the caller then saves.
func (c *Consumer) Save() {
	value := appendNumber(c.group.stream.value[:0], c.number)
	value = appendNumber(appendNumber(value, uint64(c.SeenAt)), uint64(c.ActiveAt-Never))
	c.group.consumers.Put(c.Name, value)
}

// ConsumerLen returns the number of consumers.
func (g *Group) ConsumerLen() int { return g.consumers.Len() }

// Consumer returns the consumer of a name.
func (g *Group) Consumer(name []byte) (Consumer, bool) {
	value, ok := g.consumers.Get(name)
	return g.decodeConsumer(name, value), ok
}

// Consumers yields the consumers by name.
func (g *Group) Consumers() iter.Seq[*Consumer] {
	return func(yield func(*Consumer) bool) {
		var c Consumer
		for name, value := range g.consumers.Ascend(0) {
			if c = g.decodeConsumer(name, value); !yield(&c) {
				return
			}
		}
	}
}

// Join returns the consumer of a name as seen now, and whether it is new. The
// caller saves it.
func (g *Group) Join(name []byte, now int64) (c Consumer, created bool) {
	c, exists := g.Consumer(name)
	if !exists {
		g.lastConsumer++
		c.number = g.lastConsumer
		g.stream.v.PutRow(g.nameKey(c.number), name)
	}
	c.SeenAt = now
	return c, !exists
}

// Delete removes the consumer and the entries pending for it, and returns their
// number.
func (c *Consumer) Delete() (pending int) {
	g := c.group
	edit := g.stream.v.BulkEdit(c.PendingLen(), max(g.PendingLen(), g.stream.Len()))
	for p := range c.walkPending(ID{}) {
		g.Ack(p.ID)
		edit.Step()
		pending++
	}
	g.stream.v.DeleteRow(g.nameKey(c.number))
	g.consumers.Delete(c.Name)
	return pending
}

func (g *Group) walkPending(first ID) iter.Seq[Pending] { return walk(g.PendingFrom, first) }

func (c *Consumer) walkPending(first ID) iter.Seq[Pending] { return walk(c.PendingFrom, first) }

// walk yields what from does, but seeks each entry afresh, so that the group
// may be changed meanwhile.
func walk(from func(ID) iter.Seq[Pending], first ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for more := true; more; {
			var next Pending
			more = false
			for next = range from(first) {
				more = true
				break
			}
			if !more || !yield(next) {
				return
			}
			first, more = next.ID.Next()
		}
	}
}
