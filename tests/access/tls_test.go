package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"cairn/config"
	"cairn/server/tlsconfig"
	"cairn/tests/internal/servers"
)

// identity is a certificate and its key, in memory and in one PEM file.
type identity struct {
	tls.Certificate
	file string
}

// issue makes a certificate, or with no issuer an authority.
func issue(t *testing.T, name string, issuer *identity) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &identity{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...)
	pair, err := tls.X509KeyPair(both, both)
	check(t, err)
	return &identity{pair, writeFile(t, filepath.Join(t.TempDir(), name+".pem"), string(both))}
}

type tlsServer struct {
	*servers.Server
	tlsAddr         string
	authority, cert *identity
}

func startTLS(t *testing.T, args ...string) tlsServer {
	authority := issue(t, "authority", nil)
	cert := issue(t, "first", authority)
	port, err := servers.FreePort()
	check(t, err)
	program := servers.Cairn(t).With("--tls-port", port, "--tls-cert-file", cert.file, "--tls-key-file", cert.file, "--tls-ca-cert-file", authority.file)
	return tlsServer{program.With(args...).Run(t), "127.0.0.1:" + port, authority, cert}
}

// whoami connects over TLS, and returns its user and the name on the server's certificate.
func (s tlsServer) whoami(t *testing.T, client *identity) (user, server string, err error) {
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AddCert(s.authority.Leaf)
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		server = state.PeerCertificates[0].Subject.CommonName
		return nil
	}
	if client != nil {
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificate, nil }
	}
	conn := redis.NewClient(&redis.Options{Addr: s.tlsAddr, TLSConfig: settings, MaxRetries: -1})
	defer conn.Close()
	user, err = conn.Do(t.Context(), "ACL", "WHOAMI").Text()
	return user, server, err
}

func TestClientCertificates(t *testing.T) {
	s := startTLS(t)
	admin := s.Connect(t)
	signed, foreign := issue(t, "app", s.authority), issue(t, "app", issue(t, "authority", nil))
	for mode, admitted := range map[string]map[*identity]bool{
		"yes":      {signed: true, foreign: false, nil: false},
		"optional": {signed: true, foreign: false, nil: true},
		"no":       {signed: true, foreign: true, nil: true},
	} {
		admin.Call("CONFIG", "SET", "tls-auth-clients", mode)
		for client, want := range admitted {
			if _, _, err := s.whoami(t, client); (err == nil) != want {
				t.Errorf("tls-auth-clients %s, signed %t, foreign %t: error %v", mode, client == signed, client == foreign, err)
			}
		}
	}
}

func TestCertificateLogsItsUserIn(t *testing.T) {
	s := startTLS(t, "--tls-auth-clients-user", "CN", "--user", "app on +@all", "--user", "retired off +@all")
	for name, want := range map[string]string{"app": "app", "retired": "default", "unknown": "default"} {
		if user, _, err := s.whoami(t, issue(t, name, s.authority)); err != nil || user != want {
			t.Errorf("%s became %q, %v; want %s", name, user, err, want)
		}
	}
}

func TestCertificateReload(t *testing.T) {
	s := startTLS(t, "--tls-auth-clients", "no")
	admin := s.Connect(t)
	expectServer := func(want string) {
		t.Helper()
		if _, got, err := s.whoami(t, nil); err != nil || got != want {
			t.Fatalf("the server is %q, %v; want %s", got, err, want)
		}
	}

	writeFile(t, s.cert.file, "not a certificate")
	if _, err := admin.Must("CONFIG", "SET", "tls-cert-file", s.cert.file); err == nil || !strings.Contains(err.Error(), "Unable to update TLS") {
		t.Errorf("loading a bad file: %v", err)
	}
	admin.Call("CONFIG", "SET", "timeout", "0")
	expectServer("first")

	writeFile(t, s.cert.file, readFile(t, issue(t, "second", s.authority).file))
	admin.Call("CONFIG", "SET", "tls-cert-file", s.cert.file)
	expectServer("second")
}

func TestOutgoingConnectionsCheckTheAuthority(t *testing.T) {
	s := startTLS(t)
	for authority, trusted := range map[string]bool{s.authority.file: true, issue(t, "other", nil).file: false, "": false} {
		settings, err := tlsconfig.Client(config.TLS{CertFile: s.cert.file, KeyFile: s.cert.file, CACertFile: authority}, "127.0.0.1")
		check(t, err)
		conn, err := tls.Dial("tcp", s.tlsAddr, settings)
		if err == nil {
			conn.Close()
		}
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); (err == nil) != trusted || unknown == trusted {
			t.Errorf("trusting %q: error %v", authority, err)
		}
	}
}
