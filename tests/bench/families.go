package main

// family is a group of commands and the data that they work on, in the notation of [input.expand].
// A round leaves the data about as it found it. One that has to destroy a value makes a copy first.
type family struct {
	name                string
	eachMember, eachKey string // these write the data
	rounds              string // one on each line
	// isType adds the rounds that suit a value of any type at $a.
	isType bool
}

const anyType = `
	COPY $a $t REPLACE
	DUMP $a
	RESTORE $t 0 {dump} REPLACE
	RENAME $a $t; RENAMENX $t $a
	MEMORY USAGE $a
	OBJECT ENCODING $a`

func (f family) lines(in input) []string {
	switch {
	case f.isType:
		return lines(f.rounds + anyType)
	case f.eachMember == "" && in.name == "large":
		return nil
	}
	return lines(f.rounds)
}

func (f family) label(in input, line string) string { return in.name + " " + f.name + ": " + line }

// returnOne is the SHA-1 of the script "return 1".
const returnOne = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db"

var families = []family{
	{name: "string", isType: true, eachMember: "APPEND $a {value}; SET k:{pass} {value}", eachKey: "SET $x {value}; SET $y {value}", rounds: `
		GET $a
		STRLEN $a
		GETRANGE $a {n} -1
		SUBSTR $a 10 20
		DIGEST $a
		GETEX $a EX 1000; GETEX $a PERSIST
		SETRANGE $a {n} {value}
		APPEND $log {value}
		COPY $a $t REPLACE; GETDEL $t
		MGET [k:{n}]
		MSET [k:{n} {value}]
		MSETNX [new:# {value}]; DEL [new:#]
		MSETEX <batch> [e:{n} {value}] EX 1000
		SET k:{n} {value}
		GETSET k:{n} {value}
		SETEX e:{n} 1000 {value}; PSETEX e:{n} 1000000 {value}
		SETNX new:{seq} x; DELEX new:{seq} IFEQ x
		INCR n:{n}; DECR n:{n}; INCRBY n:{n} 5; DECRBY n:{n} 5
		INCRBYFLOAT f:{n} 1.25
		INCREX n:{n} BYINT 2 EX 1000
		LCS $x $y
		LCS $a $x LEN`},
	{name: "key", eachMember: "SET k:{pass} {value}", rounds: `
		EXISTS [k:{n}]
		TOUCH [k:{n}]
		TYPE k:{n}
		EXPIRE k:{n} 1000; PEXPIRE k:{n} 1000000; PERSIST k:{n}
		EXPIREAT k:{n} 4000000000; PEXPIREAT k:{n} 4000000000000
		TTL k:{n}; PTTL k:{n}; EXPIRETIME k:{n}; PEXPIRETIME k:{n}
		OBJECT REFCOUNT k:{n}; OBJECT IDLETIME k:{n}
		RANDOMKEY
		DBSIZE
		KEYS *
		KEYS *77
		SCAN 0 COUNT <batch>
		SCAN 0 COUNT <n> TYPE hash
		MSET [new:# x]; UNLINK [new:#]
		MOVE k:0 1; SELECT 1; MOVE k:0 0; SELECT 0
		SWAPDB 0 1; SWAPDB 0 1
		SELECT 2; MSET [new:# x]; FLUSHDB; SELECT 0
		MSET [new:# x]; FLUSHALL`},
	{name: "bitmap", eachMember: "APPEND $a {value}; APPEND $b {value}; SETRANGE $zeros <n>0 \x01", rounds: `
		GETBIT $a {n}
		BITCOUNT $a
		BITCOUNT $a 5 <n> BIT
		BITPOS $zeros 1
		BITOP AND $t $a $b
		BITOP XOR $t $a $b $zeros
		BITOP ONE $t $a $b
		BITOP NOT $t $a
		BITFIELD_RO $a [GET u8 {n}]
		BITFIELD $a [INCRBY u8 {n} 1]
		SETBIT $a {n} 1; SETBIT $a {n} 0`},
	{name: "hyperloglog", eachMember: "PFADD $a {value}; PFADD $b {value}", rounds: `
		PFADD $a m:{n}
		PFADD $a [m:{n}]
		PFCOUNT $a
		PFCOUNT $a $b
		PFMERGE $t $a $b
		COPY $a $t REPLACE; PFADD $t new:{seq}; PFCOUNT $t`},
	{name: "hash", isType: true, eachMember: "HSET $a f:{pass} {value}; HSET $n f:{pass} 1; HSETEX $e EX 9000 FIELDS 1 f:{pass} {value}", rounds: `
		HGET $a f:{n}
		HMGET $a [f:{n}]
		HEXISTS $a f:{n}; HSTRLEN $a f:{n}; HLEN $a
		HGETALL $a
		HGETALL $e
		HKEYS $a
		HVALS $a
		HSCAN $a 0 COUNT <batch>
		HRANDFIELD $a
		HRANDFIELD $a <batch> WITHVALUES
		HRANDFIELD $a -<batch>
		HSET $a f:{n} {value}
		HMSET $a [f:{n} {value}]
		HSETNX $a new:{seq} x; HDEL $a new:{seq}
		HSET $a [new:# x]; HGETDEL $a FIELDS <batch> [new:#]
		HINCRBY $n f:{n} 1
		HINCRBYFLOAT $n float 1.25
		HSETEX $e EX 9000 FIELDS <batch> [f:{n} {value}]
		HGETEX $e EX 9000 FIELDS 1 f:{n}
		HEXPIRE $e 9000 FIELDS <batch> [f:{n}]; HPEXPIRE $e 9000000 FIELDS 1 f:{n}
		HPERSIST $e FIELDS 1 f:0; HEXPIREAT $e 4000000000 FIELDS 1 f:0; HPEXPIREAT $e 4000000000000 FIELDS 1 f:1
		HTTL $e FIELDS 1 f:{n}; HPTTL $e FIELDS 1 f:{n}; HEXPIRETIME $e FIELDS 1 f:{n}; HPEXPIRETIME $e FIELDS 1 f:{n}`},
	{name: "list", isType: true, eachMember: "RPUSH $a item:{pass}; RPUSH $q {value}; RPUSH $n {1000000}; RPUSH $r x {value}; SET w:{pass} {1000}; RPUSH $i {pass}", rounds: `
		LLEN $a
		LINDEX $a {n}
		LRANGE $q 0 -1
		LRANGE $q <half> <half>
		LPOS $a item:{n}
		LPOS $r x RANK -1 COUNT 0
		LSET $q {n} {value}
		LINSERT $a BEFORE item:{n} new; LREM $a 1 new
		COPY $r $t REPLACE; LREM $t 0 x
		COPY $q $t REPLACE; LTRIM $t <tenth> <half>
		LPUSH $q {value}; RPOP $q
		RPUSH $q [{value}]; LPOP $q <batch>
		LPUSHX $q [{value}]; LMPOP 1 $q RIGHT COUNT <batch>
		LPUSH $q {value}; LTRIM $q 0 <n>
		RPUSHX $q {value} {value} {value}; BLPOP $q 0; BRPOP $q 0; BLMPOP 0 1 $q LEFT
		LMOVE $q $q LEFT RIGHT; BLMOVE $q $q LEFT RIGHT 0
		RPOPLPUSH $q $other; BRPOPLPUSH $other $q 0
		SORT $n
		SORT_RO $q ALPHA LIMIT 0 10
		SORT $i BY w:* GET w:*
		SORT $n DESC STORE $t`},
	{name: "set", isType: true, eachMember: "SADD $a m:{pass}; SADD $b m:{n}; SADD $n {pass}; SADD $m {n}", eachKey: "SADD $few m:1 m:2 other", rounds: `
		SCARD $a; SISMEMBER $a m:{n}
		SMISMEMBER $a [m:{n}]
		SMEMBERS $a
		SSCAN $a 0 COUNT <batch>
		SRANDMEMBER $a
		SRANDMEMBER $a <batch>
		SRANDMEMBER $a -<batch>
		SINTER $a $b
		SINTER $n $m
		SINTER $a $few
		SINTERCARD 2 $a $b
		SUNION $a $b
		SDIFF $a $b
		SDIFF $a $few
		SINTERSTORE $t $a $b
		SUNIONSTORE $t $a $b
		SDIFFSTORE $t $a $b
		SORT $n LIMIT 0 10
		SMOVE $a $few m:0; SMOVE $few $a m:0
		SADD $b [new:#]; SREM $b [new:#]
		SADD $m -{seq}1; SPOP $m
		COPY $a $t REPLACE; SPOP $t <half>`},
	{name: "sorted set", isType: true, eachMember: "ZADD $a {n}.5 m:{pass}; ZADD $b {n} m:{n}; ZADD $lex 0 m:{pass}; ZADD $q -{pass} m:{pass}", rounds: `
		ZCARD $a; ZSCORE $a m:{n}
		ZMSCORE $a [m:{n}]
		ZRANK $a m:{n}; ZREVRANK $a m:{n}
		ZCOUNT $a {n} +inf; ZLEXCOUNT $lex (m:{n} +
		ZRANGE $a 0 -1
		ZREVRANGE $a 0 -1 WITHSCORES
		ZRANGEBYSCORE $a {n} +inf LIMIT 0 10; ZREVRANGEBYSCORE $a {n} -inf LIMIT 0 10
		ZRANGEBYLEX $lex (m:{n} + LIMIT 0 10; ZREVRANGEBYLEX $lex (m:{n} - LIMIT 0 10
		ZSCAN $a 0 COUNT <batch>
		ZRANDMEMBER $a
		ZRANDMEMBER $a <batch> WITHSCORES
		ZRANDMEMBER $a -<batch>
		ZUNION 2 $a $b
		ZINTER 2 $a $b WITHSCORES
		ZINTERCARD 2 $a $b
		ZDIFF 2 $a $b
		ZUNIONSTORE $t 2 $a $b WEIGHTS 2 3
		ZINTERSTORE $t 2 $a $b
		ZDIFFSTORE $t 2 $a $b
		ZRANGESTORE $t $a 0 <half>
		ZADD $a {n}.5 m:{n}
		ZADD $a [{n}.5 m:{n}]
		ZINCRBY $b 1 m:{n}
		ZADD $a [{n} new:#]; ZREM $a [new:#]
		ZADD $q {seq} job:{seq}; ZPOPMAX $q
		ZADD $q [{seq} job:#]; ZMPOP 1 $q MAX COUNT <batch>
		ZADD $q 1 w 2 x 3 y 4 z; ZPOPMIN $q; BZPOPMIN $q 0; BZPOPMAX $q 0; BZMPOP 0 1 $q MAX
		ZADD $a [-1 new:#]; ZREMRANGEBYSCORE $a -1 -1
		ZADD $lex [0 new:#]; ZREMRANGEBYLEX $lex (new +
		COPY $a $t REPLACE; ZREMRANGEBYRANK $t 0 <half>`},
	{name: "geo", eachMember: "GEOADD $a 13.{1000000} 52.{1000000} m:{pass}", rounds: `
		GEOPOS $a [m:{n}]
		GEOHASH $a [m:{n}]
		GEODIST $a m:{n} m:{n}
		GEOSEARCH $a FROMMEMBER m:{n} BYRADIUS 2 km ASC
		GEOSEARCH $a FROMLONLAT 13.5 52.5 BYBOX 50 50 km WITHCOORD WITHDIST
		GEOSEARCHSTORE $t $a FROMLONLAT 13.5 52.5 BYRADIUS 20 km
		GEORADIUS $a 13.5 52.5 30 km COUNT 10; GEORADIUS_RO $a 13.5 52.5 30 km COUNT 10 ANY
		GEORADIUSBYMEMBER $a m:{n} 5 km WITHHASH; GEORADIUSBYMEMBER_RO $a m:{n} 5 km
		GEOADD $a 13.{1000000} 52.{1000000} m:{n}`},
	{name: "stream", isType: true, eachMember: "XADD $a {pass}-1 body {value}; XADD $p {pass}-1 body {value}; XADD $q * body {value}",
		eachKey: "XGROUP CREATE $p g 0; XREADGROUP GROUP g c STREAMS $p >; XGROUP CREATE $w g 0 MKSTREAM", rounds: `
		XLEN $a
		XRANGE $a - +
		XREVRANGE $a + - COUNT <batch>
		XREAD COUNT 10 STREAMS $a {n}-0
		XINFO STREAM $p; XINFO GROUPS $p; XINFO CONSUMERS $p g
		XINFO STREAM $p FULL
		XPENDING $p g
		XPENDING $p g - + <batch>
		XREADGROUP GROUP g c COUNT <batch> STREAMS $p 0
		XCLAIM $p g c 0 [{n}-1]
		XAUTOCLAIM $p g c 0 {n}-0 COUNT <batch>
		XNACK $p g FAIL IDS 1 0-1; XCLAIM $p g c 0 0-1 JUSTID
		XADD $q MAXLEN <n> * body {value}
		XADD $q * body {value}; XTRIM $q MAXLEN ~ <n>
		XADD $w 1-{turn} body {value}; XREADGROUP GROUP g c STREAMS $w >; XACK $w g 1-{turn}
		XADD $w 2-{turn} body {value}; XREADGROUP GROUP g c STREAMS $w >; XACKDEL $w g IDS 1 2-{turn}
		XADD $w 3-{turn} body {value}; XDEL $w 3-{turn}
		XADD $w 4-{turn} body {value}; XDELEX $w DELREF IDS 1 4-{turn}
		XADD $q IDMP producer {seq} MAXLEN <n> * body {value}
		XIDMPRECORD $p producer {seq} 0-1; XCFGSET $p IDMP-DURATION 100; XSETID $p <n>-1
		XGROUP CREATE $a h 0; XREADGROUP GROUP h c STREAMS $a >; XGROUP DESTROY $a h
		XGROUP CREATECONSUMER $p g d; XGROUP DELCONSUMER $p g d; XGROUP SETID $p g <n>-1
		COPY $a $t REPLACE; XTRIM $t MINID <half>`},
	{name: "server", eachKey: "SET $a {value}; FUNCTION LOAD REPLACE {library}", rounds: `
		PING; ECHO {value}; TIME
		HELLO 2; RESET
		CLIENT ID; CLIENT SETNAME bench; CLIENT GETNAME
		CLIENT INFO; CLIENT LIST
		COMMAND COUNT; COMMAND GETKEYS SET a b
		COMMAND INFO get
		CONFIG GET maxmemory
		INFO
		ACL WHOAMI; SLOWLOG LEN; LASTSAVE; ROLE
		WAIT 0 0; WAITAOF 0 0 0
		PUBLISH news {value}; SPUBLISH news {value}; PUBSUB NUMSUB news
		SUBSCRIBE news; UNSUBSCRIBE news; PSUBSCRIBE n*; PUNSUBSCRIBE n*; SSUBSCRIBE news; SUNSUBSCRIBE news
		WATCH $a; MULTI; SET $a {value}; EXEC
		WATCH $a; UNWATCH; MULTI; DISCARD
		EVAL return_redis.call('INCR',unpack(KEYS)) 1 $n; EVAL_RO return_redis.call('GET',unpack(KEYS)) 1 $a
		SCRIPT LOAD return_1; EVALSHA ` + returnOne + ` 0; EVALSHA_RO ` + returnOne + ` 0
		FCALL one 0; FCALL_RO one 0`},
}
