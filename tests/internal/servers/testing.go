package servers

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"cairn/tests/internal/wire"
)

// buildDir holds the server's binary from the first use of Cairn until Main ends.
var buildDir string

var buildOnce = sync.OnceValues(func() (_ Program, err error) {
	if err := statSources(); err != nil {
		return Program{}, err
	}
	if buildDir, err = os.MkdirTemp("", "cairn-build-"); err != nil {
		return Program{}, err
	}
	return BuildCairn(buildDir)
})

// Main is the TestMain of a package that uses [Cairn].
func Main(m *testing.M) {
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

// Cairn returns the server built from this checkout. It is built once for a test binary.
func Cairn(tb testing.TB) Program {
	tb.Helper()
	program, err := buildOnce()
	Must(tb, err)
	return program
}

// LiveRedis returns [Redis]. Without it the test is skipped, unless CI is true.
func LiveRedis(tb testing.TB) Program {
	tb.Helper()
	_ = os.Getenv("PATH") // so that `go test` does not reuse a skip once Redis is installed
	program, err := Redis()
	if err != nil && os.Getenv("CI") == "true" {
		tb.Fatal(err)
	} else if err != nil {
		tb.Skip(err)
	}
	return program
}

// Run starts the program for the length of a test, which fails if the server reports a data race.
func (p Program) Run(tb testing.TB) *Server {
	tb.Helper()
	s, err := p.Start()
	Must(tb, err)
	tb.Cleanup(func() {
		defer s.Close()
		if log := s.Log(); tb.Failed() || strings.Contains(log, "DATA RACE") {
			tb.Errorf("log of %s:\n%s", p.Path, log)
		}
	})
	return s
}

// Client is a connection whose failures end the test.
type Client struct {
	*wire.Conn
	tb testing.TB
}

// Connect opens a RESP2 connection for the length of a test.
func (s *Server) Connect(tb testing.TB) Client {
	tb.Helper()
	conn, err := wire.Dial(s.Addr, 2)
	Must(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	return Client{conn, tb}
}

// Call runs a command that has to succeed.
func (c Client) Call(args ...string) wire.Value {
	c.tb.Helper()
	reply, err := c.Must(args...)
	Must(c.tb, err)
	return reply
}

// Expect runs a command, if one is given, and checks the next reply against its notation.
func (c Client) Expect(want string, args ...string) {
	c.tb.Helper()
	if len(args) > 0 {
		if err := c.Send(args); err != nil {
			c.tb.Fatal(err)
		}
	}
	if got, err := c.Receive(); err != nil {
		c.tb.Fatalf("%.80q: %v", args, err)
	} else if got.String() != want {
		c.tb.Fatalf("%.80q:\n got %.500s\nwant %.500s", args, got, want)
	}
}

// Figure returns a numeric field of INFO.
func (c Client) Figure(field string) int64 {
	c.tb.Helper()
	text, err := c.Info("all", field)
	Must(c.tb, err)
	n, err := strconv.ParseInt(text, 10, 64)
	Must(c.tb, err)
	return n
}

// StopAndAudit stops Cairn and runs cairn check on its store, which finds what no
// client can see, such as a row that was left behind.
func (s *Server) StopAndAudit(tb testing.TB) {
	tb.Helper()
	Must(tb, s.Stop())
	if output, err := exec.CommandContext(tb.Context(), Cairn(tb).Path, "check", s.Dir).CombinedOutput(); err != nil {
		tb.Fatalf("cairn check: %v\n%s", err, output)
	}
}

// Must ends the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually waits until a condition holds, and ends the test if that takes two minutes.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited in vain until %s", what)
		}
	}
}
