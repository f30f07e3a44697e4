package operations

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"cairn/tests/internal/wire"
)

var measureMemory = flag.Bool("memory", false, "run the tests of resident memory, which need minutes, 6 GB of disk and 11,000 open files")

func TestIdleConnectionsAreCheap(t *testing.T) {
	if !*measureMemory {
		t.Skip("needs -memory")
	}
	const connections = 10_000
	server := start(t, "--maxclients", strconv.Itoa(connections+10))
	for range connections {
		server.Connect(t).Call("GET", "k")
	}
	resident := server.Connect(t).Figure("used_memory_rss_peak")
	if t.Logf("peak resident memory: %d MB", resident>>20); resident > 200<<20 {
		t.Error("that is over 200 MB")
	}
}

func TestMemoryStaysWithinBudget(t *testing.T) {
	if !*measureMemory {
		t.Skip("needs -memory")
	}
	const (
		budget  = 256 << 20
		clients = 16
		// A round writes a small string, a large one and a field of one huge hash.
		smallBytes, largeBytes, fieldBytes = 100, 2000, 400
		rounds                             = 10 * budget / (smallBytes + largeBytes + fieldBytes)
	)
	write := func(i int) []string {
		switch i % 3 {
		case 0:
			return setNoise(smallBytes)(i)
		case 1:
			return setNoise(largeBytes)(i)
		}
		return []string{"HSET", "hash", key(i), wire.Noise(i, fieldBytes)}
	}
	server := start(t, "--maxmemory", strconv.Itoa(budget))
	c := server.Connect(t)
	phase := func(name string, commands int, command func(int) []string) {
		var running sync.WaitGroup
		for n := range clients {
			running.Go(func() {
				t.Run(name, func(t *testing.T) {
					mustRepeat(t, server.Connect(t), commands*n/clients, commands*(n+1)/clients, command)
				})
			})
		}
		running.Wait()
		t.Logf("after %s: peak resident memory %d MB, disk %d MB", name, c.Figure("used_memory_rss_peak")>>20, c.Figure("disk_used")>>20)
	}
	phase("loading", 3*rounds, write)
	c.Call("BGREWRITEAOF")
	phase("reading and overwriting", rounds, func(n int) []string {
		i := rand.IntN(3 * rounds)
		if n%2 == 0 {
			return write(i)
		} else if i%3 == 2 {
			return []string{"HGET", "hash", key(i)}
		}
		return []string{"GET", key(i)}
	})
	if fields := len(c.Call("HVALS", "hash").Items); fields != rounds {
		t.Errorf("the hash has %d fields, not %d", fields, rounds)
	}
	resident := c.Figure("used_memory_rss_peak")
	if t.Logf("peak resident memory: %d MB", resident>>20); resident > budget*5/4 {
		t.Error("that is over 1.25 times the budget")
	}
}
