package dispatch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/resp"
	"cairn/server/tracking"
)

// fixture is a dispatcher whose clients are on pipes. A pipe has no buffer, so
// a peer that stops reading stops the server's writes at once.
type fixture struct {
	*Dispatcher
	t *testing.T

	mu     sync.Mutex
	events []string
}

func newFixture(t *testing.T, extra ...command.Spec) *fixture {
	// Long replies spill to the real directory of the store's name.
	store, err := engine.Open(engine.Options{Dir: t.TempDir(), FS: vfs.NewMem(), Idle: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	log := slog.New(slog.DiscardHandler)
	clients := client.NewRegistry(store, log)
	clients.SetLimits(client.Limits{Clients: 10, Input: resp.Limits{BulkBytes: 1 << 20, BufferBytes: 1 << 20}, SharedBacklogBytes: 64 << 20})
	f := &fixture{Dispatcher: New(store, clients, log), t: t}
	caches := tracking.New(clients, 1<<20)
	f.Table.Add("connection", append(caches.Commands(), extra...))
	f.Read, f.Reset = caches.Read, append(f.Reset, caches.Stop)
	f.Changed = append(f.Changed, caches.Invalidate, func(_ *client.Client, journal []engine.Change, _ engine.Ticket) {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, change := range journal {
			if change.Event != "" {
				f.events = append(f.events, fmt.Sprintf("%d %s %s", change.DB, change.Event, change.Key))
			}
		}
	})
	store.SetClasses(engine.ClassString)
	return f
}

func (f *fixture) expectEvents(want string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := strings.Join(f.events, ", "); got != want {
		f.t.Errorf("the events were %q, want %q", got, want)
	}
}

type peer struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

// connect adds a client that speaks RESP3.
func (f *fixture) connect() peer {
	ours, theirs := net.Pipe()
	c, err := f.clients.Add(theirs)
	if err = errors.Join(err, ours.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		f.t.Fatal(err)
	}
	c.Set(client.RESP3, true)
	var serving sync.WaitGroup
	serving.Go(func() {
		defer f.clients.Remove(c)
		f.Serve(c)
	})
	f.t.Cleanup(func() {
		_ = ours.Close()
		serving.Wait()
	})
	return peer{f.t, ours, bufio.NewReader(ours)}
}

// send writes inline commands in one piece, so that they share a batch.
func (p peer) send(commands ...string) peer {
	if _, err := io.WriteString(p.conn, strings.Join(commands, "\n")+"\n"); err != nil {
		p.t.Error(err)
	}
	return p
}

func (p peer) line() string {
	line, err := p.in.ReadString('\n')
	if err != nil {
		p.t.Error(err)
	}
	return strings.TrimSuffix(line, "\r\n")
}

// expect reads a line for each word of want, which must begin with that word.
func (p peer) expect(want string) {
	p.t.Helper()
	for word := range strings.FieldsSeq(want) {
		if got := p.line(); !strings.HasPrefix(got, word) {
			p.t.Fatalf("got %.80q, want %.80q", got, word)
		}
	}
}

// expectEnd fails if anything more comes before the connection is closed.
func (p peer) expectEnd() {
	p.t.Helper()
	if rest, err := io.ReadAll(p.in); len(rest) > 0 || err != nil {
		p.t.Errorf("got %.80q and the error %v, want the end", rest, err)
	}
}

func TestRerunBatchLeavesNoTraceOfItsFirstRun(t *testing.T) {
	var runs, effects int
	f := newFixture(t, command.Spec{Name: "conflict", Arity: 1, Run: func(c *command.Call) error {
		runs++
		c.AfterCommit(func(engine.Ticket) { effects++ })
		c.Reply.OK()
		c.Txn.Require(engine.Alone)
		return nil
	}})
	p := f.connect()
	p.send("INCR n", "SELECT 1", "INCRBY n 10", "CONFLICT", "INCR n").expect(":1 +OK :10 +OK :11")
	p.send("SELECT 0", "GET n").expect("+OK $1 1")
	f.expectEvents("0 incrby n, 1 incrby n, 1 incrby n")
	if runs != 2 || effects != 1 {
		t.Errorf("%d runs had %d effects", runs, effects)
	}
}

func TestDroppedTransactionSparesItsNeighbours(t *testing.T) {
	for name, drop := range map[string]command.Handler{
		"panic": func(*command.Call) error { panic("on purpose") },
		"too large": func(c *command.Call) error {
			for range 1 << 20 {
				c.Txn.Keep(make([]byte, 1<<20))
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, command.Spec{Name: "drop", Arity: 1, Run: drop})
			p := f.connect()
			p.send("INCR n", "MULTI", "INCR n", "SELECT 1", "SET other 1", "DROP", "EXEC", "INCR n").
				expect(":1 +OK +QUEUED +QUEUED +QUEUED +QUEUED - :2")
			if name == "panic" {
				p.send("INCR n", "DROP", "DECR n").expect(":3 -ERR :2")
				f.expectEvents("0 incrby n, 0 incrby n, 0 incrby n, 0 incrby n")
			}
			p.send("SELECT 1", "DBSIZE").expect("+OK :0")
		})
	}
}

func TestWholeTransactionsShareACommit(t *testing.T) {
	f := newFixture(t)
	f.connect().send("MULTI", "INCR n", "INCR n", "EXEC", "INCR n", "MULTI", "LPOP n", "INCR n", "EXEC", "EXEC").
		expect("+OK +QUEUED +QUEUED *2 :1 :2 :3 +OK +QUEUED +QUEUED *2 -WRONGTYPE :4 -ERR")
	if commits := f.store.Stats().Commits.Load(); commits != 1 {
		t.Errorf("there were %d commits", commits)
	}
}

func TestRefusalInAWholeTransactionIsMadeOnce(t *testing.T) {
	for refused, want := range map[string]string{
		"multi": ":1 -NO :2 :1 :2 -ERR",
		"decr":  ":1 +OK +QUEUED -NO +QUEUED -EXECABORT",
		"exec":  ":1 +OK +QUEUED +QUEUED +QUEUED -EXECABORT",
	} {
		f, refusals := newFixture(t), 0
		f.Guards = append(f.Guards, func(c *command.Call) error {
			if c.Spec.Name != refused {
				return nil
			}
			refusals++
			return command.Error("NO")
		})
		p := f.connect()
		p.send("INCR n", "MULTI", "INCR n", "DECR n", "INCR n", "EXEC").expect(want)
		if p.send("INCR other").expect(":1"); refusals != 1 {
			t.Errorf("%s was refused %d times", refused, refusals)
		}
	}
}

// Rights can change while a pause holds EXEC.
func TestRefusedExecLetsNoQueuedCommandRun(t *testing.T) {
	f, revoked := newFixture(t), false
	f.Guards = append(f.Guards, func(c *command.Call) error {
		if revoked = revoked || c.Spec.Name == "exec"; revoked && c.Spec.Group == "transactions" {
			return command.Error("NO")
		}
		return nil
	})
	f.connect().send("MULTI", "INCR n", "EXEC", "EXISTS n").expect("+OK +QUEUED -EXECABORT :0")
}

func TestLeavingClientGetsNoReplyInPlaceOfADroppedOne(t *testing.T) {
	for _, last := range []string{"UNWATCH", "UNKNOWN", "MULTI\nDECR n\nEXEC"} {
		f := newFixture(t, command.Spec{Name: "dismiss", Arity: 1, Run: func(c *command.Call) error {
			c.Client.Dismiss()
			c.Reply.Status(strings.Repeat("x", batchReplyBytes)) // which ends the batch
			return nil
		}})
		f.Guards = append(f.Guards, func(c *command.Call) error {
			if c.Spec.Name == "decr" {
				return command.Error("NO")
			}
			return nil
		})
		p := f.connect()
		p.send("DISMISS", "SET dropped 1", last).expect("+x")
		p.expectEnd()
	}
}

func TestRedirectToALeavingClientIsBroken(t *testing.T) {
	leaving := make(chan int64, 1)
	f := newFixture(t, command.Spec{Name: "id", Arity: 1, Run: func(c *command.Call) error {
		leaving <- c.Client.ID
		c.Reply.OK()
		return nil
	}})
	f.connect().send("ID").expect("+OK")
	id, p := <-leaving, f.connect()
	p.send(fmt.Sprint("CLIENT TRACKING ON REDIRECT ", id), "GET key").expect("+OK _")
	f.clients.Find(id).Set(client.Closing, true)
	f.connect().send("SET key value").expect("+OK")
	p.expect(">2 $21 tracking-redir-broken :")
}

// longItems items make a reply several times longReplyBytes.
const longItems = 5000

var longItem = strings.Repeat("x", 900)

func (p peer) fillList() {
	for i := range longItems {
		p.send("RPUSH list " + longItem).expect(fmt.Sprint(":", i+1))
	}
}

func (p peer) expectItems() {
	p.t.Helper()
	p.expect(strings.Repeat(" $900 "+longItem, longItems))
}

const invalidation = ">2 $10 invalidate *1 $4 list"

func TestLongReplyStreamsFromASnapshotWithNoPushInside(t *testing.T) {
	f := newFixture(t)
	reader, writer := f.connect(), f.connect()
	writer.fillList()
	reader.send("CLIENT TRACKING ON").expect("+OK")
	reader.send("INCR n", "LRANGE list 0 -1", "EXISTS list").expect(fmt.Sprint(":1 *", longItems))

	writer.send("LSET list -1 changed", "DEL list").expect("+OK :1") // so the reader holds no lock
	if err := f.store.Reclaim(t.Context()); err != nil {
		t.Fatal(err)
	}
	if held := f.clients.All()[0].Backlog(); held > 2*longReplyBytes {
		t.Errorf("%d bytes of the reply are in memory", held)
	}
	reader.expectItems()
	reader.expect(invalidation + " :0")
}

func TestLongReplyInMultiSpillsAndSeesItsOwnWrites(t *testing.T) {
	f := newFixture(t)
	reader, writer := f.connect(), f.connect()
	writer.fillList()
	reader.send("MULTI", "RPUSH list last", "LRANGE list 0 -1", "INCR n", "EXEC").
		expect(fmt.Sprintf("+OK +QUEUED +QUEUED +QUEUED *3 :%d *%[1]d", longItems+1))

	writer.send("GET n", "DEL list").expect("$1 1 :1") // so it has committed and unlocked
	if held := f.clients.All()[0].Backlog(); held > 2*longReplyBytes {
		t.Errorf("%d bytes of the reply are in memory", held)
	}
	reader.expectItems()
	reader.expect("$4 last :1")
}

// A client that caches each reply, and reads again after each invalidation,
// would keep a stale value for ever if an invalidation came before its reply.
func TestInvalidationNeverOvertakesItsReply(t *testing.T) {
	const writes = 2000
	f := newFixture(t)
	reader, writer := f.connect(), f.connect()
	reader.send("SET list 0", "CLIENT TRACKING ON").expect("+OK +OK")
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for range writes {
			writer.send("INCR list").line()
		}
	})
	for {
		reader.send("GET list").expect("$")
		if reader.line() == fmt.Sprint(writes) {
			return
		}
		reader.expect(invalidation)
	}
}
