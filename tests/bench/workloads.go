package main

import (
	"crypto/sha1"
	"fmt"
	"slices"
	"strings"
)

// scenario is a set of workloads that share a new server and its data.
type scenario struct {
	// fills run first, whatever is selected. Those with a name are also reported.
	fills     []workload
	workloads []workload
}

func commands(list ...string) []string { return list }

func fill(rounds int, list ...string) workload { return workload{rounds: rounds, commands: list} }

func alone(w workload, fills ...workload) scenario { return scenario{fills, []workload{w}} }

func unpipelined(w workload) workload {
	w.name, w.pipeline = w.name+" unpipelined", 1
	return w
}

// catalog builds the workloads at a multiple of their usual size.
type catalog struct{ scale float64 }

func (c catalog) size(n int) int { return max(1, int(float64(n)*c.scale)) }

func (c catalog) keys() int { return c.size(500_000) }

func (c catalog) timed(name string, list ...string) workload {
	return workload{name: name, keys: c.keys(), commands: list}
}

func (c catalog) get() workload  { return c.timed("GET", "GET key:{key}") }
func (c catalog) set() workload  { return c.timed("SET", "SET key:{key} {value}") }
func (c catalog) incr() workload { return c.timed("INCR of one key", "INCR counter") }

func (c catalog) largeHash() workload {
	return c.timed("HSET into one large hash", "HSET hash field:{key} {value}")
}

func (c catalog) smallHashes() workload {
	w := c.timed("HSET into small hashes", "HSET user:{key} field:{8} {value}")
	w.keys, w.valueBytes = c.size(100_000), 32
	return w
}

func (c catalog) strings(more ...workload) []scenario {
	load := workload{name: "fill", rounds: c.keys(), commands: c.set().commands}
	getex := c.timed("GETEX", "GETEX key:{key} EX 3600")
	return []scenario{
		{[]workload{load}, slices.Concat([]workload{c.get(), c.set()}, more, []workload{getex, c.incr()})},
		alone(c.largeHash()),
		alone(c.smallHashes()),
	}
}

func (c catalog) core() []scenario { return c.strings(unpipelined(c.get()), unpipelined(c.set())) }

func (c catalog) unpipelined() []scenario {
	return []scenario{{[]workload{fill(c.keys(), c.set().commands...)}, []workload{unpipelined(c.get()), unpipelined(c.set())}}}
}

func (c catalog) cache() []scenario { return slices.Concat(c.strings(), c.types(), c.scripts()) }

func (c catalog) queue() scenario {
	return alone(c.timed("queue", "LPUSH queue {value}", "RPOP queue"), fill(c.size(10_000), "LPUSH queue {value}"))
}

func (c catalog) delayedJobs() scenario {
	return alone(c.timed("delayed jobs", "ZADD jobs {seq} job:{seq}", "ZPOPMIN jobs"), fill(c.size(10_000), "ZADD jobs -{seq} early:{seq}"))
}

func (c catalog) leaderboard(list ...string) scenario {
	w := workload{name: "leaderboard", keys: c.size(100_000), commands: append(commands("ZINCRBY board {100} player:{key}"), list...)}
	return alone(w, fill(w.keys, "ZADD board {100000} player:{key}"))
}

// stream gives each connection a stream of its own, so that it knows which entry to acknowledge.
// Trimming is exact because Kvrocks refuses `MAXLEN ~`.
func (c catalog) stream() scenario {
	return alone(
		c.timed("stream with a group", "XADD events:{conn} MAXLEN 1000 {turn}-1 body {value}",
			"XREADGROUP GROUP workers worker COUNT 1 STREAMS events:{conn} >", "XACK events:{conn} workers {turn}-1"),
		fill(50, "XGROUP CREATE events:{seq} workers 0 MKSTREAM"))
}

func (c catalog) types() []scenario {
	return []scenario{
		c.queue(),
		alone(workload{name: "capped timeline", keys: c.size(1000), commands: commands("LPUSH timeline:{key} {value}", "LTRIM timeline:{key} 0 99")}),
		alone(workload{name: "small sets", keys: c.size(100_000), commands: commands("SADD tags:{key} tag:{20}", "SISMEMBER tags:{key} tag:{20}")}),
		alone(c.timed("one large set", "SADD set member:{key}", "SISMEMBER set member:{500000}")),
		alone(c.timed("ZADD", "ZADD zset {1000000} member:{key}")),
		c.leaderboard("ZSCORE board player:{key}", "ZREVRANK board player:{key}", "ZREVRANGE board 0 9 WITHSCORES"),
		c.delayedJobs(),
		alone(c.timed("XADD", "XADD log * body {value}")),
		c.stream(),
		alone(c.timed("bitmap", "SETBIT bits {80000000} 1", "GETBIT bits {80000000}")),
	}
}

const rateLimiter = `local n = redis.call('INCR', KEYS[1]) if n == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end return n`

func (c catalog) scripts() []scenario {
	return []scenario{
		alone(c.timed("MULTI of two writes", "MULTI", "SET key:{key} {value}", "INCR version:{key}", "EXEC")),
		alone(
			workload{name: "rate-limiter script", keys: c.size(100_000), commands: commands(fmt.Sprintf("EVALSHA %x 1 limit:{key} 60000", sha1.Sum([]byte(rateLimiter))))},
			fill(1, "SCRIPT LOAD "+strings.ReplaceAll(rateLimiter, " ", "_"))),
	}
}

func (c catalog) writes() []scenario {
	var scenarios []scenario
	for _, w := range []workload{c.set(), c.incr(), c.largeHash(), c.smallHashes()} {
		scenarios = append(scenarios, scenario{workloads: []workload{w, unpipelined(w)}})
	}
	return scenarios
}

// cold holds a number of bytes in names and values.
func cold(dataBytes int) []scenario {
	const keyBytes, fields = 12, 8
	build := func(label string, valueBytes, perKey int, write, read, overwrite string) scenario {
		keys := max(1, dataBytes/(valueBytes+keyBytes)/perKey)
		sized := func(name, command string) workload {
			return workload{name: label + " " + name, keys: keys, valueBytes: valueBytes, commands: commands(command)}
		}
		load, uniform, zipf, again := sized("fill", write), sized("uniform reads", read), sized("Zipf reads", read), sized("overwrite", overwrite)
		load.rounds, zipf.zipf = keys, true
		load.storedBytes, again.storedBytes = perKey*(valueBytes+keyBytes), valueBytes+keyBytes
		return scenario{[]workload{load}, []workload{uniform, unpipelined(uniform), zipf, again}}
	}
	const set, get = "SET key:{key} {value}", "GET key:{key}"
	wholeHash := "HSET user:{key}"
	for i := range fields {
		wholeHash += fmt.Sprintf(" field:%d {value}", i)
	}
	return []scenario{
		build("100 B", 100, 1, set, get, set),
		build("1 KB", 1<<10, 1, set, get, set),
		build("16 KB", 16<<10, 1, set, get, set),
		build("hashes", 128, fields, wholeHash, "HGET user:{key} field:{8}", "HSET user:{key} field:{8} {value}"),
	}
}

func (c catalog) churn() []scenario {
	return []scenario{
		c.queue(),
		c.delayedJobs(),
		alone(c.timed("capped sorted set", "ZADD recent {seq} item:{seq}", "ZREMRANGEBYRANK recent 0 -10001")),
		c.leaderboard(),
		c.stream(),
	}
}

// collections has the commands whose cost must not follow the size of a collection of n members.
func collections(n int) []scenario {
	single := func(name string, list ...string) workload {
		return workload{name: name, keys: n, commands: list, connections: 1, pipeline: 8}
	}
	once := func(name string, list ...string) workload {
		return workload{name: name, rounds: 1, commands: list, connections: 1}
	}
	middle := fmt.Sprintf("%d %d", n/2, n/2+9)
	sorted := func(label, score string) scenario {
		return scenario{[]workload{fill(n, "ZADD z "+score+" member:{seq}")}, []workload{
			single("ZRANK, "+label, "ZRANK z member:{key}"),
			single("ZRANGE in the middle, "+label, "ZRANGE z "+middle),
			single("ZCOUNT, "+label, "ZCOUNT z 0 {key}"),
			single("ZRANGE BYSCORE LIMIT, "+label, "ZRANGE z -inf +inf BYSCORE LIMIT {key} 10"),
			single("RENAME, "+label, "RENAME z other", "RENAME other z"),
			once("DEL, "+label, "DEL z"),
		}}
	}
	const bitsPerMember = 800 // a million members make a bitmap of 100 MB
	return []scenario{
		sorted("tied scores", "0"),
		sorted("rising scores", "{seq}"),
		{[]workload{fill(n, "SADD s member:{seq}")}, []workload{
			single("SRANDMEMBER", "SRANDMEMBER s"),
			single("SPOP", "SPOP s", "SADD s again:{seq}"),
		}},
		alone(single("HRANDFIELD", "HRANDFIELD h"), fill(n, "HSET h field:{seq} {seq}")),
		{[]workload{fill(n, "RPUSH l item:{seq}")}, []workload{
			single("LINDEX", "LINDEX l {key}"),
			single("LSET", "LSET l {key} other:{seq}"),
		}},
		alone(single("SETBIT", fmt.Sprintf("SETBIT b {%d} 1", n*bitsPerMember)), fill(n, fmt.Sprintf("SETBIT b {%d} 1", n*bitsPerMember))),
	}
}

// clients varies who is asking.
func (c catalog) clients(endpoint *tlsEndpoint) []scenario {
	c.scale /= 5 // the number of keys is not what is being tried
	s := scenario{fills: []workload{fill(c.keys(), c.set().commands...)}}
	for _, variant := range []workload{
		{name: "one client, unpipelined", connections: 1, pipeline: 1},
		{name: "1,000 clients, unpipelined", connections: 1000, pipeline: 1},
		{name: "TLS", tls: endpoint},
	} {
		for _, w := range []workload{c.get(), c.set()} {
			w.name, w.connections, w.pipeline, w.tls = w.name+", "+variant.name, variant.connections, variant.pipeline, variant.tls
			s.workloads = append(s.workloads, w)
		}
	}
	return []scenario{s}
}

// repeated joins copies of text, in which # counts from 0.
func repeated(text string, copies int) string {
	var all strings.Builder
	for i := range copies {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}
