package limits

import (
	"strconv"
	"strings"
	"testing"

	"cairn/tests/internal/wire"
)

func TestSortWithLongValues(t *testing.T) {
	c := start(t, usualCap).Connect(t)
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

func TestSortLimitFollowsTheBudget(t *testing.T) {
	c := start(t, usualCap, "--maxmemory", "1gb").Connect(t)
	c.Call("RPUSH", "l", "1")
	c.Call("SETRANGE", "huge1", strconv.Itoa(500*MiB), "x")
	expectRefusal(t, c, "its limit of 192 MiB", words("SORT l BY huge* ALPHA", ""))
}

func TestNumericWeight(t *testing.T) {
	c := start(t, usualCap).Connect(t)
	c.Call("RPUSH", "l", "1", "2")
	c.Call("MSET", "w1", strings.Repeat("0", 32*KiB-1)+"5", "w2", "4")
	c.Expect(`["2" "1"]`, "SORT", "l", "BY", "w*")
	c.Call("APPEND", "w1", "0")
	expectRefusal(t, c, "can't be converted into double", words("SORT l BY w*", ""))
}

func TestSortingMoreThanFits(t *testing.T) {
	const count, size = 3400, 10 * KiB
	c := start(t, usualCap).Connect(t)
	for i := range count {
		c.Call("GEOADD", "places", strconv.FormatFloat(float64(i)/10_000, 'f', -1, 64), "0", padded(i, size))
	}
	c.Call("SET", "result", "old")
	const around = " places FROMLONLAT 0 0 BYRADIUS 100 km "
	for _, command := range []string{"GEOSEARCH" + around + "ASC", "SORT places ALPHA", "SORT places ALPHA STORE result"} {
		expectRefusal(t, c, "limit of 32 MiB", words(command, ""))
	}
	c.Expect(`"old"`, "GET", "result")
	for _, command := range []string{"GEOSEARCH" + around + "ASC COUNT 1", "SORT places ALPHA LIMIT 0 1"} {
		c.Expect("["+wire.Quote(padded(0, size))+"]", words(command, "")...)
	}
}
