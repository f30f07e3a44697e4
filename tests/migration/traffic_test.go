package migration

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

// commands is the traffic of a busy source. A word that begins with $ is drawn
// at random, and a group in braces is repeated: usually a little, and now and
// then enough to outgrow every small encoding.
var commands = strings.Split(strings.TrimSpace(`
SELECT $db
SET $str $value
SET $str $value EX $ttl
SET $str $value KEEPTTL GET
SETEX $str $ttl $value
MSET $str $value $str $value
MSETEX 1 $str $value EX $ttl
GETEX $str PX 9999999
GETDEL $str
DELEX $str
APPEND $str $value
SETRANGE $str $int $value
SETBIT $str 3000000 1
BITOP XOR $str $str $str
BITFIELD $str INCRBY u8 8 $int
INCRBY $num $int
INCRBYFLOAT $num 0.25
PFADD $hll { $name }
PFMERGE $hll $hll
PFCOUNT $hll
RPUSH $list { $value }
LPUSH $list $value
LPOP $list 2
BRPOP $list 0.002
LMOVE $list $list LEFT RIGHT
LMPOP 1 $list RIGHT COUNT 2
LSET $list 0 $value
LTRIM $list 1 -1
SORT $list ALPHA STORE $list
SADD $set { $name }
SADD $ints { $int }
SPOP $set 2
SMOVE $set $set $name
SUNIONSTORE $set $set $ints
ZADD $zset { $score $name }
ZINCRBY $zset 0.1 $name
BZPOPMIN $zset 0.002
ZUNIONSTORE $zset 2 $zset $zset AGGREGATE MAX
ZRANGESTORE $zset $zset 0 200
ZREMRANGEBYRANK $zset 1 2
GEOADD $zset 13.36 38.11 $name
HSET $hash { $name $value }
HSET $hash $field $int
HINCRBYFLOAT $hash $field 1.5
HDEL $hash $field
HEXPIRE $hash $ttl FIELDS 2 $field $name
HPERSIST $hash FIELDS 1 $field
HSETEX $hash EX $ttl FIELDS 1 $field $value
HGETEX $hash EX $ttl FIELDS 1 $field
HGETDEL $hash FIELDS 1 $field
XADD $stream $id { $field $value }
XADD $stream $id f $value
XADD $stream $id f $int
XADD $stream MAXLEN ~ 5 $id f $value
XADD $once IDMP $field $name * f $value
XCFGSET $once IDMP-DURATION 5000
XDEL $stream $oldid
XDELEX $stream DELREF IDS 1 $oldid
XTRIM $stream MAXLEN 8
XGROUP CREATE $stream $group 0 MKSTREAM
XGROUP CREATECONSUMER $stream $group $field
XGROUP DELCONSUMER $stream $group $field
XREADGROUP GROUP $group $field COUNT 3 STREAMS $stream >
XREADGROUP GROUP $group $field COUNT 1 NOACK STREAMS $stream >
XAUTOCLAIM $stream $group $field 0 0 COUNT 2
XACK $stream $group $oldid
XACKDEL $stream $group IDS 1 $oldid
XNACK $stream $group FAIL IDS 3 $oldid $oldid $oldid
EXPIRE $any $ttl
PERSIST $any
UNLINK $any
COPY $hash $hash DB $db REPLACE
RENAME $zset $zset
MOVE $any $db
PUBLISH channel $value
EVAL redis.call('incr',KEYS[1])redis.call('rpush',KEYS[2],ARGV[1]) 2 $num $list $value
`), "\n")

// traffic makes random commands.
type traffic struct {
	*rand.Rand
	lastID int
	avoid  string // a command that is never sent
}

func newTraffic(seed uint64) *traffic { return &traffic{Rand: rand.New(rand.NewPCG(seed, 0))} }

// send runs n commands. Those that a server lacks, or refuses, change nothing and do no harm.
func (tr *traffic) send(tb testing.TB, c servers.Client, n int) {
	tb.Helper()
	var batch [][]string
	for i := range n {
		if tr.IntN(30) == 0 {
			batch = append(batch, []string{"MULTI"}, tr.command(), tr.command(), []string{"EXEC"})
		}
		args := tr.command()
		// Valkey 9.1 can stall on a long pipeline behind a command that blocks.
		if batch = append(batch, args); i == n-1 || args[0] == "BRPOP" || args[0] == "BZPOPMIN" {
			_, err := c.Pipeline(batch...)
			servers.Must(tb, err)
			batch = nil
		}
	}
}

func (tr *traffic) command() (args []string) {
	head, group, _ := strings.Cut(pick(tr, commands...), "{")
	if strings.HasPrefix(head, tr.avoid+" ") {
		return tr.command()
	}
	head += strings.Repeat(strings.TrimSuffix(group, "}"), pick(tr, 1, 1, 1, 2, 2, 3, 5, 8, 600))
	for word := range strings.FieldsSeq(head) {
		if kind, random := strings.CutPrefix(word, "$"); random {
			word = tr.draw(kind)
		}
		args = append(args, word)
	}
	return args
}

func pick[T any](tr *traffic, choices ...T) T { return choices[tr.IntN(len(choices))] }

func (tr *traffic) draw(kind string) string {
	switch kind {
	case "db":
		return pick(tr, "0", "0", "0", "1", "15")
	case "ttl":
		return strconv.Itoa(10_000 + tr.IntN(10_000))
	case "int":
		return strconv.Itoa(tr.IntN(1 << tr.IntN(17)))
	case "score":
		return pick(tr, tr.draw("int"), fmt.Sprint(tr.NormFloat64()), "-inf", "1e300")
	case "name":
		return pick(tr, "m", "\x00\xff", "") + tr.draw("int")
	case "value":
		if tr.IntN(200) == 0 {
			return strings.Repeat("long", pick(tr, 20, 2000, 30_000))
		}
		return pick(tr, "", tr.draw("name"), strconv.FormatInt(int64(tr.Uint64())>>tr.IntN(64), 10))
	case "id":
		tr.lastID++
		return fmt.Sprintf("%d-%d", tr.lastID, tr.lastID%3)
	case "oldid":
		id := tr.IntN(tr.lastID + 1)
		return fmt.Sprintf("%d-%d", id, id%3)
	case "any":
		return tr.draw(pick(tr, "str", "list", "set", "zset", "hash"))
	case "stream", "group", "once":
		return kind + strconv.Itoa(tr.IntN(2))
	}
	return kind + ":" + strconv.Itoa(tr.IntN(6))
}
