// Package faults runs a server on disks that fail or rot, and on a clock that jumps.
package faults

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var seed = flag.Uint64("seed", 1, "the seed of all random choices")

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

// noise returns n letters that hardly compress.
func noise(random *rand.Rand, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('0' + random.IntN(75))
	}
	return string(text)
}

func pipeline(t *testing.T, c servers.Client, commands ...[]string) []wire.Value {
	t.Helper()
	replies, err := c.Pipeline(commands...)
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

// sample is a store with every type in it, in tables and blob files.
type sample struct {
	// closed is its disk after a clean stop. On crashed, the last writes are only in the log.
	closed, crashed *vfs.MemFS
	reads           [][]string
	replies         []wire.Value
}

func newSample(t *testing.T) *sample {
	random, d := newRandom(), &sample{closed: vfs.NewCrashableMem()}
	s := embedded.MustStart(t, engine.Options{FS: d.closed, Idle: true})
	c := s.Connect(t)
	for round := range 3 {
		if err := s.Store.Compact(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i := round * 100; i < round*100+100; i++ {
			item := noise(random, 70)
			pipeline(t, c,
				wire.Words("SET small%d %s PX 1000000", i, item), wire.Words("SET large%d %s", i, noise(random, 600)),
				wire.Words("HSET hash %d %s", i, item), wire.Words("RPUSH list %s", item), wire.Words("SADD set %s", item),
				wire.Words("ZADD zset %d %s", i, item), wire.Words("XADD stream %d-1 f %s", i, item))
			if i%10 != 0 {
				continue // a read of a damaged block is slow, because Pebble looks for the flipped bit
			}
			d.reads = append(d.reads, wire.Words("GET small%d", i), wire.Words("EXISTS large%d", i), wire.Words("GET large%d", i), wire.Words("HGET hash %d", i),
				wire.Words("SISMEMBER set %s", item), wire.Words("ZSCORE zset %s", item), wire.Words("SET small%d other NX", i))
		}
	}
	for _, read := range []string{"DBSIZE", "KEYS *", "HGETALL hash", "LRANGE list 0 -1", "SMEMBERS set", "ZRANGE zset 0 -1", "XRANGE stream - +"} {
		d.reads = append(d.reads, strings.Fields(read))
	}
	d.replies, d.crashed = pipeline(t, c, d.reads...), synced(d.closed)
	s.Finish(t)
	return d
}

// synced returns a copy of what has been synced to disk.
func synced(disk *vfs.MemFS) *vfs.MemFS { return disk.CrashClone(vfs.CrashCloneCfg{}) }

// read requires each reply to be right or an error, and returns the number of errors.
func (d *sample) read(t *testing.T, s *embedded.Server) (failed int) {
	t.Helper()
	c := s.Connect(t)
	defer c.Close()
	for i, reply := range pipeline(t, c, d.reads...) {
		if reply.Kind == wire.Error && strings.Contains(reply.Text, "storage failure") {
			failed++
		} else if !reply.Equal(d.replies[i]) {
			t.Fatalf("%.60q:\n got %.200s\nwant %.200s", d.reads[i], reply, d.replies[i])
		}
	}
	return failed
}
