package format

import (
	"fmt"
	"strconv"
	"strings"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// The history that made the stored directory, in three parts. Any change to it needs -regenerate.
// A key called small:* lies in its record, and one called large:* has rows.

const many = 600 // more entries than any small form takes

func run(c servers.Client, commands ...string) {
	for _, command := range commands {
		c.Call(strings.Fields(command)...)
	}
}

// runMany runs a command with many groups of arguments, in each of which # is its number.
func runMany(c servers.Client, command, group string) {
	for i := range many {
		command += " " + strings.ReplaceAll(group, "#", strconv.Itoa(i))
	}
	run(c, command)
}

// text returns a value that compresses well, but has no two parts alike.
func text(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, "%0200d", i)
	}
	return b.String()[:size]
}

// writeCompacted is the part that lies in compacted tables and blob files.
func writeCompacted(c servers.Client) {
	writeStrings(c)
	writeCollections(c)
	writeStreams(c)
	c.Call("FUNCTION", "LOAD", "#!lua name=first\nredis.register_function('length',function(keys) return redis.call('LLEN',keys[1]) end)")
	run(c, "MSET plain 1 a:b:c:d 2 {tag}name 3 deleted 4 overwritten 5", "COPY large:hash doomed", "COPY large:list renamed")
	for _, db := range []string{"1", "2", "15"} {
		run(c, "COPY large:set large:set DB "+db, "SELECT "+db, "SET small:home "+db+" EX 3600", "SELECT 0")
	}
}

func writeStrings(c servers.Client) {
	c.Call("MSET", "small:empty", "", "small:\x00\xff", "\r\n\x00", "small:blob", wire.Noise(1, 700), "small:patched", text(400), "large:string", text(70_000))
	run(c, "SET small:integer -12345", "INCRBYFLOAT small:float 1.5", "SET small:expiring v EX 3600", "SET small:overdue v PX 10",
		"SET small:postponed v PX 10", "EXPIRE small:postponed 3600", "EXPIRE large:string 999999",
		"SETRANGE large:string 40000 edited", "SETBIT large:bitmap 7 1", "SETBIT large:bitmap 2000000 1", "PFADD small:sparse a b c")
	run(c, "CONFIG SET hll-sparse-max-bytes 0")
	runMany(c, "PFADD dense", "#")
	run(c, "CONFIG SET hll-sparse-max-bytes 3000")
}

func writeCollections(c servers.Client) {
	run(c, "HSET small:hash z 1 a 2", "HSET small:timed stays 1 goes 2 overdue 3", "HEXPIRE small:timed 3600 FIELDS 1 goes", "HPEXPIRE small:timed 10 FIELDS 1 overdue",
		"HSETEX small:lapsing EX 3600 FIELDS 2 a 1 b 2", "SADD small:integers 70000 -1 5000000000", "SADD small:set z a 1",
		"ZADD small:zset -inf low -1.5 a 0 b 1e300 c inf high", "RPUSH small:list a b 3", "GEOADD small:geo 13.4 52.5 berlin -0.1 51.5 london")
	runMany(c, "HSET large:hash", "f# v#")
	runMany(c, "HSET large:timed", "f# v#")
	runMany(c, "HEXPIRE large:timed 3600 FIELDS "+strconv.Itoa(many), "f#")
	run(c, "HPERSIST large:timed FIELDS 1 f1", "HPEXPIRE large:timed 10 FIELDS 2 f2 f3", "EXPIRE large:timed 999999")
	runMany(c, "SADD large:set", "m#")
	runMany(c, "ZADD large:zset", "#.5 m#")
	runMany(c, "RPUSH large:list", "item#")
	// What is too long for a row or a page lies apart.
	c.Call("HSET", "large:hash", "blob", wire.Noise(2, 700), "chunked", text(40_000))
	c.Call("ZADD", "large:zset", "7", text(2000))
	c.Call("RPUSH", "large:list", text(2000), text(40_000))
	// A tree of three levels.
	for i := range 400 {
		c.Call("RPUSH", "large:deep", fmt.Sprintf("%0900d", i))
	}
}

func writeStreams(c servers.Client) {
	run(c, "XADD small:stream 1-1 f v", "XGROUP CREATE unused g $ MKSTREAM")
	for i := range many {
		run(c, fmt.Sprintf("XADD large:stream %d-%d f %[1]d g%[2]d v", i+1, i%3))
	}
	c.Call("XADD", "large:stream", "*", "long", text(2000))
	run(c, "XCFGSET large:stream IDMP-DURATION 600", "XADD large:stream IDMP producer once * f v", "XADD large:stream IDMPAUTO producer * f auto",
		"XGROUP CREATE large:stream busy 0", "XGROUP CREATE large:stream idle $", "XGROUP CREATECONSUMER large:stream idle nobody",
		"XREADGROUP GROUP busy ann COUNT 200 STREAMS large:stream >", "XREADGROUP GROUP busy bob COUNT 5 STREAMS large:stream >",
		"XACK large:stream busy 1-0", "XCLAIM large:stream busy bob 0 5-1 IDLE 5000 RETRYCOUNT 7", "XNACK large:stream busy FAIL IDS 1 6-2",
		"XDEL large:stream 7-0 300-2", "XTRIM large:stream MINID 3")
}

// writeFlushed is the part that lies in a newer table: patches, tombstones, and garbage that is not yet reclaimed.
func writeFlushed(c servers.Client) {
	for _, n := range []string{"1", "2", "3"} {
		run(c, "SETRANGE small:patched "+n+"00 flushed", "LSET large:list 10"+n+" flushed", "ZADD large:zset 5 m1"+n)
	}
	run(c, "DEL deleted doomed", "SET overwritten 6", "RENAME renamed large:renamed", "HDEL large:hash f7", "LPOP large:list 3",
		"LTRIM large:deep 2 -4", // which only hides items
		"SELECT 2", "FLUSHDB", "SET small:fresh v", "SELECT 0", "SWAPDB 1 3")
}

// writeLogged is the part that lies only in the write-ahead log. Past 32 KiB, a log is padded to over 500 KB.
func writeLogged(c servers.Client) {
	for _, n := range []string{"1", "2", "3"} {
		run(c, "SETRANGE small:patched "+n+"50 logged", "LSET large:list 20"+n+" logged")
	}
	run(c, "MULTI", "SET small:logged v EX 3600", "SREM large:set m1", "DEL plain", "COPY large:bitmap large:logged", "XADD large:stream * f logged", "EXEC")
	c.Call("FUNCTION", "LOAD", "#!lua name=second\nredis.register_function{function_name='one',callback=function() return 1 end,flags={'no-writes'}}")
}

// goOn changes each value of a store that has been opened again, and makes new ones.
func goOn(c servers.Client) {
	run(c, "APPEND large:string more", "SETBIT large:bitmap 1000000 1", "INCR small:integer", "PFADD small:sparse d", "PFADD dense d",
		"HSET small:hash b 3", "HSET large:hash f8 again", "HDEL large:hash chunked", "HPERSIST large:timed FIELDS 1 f9",
		"SADD small:integers 7", "SADD large:set m2 new", "ZADD small:zset 1 a", "ZREMRANGEBYRANK large:zset 100 400",
		"LTRIM large:deep 100 300", "LPUSH large:list new", "RPOP large:renamed",
		"XADD large:stream IDMP producer once * f v", "XADD large:stream IDMPAUTO producer * f auto", "XADD small:stream * f v",
		"XAUTOCLAIM large:stream busy cat 0 0 COUNT 50", "XREADGROUP GROUP busy ann COUNT 5 STREAMS large:stream >")
	for i := range 5 { // an ID that is handed out twice would mix these with old rows
		run(c, fmt.Sprint("COPY large:stream large:new", i))
	}
}
