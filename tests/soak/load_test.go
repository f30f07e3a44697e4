package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"cairn/tests/internal/wire"
)

// The data is divided into slots. Each has one key of every type, and a share of two collections
// that all slots use. The load keeps each slot at the size it was filled to, so whatever grows is a leak.
const (
	entries       = 160 // in a slot's collection: enough for the large forms
	entryBytes    = 100
	stringsInSlot = 8
	stringBytes   = 4000
	bitmapBytes   = 40_000
	sharedBytes   = 400

	keysInSlot = stringsInSlot + 8
	sharedKeys = 2
	// slotBytes counts only values that do not compress.
	slotBytes = stringsInSlot*stringBytes + bitmapBytes + 5*entries*entryBytes + sharedBytes

	// distantSeconds is a deadline that no run reaches.
	distantSeconds = "1000000"
)

type commands = [][]string

type slot int

func (s slot) key(kind string) string { return kind + ":" + strconv.Itoa(int(s)) }

// member returns the name of one of the members of the slot's set and sorted set.
func (s slot) member(i int) string { return wire.Noise(int(s)*entries+i, entryBytes) }

func noise(size int) string { return wire.Noise(rand.Int(), size) }

func number(below int) string { return strconv.Itoa(rand.IntN(below)) }

func (s slot) fill() commands {
	hash, list, set, zset := []string{"HSET", s.key("hash")}, []string{"RPUSH", s.key("list")}, []string{"SADD", s.key("set")}, []string{"ZADD", s.key("zset")}
	all := commands{{"XGROUP", "CREATE", s.key("stream"), "workers", "0", "MKSTREAM"}}
	for i := range entries {
		hash, list = append(hash, strconv.Itoa(i), noise(entryBytes)), append(list, noise(entryBytes))
		set, zset = append(set, s.member(i)), append(zset, number(1e6), s.member(i))
		all = append(all, []string{"XADD", s.key("stream"), "*", "f", noise(entryBytes)})
	}
	for i := range stringsInSlot {
		all = append(all, []string{"SET", s.key("string" + strconv.Itoa(i)), noise(stringBytes), "EX", distantSeconds})
	}
	return append(all, hash, list, set, zset,
		[]string{"SET", s.key("bitmap"), noise(bitmapBytes)}, []string{"PFADD", s.key("visitors"), "first"}, []string{"SET", s.key("counter"), "0"},
		[]string{"HSET", "profiles", s.key("user"), noise(sharedBytes)}, []string{"GEOADD", "places", number(90), number(80), s.key("user")})
}

// load is the work of all clients.
type load struct {
	slots    int
	lifetime time.Duration // the longest that passing data lives
	sent     atomic.Int64
}

const rotateScript = `redis.call('RPUSH', KEYS[1], ARGV[1]) redis.call('LPOP', KEYS[1]) return redis.call('INCR', KEYS[2])`

// step returns a few commands on one slot. What they add has a name never used before, and expires.
func (l *load) step() commands {
	s, i := slot(rand.IntN(l.slots)), rand.IntN(entries)
	text, member, field := s.key("string"+number(stringsInSlot)), s.member(i), strconv.Itoa(i)
	passing, soon := "passing:"+number(1<<60), strconv.Itoa(1+rand.IntN(int(l.lifetime.Milliseconds())))
	expiring := func(write ...string) commands {
		return commands{{"MULTI"}, write, {"PEXPIRE", passing, soon}, {"EXEC"}}
	}
	switch rand.IntN(16) {
	case 0:
		return commands{{"SET", text, noise(stringBytes), "EX", distantSeconds}}
	case 1:
		return commands{{"GETEX", text, "EX", distantSeconds}, {"INCR", s.key("counter")}}
	case 2:
		return commands{{"SET", passing, noise(rand.IntN(2 * stringBytes)), "PX", soon}}
	case 3:
		return commands{{"HSET", s.key("hash"), field, noise(entryBytes)}, {"HSETEX", s.key("hash"), "PX", soon, "FIELDS", "1", passing, noise(entryBytes)}}
	case 4:
		return commands{{"RPUSH", s.key("list"), noise(entryBytes)}, {"BLPOP", s.key("list"), "0"}, {"LRANGE", s.key("list"), "0", "9"}}
	case 5:
		return commands{{"SREM", s.key("set"), member}, {"SADD", s.key("set"), member}, {"SRANDMEMBER", s.key("set")}}
	case 6:
		return commands{{"ZADD", s.key("zset"), number(1e6), member}, {"ZRANK", s.key("zset"), member}, {"ZRANGE", s.key("zset"), "0", "9"}}
	case 7:
		return commands{
			{"XADD", s.key("stream"), "MAXLEN", strconv.Itoa(entries), "*", "f", noise(entryBytes)},
			{"XREADGROUP", "GROUP", "workers", "worker", "COUNT", "2", "NOACK", "STREAMS", s.key("stream"), ">"},
		}
	case 8:
		return commands{{"SETBIT", s.key("bitmap"), number(8 * bitmapBytes), "1"}, {"PFADD", s.key("visitors"), number(100)}, {"PFCOUNT", s.key("visitors")}}
	case 9:
		return commands{{"HSET", "profiles", s.key("user"), noise(sharedBytes)}, {"HSETEX", "profiles", "PX", soon, "FIELDS", "1", passing, noise(sharedBytes)}}
	case 10:
		return commands{
			{"GEOADD", "places", number(90), number(80), s.key("user")},
			{"GEOSEARCH", "places", "FROMMEMBER", s.key("user"), "BYRADIUS", "100", "km", "ASC", "COUNT", "5"},
		}
	case 11:
		return commands{{"EVAL", rotateScript, "2", s.key("list"), s.key("counter"), noise(entryBytes)}, {"EVAL", "return " + number(1e9), "0"}}
	case 12:
		return expiring("HSET", passing, "user", member, "cart", noise(entryBytes))
	case 13:
		if kinds := []string{"hash", "list", "set", "zset", "stream", "bitmap"}; i < len(kinds)*4 { // rarely, as a copy is much work
			return expiring("COPY", s.key(kinds[i%len(kinds)]), passing)
		}
		return expiring("RPUSH", passing, member)
	case 14:
		return commands{{"GET", text}, {"HGET", s.key("hash"), field}, {"SCAN", number(1 << 53)}}
	default:
		return commands{{"HGETALL", s.key("hash")}, {"PUBLISH", "news", member}}
	}
}

// work sends pipelines until ctx ends, while all clients together stay below rate commands a second.
func (l *load) work(ctx context.Context, conn *wire.Conn, rate int) error {
	for started := time.Now(); ctx.Err() == nil; {
		var pipeline commands
		for range 1 + rand.IntN(8) {
			pipeline = append(pipeline, l.step()...)
		}
		if err := conn.MustAll(pipeline...); err != nil {
			return err
		}
		if sent := l.sent.Add(int64(len(pipeline))); rate > 0 {
			time.Sleep(time.Until(started.Add(time.Duration(sent) * time.Second / time.Duration(rate))))
		}
	}
	return nil
}

// visit keeps opening connections, and drops each in the middle of something.
func (l *load) visit(ctx context.Context, addr string) error {
	for n := 0; ctx.Err() == nil; n++ {
		name := "visit:" + strconv.Itoa(n)
		unfinished := []string{
			"SUBSCRIBE news " + name, "BLPOP " + name + " 0", "XREAD BLOCK 0 STREAMS " + name + " $", "MONITOR",
			"WATCH " + name + "\r\nMULTI\r\nSET " + name + " v", "CLIENT TRACKING ON BCAST PREFIX counter", "*2\r\n$3\r\nGET",
			fmt.Sprintf("SRANDMEMBER %s -20000", slot(0).key("set")),                  // a reply that streams
			fmt.Sprintf("MULTI\r\nSRANDMEMBER %s -12000\r\nEXEC", slot(0).key("set")), // and one that goes to a file
		}
		conn, err := wire.Dial(addr, 3)
		if err != nil {
			return err
		}
		err = conn.SendRaw(unfinished[n%len(unfinished)] + "\r\n")
		time.Sleep(100 * time.Millisecond)
		if err := errors.Join(err, conn.Close()); err != nil {
			return err
		}
	}
	return nil
}
