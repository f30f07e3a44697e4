package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"

	"cairn/config"
	"cairn/engine"
	"cairn/server/importer"
	"cairn/server/migrate"
	"cairn/server/replica"
	"cairn/server/snapshot"
	"cairn/server/tlsconfig"
)

// addMoving adds the ways in which data comes from Redis and goes back.
func (s *Server) addMoving() error {
	importer.WarnIfIgnored(s.store, s.config.Load(), s.log)

	table := s.dispatcher.Table
	table.Add("generic", migrate.Commands(s.stopping, s.store, s.dialPeer))

	saver := snapshot.NewSaver(s.stopping, s.store, s.config, s.log)
	table.Add("server", saver.Commands())
	s.info.Add("Persistence", saver.Describe)

	follower := &replica.Replica{
		Config: s.config, Log: s.log, Store: s.store, Clients: s.clients, Dispatcher: s.dispatcher,
		Dial: s.dialPeer,
	}
	s.info.Add("Replication", follower.Describe)
	s.jobs = append(s.jobs, saver.Run, follower.Run)
	return follower.Install()
}

// dialPeer connects to another server, over TLS if tls-replication says so.
func (s *Server) dialPeer(ctx context.Context, address string) (net.Conn, error) {
	settings := s.config.Load().TLS
	if !settings.Replication {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	host, _, _ := net.SplitHostPort(address)
	secure, err := tlsconfig.Client(settings, host)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{Config: secure}).DialContext(ctx, "tcp", address)
}

// openOffline opens a store with the commands that work on data, and no
// listener. The caller closes the store.
func openOffline(cfg *config.Config, options engine.Options) (importer.Target, error) {
	store, err := engine.Open(options)
	if err != nil {
		return importer.Target{}, err
	}
	s := newServer(store, config.NewLive(cfg), options.Log)
	s.limitHeap()
	if _, err := s.setUp(s.addSettings, s.addMessaging, s.addScripting); err != nil {
		return importer.Target{}, err
	}
	return importer.Target{Store: store, Dispatcher: s.dispatcher}, nil
}

// NewImport returns an import into the store that the settings name.
func NewImport(cfg *config.Config, log *slog.Logger) importer.Import {
	return importer.Import{
		Options: StoreOptions(cfg, log),
		Keep:    []string{replica.OverruledMeta}, // or a forgotten setting would replace what was imported
		Open:    func(options engine.Options) (importer.Target, error) { return openOffline(cfg, options) },
	}
}
