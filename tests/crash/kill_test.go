// Package crash kills and stops the real server, and checks what it comes back with.
package crash

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var kills = flag.Int("kills", 9, "how often to kill the server, shared among the three appendfsync settings")

var policies = []string{"always", "everysec", "no"}

func TestMain(m *testing.M) { servers.Main(m) }

// writer makes numbered updates to keys of its own. Each update changes a key of every type
// at once, so after a crash all of them must show the same number.
type writer struct {
	name     string
	scripted bool
	// The server holds at least the acknowledged updates and at most the sent ones.
	acknowledged, sent int64
}

const updateScript = `
	local name, n, value = unpack(ARGV)
	redis.call('INCR', name .. ':count')
	redis.call('SET', name .. ':key:' .. n, value)
	redis.call('HSET', name .. ':hash', n, value)
	redis.call('RPUSH', name .. ':list', n)
	redis.call('SADD', name .. ':set', n)
	redis.call('ZADD', name .. ':zset', n, n)
	return redis.call('XADD', name .. ':stream', n, 'n', n)`

const collectionsAndCounter = 6 // the keys of a writer, besides one for each update

func value(n int64) string { return strings.Repeat(fmt.Sprint(n, ","), int(1+n%200)) }

func (w *writer) update(number int64) [][]string {
	n := fmt.Sprint(number)
	if w.scripted {
		return [][]string{{"EVAL", updateScript, "0", w.name, n, value(number)}}
	}
	return [][]string{
		{"MULTI"},
		{"INCR", w.name + ":count"},
		{"SET", w.name + ":key:" + n, value(number)},
		{"HSET", w.name + ":hash", n, value(number)},
		{"RPUSH", w.name + ":list", n},
		{"SADD", w.name + ":set", n},
		{"ZADD", w.name + ":zset", n, n},
		{"XADD", w.name + ":stream", n, "n", n},
		{"EXEC"},
	}
}

// write sends pipelines of updates until the connection breaks.
func (w *writer) write(conn *wire.Conn, depth int64, progress *atomic.Int64) error {
	for {
		var commands [][]string
		for range depth {
			w.sent++
			commands = append(commands, w.update(w.sent)...)
		}
		if conn.Send(commands...) != nil {
			return nil
		}
		for _, args := range commands {
			switch reply, err := conn.Receive(); {
			case err != nil || reply.Kind == wire.Closed:
				return nil
			case reply.Kind == wire.Error:
				return fmt.Errorf("%s: %s", args[0], reply)
			case args[0] == "EXEC" || args[0] == "EVAL":
				w.acknowledged++
				progress.Add(1)
			}
		}
	}
}

// check compares the server with what the writer was told, and returns how many keys it should have.
func (w *writer) check(t *testing.T, c servers.Client, checked int64) int64 {
	t.Helper()
	count := c.Call("GET", w.name+":count").Int()
	if count < w.acknowledged || count > w.sent {
		t.Fatalf("%s has %d updates, but %d were acknowledged and %d sent", w.name, count, w.acknowledged, w.sent)
	}
	w.acknowledged, w.sent = count, count
	for command, key := range map[string]string{"HLEN": "hash", "LLEN": "list", "SCARD": "set", "ZCARD": "zset", "XLEN": "stream"} {
		c.Expect(fmt.Sprint(count), command, w.name+":"+key)
	}
	for number := checked + 1; number <= count; number++ {
		n := fmt.Sprint(number)
		c.Expect(wire.Quote(value(number)), "GET", w.name+":key:"+n)
		c.Expect(wire.Quote(value(number)), "HGET", w.name+":hash", n)
		c.Expect(wire.Quote(n), "LINDEX", w.name+":list", fmt.Sprint(number-1))
		c.Expect(fmt.Sprint(number-1), "ZRANK", w.name+":zset", n)
	}
	if count == 0 {
		return 0
	}
	return count + collectionsAndCounter
}

func TestKillLosesNothingAcknowledgedAndSplitsNoTransaction(t *testing.T) {
	for first, policy := range policies {
		t.Run(policy, func(t *testing.T) {
			server := servers.Cairn(t).With("--appendfsync", policy).Run(t)
			writers := make([]*writer, 6)
			for i := range writers {
				writers[i] = &writer{name: fmt.Sprint("writer", i), scripted: i%2 == 1}
			}
			for round := first; round < *kills; round += len(policies) {
				if !t.Run(strconv.Itoa(round), func(t *testing.T) { killRound(t, server, writers) }) {
					return
				}
			}
		})
	}
}

func killRound(t *testing.T, server *servers.Server, writers []*writer) {
	var progress atomic.Int64
	group, failed := errgroup.WithContext(t.Context())
	checked := make([]int64, len(writers))
	for i, w := range writers {
		conn := server.Connect(t).Conn
		checked[i] = w.acknowledged
		group.Go(func() error { return w.write(conn, int64(1+i), &progress) })
	}
	for goal := 200 + rand.Int64N(800); progress.Load() < goal && server.Running() && failed.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
	if !server.Running() {
		t.Error("the server died by itself")
	}
	server.Kill()
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if err := server.Launch(); err != nil {
		t.Fatal(err)
	}
	c := server.Connect(t)
	var keys int64
	for i, w := range writers {
		keys += w.check(t, c, checked[i])
	}
	c.Expect(fmt.Sprint(keys), "DBSIZE")
}

// The last write before a quiet spell has no later write to push it out of the process.
func TestKillAfterOneWrite(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy, func(t *testing.T) {
			server := servers.Cairn(t).With("--appendfsync", policy).Run(t)
			server.Connect(t).Call("SET", "only", "write", "PXAT", "4102444800123")
			server.Kill()
			if err := server.Launch(); err != nil {
				t.Fatal(err)
			}
			c := server.Connect(t)
			c.Expect(`"write"`, "GET", "only")
			c.Expect("4102444800123", "PEXPIRETIME", "only")
		})
	}
}

// The other writers are too slow for the loop that serves quick clients.
func TestKillAfterAWriteInTheSharedLoop(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy, func(t *testing.T) {
			server := servers.Cairn(t).With("--appendfsync", policy).Run(t)
			var count wire.Value
			for c := server.Connect(t); count.Int() < 5; count = c.Call("INCR", "count") {
				if err := wire.EnterLoop(c.Conn); err != nil {
					t.Fatal(err)
				}
			}
			server.Kill()
			if err := server.Launch(); err != nil {
				t.Fatal(err)
			}
			server.Connect(t).Expect(`"5"`, "GET", "count")
		})
	}
}
