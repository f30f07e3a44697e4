package protocol

import (
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestSortWithLongValues(t *testing.T) {
	c := servers.Cairn(t).With("--appendfsync", "no", "--maxmemory", "64mb").Run(t).Connect(t)
	long := strings.Repeat("0123456789", 10_000)
	c.Call("RPUSH", "l", "2", "1")
	c.Call("MSET", "s1", long+"b", "s2", long+"a")
	c.Call("HSET", "h1", "f", long)
	c.Expect(`["2" "1"]`, "SORT", "l", "BY", "s*", "ALPHA")
	both := "[" + wire.Quote(long+"b") + " " + wire.Quote(long) + " " + wire.Quote(long+"a") + " nil]"
	c.Expect(both, "SORT", "l", "GET", "s*", "GET", "h*->f")
	c.Expect("2", "SORT", "l", "GET", "h*->f", "STORE", "d")
	c.Expect("["+wire.Quote(long)+` ""]`, "LRANGE", "d", "0", "-1")

	c.Call("SETRANGE", "huge1", "40000000", "x")
	c.Expect(`-"ERR One or more scores can't be converted into double"`, "SORT", "l", "BY", "huge*")
	c.Expect(`-"ERR SORT would hold more than its limit of 32 MiB; ask for fewer items with LIMIT"`, "SORT", "l", "BY", "huge*", "ALPHA")
	c.Expect(`-"ERR SORT cannot store an item longer than its limit of 32 MiB"`, "SORT", "l", "GET", "huge*", "STORE", "d")
	c.Expect("2", "LLEN", "d")
}
