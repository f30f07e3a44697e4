// Package pubsub delivers published messages and keyspace notifications to
// subscribers. A message waits in each subscriber's own outbox, so a slow
// subscriber delays nobody.
package pubsub

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"cairn/encoding/glob"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/resp"
)

// Kind is a namespace of subscriptions.
type Kind uint8

// The kinds of subscription.
const (
	Channels Kind = iota
	Patterns
	ShardChannels
	kindCount
)

// Hub knows who subscribes to what.
type Hub struct {
	// Permit is asked about a subscription under the lock that it is made under.
	// So whoever revokes a right and then reads Subscriptions misses none.
	Permit func(*command.Call) error

	mu     sync.RWMutex
	topics [kindCount]map[string]*topic
	// subscriptions is the other direction, by client.
	subscriptions map[*client.Client]*[kindCount]map[string]struct{}

	notifications atomic.Pointer[notifications]
}

// topic is a channel or pattern that has subscribers.
type topic struct {
	name        []byte
	subscribers map[*client.Client]struct{}
}

// NewHub returns a hub with no subscribers and no notifications, which permits all.
func NewHub() *Hub {
	h := &Hub{
		Permit:        func(*command.Call) error { return nil },
		subscriptions: map[*client.Client]*[kindCount]map[string]struct{}{},
	}
	for kind := range h.topics {
		h.topics[kind] = map[string]*topic{}
	}
	h.SetNotifications("")
	return h
}

// Subscriptions returns, in order, what a client subscribes to.
func (h *Hub) Subscriptions(c *client.Client, kind Kind) []string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if own := h.subscriptions[c]; own != nil {
		return slices.Sorted(maps.Keys(own[kind]))
	}
	return nil
}

// Topics returns the number of channels or patterns that have subscribers.
func (h *Hub) Topics(kind Kind) int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.topics[kind])
}

// Leave ends all of a client's subscriptions, without telling it.
func (h *Hub) Leave(c *client.Client) {
	if !c.Has(client.Subscribed) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	own := h.subscriptions[c]
	if own == nil {
		return // another goroutine has just ended them
	}
	for kind, names := range own {
		for name := range names {
			h.change(c, Kind(kind), name, false)
		}
	}
}

// change makes or ends one subscription. The caller holds the lock.
func (h *Hub) change(c *client.Client, kind Kind, name string, subscribe bool) {
	own, t := h.subscriptions[c], h.topics[kind][name]
	if own == nil {
		own = &[kindCount]map[string]struct{}{{}, {}, {}}
		h.subscriptions[c] = own
	}
	if t == nil {
		t = &topic{name: []byte(name), subscribers: map[*client.Client]struct{}{}}
		h.topics[kind][name] = t
	}
	if subscribe {
		own[kind][name], t.subscribers[c] = struct{}{}, struct{}{}
	} else {
		delete(own[kind], name)
		delete(t.subscribers, c)
	}
	if len(t.subscribers) == 0 {
		delete(h.topics[kind], name)
	}
	c.Channels.Store(int32(len(own[Channels])))
	c.Patterns.Store(int32(len(own[Patterns])))
	c.ShardChannels.Store(int32(len(own[ShardChannels])))
	subscribed := len(own[Channels])+len(own[Patterns])+len(own[ShardChannels]) > 0
	if c.Set(client.Subscribed, subscribed); !subscribed {
		delete(h.subscriptions, c)
	}
}

// reached calls visit for each topic that a message on a channel reaches. The
// caller holds the lock.
func (h *Hub) reached(kind Kind, channel []byte, visit func(Kind, *topic)) {
	if t := h.topics[kind][string(channel)]; t != nil {
		visit(kind, t)
	}
	if kind == Channels {
		for _, t := range h.topics[Patterns] {
			if glob.Match(t.name, channel) {
				visit(Patterns, t)
			}
		}
	}
}

// audience returns how many deliveries a message on a channel would make.
func (h *Hub) audience(kind Kind, channel []byte) (n int) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	h.reached(kind, channel, func(_ Kind, t *topic) { n += len(t.subscribers) })
	return n
}

var messageNames = [kindCount]string{"message", "pmessage", "smessage"}

// publish queues a message for its subscribers, to leave when ticket is durable.
func (h *Hub) publish(kind Kind, channel, message []byte, ticket engine.Ticket) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	h.reached(kind, channel, func(kind Kind, t *topic) {
		var w resp.Writer
		w.Swap(make([]byte, 0, 64+len(t.name)+len(channel)+len(message)))
		if kind == Patterns {
			w.Array(4)
			w.Text(messageNames[kind])
			w.Bulk(t.name)
		} else {
			w.Array(3)
			w.Text(messageNames[kind])
		}
		w.Bulk(channel)
		w.Bulk(message)
		// The two versions of the protocol differ in the first byte only.
		encoded := w.Bytes()
		for c := range t.subscribers {
			if encoded[0] = '*'; c.Has(client.RESP3) {
				encoded[0] = '>'
			}
			c.Push(encoded, ticket)
		}
	})
}
