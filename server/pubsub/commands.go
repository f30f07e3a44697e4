package pubsub

import (
	"bytes"

	"cairn/encoding/glob"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/resp"
)

// Commands returns the pub/sub group.
func (h *Hub) Commands() []command.Spec {
	const (
		base        = command.PubSub | command.Loading | command.Stale
		unsubscribe = base | command.NoScript | command.NoTxn
		subscribe   = unsubscribe | command.DenyOOM
		inspect     = base | command.NoTxn | command.Repeatable
	)
	shards := []command.KeySpec{command.KeysFrom(1, command.NotKey)}
	return []command.Spec{
		{Name: "subscribe", Arity: -2, Flags: subscribe, Run: h.subscriber(Channels, true), Summary: "Listens to channels."},
		{Name: "psubscribe", Arity: -2, Flags: subscribe, Run: h.subscriber(Patterns, true), Summary: "Listens to the channels that match patterns."},
		{Name: "ssubscribe", Arity: -2, Flags: subscribe, Keys: shards, Run: h.subscriber(ShardChannels, true), Summary: "Listens to shard channels."},
		{Name: "unsubscribe", Arity: -1, Flags: unsubscribe, Run: h.subscriber(Channels, false), Summary: "Stops listening to channels."},
		{Name: "punsubscribe", Arity: -1, Flags: unsubscribe, Run: h.subscriber(Patterns, false), Summary: "Stops listening to patterns."},
		{Name: "sunsubscribe", Arity: -1, Flags: unsubscribe, Keys: shards, Run: h.subscriber(ShardChannels, false), Summary: "Stops listening to shard channels."},
		{Name: "publish", Arity: 3, Flags: base | command.Fast, Run: h.publisher(Channels), Summary: "Sends a message to a channel."},
		{Name: "spublish", Arity: 3, Flags: base | command.Fast, Keys: command.FirstKey(command.NotKey), Run: h.publisher(ShardChannels), Summary: "Sends a message to a shard channel."},
		{Name: "pubsub|channels", Arity: -2, Flags: inspect, Run: h.lister(Channels), Summary: "Lists the channels that have subscribers."},
		{Name: "pubsub|shardchannels", Arity: -2, Flags: inspect, Run: h.lister(ShardChannels), Summary: "Lists the shard channels that have subscribers."},
		{Name: "pubsub|numsub", Arity: -2, Flags: inspect, Run: h.counter(Channels), Summary: "Counts the subscribers of channels."},
		{Name: "pubsub|shardnumsub", Arity: -2, Flags: inspect, Run: h.counter(ShardChannels), Summary: "Counts the subscribers of shard channels."},
		{Name: "pubsub|numpat", Arity: 2, Flags: inspect, Run: h.countPatterns, Summary: "Counts the patterns that have subscribers."},
	}
}

// Guard refuses what a RESP2 subscriber may not send, because it could not tell
// the reply from a message.
func Guard(c *command.Call) error {
	if !c.Client.Has(client.Subscribed) || c.Client.Has(client.RESP3) || c.Origin != command.FromClient {
		return nil
	}
	switch c.Spec.Name {
	case "subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "sunsubscribe", "ping", "quit", "reset":
		return nil
	}
	return command.Errorf("Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", c.Spec.Name)
}

func (h *Hub) subscriber(kind Kind, subscribe bool) command.Handler {
	return func(c *command.Call) error {
		if kind == ShardChannels && subscribe && c.Origin == command.FromMulti {
			return command.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		var names []string
		for _, name := range c.Args[1:] {
			names = append(names, string(name))
		}
		if len(names) == 0 {
			names = h.Subscriptions(c.Client, kind)
		}
		w := resp.Writer{RESP3: c.Reply.RESP3}
		confirm := func(name []byte) {
			w.Push(3)
			w.Text(c.Spec.Name)
			w.BulkOrNull(name, name != nil)
			if kind == ShardChannels {
				w.Count(int(c.Client.ShardChannels.Load()))
			} else {
				w.Count(int(c.Client.Channels.Load() + c.Client.Patterns.Load()))
			}
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if subscribe {
			if err := h.Permit(c); err != nil {
				return err
			}
			if c.Origin == command.FromClient { // a redirected invalidation does not take the lock
				c.Client.HoldPushes(true)
				defer c.Client.HoldPushes(false)
			}
		}
		for _, name := range names {
			h.change(c.Client, kind, name, subscribe)
			confirm([]byte(name))
		}
		if len(names) == 0 {
			confirm(nil)
		}
		if c.Origin == command.FromClient {
			c.Client.Reply(w.Bytes(), 0) // under the lock, so that no message precedes it
		} else {
			c.Reply.Raw(w.Bytes())
		}
		return nil
	}
}

func (h *Hub) publisher(kind Kind) command.Handler {
	return func(c *command.Call) error {
		audience := h.audience(kind, c.Args[1])
		if audience > 0 {
			channel, message := c.Txn.Keep(c.Args[1]), c.Txn.Keep(c.Args[2])
			c.AfterCommit(func(ticket engine.Ticket) { h.publish(kind, channel, message, ticket) })
		}
		c.Reply.Count(audience)
		return nil
	}
}

func (h *Hub) lister(kind Kind) command.Handler {
	return func(c *command.Call) error {
		if len(c.Args) > 3 {
			return c.SubcommandError()
		}
		var names []string
		h.mu.RLock()
		for name, t := range h.topics[kind] {
			if len(c.Args) == 2 || bytes.Equal(c.Args[2], []byte("*")) || glob.Match(c.Args[2], t.name) {
				names = append(names, name)
			}
		}
		h.mu.RUnlock()
		c.Reply.Texts(names...)
		return nil
	}
}

func (h *Hub) counter(kind Kind) command.Handler {
	return func(c *command.Call) error {
		c.Reply.Array(2 * len(c.Args[2:]))
		for _, name := range c.Args[2:] {
			c.Reply.Bulk(name)
			c.Reply.Count(h.subscribers(kind, name))
		}
		return nil
	}
}

func (h *Hub) subscribers(kind Kind, name []byte) int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if t := h.topics[kind][string(name)]; t != nil {
		return len(t.subscribers)
	}
	return 0
}

func (h *Hub) countPatterns(c *command.Call) error {
	c.Reply.Count(h.Topics(Patterns))
	return nil
}
