package differential

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

var largeCount = flag.Int("large-commands", 20, "commands in each run on large values")

// TestLargeValues gives Cairn its least memory, so that a value of a few megabytes
// goes to disk while it is built, and a large removal goes on in a copy.
func TestLargeValues(t *testing.T) {
	oracle := servers.LiveRedis(t)
	subject := servers.Cairn(t).With("--appendfsync", "no", "--maxmemory", "32mb")
	for _, name := range slices.Sorted(maps.Keys(largeCommands)) {
		f := &family{name: name, commands: slices.Concat(largeCommands[name], wholeValueCommands), terms: largeTerms, funcs: largeFuncs}
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(name, "/seed", seed), func(t *testing.T) {
				newRun(t, seed, *largeCount, []*family{f}, oracle, subject).play()
			})
		}
	}
}

// loop runs the command after its first two arguments, with # counting up from the first as often as the second says.
const loop = `for i = ARGV[1], ARGV[1] + ARGV[2] - 1 do
	local command = {}
	for j = 3, #ARGV do command[j - 2] = ARGV[j]:find('#', 1, true) and ARGV[j]:gsub('#', i) or ARGV[j] end
	redis.pcall(unpack(command))
end`

var largeFuncs = map[string]func(*generator) string{
	"loop": func(*generator) string { return loop },
	"key":  func(g *generator) string { return g.family.name + pick(g, ":a", ":a", ":b") },
	// These lie on both sides of the sizes at which bytes get a row of their own, and several rows.
	"pad":   func(g *generator) string { return strings.Repeat("p", pick(g, 0, 0, 30, 100)) },
	"long":  func(g *generator) string { return strings.Repeat("l", pick(g, 500, 1270, 1275, 1280, 3000)) },
	"huge":  func(g *generator) string { return strings.Repeat("h", pick(g, 32760, 32767, 32768, 65535, 200000)) },
	"zeros": func(g *generator) string { return string(make([]byte, pick(g, 1, 1024, 32768, 70000))) },
	"edge": func(g *generator) string {
		return fmt.Sprint(max(0, pick(g, 1<<10, 32<<10)*pick(g, 0, 1, 2, 3, 31, 32, 33, 64)+g.between(-2, 2)))
	},
}

var largeTerms = map[string]string{
	"many":  `EVAL <loop> 0 <0..9000> <1..9000>`,
	"some":  `EVAL <loop> 0 <0..900> <1..900>`,
	"few":   `EVAL <loop> 0 <0..20> <1..20>`,
	"name":  `m<0..9000><pad> | <long><0..900> | <huge><0..20>`,
	"index": `<-40..40> | <-9000..9000> | <-20000..20000> | 0 | -1`,
	"count": `<1..40> | <1..9000> | <1..30000>`,
	"end":   `LEFT | RIGHT`,
	"piece": `x | <bytes> | <long> | <huge> | <zeros>`,
	"id":    `1-<0..900> | 1-<0..20000>`,
	"group": `g | g | h`,
	"owner": `c0 | c1 | <huge>`,
	"refs":  `KEEPREF | DELREF | ACKED`,
}

var wholeValueCommands = []string{`( COPY <key> <key> REPLACE | RENAME <key> <key> | DEL <key> )`}

var largeCommands = map[string][]string{
	"string": {
		`2x SET <key> <piece><piece><piece>`,
		`<few> APPEND <key> #<piece>`,
		`3x APPEND <key> <piece>`,
		`8x SETRANGE <key> <edge> <piece>`,
		`4x GETRANGE <key> <edge> <edge>`,
		`2x ( BITCOUNT <key> | BITPOS <key> <0..1> ) <edge> <edge> [ BIT ]`,
		`2x BITFIELD <key> {1-4 INCRBY i<1..64> ( <8128..8192> | <262080..262144> | <edge>0 ) <-9..9> }`,
		`2x BITOP ( NOT <key> <key> | ( AND | OR | XOR | DIFF | ONE ) <key> <key> <key> )`,
		`( DIGEST | STRLEN ) <key>`,
	},
	"hash": {
		`3x ( <many> HSET <key> m#<pad> v# | <some> HSET <key> <long># <long> | <few> HSET <key> <huge># <huge>x )`,
		`3x ( <many> HSETEX <key> PXAT 4102444#00000 FIELDS 1 m#<pad> v | <some> HSETEX <key> KEEPTTL FIELDS 1 <long># v )`,
		`2x ( <some> HEXPIREAT <key> <seconds> FIELDS 1 <long># | <few> HEXPIREAT <key> <seconds> FIELDS 1 <huge># )`,
		`3x ( <many> HDEL <key> m#<pad> | <some> HDEL <key> <long># | <few> HDEL <key> <huge># )`,
		`<many> HPERSIST <key> FIELDS 1 m#<pad>`,
		`2x ( HGETDEL | HGETEX | HPEXPIRETIME ) <key> FIELDS {#1-30 <name> }`,
		`HLEN <key>`,
		`@pairs HGETALL <key>`,
		`@scan @pairs HSCAN <key> CURSOR COUNT 1000`,
	},
	"list": {
		`6x ( <many> ( LPUSH | RPUSH ) <key> m#<pad> [ same ] | <some> RPUSH <key> <long># <long> | <few> LPUSH <key> <huge># )`,
		`2x ( LPOP | RPOP ) <key> <count>`,
		`<some> LMOVE <key> <key> <end> <end>`,
		`3x LTRIM <key> ( <0..40> <-40..-1> | <index> <index> )`,
		`3x LREM <key> ( 0 | <index> ) ( same | <long> )`,
		`2x ( LSET <key> <index> | LINSERT <key> ( BEFORE | AFTER ) <name> ) <name>`,
		`2x LRANGE <key> <index> <index>`,
		`LPOS <key> <name> RANK ( 1 | -1 ) COUNT 0`,
	},
	"set": {
		`6x ( <many> SADD <key> m#<pad> | <some> SADD <key> <long># | <few> SADD <key> <huge># )`,
		`3x ( <many> SREM <key> m#<pad> | <some> SREM <key> <long># | <few> SREM <key> <huge># )`,
		`<many> SMOVE <key> <key> m#<pad>`,
		`4x ( SINTERSTORE | SUNIONSTORE | SDIFFSTORE ) <key> {1-3 <key> }`,
		`2x @unordered ( SINTER | SUNION | SDIFF ) {1-6 <key> }`,
		`SMISMEMBER <key> {1-30 <name> }`,
		`@scan SSCAN <key> CURSOR COUNT 1000`,
	},
	"zset": {
		`6x ( <many> ZINCRBY <key> ( # | -# | 1 ) m#<pad> | <some> ZADD <key> <0..1> <long># | <few> ZADD <key> 1 <huge># )`,
		`( <many> ZREM <key> m#<pad> | <some> ZREM <key> <long># | <few> ZREM <key> <huge># )`,
		`3x ( ZREMRANGEBYRANK | ZREMRANGEBYSCORE ) <key> <index> <index>`,
		`( ZPOPMIN | ZPOPMAX ) <key> <count>`,
		`2x ( ZUNIONSTORE | ZINTERSTORE | ZDIFFSTORE ) <key> {#1-3 <key> }`,
		`ZRANGESTORE <key> <key> <index> <index> [ REV ]`,
		`2x ZRANGE <key> <index> <index> [ REV ] WITHSCORES`,
		`ZRANK <key> <name> WITHSCORE`,
		`@scan @pairs ZSCAN <key> CURSOR COUNT 1000`,
	},
	"stream": {
		`6x ( <many> XADD <key> 1-* f #<pad> | <some> XADD <key> 1-* f #<long> | <few> XADD <key> [ MAXLEN <count> ] 1-* f #<huge> )`,
		`4x XGROUP CREATE <key> <group> 0 MKSTREAM`,
		`5x XREADGROUP GROUP <group> <owner> COUNT <count> STREAMS <key> ( > | > | <id> )`,
		`2x <many> ( XACK <key> <group> 1-# | XDEL <key> 1-#0 | XACKDEL <key> <group> <refs> IDS 1 1-# | XNACK <key> <group> FAIL IDS 1 1-# )`,
		`2x XAUTOCLAIM <key> <group> <owner> 0 <id> COUNT <count> JUSTID`,
		`3x XTRIM <key> ( MAXLEN <count> | MINID <id> ) <refs>`,
		`XGROUP ( DESTROY <key> <group> | DELCONSUMER <key> <group> <owner> | SETID <key> <group> <id> )`,
		`@within=300000 XPENDING <key> <group> <id> + 100 [ <owner> ]`,
		`XREVRANGE <key> <id> - COUNT <count>`,
	},
}
