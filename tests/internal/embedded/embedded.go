// Package embedded runs a whole server inside a test, on a disk and a clock
// that the test controls.
package embedded

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"cairn/config"
	"cairn/engine"
	"cairn/server"
	"cairn/tests/internal/servers"
)

// Dir is where the store lies on its filesystem.
const Dir = "store"

// Epoch is the time at which a Clock begins.
const Epoch engine.Millis = 1_800_000_000_000

// Clock is a time that only the test moves. The zero value stands at Epoch.
type Clock struct{ elapsed atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return time.UnixMilli(Epoch + c.elapsed.Load()) }

// Advance moves the clock, backwards if by is negative.
func (c *Clock) Advance(by time.Duration) { c.elapsed.Add(by.Milliseconds()) }

// Server is a server that is listening on a loopback port.
type Server struct {
	Store *engine.Store
	Addr  string

	stop   context.CancelFunc
	served chan error
}

// Start opens the store in Dir of options.FS with the least memory, so that a
// little data is enough to flush and compact, and serves it.
func Start(options engine.Options) (*Server, error) {
	options.Dir, options.MemoryBytes = Dir, 32<<20
	if options.Clock == nil {
		options.Clock = new(Clock).Now
	}
	if options.Fatal == nil {
		options.Fatal = func(err error) { log.Fatal("the server stopped: ", err) }
	}
	for {
		if s, err := start(options); !errors.Is(err, syscall.EADDRINUSE) {
			return s, err
		}
	}
}

func start(options engine.Options) (*Server, error) {
	store, err := engine.Open(options)
	if err != nil {
		return nil, err
	}
	port, portErr := servers.FreePort()
	cfg, err := config.Load([]string{"--port", port, "--bind", "127.0.0.1", "--notify-keyspace-events", "KEA"})
	if portErr != nil || err != nil {
		return nil, errors.Join(portErr, err, store.Close())
	}
	srv, err := server.NewOn(store, config.NewLive(cfg), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{Store: store, Addr: "127.0.0.1:" + port, stop: stop, served: make(chan error, 1)}
	go func() { s.served <- srv.Serve(ctx) }()
	return s, nil
}

// MustStart is Start for a store that has to open.
func MustStart(tb testing.TB, options engine.Options) *Server {
	tb.Helper()
	s, err := Start(options)
	servers.Must(tb, err)
	return s
}

// Connect opens a RESP2 connection for the length of a test.
func (s *Server) Connect(tb testing.TB) servers.Client {
	tb.Helper()
	return (&servers.Server{Addr: s.Addr}).Connect(tb)
}

// Stop stops the server cleanly.
func (s *Server) Stop() error {
	s.stop()
	return <-s.served
}

// Finish audits the store and stops the server, and fails the test unless both succeed.
func (s *Server) Finish(tb testing.TB) {
	tb.Helper()
	if err := errors.Join(s.Store.Audit(context.Background(), nil), s.Stop()); err != nil {
		tb.Fatal(err)
	}
}
