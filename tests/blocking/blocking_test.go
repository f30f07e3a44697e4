// Package blocking_test checks what clients that wait on lists and streams get.
package blocking_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestMain(m *testing.M) { servers.Main(m) }

// scene is a server, and a client that never blocks.
type scene struct {
	servers.Client
	t      *testing.T
	server *servers.Server
}

func newScene(t *testing.T) scene {
	t.Parallel()
	server := servers.Cairn(t).With("--appendfsync", "no").Run(t)
	return scene{server.Connect(t), t, server}
}

func (s scene) blocked() int {
	text, err := s.Info("clients", "blocked_clients")
	servers.Must(s.t, err)
	n, err := strconv.Atoi(text)
	servers.Must(s.t, err)
	return n
}

func (s scene) awaitBlocked(n int) {
	s.t.Helper()
	for start := time.Now(); s.blocked() != n; time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			s.t.Fatalf("%d clients are blocked, want %d", s.blocked(), n)
		}
	}
}

// block returns a new client that waits in a command.
func (s scene) block(command string) servers.Client {
	s.t.Helper()
	waiter, before := s.server.Connect(s.t), s.blocked()
	servers.Must(s.t, waiter.Send(strings.Fields(command)))
	s.awaitBlocked(before + 1)
	return waiter
}

func (s scene) pipeline(commands ...string) []wire.Value {
	s.t.Helper()
	var requests [][]string
	for _, command := range commands {
		requests = append(requests, strings.Fields(command))
	}
	replies, err := s.Pipeline(requests...)
	servers.Must(s.t, err)
	return replies
}

func (s scene) expectServed(waiter servers.Client, want string) {
	s.t.Helper()
	got, err := waiter.Receive()
	servers.Must(s.t, err)
	if got.String() != want {
		s.t.Errorf("the waiter got %v, want %s", got, want)
	}
}

func TestFirstComeFirstServed(t *testing.T) {
	s := newScene(t)
	var waiters []servers.Client
	push := []string{"RPUSH", "q"}
	for i := range 20 {
		waiters = append(waiters, s.block(fmt.Sprintf("BLPOP own%d q q 0", i)))
		push = append(push, strconv.Itoa(i))
	}
	s.Expect("20", push...)
	for i, waiter := range waiters {
		s.expectServed(waiter, fmt.Sprintf(`["q" "%d"]`, i))
	}
}

func TestFractionalTimeoutIsNotCutShort(t *testing.T) {
	s := newScene(t)
	start := time.Now()
	s.Expect("nilarray", "BLPOP", "q", "0.25")
	if waited := time.Since(start); waited < 249*time.Millisecond {
		t.Errorf("timed out after %v", waited)
	}
	s.pipeline("RPUSH q x")
	s.Expect("1", "LLEN", "q")
}

func TestWaiterIsServedBetweenPipelinedCommands(t *testing.T) {
	s := newScene(t)
	waiter := s.block("BLPOP q 0")
	if replies := s.pipeline("RPUSH q x", "DEL q"); replies[1].Int() != 0 {
		t.Errorf("DEL found the item: %v", replies)
	}
	s.expectServed(waiter, `["q" "x"]`)
}

func TestWaiterSeesOnlyTheEndOfATransactionOrScript(t *testing.T) {
	s := newScene(t)
	first, second := s.block("BLPOP q 0"), s.block("BLPOP q 0")
	s.pipeline("MULTI", "RPUSH q lost", "DEL q", "EXEC", "MULTI", "LPUSH q a", "LPUSH q b", "RPOP q", "EXEC")
	s.expectServed(first, `["q" "b"]`)
	s.Expect("2", "EVAL", `redis.call('LPUSH', 'q', 'c') return redis.call('LPUSH', 'q', 'd')`, "0")
	s.expectServed(second, `["q" "d"]`)
}

func TestClientThatLeftTakesNothing(t *testing.T) {
	s := newScene(t)
	s.pipeline("XGROUP CREATE s g $ MKSTREAM")
	for _, command := range []string{"BLPOP q 0", "BLMOVE q taken LEFT LEFT 0", "XREADGROUP GROUP g c BLOCK 0 STREAMS s >"} {
		servers.Must(s.t, s.block(command).Close())
		s.awaitBlocked(0)
	}
	s.pipeline("RPUSH q x", "XADD s 1 f v")
	s.Expect("1", "LLEN", "q")
	s.Expect("[0 nil nil nilarray]", "XPENDING", "s", "g")
}

func TestMovesFormAChainThatSurvivesRestart(t *testing.T) {
	const links = 10
	s := newScene(t)
	var waiters []servers.Client
	for i := range links {
		waiters = append(waiters, s.block(fmt.Sprintf("BLMOVE q%d q%d LEFT RIGHT 0", i, (i+1)%links)))
	}
	s.Expect("1", "RPUSH", "q3", "x")
	for _, waiter := range waiters {
		s.expectServed(waiter, `"x"`)
	}
	servers.Must(s.t, s.server.Restart())
	again := s.server.Connect(t)
	again.Expect(`["x"]`, "LRANGE", "q3", "0", "-1")
	again.Expect("1", "DBSIZE")
}

// Workers with short timeouts race the producer, so that pushes meet waiters
// that are arriving, waiting and timing out.
func TestEachItemReachesExactlyOneWorker(t *testing.T) {
	const items, workers = 1000, 6
	for name, queue := range map[string]struct {
		add, take string
		item      func(wire.Value) string
	}{
		"list": {"RPUSH q %d", "BLPOP other q 0.001", func(v wire.Value) string { return v.Items[1].Text }},
		"stream": {"XADD s %d f v", "XREADGROUP GROUP g c COUNT 1 BLOCK 1 STREAMS s >", func(v wire.Value) string {
			return v.Items[0].Items[1].Items[0].Items[0].Text
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.pipeline("XGROUP CREATE s g $ MKSTREAM")
			taken, produced := make(chan string, items*workers), make(chan struct{})
			var running sync.WaitGroup
			for range workers {
				worker := s.server.Connect(t)
				running.Go(func() {
					for lastRound := false; ; {
						reply, err := worker.Must(strings.Fields(queue.take)...)
						switch {
						case err != nil:
							t.Error(err)
							return
						case !reply.IsNil():
							taken <- queue.item(reply)
						case lastRound:
							return
						}
						select {
						case <-produced:
							lastRound = true
						default:
						}
					}
				})
			}
			for i := range items {
				s.pipeline(fmt.Sprintf(queue.add, i+1))
			}
			close(produced)
			running.Wait()
			close(taken)
			total, distinct := len(taken), map[string]bool{}
			for item := range taken {
				distinct[item] = true
			}
			if total != items || len(distinct) != items {
				t.Errorf("the workers took %d items, %d of them distinct, want %d", total, len(distinct), items)
			}
		})
	}
}
