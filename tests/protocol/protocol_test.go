// Package protocol sends requests that are large, slow or unfinished. Malformed ones are
// among the recorded cases, in connection.txt.
package protocol

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestMain(m *testing.M) { servers.Main(m) }

func start(t *testing.T) *servers.Server {
	t.Helper()
	return servers.Cairn(t).With("--appendfsync", "no").Run(t)
}

func send(t *testing.T, c servers.Client, data string) {
	t.Helper()
	if err := c.SendRaw(data); err != nil {
		t.Fatal(err)
	}
}

func closeWrite(t *testing.T, c servers.Client) {
	t.Helper()
	if err := c.Conn.Conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		t.Fatal(err)
	}
}

func TestRequestCutAtEveryByte(t *testing.T) {
	server := start(t)
	c, other := server.Connect(t), server.Connect(t)
	request := string(wire.AppendCommand(nil, "ECHO", "$3\r\n*1\r\n\x00")) + "ECHO \"a b\"\r\n"
	for cut := 1; cut < len(request); cut++ {
		send(t, c, request[:cut])
		other.Call("PING") // gives the server time to read the first part alone
		send(t, c, request[cut:])
		c.Expect(`"$3\r\n*1\r\n\x00"`)
		c.Expect(`"a b"`)
	}
}

func TestTrickledValue(t *testing.T) {
	server := start(t)
	c, other := server.Connect(t), server.Connect(t)
	value := strings.Repeat("0123456789\r\n", 1<<20)
	request := wire.AppendCommand(nil, "SET", "slow", value)
	for piece := range slices.Chunk(request[:len(request)-1], 509) {
		send(t, c, string(piece))
	}
	other.Expect("0", "EXISTS", "slow")
	send(t, c, "\n")
	c.Expect("+OK")
	if got := other.Call("GET", "slow").Text; got != value {
		t.Errorf("read back %d bytes that differ from the %d sent", len(got), len(value))
	}
}

func TestMillionArguments(t *testing.T) {
	c := start(t).Connect(t)
	c.Call("SET", "7", "here")
	args := []string{"EXISTS"}
	for i := range 1_000_000 {
		args = append(args, strconv.Itoa(i%1000))
	}
	c.Expect("1000", args...)
}

// Requests and replies both far exceed the sockets' buffers, so a server that stops reading
// while it cannot write deadlocks with this client.
func TestPipelineSentWholeBeforeReading(t *testing.T) {
	const count = 40_000
	value := func(i int) string { return fmt.Sprintf("%01000d", i) }
	var commands [][]string
	for i := range count {
		commands = append(commands, []string{"SET", "key", value(i + 1), "GET"})
	}
	c := start(t).Connect(t)
	c.Call("SET", "key", value(0))
	replies, err := c.Pipeline(commands...)
	if err != nil {
		t.Fatal(err)
	}
	for i, reply := range replies {
		if reply.Text != value(i) {
			t.Fatalf("reply %d is %s", i, reply)
		}
	}
}

func TestPipelineBehindABlockedCommand(t *testing.T) {
	server := start(t)
	c := server.Connect(t)
	const count = 20_000
	echo := wire.AppendCommand(nil, "ECHO", strings.Repeat("x", 1000))
	send(t, c, "BLPOP queue 0\r\n"+strings.Repeat(string(echo), count))
	server.Connect(t).Call("RPUSH", "queue", "job")
	c.Expect(`["queue" "job"]`)
	for range count {
		c.Expect(wire.Quote(strings.Repeat("x", 1000)))
	}
}

func TestClientThatStopsReadingHoldsUpNobody(t *testing.T) {
	server := start(t)
	c, stalled := server.Connect(t), server.Connect(t)
	c.Call("SET", "large", strings.Repeat("x", 1<<20))
	send(t, stalled, "PING\r\n"+strings.Repeat("GET large\r\n", 64))
	stalled.Expect("+PONG")
	c.Expect("+OK", "SET", "large", "small")
	c.Expect("+OK", "FLUSHALL")
}

func TestMemoryFollowsBytesReceivedNotDeclaredLengths(t *testing.T) {
	server := start(t)
	c := server.Connect(t)
	before := c.Figure("used_memory")
	for _, opening := range []string{"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$536870912\r\nx", "*100000000\r\n$4\r\nMSET\r\n"} {
		liar := server.Connect(t)
		send(t, liar, "PING\r\n"+opening)
		liar.Expect("+PONG")
	}
	if growth := c.Figure("used_memory") - before; growth > 64<<20 {
		t.Errorf("a few bytes of requests took %d MB", growth>>20)
	}
}

func TestClientThatClosesItsSideStillGetsItsReplies(t *testing.T) {
	c := start(t).Connect(t)
	send(t, c, "SET k v\r\nGET k\r\n*2\r\n$3\r\nDEL\r\n$1\r\nk")
	closeWrite(t, c)
	c.Expect("+OK")
	c.Expect(`"v"`)
	c.Expect("closed")
}

func TestClientThatClosesItsSideInAWaitStillGetsItsEarlierReplies(t *testing.T) {
	server := servers.Cairn(t).Run(t)
	other := server.Connect(t)
	for i, wait := range []string{"BLPOP queue 0", "WAIT 1 0"} {
		c := server.Connect(t)
		send(t, c, "INCR count\r\n"+wait+"\r\nPING\r\n")
		closeWrite(t, c)
		c.Expect(strconv.Itoa(i + 1))
		c.Expect("closed")
	}
	other.Expect("1", "RPUSH", "queue", "job")
	other.Expect("1", "LLEN", "queue")
}

func TestTrackingClientCanReadAnItemLargerThanItsOutputLimit(t *testing.T) {
	c := start(t).Connect(t)
	item := strings.Repeat("x", 5<<20)
	c.Expect("+OK", "CONFIG", "SET", "client-output-buffer-limit", "pubsub 4mb 0 0")
	c.Expect("1", "RPUSH", "list", item)
	c.Expect("+OK", "CLIENT", "TRACKING", "ON")
	if got := c.Call("LINDEX", "list", "0").Text; got != item {
		t.Errorf("read back %d of %d bytes", len(got), len(item))
	}
}
