// Package operations tests what an operator relies on: monitoring, backups, and
// the bounds on clients, memory and disk.
package operations

import (
	"strconv"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestMain(m *testing.M) { servers.Main(m) }

func start(t *testing.T, args ...string) *servers.Server {
	t.Helper()
	return servers.Cairn(t).With(args...).Run(t)
}

func key(i int) string { return "key:" + strconv.Itoa(i) }

// repeat runs command(i) for each i in [from, to), in pipelines. It stops after
// the first with an error reply, and returns that and its i, or else "" and to.
func repeat(t *testing.T, c servers.Client, from, to int, command func(i int) []string) (refusal string, at int) {
	t.Helper()
	for ; from < to; from += 100 {
		var commands [][]string
		for i := from; i < min(from+100, to); i++ {
			commands = append(commands, command(i))
		}
		replies, err := c.Pipeline(commands...)
		servers.Must(t, err)
		for i, reply := range replies {
			if reply.Kind == wire.Error || reply.Kind == wire.Closed {
				return reply.String(), from + i
			}
		}
	}
	return "", to
}

// mustRepeat is repeat for commands that have to succeed.
func mustRepeat(t *testing.T, c servers.Client, from, to int, command func(i int) []string) {
	t.Helper()
	if refusal, at := repeat(t, c, from, to, command); refusal != "" {
		t.Fatalf("%.40q: %s", command(at), refusal)
	}
}

func setNoise(size int) func(int) []string {
	return func(i int) []string { return []string{"SET", key(i), wire.Noise(i, size)} }
}
