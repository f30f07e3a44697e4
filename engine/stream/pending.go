package stream

import (
	"bytes"
	"iter"
	"math"
)

// Pending is an entry that was delivered to a group and not yet acknowledged.
// Three trees of the group hold it, so that every query is one seek:
//
//	by ID:    ID -> owner | delivery time | turn | deliveries
//	by owner: owner | ID
//	by time:  owned (0 or 1) | delivery time | turn -> ID
//
// The turn orders deliveries within one millisecond. An entry that XNACK has
// released has no owner and time zero, so it is the first to be claimed.
type Pending struct {
	ID          ID
	DeliveredAt int64 // Unix milliseconds
	Deliveries  int64
	owner       uint64 // a consumer's number, or nobody
	turn        uint64
}

const nobody = 0

// MaxDeliveries is where the count of deliveries stops. It marks an entry that
// a consumer has given up as fatal.
const MaxDeliveries = math.MaxInt64

// Released reports whether the entry waits for a consumer to claim it.
func (p Pending) Released() bool { return p.owner == nobody }

// IdleFor reports whether the entry may be claimed by one who asks for minIdle
// milliseconds since its delivery.
func (p Pending) IdleFor(minIdle, now int64) bool {
	return minIdle <= 0 || p.Released() || now-p.DeliveredAt >= minIdle
}

// Redelivered returns p as delivered once more at a time.
func (p Pending) Redelivered(at int64) Pending {
	p.DeliveredAt = at
	if p.Deliveries < MaxDeliveries {
		p.Deliveries++
	}
	return p
}

func decodePending(id ID, value []byte) Pending {
	d := decoder(value)
	return Pending{ID: id, owner: d.number(), DeliveredAt: d.int(), turn: d.number(), Deliveries: d.int()}
}

func (p Pending) appendValue(dst []byte) []byte {
	dst = appendNumber(appendNumber(dst, p.owner), uint64(p.DeliveredAt))
	return appendNumber(appendNumber(dst, p.turn), uint64(p.Deliveries))
}

func (p Pending) appendOwnerKey(dst []byte) []byte { return appendID(appendNumber(dst, p.owner), p.ID) }

func (p Pending) appendTimeKey(dst []byte) []byte {
	dst = append(dst, byte(min(p.owner, 1)))
	return appendNumber(appendNumber(dst, uint64(p.DeliveredAt)), p.turn)
}

// timeOfKey returns the delivery time in what appendTimeKey made.
func timeOfKey(key []byte) int64 {
	d := decoder(key[1:])
	return d.int()
}

// PendingLen returns the number of pending entries.
func (g *Group) PendingLen() int { return g.byID.Len() }

// ReleasedLen returns the number of pending entries that have no owner.
func (g *Group) ReleasedLen() int { return g.ownedBy(nobody) }

func (g *Group) ownedBy(owner uint64) int {
	from, _ := g.byOwner.Rank(appendNumber(g.stream.key[:0], owner))
	to, _ := g.byOwner.Rank(appendNumber(g.stream.key[:0], owner+1))
	return to - from
}

// PendingBounds returns the least and greatest ID of a group that has pending
// entries.
func (g *Group) PendingBounds() (first, last ID) {
	firstKey, _ := g.byID.At(0)
	lastKey, _ := g.byID.At(g.byID.Len() - 1)
	return decodeID(firstKey), decodeID(lastKey)
}

// Pending returns the pending entry of an ID.
func (g *Group) Pending(id ID) (Pending, bool) {
	value, ok := g.byID.Get(g.stream.idKey(id))
	return decodePending(id, value), ok
}

// PendingFrom yields the pending entries from an ID upwards. The group must not
// be changed meanwhile.
func (g *Group) PendingFrom(first ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for key, value := range g.byID.From(g.stream.idKey(first)) {
			if !yield(decodePending(decodeID(key), value)) {
				return
			}
		}
	}
}

// PendingByTime yields the released entries in the order of their release, and
// then the others in the order of their delivery. The group must not be changed
// meanwhile.
func (g *Group) PendingByTime() iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for _, id := range g.byTime.Ascend(0) {
			if p, _ := g.Pending(decodeID(id)); !yield(p) {
				return
			}
		}
	}
}

// PendingLen returns the number of entries that the consumer owns.
func (c *Consumer) PendingLen() int { return c.group.ownedBy(c.number) }

// PendingFrom yields the entries that the consumer owns, from an ID upwards.
// The group must not be changed meanwhile.
func (c *Consumer) PendingFrom(first ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		g := c.group
		for key := range g.byOwner.From(Pending{ID: first, owner: c.number}.appendOwnerKey(g.stream.key[:0])) {
			d := decoder(key)
			if d.number() != c.number {
				return
			}
			if p, _ := g.Pending(d.id()); !yield(p) {
				return
			}
		}
	}
}

// Own makes p pending for the consumer, whoever had it before.
func (c *Consumer) Own(p Pending) {
	p.owner = c.number
	c.group.putPending(p)
}

// Release makes an entry pending with no owner, behind those already released.
func (g *Group) Release(id ID, deliveries int64) {
	g.putPending(Pending{ID: id, Deliveries: deliveries})
}

// Load makes p pending with no owner yet, for one who is building a stream and
// will pass it to Own or Release.
func (g *Group) Load(p Pending) { g.putPending(p) }

// Ack ends an entry's time as pending, and reports whether it was pending.
func (g *Group) Ack(id ID) bool {
	s := g.stream
	rank, found := g.byID.Rank(s.idKey(id))
	if !found {
		return false
	}
	_, value := g.byID.At(rank)
	g.unindex(decodePending(id, value))
	g.byID.DeleteAt(rank)
	return true
}

func (g *Group) putPending(p Pending) {
	s := g.stream
	old, wasPending := Pending{}, g.mayBePending(p.ID)
	if wasPending {
		old, wasPending = g.Pending(p.ID)
	}
	keepsOwner := wasPending && old.owner == p.owner
	switch {
	case keepsOwner:
		g.byTime.Delete(old.appendTimeKey(s.key[:0]))
	case wasPending:
		g.unindex(old)
	}
	g.turns++
	p.turn = g.turns
	g.byID.Put(s.idKey(p.ID), p.appendValue(s.value[:0]))
	if !keepsOwner {
		g.byOwner.Put(p.appendOwnerKey(s.key[:0]), nil)
	}
	g.byTime.Put(p.appendTimeKey(s.key[:0]), appendID(s.value[:0], p.ID))
	if g.highestPending.Less(p.ID) {
		g.highestPending = p.ID
	}
}

// mayBePending spares a first delivery the search for an earlier one.
func (g *Group) mayBePending(id ID) bool { return !g.highestPending.Less(id) }

func (g *Group) unindex(p Pending) {
	g.byOwner.Delete(p.appendOwnerKey(g.stream.key[:0]))
	g.byTime.Delete(p.appendTimeKey(g.stream.key[:0]))
}

// OwnerName returns the name of the consumer that owns p, which is empty for a
// released entry.
func (g *Group) OwnerName(p Pending) []byte {
	if p.Released() {
		return nil
	}
	name, _ := g.stream.v.Row(g.nameKey(p.owner))
	return name
}

// indexed reports whether both indexes hold p.
func (g *Group) indexed(p Pending) bool {
	s := g.stream
	_, byOwner := g.byOwner.Get(p.appendOwnerKey(s.key[:0]))
	id, _ := g.byTime.Get(p.appendTimeKey(s.key[:0]))
	return byOwner && bytes.Equal(id, s.idKey(p.ID))
}
