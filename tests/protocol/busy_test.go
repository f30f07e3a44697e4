package protocol

import (
	"strconv"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// busy returns a client that has sent enough quick commands to share a goroutine
// with others like it.
func busy(t *testing.T, server *servers.Server) servers.Client {
	c := server.Connect(t)
	if err := wire.EnterLoop(c.Conn); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestBusyClientsBehindAnEndlessScriptHoldUpNobody(t *testing.T) {
	server := start(t)
	looping, other := busy(t, server), busy(t, server)
	other.Expect("+OK", "CONFIG", "SET", "busy-reply-threshold", "0") // or SCRIPT KILL waits five seconds
	other.Expect("+OK", "SET", "key", "value")
	var readers []servers.Client
	for range 10 {
		readers = append(readers, busy(t, server))
	}
	send(t, looping, "EVAL \"while true do end\" 1 key\r\n")
	for _, c := range readers {
		send(t, c, "GET key\r\n")
		other.Expect("+PONG", "PING")
	}
	servers.Eventually(t, "the script is killed", func() bool {
		_, err := other.Must("SCRIPT", "KILL")
		return err == nil
	})
	for _, c := range readers {
		c.Expect(`"value"`)
	}
}

func TestBusyClientCanStillWait(t *testing.T) {
	server := start(t)
	other := busy(t, server)

	blocked := busy(t, server)
	send(t, blocked, "BLPOP queue 0\r\nPING\r\n")
	other.Expect("1", "RPUSH", "queue", "job")
	blocked.Expect(`["queue" "job"]`)
	blocked.Expect("+PONG")

	value := strings.Repeat("x", 900<<10)
	other.Expect("+OK", "SET", "large", value)
	deaf := busy(t, server)
	for range 20 {
		send(t, deaf, "GET large\r\n")
		other.Expect("+PONG", "PING")
	}
	for range 20 {
		if reply, err := deaf.Receive(); err != nil || reply.Text != value {
			t.Fatalf("received %d of %d bytes: %v", len(reply.Text), len(value), err)
		}
	}

	killed := busy(t, server)
	other.Expect("1", "CLIENT", "KILL", "ID", killed.Call("CLIENT", "ID").String())
	killed.Expect("closed")
}

func TestBusyClientGetsItsLastReplies(t *testing.T) {
	server := servers.Cairn(t).Run(t)
	server.Connect(t).Call("SET", "count", "0")
	for i, ending := range []struct{ request, reply string }{
		{"", ""},
		{"QUIT\r\n", "+OK"},
		{"*x\r\n", `-"ERR Protocol error: invalid multibulk length"`},
	} {
		c := busy(t, server)
		send(t, c, "INCR count\r\n"+ending.request)
		closeWrite(t, c)
		if c.Expect(strconv.Itoa(i + 1)); ending.reply != "" {
			c.Expect(ending.reply)
		}
		c.Expect("closed")
	}
}

func TestBusyWritersGetTheirOwnReplies(t *testing.T) {
	server := servers.Cairn(t).Run(t)
	var clients []servers.Client
	for range 8 {
		clients = append(clients, busy(t, server))
	}
	for round := 1; round <= 100; round++ {
		for i, c := range clients {
			send(t, c, "INCRBY counter"+strconv.Itoa(i)+" "+strconv.Itoa(i)+"\r\n")
		}
		for i, c := range clients {
			c.Expect(strconv.Itoa(round * i))
		}
	}
}
