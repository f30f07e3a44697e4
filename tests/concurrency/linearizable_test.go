// Package concurrency checks what clients see when they race with each other.
package concurrency

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var histories = flag.Int("histories", 10, "concurrent histories to check")

func TestMain(m *testing.M) { servers.Main(m) }

func start(t *testing.T) *servers.Server {
	t.Helper()
	return servers.Cairn(t).With("--appendfsync", "no").Run(t)
}

// state is the model's database: a few strings, empty when absent, and a queue of words.
type state struct {
	strings [4]entry
	queue   string
}

type entry struct {
	text     string
	expiring bool // at the next step of the clock
}

// operation is commands that are sent together and must take effect at one instant.
// One without commands is a step of the clock.
type operation struct {
	commands [][]string
	// apply returns the notation of the last command's reply.
	apply func(*state) string
}

func bulk(e entry) string {
	if e.text == "" {
		return "nil"
	}
	return wire.Quote(e.text)
}

// swapScript declares neither of its keys, so the server learns of them only as it runs.
const swapScript = `
	local a, b = redis.call('GET', ARGV[1]), redis.call('GET', ARGV[2])
	if a and b then redis.call('SET', ARGV[1], b) redis.call('SET', ARGV[2], a) end
	return a`

// randomOperation returns an operation that writes nothing but value.
func randomOperation(random *rand.Rand, value string, expiry bool) operation {
	order := random.Perm(len(state{}.strings))
	i, j := order[0], order[1]
	a, b := strconv.Itoa(i), strconv.Itoa(j)
	one := func(args ...string) [][]string { return [][]string{args} }
	operations := []operation{
		{one("GET", a), func(s *state) string { return bulk(s.strings[i]) }},
		{one("MGET", a, b), func(s *state) string { return "[" + bulk(s.strings[i]) + " " + bulk(s.strings[j]) + "]" }},
		{one("MSET", a, value, b, value), func(s *state) string {
			s.strings[i], s.strings[j] = entry{text: value}, entry{text: value}
			return "+OK"
		}},
		{one("GETSET", a, value), func(s *state) (reply string) {
			reply, s.strings[i] = bulk(s.strings[i]), entry{text: value}
			return reply
		}},
		{one("RENAME", a, b), func(s *state) string {
			if s.strings[i].text == "" {
				return `-"ERR no such key"`
			}
			s.strings[i], s.strings[j] = entry{}, s.strings[i]
			return "+OK"
		}},
		{one("FLUSHDB"), func(s *state) string {
			*s = state{}
			return "+OK"
		}},
		{one("EVAL", swapScript, "0", a, b), func(s *state) string {
			reply := bulk(s.strings[i])
			if s.strings[i].text != "" && s.strings[j].text != "" {
				s.strings[i], s.strings[j] = entry{text: s.strings[j].text}, entry{text: s.strings[i].text}
			}
			return reply
		}},
		{[][]string{{"MULTI"}, {"GETDEL", a}, {"RPUSH", "queue", value}, {"EXEC"}}, func(s *state) string {
			old := s.strings[i]
			s.strings[i], s.queue = entry{}, s.queue+value+" "
			return fmt.Sprintf("[%s %d]", bulk(old), strings.Count(s.queue, " "))
		}},
		{one("BLPOP", "queue", "0.002"), func(s *state) string {
			if s.queue == "" {
				return "nilarray"
			}
			var head string
			head, s.queue, _ = strings.Cut(s.queue, " ")
			return fmt.Sprintf(`["queue" %q]`, head)
		}},
	}
	if expiry {
		operations = append(operations,
			operation{one("MSETEX", "2", a, value, b, value, "PX", "1"), func(s *state) string {
				s.strings[i], s.strings[j] = entry{value, true}, entry{value, true}
				return "1"
			}},
			operation{one("GETEX", a, "PX", "1"), func(s *state) string {
				s.strings[i].expiring = s.strings[i].text != ""
				return bulk(s.strings[i])
			}},
			operation{one("GETEX", a, "PERSIST"), func(s *state) string {
				s.strings[i].expiring = false
				return bulk(s.strings[i])
			}},
			operation{nil, func(s *state) string {
				for n, e := range s.strings {
					if e.expiring {
						s.strings[n] = entry{}
					}
				}
				return ""
			}})
	} else { // DBSIZE counts an expired key until it is removed
		operations = append(operations, operation{one("DBSIZE"), func(s *state) string {
			return strconv.Itoa(min(len(s.queue), 1) + len(slices.DeleteFunc(slices.Clone(s.strings[:]), func(e entry) bool { return e.text == "" })))
		}})
	}
	return operations[random.IntN(len(operations))]
}

var model = porcupine.Model{
	Init: func() any { return state{} },
	Step: func(before, input, output any) (bool, any) {
		s := before.(state)
		reply := input.(operation).apply(&s)
		return reply == output, s
	},
}

func TestHistoriesAreLinearizable(t *testing.T) {
	checkHistories(t, servers.Cairn(t).Run(t).Connect, nil)
}

func TestHistoriesWithExpiryAreLinearizable(t *testing.T) {
	clock := new(embedded.Clock)
	clock.Advance(-20 * 365 * 24 * time.Hour) // BLPOP waits until the real time has passed its deadline
	server := embedded.MustStart(t, engine.Options{FS: vfs.NewMem(), Clock: clock.Now})
	defer server.Finish(t)
	checkHistories(t, server.Connect, clock)
}

// perform returns what apply should.
func (op operation) perform(conn *wire.Conn, clock *embedded.Clock) (string, error) {
	if op.commands == nil {
		clock.Advance(time.Second)
		return "", nil
	}
	replies, err := conn.Pipeline(op.commands...)
	if err != nil {
		return "", err
	}
	return replies[len(replies)-1].String(), nil
}

// record fills history with one client's random operations.
func record(history []porcupine.Operation, client int, conn *wire.Conn, random *rand.Rand, clock *embedded.Clock, epoch time.Time) error {
	for i := range history {
		op, called := randomOperation(random, fmt.Sprint("v", random.Uint32()), clock != nil), time.Since(epoch)
		reply, err := op.perform(conn, clock)
		if err != nil {
			return err
		}
		history[i] = porcupine.Operation{ClientId: client, Input: op, Output: reply, Call: int64(called), Return: int64(time.Since(epoch))}
	}
	return nil
}

// checkHistories gives keys deadlines if it has the server's clock.
func checkHistories(t *testing.T, connect func(testing.TB) servers.Client, clock *embedded.Clock) {
	const clients, operationsEach = 5, 100
	var conns []*wire.Conn
	for range clients {
		conns = append(conns, connect(t).Conn)
	}
	for seed := range uint64(*histories) {
		if _, err := conns[0].Must("FLUSHALL"); err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(seed, 0))
		history, epoch := make([]porcupine.Operation, clients*operationsEach), time.Now()
		// This work soon takes a client out of the shared loop, so every other history keeps putting it back.
		stretch := []int{operationsEach, 5}[seed%2]
		for part := range slices.Chunk(history, clients*stretch) {
			if err := wire.EnterLoop(conns...); err != nil {
				t.Fatal(err)
			}
			var group errgroup.Group
			for client, conn := range conns {
				source := rand.New(rand.NewPCG(random.Uint64(), 0))
				group.Go(func() error { return record(part[client*stretch:][:stretch], client, conn, source, clock, epoch) })
			}
			if err := group.Wait(); err != nil {
				t.Fatal(err)
			}
		}
		if result, info := porcupine.CheckOperationsVerbose(model, history, time.Minute); result != porcupine.Ok {
			t.Fatalf("seed %d: %s; the longest order that fits ends near:\n%s", seed, result, describe(history, info))
		}
	}
}

// describe lists the operations around the point where the checker got stuck.
func describe(history []porcupine.Operation, info porcupine.LinearizationInfo) string {
	const context = 20
	fitted := 0
	for _, order := range info.PartialLinearizations()[0] {
		fitted = max(fitted, len(order))
	}
	slices.SortFunc(history, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
	var out strings.Builder
	for _, op := range history[max(0, fitted-context):min(len(history), fitted+context/2)] {
		fmt.Fprintf(&out, "client %d, %d-%d µs: %.12q => %s\n",
			op.ClientId, op.Call/1000, op.Return/1000, op.Input.(operation).commands, op.Output)
	}
	return out.String()
}
