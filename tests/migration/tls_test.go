package migration

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
)

// tlsSettings makes a certificate that is its own authority.
func tlsSettings(t *testing.T) []string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	write(t, certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	write(t, keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return []string{"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-ca-cert-file", certFile}
}

func TestFollowsOverTLS(t *testing.T) {
	redis := servers.LiveRedis(t)
	if help, _ := exec.CommandContext(t.Context(), "redis-cli", "--help").CombinedOutput(); !strings.Contains(string(help), "--tls") {
		t.Skip("this Redis was built without TLS")
	}
	port, err := servers.FreePort()
	check(t, err)
	trusted := tlsSettings(t)
	c := asSource(redis).With(trusted...).With("--tls-port", port).Run(t).Connect(t)
	c.Call("SET", "k", "v")
	replica := servers.Cairn(t).With("--tls-replication", "yes", "--replicaof", "127.0.0.1", port)

	stranger := replica.With(tlsSettings(t)...).Run(t).Connect(t)
	eventually(t, "the refusal", func() bool { return strings.Contains(stranger.Call("INFO", "replication").Text, "x509") })

	s := replica.With(trusted...).Run(t)
	caughtUp(t, c, 1)
	s.Connect(t).Expect(`"v"`, "GET", "k")
}
