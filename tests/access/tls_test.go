package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"cairn/config"
	"cairn/server/tlsconfig"
	"cairn/tests/internal/servers"
)

func issue(t *testing.T, name string, issuer *servers.Identity) *servers.Identity {
	t.Helper()
	identity, err := servers.Issue(t.TempDir(), name, issuer)
	servers.Must(t, err)
	return identity
}

type tlsServer struct {
	*servers.Server
	tlsAddr         string
	authority, cert *servers.Identity
}

func startTLS(t *testing.T, args ...string) tlsServer {
	authority := issue(t, "authority", nil)
	cert := issue(t, "first", authority)
	port, err := servers.FreePort()
	servers.Must(t, err)
	program := servers.Cairn(t).With("--tls-port", port, "--tls-cert-file", cert.File, "--tls-key-file", cert.File, "--tls-ca-cert-file", authority.File)
	return tlsServer{program.With(args...).Run(t), "127.0.0.1:" + port, authority, cert}
}

// whoami connects over TLS, and returns its user and the name on the server's certificate.
func (s tlsServer) whoami(t *testing.T, client *servers.Identity) (user, server string, err error) {
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AddCert(s.authority.Leaf)
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		server = state.PeerCertificates[0].Subject.CommonName
		return nil
	}
	if client != nil {
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificate, nil }
	}
	conn := redis.NewClient(&redis.Options{Addr: s.tlsAddr, TLSConfig: settings, MaxRetries: -1, DialTimeout: time.Minute, ReadTimeout: time.Minute})
	defer conn.Close()
	user, err = conn.Do(t.Context(), "ACL", "WHOAMI").Text()
	return user, server, err
}

func TestClientCertificates(t *testing.T) {
	s := startTLS(t)
	admin := s.Connect(t)
	signed, foreign := issue(t, "app", s.authority), issue(t, "app", issue(t, "authority", nil))
	for mode, admitted := range map[string]map[*servers.Identity]bool{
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

	writeFile(t, s.cert.File, "not a certificate")
	if _, err := admin.Must("CONFIG", "SET", "tls-cert-file", s.cert.File); err == nil || !strings.Contains(err.Error(), "Unable to update TLS") {
		t.Errorf("loading a bad file: %v", err)
	}
	admin.Call("CONFIG", "SET", "timeout", "0")
	expectServer("first")

	writeFile(t, s.cert.File, readFile(t, issue(t, "second", s.authority).File))
	admin.Call("CONFIG", "SET", "tls-cert-file", s.cert.File)
	expectServer("second")
}

func TestOutgoingConnectionsCheckTheAuthority(t *testing.T) {
	s := startTLS(t)
	for authority, trusted := range map[string]bool{s.authority.File: true, issue(t, "other", nil).File: false, "": false} {
		settings, err := tlsconfig.Client(config.TLS{CertFile: s.cert.File, KeyFile: s.cert.File, CACertFile: authority}, "127.0.0.1")
		servers.Must(t, err)
		conn, err := tls.Dial("tcp", s.tlsAddr, settings)
		if err == nil {
			conn.Close()
		}
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); (err == nil) != trusted || unknown == trusted {
			t.Errorf("trusting %q: error %v", authority, err)
		}
	}
}
