package migration

import (
	"os/exec"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

// tlsSettings makes a certificate that is its own authority.
func tlsSettings(t *testing.T) []string {
	t.Helper()
	identity, err := servers.Issue(t.TempDir(), "test", nil)
	servers.Must(t, err)
	return []string{"--tls-cert-file", identity.File, "--tls-key-file", identity.File, "--tls-ca-cert-file", identity.File}
}

func TestFollowsOverTLS(t *testing.T) {
	redis := servers.LiveRedis(t)
	if help, _ := exec.CommandContext(t.Context(), "redis-cli", "--help").CombinedOutput(); !strings.Contains(string(help), "--tls") {
		t.Skip("this Redis was built without TLS")
	}
	port, err := servers.FreePort()
	servers.Must(t, err)
	trusted := tlsSettings(t)
	c := asSource(redis).With(trusted...).With("--tls-port", port).Run(t).Connect(t)
	c.Call("SET", "k", "v")
	replica := servers.Cairn(t).With("--tls-replication", "yes", "--replicaof", "127.0.0.1", port)

	stranger := replica.With(tlsSettings(t)...).Run(t).Connect(t)
	servers.Eventually(t, "the refusal is reported", func() bool { return strings.Contains(stranger.Call("INFO", "replication").Text, "x509") })

	s := replica.With(trusted...).Run(t)
	caughtUp(t, c, 1)
	s.Connect(t).Expect(`"v"`, "GET", "k")
}
