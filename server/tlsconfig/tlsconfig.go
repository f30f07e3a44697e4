// Package tlsconfig turns the tls-* settings into configurations for
// crypto/tls. A setting that cannot be honoured is an error.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"cairn/config"
)

// Server returns the configuration for the TLS listeners. Setting any tls-*
// value reads the files again for new connections, or is refused if they are bad.
func Server(live *config.Live) (*tls.Config, error) {
	var current atomic.Pointer[tls.Config]
	load := func(c *config.Config) error {
		loaded, err := forServer(c.TLS)
		if err == nil {
			current.Store(loaded)
		}
		return err
	}
	if err := load(live.Load()); err != nil {
		return nil, err
	}
	live.OnChange(func(old, next *config.Config) error {
		if !next.SetSince(old, "tls-") {
			return nil
		}
		if err := load(next); err != nil {
			return fmt.Errorf("Unable to update TLS configuration: %w", err)
		}
		return nil
	})
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil },
	}, nil
}

var clientAuth = map[string]tls.ClientAuthType{
	"yes":      tls.RequireAndVerifyClientCert,
	"optional": tls.VerifyClientCertIfGiven,
	"no":       tls.NoClientCert,
}

func forServer(s config.TLS) (*tls.Config, error) {
	c, err := algorithms(s)
	if err != nil {
		return nil, err
	}
	if c.Certificates, err = keyPair(s.CertFile, s.KeyFile, s.KeyFilePass); err != nil {
		return nil, fmt.Errorf("tls-cert-file, tls-key-file: %w", err)
	}
	if c.ClientCAs, err = authorities(s); err != nil {
		return nil, err
	}
	c.SessionTicketsDisabled = !s.SessionCaching
	c.ClientAuth = clientAuth[s.AuthClients]
	// With no pool, crypto/tls would let in any certificate from a public authority.
	if c.ClientAuth != tls.NoClientCert && c.ClientCAs == nil {
		return nil, errors.New("tls-auth-clients needs tls-ca-cert-file or tls-ca-cert-dir; set it to no if clients have no certificates")
	}
	return c, nil
}

// Client returns the configuration for a connection to another server on host.
// As in Redis, a certificate from a configured authority is good for any host
// name. With no authority configured, the system's are used and the name must match.
func Client(s config.TLS, host string) (*tls.Config, error) {
	c, err := algorithms(s)
	if err != nil {
		return nil, err
	}
	c.ServerName = host
	switch {
	case s.ClientCertFile != "":
		c.Certificates, err = keyPair(s.ClientCertFile, s.ClientKeyFile, s.ClientKeyFilePass)
	case s.CertFile != "":
		c.Certificates, err = keyPair(s.CertFile, s.KeyFile, s.KeyFilePass)
	}
	if err != nil {
		return nil, fmt.Errorf("TLS client certificate: %w", err)
	}
	roots, err := authorities(s)
	if roots != nil {
		c.InsecureSkipVerify = true // VerifyConnection checks the chain instead
		c.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	return c, err
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}

func keyPair(certFile, keyFile, passphrase string) ([]tls.Certificate, error) {
	if certFile == "" || keyFile == "" {
		return nil, errors.New("both a certificate and a key are needed")
	}
	if passphrase != "" {
		return nil, errors.New("encrypted keys are not supported: decrypt the key with `openssl pkey` and remove the -pass setting")
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	return []tls.Certificate{pair}, err
}

// authorities returns the configured authorities, or nil if there are none.
func authorities(s config.TLS) (*x509.CertPool, error) {
	if s.CACertFile == "" && s.CACertDir == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if s.CACertFile != "" {
		if err := addFile(pool, s.CACertFile); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-file: %w", err)
		}
	}
	if s.CACertDir != "" {
		if err := addDirectory(pool, s.CACertDir); err != nil {
			return nil, fmt.Errorf("tls-ca-cert-dir: %w", err)
		}
	}
	return pool, nil
}

func addFile(pool *x509.CertPool, path string) error {
	pem, err := os.ReadFile(path)
	if err == nil && !pool.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no PEM certificate", path)
	}
	return err
}

// addDirectory trusts what OpenSSL would: only the files that `openssl rehash`
// names, and not any certificate that happens to lie in the directory.
func addDirectory(pool *x509.CertPool, dir string) error {
	names, err := fs.Glob(os.DirFS(dir), "????????.[0-9]")
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("%s holds no hashed certificate: run `openssl rehash` on it", dir)
	}
	for _, name := range names {
		err = errors.Join(err, addFile(pool, filepath.Join(dir, name)))
	}
	return err
}
