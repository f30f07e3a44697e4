package main

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"

	"cairn/tests/internal/servers"
)

const tlsHost = "127.0.0.1"

// tlsEndpoint is a self-signed certificate, and the ports on which servers offer it.
type tlsEndpoint struct {
	file   string
	config *tls.Config
	addrs  map[string]string // by a server's plain address
}

// newTLSEndpoint keeps the certificate and its key in dir.
func newTLSEndpoint(dir string) (*tlsEndpoint, error) {
	identity, err := servers.Issue(dir, "bench", nil)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(identity.Leaf)
	return &tlsEndpoint{identity.File, &tls.Config{RootCAs: trusted, ServerName: tlsHost}, map[string]string{}}, nil
}

// start starts a server that also listens for TLS.
func (e *tlsEndpoint) start(program servers.Program) (*servers.Server, error) {
	port, err := servers.FreePort()
	if err != nil {
		return nil, err
	}
	server, err := program.With("--tls-port", port, "--tls-cert-file", e.file, "--tls-key-file", e.file, "--tls-auth-clients", "no").Start()
	if err == nil {
		e.addrs[server.Addr] = net.JoinHostPort(tlsHost, port)
	}
	return server, err
}

func (e *tlsEndpoint) client(socket *os.File) *tls.Conn {
	return tls.Client(fileConn{socket}, e.config)
}

// fileConn passes a socket off as the net.Conn that crypto/tls asks for.
type fileConn struct{ *os.File }

func (fileConn) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (fileConn) RemoteAddr() net.Addr { return &net.TCPAddr{} }
