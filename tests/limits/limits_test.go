// Package limits goes past each limit that the docs state for data, scripts and imports, on a
// server whose memory and time are capped. The bounds on clients are in tests/operations.
package limits

import (
	"flag"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var large = flag.Bool("large", false, "also try the limits that take gigabytes of memory or disk, or a minute, to reach")

const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30

	// usualCap is for a server with the least budget whose requests have some tens of MiB.
	usualCap = 256 * MiB
)

func TestMain(m *testing.M) { servers.Main(m) }

func needLarge(t *testing.T) {
	t.Helper()
	if !*large {
		t.Skip("needs -large")
	}
}

// start runs a server with the least budget, and kills it and fails the test once its resident
// memory has passed memoryCap. The cap on time is the 30 s that a client waits for a reply.
func start(t *testing.T, memoryCap int64, args ...string) *servers.Server {
	t.Helper()
	server := servers.Cairn(t).With("--maxmemory", "64mb", "--appendfsync", "no", "--busy-reply-threshold", "0").With(args...).Run(t)
	watcher := server.Connect(t)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ended := false; !ended; time.Sleep(20 * time.Millisecond) {
			ended = t.Context().Err() != nil
			text, err := watcher.Info("memory", "used_memory_rss_peak")
			peak, _ := strconv.ParseInt(text, 10, 64)
			if err != nil || peak > memoryCap {
				t.Errorf("resident memory reached %d MiB, with a cap of %d MiB (%v)", peak/MiB, memoryCap/MiB, err)
				server.Kill()
				return
			} else if ended {
				t.Logf("peak resident memory: %d MiB", peak/MiB)
			}
		}
	})
	t.Cleanup(watching.Wait)
	return server
}

// expectRefusal sends commands, and checks that the last one gets an error that gives the reason.
func expectRefusal(t *testing.T, c servers.Client, reason string, commands ...[]string) {
	t.Helper()
	replies, err := c.Pipeline(commands...)
	servers.Must(t, err)
	if last := len(commands) - 1; replies[last].Kind != wire.Error || !strings.Contains(replies[last].Text, reason) {
		t.Errorf("%.200s gave %.200s; want an error with %q", strings.Join(commands[last], " "), replies[last], reason)
	}
}

// words splits a command at spaces, and puts value in place of each $.
func words(command, value string) []string {
	args := strings.Fields(command)
	for i, arg := range args {
		if arg == "$" {
			args[i] = value
		}
	}
	return args
}

// padded returns a name of the given size that is different for each i.
func padded(i, size int) string {
	n := strconv.Itoa(i)
	return n + strings.Repeat("x", size-len(n))
}
