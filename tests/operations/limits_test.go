package operations

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestMaxClients(t *testing.T) {
	server := start(t)
	c := server.Connect(t)
	servers.Eventually(t, "one client is left", func() bool { return c.Figure("connected_clients") == 1 })
	c.Call("CONFIG", "SET", "maxclients", "1")
	refused := server.Connect(t)
	refused.Expect(`-"ERR max number of clients reached"`)
	refused.Expect("closed")
	if n := c.Figure("rejected_connections"); n != 1 {
		t.Errorf("rejected_connections is %d", n)
	}
	c.Call("CONFIG", "SET", "maxclients", "10")
	server.Connect(t).Expect("+PONG", "PING")
}

func TestTimeoutSparesThoseWhoWait(t *testing.T) {
	server := start(t)
	idle, subscriber, blocked := server.Connect(t), server.Connect(t), server.Connect(t)
	subscriber.Call("HELLO", "3") // so that it may send any command
	subscriber.Call("SUBSCRIBE", "news")
	servers.Must(t, blocked.Send([]string{"BLPOP", "queue", "0"}))
	servers.Eventually(t, "BLPOP blocks", func() bool { return idle.Figure("blocked_clients") == 1 })
	idle.Call("CONFIG", "SET", "timeout", "1")
	idle.Expect("closed") // and the others have been silent for longer
	subscriber.Expect(`["news" 1]`, "PUBSUB", "NUMSUB", "news")
	subscriber.Call("RPUSH", "queue", "job")
	blocked.Expect(`["queue" "job"]`)
}

func TestInputLimits(t *testing.T) {
	server := start(t, "--proto-max-bulk-len", "4mb", "--client-query-buffer-limit", "1mb")
	c := server.Connect(t)
	servers.Must(t, c.SendRaw("*2\r\n$4\r\nECHO\r\n$4194305\r\n"))
	c.Expect(`-"ERR Protocol error: invalid bulk length"`)

	c = server.Connect(t)
	_ = server.Connect(t).Send([]string{"SET", "k", wire.Noise(0, 3<<20)}) // the server hangs up part of the way
	servers.Eventually(t, "the client is dropped", func() bool { return c.Figure("client_query_buffer_limit_disconnections") == 1 })
	c.Expect("0", "EXISTS", "k")
}

func TestOutputLimit(t *testing.T) {
	server := start(t, "--client-output-buffer-limit", "normal 1mb 0 0")
	c := server.Connect(t)
	c.Call("SET", "k", wire.Noise(0, 100<<10))
	servers.Must(t, server.Connect(t).SendRaw(strings.Repeat("GET k\r\n", 1000)))
	servers.Eventually(t, "the client is dropped", func() bool { return c.Figure("client_output_buffer_limit_disconnections") == 1 })
}

func TestSlowSubscriberIsDropped(t *testing.T) {
	server := start(t, "--client-output-buffer-limit", "pubsub 1mb 0 0")
	c, slow, quick := server.Connect(t), server.Connect(t), server.Connect(t)
	slow.Call("SUBSCRIBE", "news")
	quick.Call("SUBSCRIBE", "news")
	message := strings.Repeat("x", 64<<10)
	for sent := 0; ; sent++ {
		audience := c.Call("PUBLISH", "news", message).Int()
		got, err := quick.Receive()
		if servers.Must(t, err); len(got.Items) != 3 || got.Items[2].Text != message {
			t.Fatalf("the subscriber that reads got %.80s", got)
		}
		if audience == 1 {
			break
		} else if sent == 1000 {
			t.Fatal("the subscriber that does not read is still there")
		}
	}
	if n := c.Figure("client_output_buffer_limit_disconnections"); n != 1 {
		t.Errorf("%d clients were dropped", n)
	}
}

func TestLongReplyStreamsFromASnapshot(t *testing.T) {
	const count = 6000 // 24 MB, far more than the sockets hold
	name := func(i int) string { return key(i) + strings.Repeat("x", 4000) }
	for _, test := range []struct {
		read  []string
		write func(int) []string
		items int
	}{
		{[]string{"HGETALL", "hash"}, func(i int) []string { return []string{"HSET", "hash", key(i), name(i)} }, 2 * count},
		{[]string{"KEYS", "*"}, func(i int) []string { return []string{"SET", name(i), "v"} }, count},
	} {
		t.Run(test.read[0], func(t *testing.T) {
			server := start(t, "--maxmemory", "64mb", "--appendfsync", "no")
			c, stalled := server.Connect(t), server.Connect(t)
			mustRepeat(t, c, 0, count, test.write)
			servers.Must(t, stalled.Send(test.read))
			servers.Eventually(t, "the reply backs up", func() bool { return c.Figure("client_recent_max_output_buffer") > 256<<10 })

			c.Call(test.write(count)...)
			c.Call("FLUSHALL")
			c.Call("COMPACT")
			if held := c.Figure("client_recent_max_output_buffer"); held > 4<<20 {
				t.Errorf("%d MB of the reply wait in memory", held>>20)
			}
			reply, err := stalled.Receive()
			if servers.Must(t, err); len(reply.Items) != test.items {
				t.Errorf("the reply has %d items, not %d", len(reply.Items), test.items)
			}
		})
	}
}

// A reserve larger than the disk makes any disk full.
func TestDiskReserve(t *testing.T) {
	c := start(t).Connect(t)
	c.Call("MSET", "a", "1", "b", "2")
	c.Call("CONFIG", "SET", "disk-reserve", "1000000gb")
	servers.Eventually(t, "the disk counts as full", func() bool { return c.Figure("disk_full") == 1 })
	refusal, _ := repeat(t, c, 0, 1, setNoise(1))
	expectDiskFull(t, refusal)
	c.Expect(`"1"`, "GET", "a")
	c.Expect("1", "DEL", "b")
	c.Call("CONFIG", "SET", "disk-reserve", "0")
	expectWritesToResume(t, c)
}

// With room, each of these would copy what is left of its value.
func TestLargeRemovalsOnAFullDisk(t *testing.T) {
	c := servers.Cairn(t).With("--maxmemory", "32mb").Run(t).Connect(t)
	for _, fill := range []string{ // one at a time, so that no reply takes long
		"for i = 1, 70000 do redis.call('XADD', 'stream', '*', 'f', i > 69000 and long or '') end",
		"for i = 1, 7000 do redis.call('RPUSH', 'list', long) end",
		"for i = 1, 7000 do redis.call('ZADD', 'zset', i, i .. long) end",
		"for i = 1, 30000 do redis.call('SADD', 'set', i) end",
		"for i = 1, 30000 do redis.call('RPUSH', 'pairs', 'a', long) end",
	} {
		c.Expect("nil", "EVAL", "local long = string.rep('x', 1000) "+fill, "0")
	}
	c.Call("CONFIG", "SET", "disk-reserve", "1000000gb")
	servers.Eventually(t, "the disk counts as full", func() bool { return c.Figure("disk_full") == 1 })
	c.Expect("69000", "XTRIM", "stream", "MAXLEN", "1000")
	c.Expect("+OK", "LTRIM", "list", "0", "999")
	c.Expect("6000", "ZREMRANGEBYRANK", "zset", "0", "5999")
	c.Expect("30000", "LREM", "pairs", "0", "a")
	c.Expect("nil", "EVAL", "for i = 1, 25000 do redis.call('SREM', 'set', i) end", "0")
}

func expectDiskFull(t *testing.T, refusal string) {
	t.Helper()
	if !strings.Contains(refusal, "the disk is") {
		t.Fatalf("a write on a full disk gave %q", refusal)
	}
}

func expectWritesToResume(t *testing.T, c servers.Client) {
	t.Helper()
	servers.Eventually(t, "writes resume", func() bool {
		refusal, _ := repeat(t, c, 0, 1, setNoise(100))
		return refusal == ""
	})
}

func TestQueuedCommandsCountAsInput(t *testing.T) {
	server := start(t, "--client-query-buffer-limit", "1mb")
	c := server.Connect(t)
	_ = server.Connect(t).SendRaw("MULTI\r\n" + strings.Repeat("SET k "+strings.Repeat("x", 50_000)+"\r\n", 60) + "EXEC\r\n")
	servers.Eventually(t, "the client is dropped", func() bool { return c.Figure("client_query_buffer_limit_disconnections") == 1 })
	c.Expect("0", "EXISTS", "k")
}

func TestIdleClientGivesBackItsBuffer(t *testing.T) {
	server := start(t)
	c, idle := server.Connect(t), server.Connect(t)
	idle.Call("EXISTS", wire.Noise(0, 20_000))
	servers.Eventually(t, "the buffer is small", func() bool { return c.Figure("client_recent_max_input_buffer") <= 1<<10 })
	idle.Expect("+PONG", "PING")
}

func TestSoftOutputLimit(t *testing.T) {
	server := start(t, "--client-output-buffer-limit", "pubsub 0 1mb 1")
	c := server.Connect(t)
	server.Connect(t).Call("SUBSCRIBE", "news")
	started, message := time.Now(), strings.Repeat("x", 256<<10)
	servers.Eventually(t, "the subscriber is dropped", func() bool { return c.Call("PUBLISH", "news", message).Int() == 0 })
	if n := c.Figure("client_output_buffer_limit_disconnections"); n != 1 || time.Since(started) < time.Second {
		t.Errorf("%d clients were dropped, after %v", n, time.Since(started))
	}
}

func TestTrackingTableForgetsKeysAndSaysSo(t *testing.T) {
	server := start(t, "--tracking-table-max-keys", "10")
	c, listener := server.Connect(t), server.Connect(t)
	id := listener.Call("CLIENT", "ID").Text
	listener.Call("SUBSCRIBE", "__redis__:invalidate")
	c.Call("CLIENT", "TRACKING", "ON", "REDIRECT", id)
	mustRepeat(t, c, 0, 100, func(i int) []string { return []string{"GET", key(i)} })
	for forgotten := 0; forgotten < 90; {
		message, err := listener.Receive()
		servers.Must(t, err)
		forgotten += len(message.Items[2].Items)
	}
	if n := c.Figure("tracking_total_keys"); n > 10 {
		t.Errorf("%d keys are tracked", n)
	}
}

// idleSeconds returns what CLIENT LIST says of a client, which is also what the timeout goes by.
func idleSeconds(t *testing.T, c servers.Client, id string) (seconds float64) {
	t.Helper()
	_, rest, _ := strings.Cut(c.Call("CLIENT", "LIST", "ID", id).Text, " idle=")
	_, err := fmt.Sscan(rest, &seconds)
	servers.Must(t, err)
	return seconds
}

func TestLongCommandDoesNotCountAsIdleness(t *testing.T) {
	server := start(t, "--enable-debug-command", "yes")
	c, sleeper := server.Connect(t), server.Connect(t)
	id := sleeper.Call("CLIENT", "ID").Text
	sent := time.Now()
	sleeper.Call("DEBUG", "SLEEP", "1")
	if idle, most := idleSeconds(t, c, id), time.Since(sent)-time.Second+time.Millisecond; idle > most.Seconds() {
		t.Errorf("%v after its command, the client has been idle for %v s", most, idle)
	}
}

func TestSlowTransferDoesNotCountAsIdleness(t *testing.T) {
	server := start(t)
	c, sender, receiver := server.Connect(t), server.Connect(t), server.Connect(t)
	senderID, receiverID := sender.Call("CLIENT", "ID").Text, receiver.Call("CLIENT", "ID").Text
	receiver.Call("SUBSCRIBE", "news")
	servers.Must(t, sender.SendRaw("*2\r\n$4\r\nECHO\r\n$1000000\r\n"))
	servers.Eventually(t, "both are idle", func() bool { return min(idleSeconds(t, c, senderID), idleSeconds(t, c, receiverID)) >= 1 })
	servers.Eventually(t, "a piece of a request counts", func() bool {
		servers.Must(t, sender.SendRaw("x"))
		return idleSeconds(t, c, senderID) == 0
	})
	servers.Eventually(t, "output counts", func() bool {
		c.Call("PUBLISH", "news", "x")
		return idleSeconds(t, c, receiverID) == 0
	})
}

func TestPauseDoesNotCountAsIdleness(t *testing.T) {
	server := start(t)
	c, held := server.Connect(t), server.Connect(t)
	id := held.Call("CLIENT", "ID").Text
	c.Call("CLIENT", "PAUSE", "600000", "WRITE")
	servers.Must(t, held.Send([]string{"SET", "k", "v"}))
	servers.Eventually(t, "the write has been held for a second", func() bool { return c.Figure("blocked_clients") == 1 && idleSeconds(t, c, id) >= 1 })
	resumed := time.Now()
	c.Call("CLIENT", "UNPAUSE")
	held.Expect("+OK")
	if idle, most := idleSeconds(t, c, id), time.Since(resumed)+time.Millisecond; idle > most.Seconds() {
		t.Errorf("%v after the pause, the client has been idle for %v s", most, idle)
	}
}
