package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"cairn/server/metrics"
)

// listenHTTP binds the listener for metrics and the health check, if it is wanted.
func (s *Server) listenHTTP() error {
	address := s.config.Load().MetricsAddress
	if address == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(s.stopping, "tcp", address)
	if err != nil {
		return err
	}
	s.log.Info("Serving metrics", "address", listener.Addr().String())
	web := &http.Server{
		Handler: metrics.Handler(s.admin, s.Healthy), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	s.jobs = append(s.jobs, func(ctx context.Context) {
		go func() { _ = web.Serve(listener) }() // it ends with Shutdown
		<-ctx.Done()
		_ = web.Shutdown(context.WithoutCancel(ctx)) // handlers must end before the store closes
	})
	return nil
}
