package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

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
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "bench"}, NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.ParseIP(host)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	port, err := servers.FreePort()
	if err != nil {
		return nil, err
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...)
	trusted, file := x509.NewCertPool(), filepath.Join(dir, "server.pem")
	trusted.AppendCertsFromPEM(both)
	return &tlsEndpoint{
		addr:       net.JoinHostPort(host, port),
		serverArgs: []string{"--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no"},
		config:     &tls.Config{RootCAs: trusted, ServerName: host},
	}, os.WriteFile(file, both, 0o600)
}

func (e *tlsEndpoint) client(socket *os.File) *tls.Conn {
	return tls.Client(fileConn{socket}, e.config)
}

// fileConn passes a socket off as the net.Conn that crypto/tls asks for.
type fileConn struct{ *os.File }

func (fileConn) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (fileConn) RemoteAddr() net.Addr { return &net.TCPAddr{} }
