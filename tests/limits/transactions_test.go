package limits

import (
	"strconv"
	"strings"
	"testing"

	"cairn/engine"
	"cairn/tests/internal/servers"
)

func TestBudgetsHaveTheirStatedBounds(t *testing.T) {
	for total, want := range map[int64]int64{64 * MiB: 512 * MiB, GiB: GiB, 64 * GiB: 2 * GiB} {
		if got := engine.NewBudget(total).TxnBytes; got != want {
			t.Errorf("with a budget of %d MiB a transaction may hold %d MiB, want %d", total/MiB, got/MiB, want/MiB)
		}
	}
	if budget := start(t, usualCap, "--maxmemory", "1mb").Connect(t).Figure("memory_budget"); budget != 64*MiB {
		t.Errorf("maxmemory 1mb gives a budget of %d bytes", budget)
	}
}

func TestEndlessTransaction(t *testing.T) {
	for name, step := range map[string]string{
		"writes":   "redis.call('SET',i,value)",
		"messages": "redis.call('PUBLISH','news',value)",
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t, 768*MiB)
			c := server.Connect(t)
			server.Connect(t).Call("SUBSCRIBE", "news")
			source := "redis.call('SET','first','v') local value=('x'):rep(30000) for i=1,math.huge do " + step + " end"
			expectRefusal(t, c, "holds more than 512 MiB", []string{"EVAL", source, "0"})
			c.Expect("0", "DBSIZE")
		})
	}
}

func TestEndlessMulti(t *testing.T) {
	needLarge(t)
	c := start(t, 1536*MiB, "--client-query-buffer-limit", "100gb").Connect(t)
	c.Call("MULTI")
	value := strings.Repeat("x", MiB)
	for i := range 2048 {
		_, err := c.Do("SET", strconv.Itoa(i), value)
		servers.Must(t, err)
	}
	expectRefusal(t, c, "too large", []string{"SET", "k", value})
	expectRefusal(t, c, "EXECABORT", []string{"EXEC"})
	c.Expect("0", "DBSIZE")
}

func TestNewValuesDoNotCountAsHeld(t *testing.T) {
	needLarge(t)
	c := start(t, usualCap).Connect(t)
	c.Call("SETRANGE", "zeros", strconv.Itoa(300*MiB-1), "\x00")
	servers.Must(t, c.MustAll([]string{"MULTI"}, words("BITOP NOT ones zeros", ""), words("COPY ones copy", ""), []string{"EXEC"}))
	c.Expect(strconv.Itoa(300*MiB*8), "BITCOUNT", "copy")
}

func TestReplyThatCannotStream(t *testing.T) {
	needLarge(t)
	c := start(t, usualCap).Connect(t)
	c.Call("SETRANGE", "zeros", strconv.Itoa(512*MiB-1), "\x00")
	c.Call("MULTI")
	c.Call("SET", "k", "v")
	for range 9 {
		c.Call("GET", "zeros")
	}
	servers.Must(t, c.Send([]string{"EXEC"}))
	// A busy disk can need more than the usual patience for 4 GiB.
	servers.Eventually(t, "EXEC is answered", func() bool {
		reply, err := c.Receive()
		if err == nil && !strings.Contains(reply.Text, "over the limit of 4 GiB") {
			t.Fatalf("EXEC gave %.200s", reply.Text)
		}
		return err == nil
	})
	c.Expect("0", "EXISTS", "k")
}

func TestLongReplyThatIsNotRead(t *testing.T) {
	needLarge(t)
	server := start(t, usualCap)
	c, stalled := server.Connect(t), server.Connect(t)
	c.Call("SETRANGE", "zeros", strconv.Itoa(512*MiB-1), "\x00")
	id := stalled.Call("CLIENT", "ID").Text
	servers.Must(t, stalled.Send([]string{"GET", "zeros"}))
	servers.Eventually(t, "the client is dropped", func() bool { return c.Call("CLIENT", "LIST", "ID", id).Text == "" })
}

func TestDrawsThatCannotStream(t *testing.T) {
	c := start(t, usualCap).Connect(t)
	storeOneOfEach(c)
	for command, key := range map[string]string{"SRANDMEMBER": "set", "HRANDFIELD": "hash", "ZRANDMEMBER": "zset"} {
		for _, count := range []string{"-16777217", "-4611686018427387903"} {
			expectRefusal(t, c, "at most 16777216 members", []string{"EVAL", "return redis.call(unpack(ARGV))", "0", command, key, count})
			replies, err := c.Pipeline([]string{"MULTI"}, []string{command, key, count}, []string{"EXEC"})
			if servers.Must(t, err); !strings.Contains(replies[2].String(), "at most 16777216 members") {
				t.Errorf("%s %s in MULTI gave %.200s", command, count, replies[2])
			}
		}
	}
}
