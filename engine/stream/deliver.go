package stream

import "math"

// ReadNew delivers up to limit entries that the group has not yet read. They
// become pending for the consumer unless noAck is set.
func (c *Consumer) ReadNew(limit int, noAck bool, now int64) Span {
	g := c.group
	span := g.stream.After(g.LastID).Limit(limit)
	left := span.Len()
	for key := range g.stream.entries.AscendHeads(span.from) {
		if left--; left < 0 {
			break
		}
		id := decodeID(key)
		g.advance(id)
		if !noAck {
			c.Own(Pending{ID: id, DeliveredAt: now, Deliveries: 1})
			c.ActiveAt = now
		}
	}
	return span
}

// ReadHistory delivers again up to limit entries after an ID that the consumer
// owns, and returns their IDs. These include any that have left the stream.
func (c *Consumer) ReadHistory(after ID, limit int, now int64) (ids []ID) {
	first, _ := after.Next()
	for p := range c.walkPending(first) {
		if c.group.stream.Has(p.ID) {
			c.Own(p.Redelivered(now))
		}
		if ids = append(ids, p.ID); len(ids) == limit {
			break
		}
	}
	return ids
}

// ClaimIdle takes over up to limit entries that were delivered at least minIdle
// milliseconds ago, the longest idle first, and returns them as they were. If
// it finds none, nextAt is when one may be due, or zero if none will.
func (c *Consumer) ClaimIdle(minIdle int64, limit int, now int64) (claimed []Pending, nextAt int64) {
	g := c.group
	for key, value := range g.byTime.Ascend(0) {
		if len(claimed) == limit {
			break
		}
		if deliveredAt := timeOfKey(key); now-deliveredAt < minIdle {
			nextAt = deliveredAt + min(minIdle, math.MaxInt64-deliveredAt)
			break
		}
		if id := decodeID(value); g.stream.Has(id) {
			p, _ := g.Pending(id)
			claimed = append(claimed, p)
		}
	}
	for _, p := range claimed {
		c.Own(p.Redelivered(now))
		c.ActiveAt = now
	}
	return claimed, nextAt
}

// Claim holds the terms on which a consumer takes over pending entries.
type Claim struct {
	Now     int64
	MinIdle int64
	// DeliveredAt is the delivery time to record.
	DeliveredAt int64
	// Deliveries is the count to record, if it is not negative. Otherwise the
	// count goes up by one, unless JustID is set.
	Deliveries int64
	JustID     bool
	// Force also takes an entry of the stream that is not pending.
	Force bool
}

// Claim takes over the entry of an ID, and reports whether it did. A pending
// entry that has left the stream is dropped instead.
func (c *Consumer) Claim(id ID, terms Claim) bool {
	g := c.group
	if !g.stream.Has(id) {
		g.Ack(id)
		return false
	}
	p, pending := g.Pending(id)
	if !pending {
		p.Deliveries = 1
	}
	return (pending || terms.Force) && c.take(p, terms)
}

func (c *Consumer) take(p Pending, terms Claim) bool {
	if !p.IdleFor(terms.MinIdle, terms.Now) {
		return false
	}
	switch {
	case terms.Deliveries >= 0:
		p.Deliveries = terms.Deliveries
	case !terms.JustID:
		p = p.Redelivered(terms.DeliveredAt)
	}
	p.DeliveredAt = terms.DeliveredAt
	c.Own(p)
	c.ActiveAt = terms.Now
	return true
}

// AutoClaimEffort is how many pending entries AutoClaim may look at for each
// one that it is asked for.
const AutoClaimEffort = 10

// AutoClaim claims pending entries from an ID upwards, and drops those that
// have left the stream, until it has dealt with count. It returns both kinds and
// where to go on, which is the zero ID after the last.
func (c *Consumer) AutoClaim(first ID, count int, terms Claim) (claimed, dropped []ID, next ID) {
	g := c.group
	attempts := count * AutoClaimEffort
	for p := range g.walkPending(first) {
		if attempts == 0 || len(claimed)+len(dropped) == count {
			return claimed, dropped, p.ID
		}
		attempts--
		if !g.stream.Has(p.ID) {
			g.Ack(p.ID)
			dropped = append(dropped, p.ID)
		} else if c.take(p, terms) {
			claimed = append(claimed, p.ID)
		}
	}
	return claimed, dropped, ID{}
}
