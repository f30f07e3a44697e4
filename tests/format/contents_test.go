package format

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

const databases = 16

// contents returns, by question, all that a server says about its data. It both lists each
// collection and asks for each member, since the two take different ways to the disk.
func contents(c servers.Client) map[string]string {
	answers := map[string]string{}
	for db := range databases {
		note := func(reply wire.Value, question ...string) wire.Value {
			answers[fmt.Sprintf("db %d: %.40q", db, question[:min(len(question), 3)])] = reply.String()
			return reply
		}
		ask := func(args ...string) wire.Value { return note(c.Call(args...), args...) }
		askSorted := func(args ...string) []string { return note(c.Call(args...).Sorted(), args...).Strings() }

		c.Call("SELECT", strconv.Itoa(db))
		askSorted("KEYS", "large:*")
		for _, key := range askSorted("KEYS", "*") {
			ask("PEXPIRETIME", key)
			ask("OBJECT", "ENCODING", key)
			switch ask("TYPE", key).Text {
			case "string":
				ask("GET", key)
			case "list":
				ask("LRANGE", key, "0", "-1")
				ask("LINDEX", key, fmt.Sprint(ask("LLEN", key).Int()/2))
			case "set":
				ask("SCARD", key)
				ask(append([]string{"SMISMEMBER", key}, askSorted("SMEMBERS", key)...)...)
			case "zset":
				members := ask("ZRANGE", key, "0", "-1").Strings()
				ask("ZREVRANGE", key, "0", "-1", "WITHSCORES")
				ask(append([]string{"ZMSCORE", key}, members...)...)
				ask("ZRANK", key, members[ask("ZCARD", key).Int()/2])
			case "hash":
				fields := askSorted("HKEYS", key)
				ask(append([]string{"HMGET", key}, fields...)...)
				ask(append([]string{"HPEXPIRETIME", key, "FIELDS", ask("HLEN", key).Text}, fields...)...)
			case "stream":
				ask("XINFO", "STREAM", key, "FULL", "COUNT", "0")
			}
		}
		ask("DBSIZE")
	}
	c.Call("SELECT", "0")
	answers["functions"] = c.Call("FUNCTION", "LIST", "WITHCODE").String()
	return answers
}

func expectSameContents(t *testing.T, when string, stored, fresh servers.Client) {
	t.Helper()
	got, want := contents(stored), contents(fresh)
	for _, question := range slices.Sorted(maps.Keys(want)) {
		if got[question] != want[question] {
			t.Errorf("%s, %s:\n got %.300s\nwant %.300s", when, question, got[question], want[question])
		}
	}
}
