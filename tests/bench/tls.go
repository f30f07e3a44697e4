package main

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"

	"cairn/tests/internal/servers"
)

// tlsEndpoint is a loopback port and a self-signed certificate, which the servers use in turn.
type tlsEndpoint struct {
	addr       string
	serverArgs []string
	config     *tls.Config
}

// newTLSEndpoint keeps the certificate and its key in dir.
func newTLSEndpoint(dir string) (*tlsEndpoint, error) {
	const host = "127.0.0.1"
	identity, err := servers.Issue(dir, "bench", nil)
	if err != nil {
		return nil, err
	}
	port, err := servers.FreePort()
	if err != nil {
		return nil, err
	}
	trusted, file := x509.NewCertPool(), identity.File
	trusted.AddCert(identity.Leaf)
	return &tlsEndpoint{
		addr:       net.JoinHostPort(host, port),
		serverArgs: []string{"--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"},
		config:     &tls.Config{RootCAs: trusted, ServerName: host},
	}, nil
}

func (e *tlsEndpoint) client(socket *os.File) *tls.Conn {
	return tls.Client(fileConn{socket}, e.config)
}

// fileConn passes a socket off as the net.Conn that crypto/tls asks for.
type fileConn struct{ *os.File }

func (fileConn) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (fileConn) RemoteAddr() net.Addr { return &net.TCPAddr{} }
