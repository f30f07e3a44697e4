package migration

import (
	"strconv"
	"testing"

	"cairn/tests/internal/servers"
)

func TestDumpAndRestoreInBothDirections(t *testing.T) {
	redis := servers.LiveRedis(t).With("--sanitize-dump-payload", "yes")
	from := filled(t, redis, newTraffic(5))
	v := latest
	v.functions = false
	want := v.read(t, from)
	for _, to := range []*servers.Server{servers.Cairn(t).Run(t), redis.Run(t)} {
		source, target := from.Connect(t), to.Connect(t)
		for db := range 16 {
			source.Call("SELECT", strconv.Itoa(db))
			target.Call("SELECT", strconv.Itoa(db))
			for _, key := range source.Call("KEYS", "*").Strings() {
				deadline := strconv.FormatInt(max(source.Call("PEXPIRETIME", key).Int(), 0), 10)
				target.Call("RESTORE", key, deadline, source.Call("DUMP", key).Text, "ABSTTL")
			}
		}
		v.expect(t, to, want)
		from = to
	}
}

func TestMigrate(t *testing.T) {
	redis, cairn := servers.LiveRedis(t), servers.Cairn(t)
	for _, pair := range [][2]servers.Program{{cairn, redis}, {redis, cairn}} {
		target := pair[1].With("--requirepass", "secret").Run(t)
		from, to := pair[0].Run(t).Connect(t), target.Connect(t)
		host, port := hostPort(target)
		migrate := func(want, key string, options ...string) {
			t.Helper()
			from.Expect(want, append([]string{"MIGRATE", host, port, key, "2", "5000"}, options...)...)
		}
		to.Call("AUTH", "secret")
		to.Call("SELECT", "2")
		to.Call("SET", "taken", "theirs")
		from.Call("SET", "taken", "ours")
		from.Call("SET", "timed", "v", "EX", "1000")
		from.Call("RPUSH", "list", "a", "b")

		migrate(`-"ERR Target instance replied with error: WRONGPASS invalid username-password pair or user is disabled."`,
			"list", "AUTH", "wrong")
		migrate("+OK", "timed", "COPY", "AUTH2", "default", "secret")
		if ttl := to.Call("TTL", "timed").Int(); ttl < 900 || ttl > 1000 {
			t.Errorf("TTL is %d", ttl)
		}
		migrate(`-"ERR Target instance replied with error: BUSYKEY Target key name already exists."`,
			"", "AUTH", "secret", "KEYS", "taken", "absent", "list")
		from.Expect("2", "EXISTS", "taken", "timed", "list")
		to.Expect(`["a" "b"]`, "LRANGE", "list", "0", "-1")
		migrate("+OK", "", "REPLACE", "AUTH", "secret", "KEYS", "taken", "timed")
		to.Expect(`"ours"`, "GET", "taken")
		from.Expect("0", "DBSIZE")
	}
}
