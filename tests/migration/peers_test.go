// Package migration moves data between Cairn and real servers.
package migration

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// peer is a server that Cairn exchanges data with.
type peer struct {
	name       string
	variable   string // names its program; Redis 8.8 is found on PATH
	rdbVersion string
	view       view
	// misreplayed is a command whose log Redis 8.8, and so Cairn, applies to
	// another effect: Redis 6.2 lets a deleted entry be claimed.
	misreplayed string
}

var (
	latest = view{fieldDeadlines: true, functions: true, hidden: []string{"radix-tree-keys", "radix-tree-nodes"}}
	valkey = latest.without("idmp-duration", "idmp-maxsize", "pids-tracked", "iids-tracked", "iids-added",
		"iids-duplicates", "nacked-count", "lag") // older servers work out the lag in another way
	redis70 = view{functions: true, hidden: valkey.hidden}.without("active-time")
	redis62 = view{hidden: redis70.hidden}.without("max-deleted-entry-id", "entries-added",
		"recorded-first-entry-id", "entries-read")

	peers = []peer{
		{"redis-8.8", "", "14", latest, ""},
		{"redis-7.0", "CAIRN_TEST_REDIS_7_0", "10", redis70, ""},
		{"redis-6.2", "CAIRN_TEST_REDIS_6_2", "9", redis62, "XAUTOCLAIM"},
		{"valkey-9", "CAIRN_TEST_VALKEY_9", "80", valkey, ""},
	}
)

func withEachPeer(t *testing.T, test func(*testing.T, peer, servers.Program)) {
	t.Helper()
	servers.Cairn(t) // build it now, not while a stream's producers are expiring
	for _, p := range peers {
		t.Run(p.name, func(t *testing.T) {
			switch path := os.Getenv(p.variable); {
			case p.variable == "":
				test(t, p, servers.LiveRedis(t))
			case path == "":
				t.Skipf("set %s to the path of a %s server", p.variable, p.name)
			default:
				test(t, p, servers.Program{Path: path, Args: []string{"--bind", "127.0.0.1", "--save", ""}})
			}
		})
	}
}

const library = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)"

// filled starts a server that holds random data of every type.
func filled(t *testing.T, program servers.Program, tr *traffic) *servers.Server {
	t.Helper()
	s := program.Run(t)
	c := s.Connect(t)
	tr.send(t, c, 2500)
	_, err := c.Do("FUNCTION", "LOAD", library) // Redis 6.2 refuses it
	servers.Must(t, err)
	return s
}

// startedOn starts a server on a directory that prepare has filled.
func startedOn(t *testing.T, program servers.Program, prepare func(dir string)) *servers.Server {
	t.Helper()
	s := emptyDirectory(t, program)
	prepare(s.Dir)
	servers.Must(t, s.Launch())
	return s
}

// emptyDirectory returns a server that is ready to be launched for the first time.
func emptyDirectory(t *testing.T, program servers.Program) *servers.Server {
	t.Helper()
	s := program.Run(t)
	s.Kill()
	servers.Must(t, os.RemoveAll(s.Dir))
	servers.Must(t, os.Mkdir(s.Dir, 0o700))
	return s
}

func dumpOf(s *servers.Server) string { return filepath.Join(s.Dir, "dump.rdb") }

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	servers.Must(t, err)
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	servers.Must(t, os.WriteFile(path, data, 0o600))
}

// run runs a program that has to succeed, and returns what it printed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// refused runs cairn, which has to fail and say each of the reasons.
func refused(t *testing.T, args []string, reasons ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), servers.Cairn(t).Path, args...).CombinedOutput()
	for _, reason := range reasons {
		if err == nil || !strings.Contains(string(output), reason) {
			t.Fatalf("cairn %q should fail with %q, but: %v\n%s", args, reason, err, output)
		}
	}
}

func hostPort(s *servers.Server) (host, port string) {
	host, port, _ = net.SplitHostPort(s.Addr)
	return host, port
}

func info(t *testing.T, c servers.Client, section, field string) string {
	t.Helper()
	value, err := c.Info(section, field)
	servers.Must(t, err)
	return value
}
