package differential

import (
	"slices"
	"strconv"

	"cairn/tests/internal/wire"
)

// compareData reads everything from both servers. It leaves them on database 0.
func (r *run) compareData() {
	for db := databases - 1; db >= 0; db-- {
		r.read(wire.Ordered, "SELECT", strconv.Itoa(db))
		r.read(wire.Ordered, "DBSIZE")
		for _, key := range r.read(wire.Unordered, "KEYS", "*").Sorted().Strings() {
			r.compareKey(key)
		}
	}
}

func (r *run) compareKey(key string) {
	r.read(wire.Ordered, "PEXPIRETIME", key)
	switch kind := r.read(wire.Ordered, "TYPE", key).Text; kind {
	case "string":
		r.read(wire.Ordered, "GET", key)
	case "list":
		r.read(wire.Ordered, "LLEN", key)
		r.read(wire.Ordered, "LRANGE", key, "0", "-1")
	case "set":
		r.read(wire.Ordered, "SCARD", key)
		r.read(wire.Unordered, "SMEMBERS", key)
	case "zset":
		r.read(wire.Ordered, "ZCARD", key)
		r.read(wire.Ordered, "ZRANGE", key, "0", "-1", "WITHSCORES")
	case "hash":
		count := r.read(wire.Ordered, "HLEN", key).Text
		fields := r.read(wire.Unordered, "HKEYS", key).Sorted().Strings()
		r.read(wire.Pairs, "HGETALL", key)
		r.read(wire.Ordered, slices.Concat([]string{"HPEXPIRETIME", key, "FIELDS", count}, fields)...)
	case "stream":
		r.read(wire.Ordered, "XLEN", key)
		r.read(wire.Ordered, "XRANGE", key, "-", "+")
		for _, group := range r.read(wire.Ordered, "XINFO", "GROUPS", key).Items {
			r.read(wire.Ordered, "XPENDING", key, group.Items[1].Text)
		}
	default:
		r.t.Fatalf("no way to read a %s", kind)
	}
}

// read compares the replies to a command without adding it to the history, and returns Redis's.
func (r *run) read(order wire.Order, args ...string) wire.Value {
	c := command{args: args, rule: wire.Rule{Order: order}}
	want, got := r.redis.pipeline([]command{c})[0], r.cairn.pipeline([]command{c})[0]
	r.compare(c, want, got)
	return want
}
