package migration

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// contents describes all that a server holds. Its keys name a database, a key
// and an aspect of it.
type contents map[string]string

// view says which aspects of the data to look at: older servers show fewer.
type view struct {
	fieldDeadlines, functions bool
	busyConsumersOnly         bool
	deadlineSlack             int      // milliseconds
	hidden                    []string // names in XINFO STREAM
}

func (v view) without(names ...string) view {
	v.hidden = slices.Concat(v.hidden, names)
	return v
}

// logged leaves out what a server does not put in its log of commands: when it
// saw a consumer, and some of the consumers that were never given an entry.
func (v view) logged() view {
	v.busyConsumersOnly = true
	return v.without("seen-time", "active-time")
}

func (v view) read(tb testing.TB, s *servers.Server) contents {
	tb.Helper()
	c, all := s.Connect(tb), contents{}
	for db := range 16 {
		c.Call("SELECT", strconv.Itoa(db))
		all[fmt.Sprint(db, " size")] = c.Call("DBSIZE").String()
		for _, key := range c.Call("KEYS", "*").Strings() {
			name := fmt.Sprintf("%d %q", db, key)
			all[name] = v.value(c, key)
			all[name+" deadline"] = deadline(c, key)
		}
	}
	if v.functions {
		all["functions"] = wire.Rule{Order: wire.Deep}.Normalize(c.Call("FUNCTION", "LIST", "WITHCODE")).String()
	}
	return all
}

func deadline(c servers.Client, key string) string {
	if exact, _ := c.Do("PEXPIRETIME", key); exact.Kind == wire.Integer {
		return exact.Text
	}
	// Redis 6.2 lacks that, so try until the clock has not ticked between two readings.
	return c.Call("EVAL", `
		local function now() local t = redis.call('time') return t[1] * 1000 + math.floor(t[2] / 1000) end
		while true do
			local before, left = now(), redis.call('pttl', KEYS[1])
			if left < 0 then return left elseif now() == before then return before + left end
		end`, "1", key).Text
}

func (v view) value(c servers.Client, key string) string {
	switch kind := c.Call("TYPE", key).Text; kind {
	case "string":
		if text := c.Call("GET", key).Text; len(text) < 4 || text[:4] != "HYLL" {
			return wire.Quote(text)
		}
		// A HyperLogLog caches its count, and can lay the same registers out in several ways.
		return c.Call("PFCOUNT", key).String()
	case "list":
		return c.Call("LRANGE", key, "0", "-1").String()
	case "set":
		return c.Call("SMEMBERS", key).Sorted().String()
	case "zset":
		items := c.Call("ZRANGE", key, "0", "-1", "WITHSCORES").Strings()
		for i := 1; i < len(items); i += 2 { // versions print the same score differently
			score, _ := strconv.ParseFloat(items[i], 64)
			items[i] = fmt.Sprint(score)
		}
		return fmt.Sprintf("%q", items)
	case "hash":
		text := wire.Rule{Order: wire.Pairs}.Normalize(c.Call("HGETALL", key)).String()
		if v.fieldDeadlines {
			names := c.Call("HKEYS", key).Sorted().Strings()
			text += c.Call(append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(names))}, names...)...).String()
		}
		return text
	case "stream":
		return c.Call("XINFO", "STREAM", key, "FULL", "COUNT", "0").Transform(v.hide).String()
	default:
		return kind
	}
}

func (v view) hide(value wire.Value) wire.Value {
	for i := 0; i+1 < len(value.Items); {
		if slices.Contains(v.hidden, value.Items[i].Text) {
			value.Items = slices.Delete(value.Items, i, i+2)
		} else {
			i += 2
		}
	}
	value.Items = slices.DeleteFunc(value.Items, func(item wire.Value) bool {
		return v.busyConsumersOnly && len(item.Items) == 6 && item.Items[2].Text == "pel-count" && item.Items[3].Text == "0"
	})
	return value
}

func (v view) agree(name, got, want string) bool {
	g, _ := strconv.Atoi(got)
	w, _ := strconv.Atoi(want)
	return got == want || strings.HasSuffix(name, " deadline") && w > 0 && w <= g && g <= w+v.deadlineSlack
}

// expect fails the test unless s holds want.
func (v view) expect(tb testing.TB, s *servers.Server, want contents) {
	tb.Helper()
	got, wrong := v.read(tb, s), 0
	names := maps.Clone(want)
	maps.Copy(names, got)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if g, w := got[name], want[name]; !v.agree(name, g, w) && wrong < 5 {
			same := 0
			for same < min(len(g), len(w)) && g[same] == w[same] {
				same++
			}
			from := max(same-100, 0)
			tb.Errorf("%s, from byte %d:\n got %.250s\nwant %.250s", name, from, g[from:], w[from:])
			wrong++
		}
	}
	if wrong > 0 {
		tb.FailNow()
	}
}
