package client

import (
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
	"cairn/server/resp"
)

// onPipe runs test on a simulated clock, with a client whose peer has no buffer.
func onPipe(t *testing.T, limits Limits, test func(t *testing.T, c *Client, peer net.Conn)) {
	store, err := engine.Open(engine.Options{Dir: t.TempDir(), FS: vfs.NewMem(), Idle: true})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		registry := NewRegistry(store, slog.New(slog.DiscardHandler))
		limits.Input = resp.Limits{BulkBytes: 1 << 20, BufferBytes: 1 << 20}
		registry.SetLimits(limits)
		peer, conn := net.Pipe()
		c := registry.newClient(conn)
		defer c.Kill()
		c.in.Limits = c.inputLimits()
		test(t, c, peer)
	})
	if err := store.Close(); err != nil {
		t.Error(err)
	}
}

func TestSoftLimitIsForABacklogThatLasts(t *testing.T) {
	onPipe(t, Limits{Normal: OutputLimit{SoftBytes: 100, SoftFor: time.Minute}}, func(t *testing.T, c *Client, peer net.Conn) {
		message := make([]byte, 100)
		for range 3 {
			c.Push(message, 0)
			time.Sleep(50 * time.Second)
			if _, err := io.ReadFull(peer, message); err != nil {
				t.Fatal("a client that has kept up was dropped:", err)
			}
			time.Sleep(time.Second)
		}
		c.Push(message, 0)
		if time.Sleep(61 * time.Second); !c.Has(Closing) {
			t.Error("a client that has stopped reading is still there")
		}
	})
}

func TestClientThatIsHeldBackIsIdleUnlessItSends(t *testing.T) {
	for _, state := range []Flags{0, Running} {
		onPipe(t, Limits{}, func(t *testing.T, c *Client, peer net.Conn) {
			expectIdle := func(want time.Duration) {
				t.Helper()
				if synctest.Wait(); c.Idle(time.Now()) != want {
					t.Errorf("in state %d it has been idle for %v, want %v", state, c.Idle(time.Now()), want)
				}
			}
			c.Set(state, true)
			c.Reply(make([]byte, 2*ownBacklogBytes), 0)
			go c.Pace()
			time.Sleep(time.Minute)
			expectIdle(time.Minute)
			if _, err := io.WriteString(peer, "PING"); err != nil {
				t.Fatal(err)
			}
			expectIdle(0)
		})
	}
}

func TestPushForAStateThatHasEndedIsDropped(t *testing.T) {
	onPipe(t, Limits{}, func(t *testing.T, c *Client, _ net.Conn) {
		for _, subscribed := range []bool{true, false} {
			c.Set(Subscribed, subscribed)
			c.PushWhile(Subscribed, []byte("x"), 0)
			if c.Backlog() != 1 {
				t.Errorf("%d messages are queued, want only the first", c.Backlog())
			}
		}
	})
}

func TestStallIsTimedFromTheLastProgress(t *testing.T) {
	onPipe(t, Limits{}, func(t *testing.T, c *Client, peer net.Conn) {
		for range 4 * ownBacklogBytes / segmentBytes {
			c.Reply(make([]byte, segmentBytes), 0)
		}
		go func() { _ = c.Drain() }()
		time.Sleep(10 * time.Second)
		if _, err := io.CopyN(io.Discard, peer, 2*segmentBytes); err != nil {
			t.Fatal(err)
		}
		if time.Sleep(stallTimeout - time.Second); c.Has(Closing) {
			t.Error("the client was dropped early")
		}
		if time.Sleep(2 * time.Second); !c.Has(Closing) {
			t.Error("the client is still there")
		}
	})
}

func TestDrainEndsOnceTheBacklogIsSmall(t *testing.T) {
	onPipe(t, Limits{}, func(t *testing.T, c *Client, peer net.Conn) {
		for range 2 * ownBacklogBytes / segmentBytes {
			c.Reply(make([]byte, segmentBytes), 0)
		}
		go func() { _, _ = io.CopyN(io.Discard, peer, ownBacklogBytes) }()
		start := time.Now()
		if err := c.Drain(); err != nil || time.Since(start) != 0 {
			t.Errorf("it ended after %v of simulated time, with the error %v", time.Since(start), err)
		}
	})
}
