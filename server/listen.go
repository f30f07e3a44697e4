package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"

	"cairn/server/client"
)

func (s *Server) listen() error {
	cfg := s.config.Load()
	if err := errors.Join(s.listenTCP(cfg.Port, nil), s.listenTCP(cfg.TLS.Port, s.tlsConfig)); err != nil {
		return err
	}
	if cfg.UnixSocket != "" {
		if err := s.listenUnix(cfg.UnixSocket, cfg.UnixSocketPerm); err != nil {
			return err
		}
	}
	if len(s.listeners) == 0 {
		return errors.New("there is nowhere to listen: set port, tls-port or unixsocket")
	}
	return nil
}

func (s *Server) listenTCP(port int, secure *tls.Config) error {
	if port == 0 {
		return nil
	}
	for _, address := range s.config.Load().Bind {
		network, endpoint := address.Endpoint(port)
		listener, err := new(net.ListenConfig).Listen(s.stopping, network, endpoint)
		if err != nil && address.Optional && !errors.Is(err, syscall.EADDRINUSE) {
			s.log.Debug("Skipping an optional address", "cause", err)
			continue
		} else if err != nil {
			return err
		}
		if listener = (keepAliveListener{listener, s}); secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		s.listeners = append(s.listeners, listener)
		s.log.Info("Listening", "address", listener.Addr().String(), "tls", secure != nil)
	}
	return nil
}

func (s *Server) listenUnix(path string, perm fs.FileMode) error {
	// A socket is left behind by a crash. Anything else there is not ours.
	if stale, err := os.Lstat(path); err == nil && stale.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(s.stopping, "unix", path)
	if err != nil {
		return err
	}
	s.listeners = append(s.listeners, listener)
	s.log.Info("Listening", "address", path)
	if perm == 0 {
		return nil
	}
	return os.Chmod(path, perm)
}

// keepAliveListener gives each connection the tcp-keepalive of the moment.
type keepAliveListener struct {
	net.Listener
	server *Server
}

func (l keepAliveListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		idle := l.server.config.Load().TCPKeepAlive
		probes := net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3}
		_ = tcp.SetKeepAliveConfig(probes) // it fails if the peer has gone, which a read will show
	}
	return conn, err
}

func (s *Server) closeListeners() {
	for _, listener := range s.listeners {
		_ = listener.Close() // nothing can be done about it
	}
}

func (s *Server) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			s.log.Warn("Could not accept a connection", "cause", err)
			time.Sleep(100 * time.Millisecond) // most likely out of file descriptors
			continue
		}
		c, err := s.clients.Add(conn)
		if err != nil {
			go refuse(conn, err)
			continue
		}
		s.running.Go(func() {
			defer s.clients.Remove(c)
			s.dispatcher.Serve(c)
		})
	}
}

func refuse(conn net.Conn, cause error) {
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = fmt.Fprintf(conn, "-ERR %v\r\n", cause)
	_ = conn.Close()
}

// shutdownGrace is how long clients have to finish, and take their last replies.
const shutdownGrace = 2 * time.Second

// dismissClients lets each client finish the batch that it is running, and
// waits for the clients and the jobs to end.
func (s *Server) dismissClients() {
	clients := s.clients.All()
	for _, c := range clients {
		c.Dismiss()
	}
	impatient := time.AfterFunc(shutdownGrace, func() {
		s.store.Hurry()
		for _, c := range clients {
			c.Kill()
		}
	})
	defer impatient.Stop()
	s.running.Wait()
}

func (s *Server) dropIdleClients(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			timeout := s.config.Load().Timeout
			for _, c := range s.clients.All() {
				// This comes first, or a client served meanwhile would be dropped for the time that it waited.
				waiting := c.Has(client.Blocked | client.Subscribed | client.Monitor)
				if idle := c.Idle(now); timeout != 0 && idle > timeout && !waiting {
					c.Kill()
				} else if idle > time.Second {
					c.Rest()
				}
			}
		}
	}
}
