// Package server puts Cairn together: it opens the store, gives each feature
// its place in the dispatcher, and serves connections until it is told to stop.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"

	"cairn/config"
	"cairn/engine"
	"cairn/server/admin"
	"cairn/server/client"
	"cairn/server/dispatch"
	"cairn/server/info"
	"cairn/server/pubsub"
)

// Version is Cairn's version. A release build sets it with -ldflags.
var Version = "0.1.0"

// Server is one running Cairn.
type Server struct {
	config     *config.Live
	log        *slog.Logger
	store      *engine.Store
	clients    *client.Registry
	dispatcher *dispatch.Dispatcher
	hub        *pubsub.Hub
	admin      *admin.Admin
	info       info.Registry

	// What features leave for the server: the TLS settings of tls-port, jobs to
	// run until the context ends, and what CONFIG RESETSTAT calls.
	tlsConfig  *tls.Config
	jobs       []func(context.Context)
	resetStats []func()

	listeners []net.Listener
	// stopping ends when the server begins to stop, and shutdown ends it.
	stopping context.Context
	shutdown context.CancelFunc
	running  sync.WaitGroup
}

// New opens the store and binds the listeners. The caller must call Serve.
func New(live *config.Live, log *slog.Logger) (*Server, error) {
	store, err := engine.Open(StoreOptions(live.Load(), log))
	if err != nil {
		return nil, err
	}
	s, err := NewOn(store, live, log)
	if err == nil {
		s.limitHeap()
	}
	return s, err
}

// NewOn is New for a store that is already open, which the server takes over.
// It leaves the process's heap to the caller.
func NewOn(store *engine.Store, live *config.Live, log *slog.Logger) (*Server, error) {
	s := newServer(store, live, log)
	// Access control comes after the others, so that it knows every command.
	return s.setUp(
		s.addSettings, s.addMessaging, s.addAdministration, s.addScripting, s.addMoving, s.addAccess, s.addPausing, s.listen, s.listenHTTP,
	)
}

func newServer(store *engine.Store, live *config.Live, log *slog.Logger) *Server {
	s := &Server{config: live, log: log, store: store, clients: client.NewRegistry(store, log)}
	s.dispatcher = dispatch.New(store, s.clients, log)
	s.stopping, s.shutdown = context.WithCancel(context.Background())
	return s
}

// setUp runs the steps in order. If one fails, it closes the store.
func (s *Server) setUp(steps ...func() error) (*Server, error) {
	for _, step := range steps {
		if err := step(); err != nil {
			s.closeListeners()
			return nil, errors.Join(err, s.store.Close())
		}
	}
	return s, nil
}

// Serve serves clients until ctx ends or one of them sends SHUTDOWN, and then
// closes the store.
func (s *Server) Serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.shutdown)()
	var accepting sync.WaitGroup
	for _, listener := range s.listeners {
		accepting.Go(func() { s.accept(listener) })
	}
	for _, job := range append(s.jobs, s.dropIdleClients) {
		s.running.Go(func() { job(s.stopping) })
	}
	<-s.stopping.Done()
	s.closeListeners()
	accepting.Wait()
	s.dismissClients()
	return s.store.Close()
}

// Healthy returns once a write has reached the log, so that a watchdog notices
// a disk that hangs.
func (s *Server) Healthy() error {
	if err := s.stopping.Err(); err != nil {
		return errors.New("the server is stopping")
	}
	s.store.Probe()
	return nil
}
