package limits

import (
	"testing"

	"cairn/tests/internal/servers"
)

const nameTooLong = "longer than the limit of 1048576 bytes"

// namingCommands has each way to bring a key, a field or a member into being. Its name is $.
var namingCommands = []string{
	"SET $ v", "MSET other v $ v", "APPEND $ v", "INCR $", "SETBIT $ 1 1", "SETRANGE $ 99999 v", "PFADD $ a",
	"RPUSH $ a", "SADD $ a", "HSET $ f v", "ZADD $ 1 a", "XADD $ * f v", "XGROUP CREATE $ g 0 MKSTREAM",
	"RENAME list $", "COPY list $", "LMOVE list $ LEFT LEFT", "SMOVE set $ a", "SORT list ALPHA STORE $",
	"SUNIONSTORE $ set", "ZUNIONSTORE $ 1 zset", "ZRANGESTORE $ zset 0 -1", "BITOP NOT $ string",
	"HSET hash g v $ v", "HSET new $ v", "HSETNX hash $ v", "HSETEX hash EX 1000 FIELDS 1 $ v", "HINCRBY hash $ 1", "HINCRBYFLOAT hash $ 1",
	"SADD set b $", "SADD new $", "ZADD zset 2 b 3 $", "ZADD new 1 $", "ZINCRBY zset 1 $", "GEOADD zset 1 1 $",
}

func storeOneOfEach(c servers.Client) {
	for _, command := range []string{"SET string v", "RPUSH list a", "SADD set a", "HSET hash f v", "ZADD zset 1 a"} {
		c.Call(words(command, "")...)
	}
}

func expectOneOfEach(c servers.Client) {
	c.Expect("5", "DBSIZE")
	c.Expect(`"v"`, "GET", "string")
	c.Expect(`["a"]`, "LRANGE", "list", "0", "-1")
	c.Expect(`["a"]`, "SMEMBERS", "set")
	c.Expect(`["f" "v"]`, "HGETALL", "hash")
	c.Expect(`["a" "1"]`, "ZRANGE", "zset", "0", "-1", "WITHSCORES")
}

func TestNames(t *testing.T) {
	longest, tooLong := padded(0, MiB), padded(0, MiB+1)
	for name, settings := range map[string][]string{
		"defaults":         nil,
		"huge small forms": {"--hash-max-listpack-value", "9999999", "--set-max-listpack-value", "9999999", "--zset-max-listpack-value", "9999999"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, usualCap, settings...).Connect(t)
			storeOneOfEach(c)
			for _, command := range namingCommands {
				expectRefusal(t, c, nameTooLong, words(command, tooLong))
				expectOneOfEach(c)
			}
			for _, command := range []string{"INCR $", "HSET hash $ v", "SADD set $", "ZADD zset 1 $"} {
				c.Expect("1", words(command, longest)...)
			}
		})
	}
}

func TestLongNameDropsItsWholeTransaction(t *testing.T) {
	c, tooLong := start(t, usualCap).Connect(t), padded(0, MiB+1)
	storeOneOfEach(c)
	expectRefusal(t, c, nameTooLong, []string{"MULTI"}, []string{"DEL", "list"}, []string{"SADD", "set", tooLong}, []string{"EXEC"})
	expectRefusal(t, c, nameTooLong, []string{"EVAL", "redis.call('DEL','list') redis.pcall('SET',ARGV[1],'v')", "0", tooLong})
	expectOneOfEach(c)
}

func TestLongNameCanBeAskedFor(t *testing.T) {
	c, tooLong := start(t, usualCap).Connect(t), padded(0, MiB+1)
	for _, command := range []string{"HSET hash $ v", "SADD set $", "ZADD zset 1 $"} {
		c.Call(words(command, padded(1, 64*KiB))...) // in the large form, names are part of the rows' keys
	}
	for command, want := range map[string]string{
		"GET $": "nil", "DEL $": "0", "HGET hash $": "nil", "HDEL hash $": "0", "SREM set $": "0", "ZSCORE zset $": "nil",
	} {
		c.Expect(want, words(command, tooLong)...)
	}
}
