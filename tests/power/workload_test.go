package power

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"cairn/tests/internal/embedded"
	"cairn/tests/internal/wire"
)

// step is commands that take effect together or not at all.
type step [][]string

// stores reports whether the step makes one key from the whole of another.
func (s step) stores() bool {
	return slices.ContainsFunc(s, func(command []string) bool {
		return command[0] == "COPY" || strings.HasSuffix(command[0], "STORE") || slices.Contains(command, "STORE")
	})
}

// numbered makes step n a transaction that also shows its number to readers
// and subscribers.
func numbered(db, n int, commands ...[]string) step {
	return slices.Concat(step{{"MULTI"}}, commands, step{wire.Words("SET step %d", n), wire.Words("PUBLISH steps %d:%d", db, n), {"EXEC"}})
}

// mixedSteps returns random work on all types, in small and large forms.
func mixedSteps(random *rand.Rand, db int) []step {
	steps := make([]step, 40)
	for i := range steps {
		a, b, c := randomCommand(random, i), randomCommand(random, i), randomCommand(random, i)
		switch random.IntN(4) {
		case 0:
			steps[i] = step{a}
		case 1:
			const script = `redis.pcall(unpack(ARGV, 2, ARGV[1] + 1)) return redis.pcall(unpack(ARGV, ARGV[1] + 2))`
			steps[i] = step{slices.Concat([]string{"EVAL", script, "0", strconv.Itoa(len(a))}, a, b)}
		default:
			steps[i] = numbered(db, i+1, a, b, c)
		}
	}
	return steps
}

func randomCommand(random *rand.Rand, n int) []string {
	k, far := random.IntN(2), embedded.Epoch+1e9+int64(n)
	item := func() string { return strconv.Itoa(random.IntN(300)) + strings.Repeat("x", random.IntN(2)*70) }
	items := func(format string) (all string) {
		for range []int{1, 3, 60}[random.IntN(3)] {
			all += " " + fmt.Sprintf(format, item(), random.IntN(100))
		}
		return all
	}
	kind := []string{"string", "hash", "list", "set", "zset"}[random.IntN(5)]
	choices := []string{
		fmt.Sprintf("SET string%d %s", k, strings.Repeat(item(), 1+random.IntN(100))),
		fmt.Sprintf("APPEND string%d %s", k, item()),
		fmt.Sprintf("SETRANGE string%d %d %s", k, random.IntN(70_000), item()),
		fmt.Sprintf("MSET string0 %d string1 %d", n, n),
		fmt.Sprintf("HSET hash%d %s", k, items("%s %d")),
		fmt.Sprintf("HDEL hash%d %s", k, items("%[1]s")),
		fmt.Sprintf("HSETEX hash%d PXAT %d FIELDS 1 timed %d", k, far, n),
		fmt.Sprintf("RPUSH list%d %s", k, items("%s-%d")),
		fmt.Sprintf("LPOP list%d 20", k),
		"LMOVE list0 list1 LEFT RIGHT",
		fmt.Sprintf("SADD set%d %s", k, items("%[1]s")),
		"SUNIONSTORE set1 set0 set1",
		fmt.Sprintf("ZADD zset%d %s", k, items("%[2]d %[1]s")),
		fmt.Sprintf("ZREMRANGEBYRANK zset%d 0 10", k),
		"ZUNIONSTORE zset1 2 zset0 set0",
		fmt.Sprintf("XADD stream%d MAXLEN 5 %d-* %s", k, n+1, items("%s %d")),
		fmt.Sprintf("XGROUP CREATE stream%d group 0 MKSTREAM", k),
		fmt.Sprintf("XREADGROUP GROUP group reader STREAMS stream%d >", k),
		fmt.Sprintf("PEXPIREAT %s%d %d", kind, k, far),
		fmt.Sprintf("COPY %s0 %[1]s1 REPLACE", kind),
		fmt.Sprintf("RENAME %s1 %[1]s0", kind),
		fmt.Sprintf("DEL %s%d", kind, k),
	}
	if random.IntN(40) == 0 {
		return []string{"FLUSHDB"}
	}
	return strings.Fields(choices[random.IntN(len(choices))])
}

// largeSteps builds values that are too large to wait in memory for their
// commit, and deletes them.
func largeSteps(random *rand.Rand, db int) []step {
	fill := []string{"SADD", "set0"}
	for i := range 300 {
		fill = append(fill, fmt.Sprintf("%04000d", i))
	}
	store := func(choices ...string) []string { return strings.Fields(choices[random.IntN(len(choices))]) }
	return []step{
		{fill},
		{store("COPY set0 set1", "SUNIONSTORE set1 set0", "SINTERSTORE set0 set0 set0", "SDIFFSTORE set1 set0 none")},
		numbered(db, 3, wire.Words("DEL set1"), store("ZUNIONSTORE zset0 1 set0", "ZINTERSTORE zset0 1 set0", "SORT set0 ALPHA STORE list0"), wire.Words("DEL set0")),
		{wire.Words("FLUSHDB")},
		numbered(db, 5),
	}
}

// digest stands for all that one database holds.
type digest [sha256.Size]byte

// readAll is the commands that show all that the steps can change.
var readAll = func() [][]string {
	commands := [][]string{{"DBSIZE"}, {"GET", "step"}}
	for k := range 2 {
		for _, read := range []string{
			"GET string%d", "HGETALL hash%d", "HPEXPIRETIME hash%d FIELDS 1 timed", "LRANGE list%d 0 -1", "SCARD set%d",
			"ZCARD zset%d", "XRANGE stream%d - +", "XPENDING stream%d group", "PEXPIRETIME string%d", "PEXPIRETIME hash%d",
			"PEXPIRETIME list%d", "PEXPIRETIME set%d", "PEXPIRETIME zset%d", "SMEMBERS set%d", "ZRANGE zset%d 0 -1 WITHSCORES",
		} {
			commands = append(commands, wire.Words(read, k))
		}
	}
	return commands
}()

func digestOf(conn *wire.Conn, db int) (digest, error) {
	if _, err := conn.Must("SELECT", strconv.Itoa(db)); err != nil {
		return digest{}, err
	}
	replies, err := conn.Pipeline(readAll...)
	hash := sha256.New()
	for i, reply := range replies {
		// Each store has an order of its own for members and fields.
		switch items := reply.Strings(); readAll[i][0] {
		case "HGETALL":
			fields := map[string]string{}
			for pair := range slices.Chunk(items, 2) {
				fields[pair[0]] = pair[1]
			}
			fmt.Fprintln(hash, reply.Text, fields)
		case "SMEMBERS":
			slices.Sort(items)
			fmt.Fprintln(hash, reply.Text, items)
		default:
			reply.Transform(func(v wire.Value) wire.Value {
				fmt.Fprintln(hash, v.Kind, len(v.Items), v.Text)
				return v
			})
		}
	}
	return digest(hash.Sum(nil)), err
}
