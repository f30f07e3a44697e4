package engine

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestStoreAtRestKeepsLittleButItsData(t *testing.T) {
	const keys, valueBytes = 2000, 400
	s, err := Open(Options{Dir: t.TempDir(), MemoryBytes: 32 << 20, Idle: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	v, random, value := vacuum{store: s}, rand.NewChaCha8([32]byte{}), make([]byte, valueBytes)
	run := func(times int) (bytes int64) {
		for range times {
			must(t, s.measurePressure(t.Context()))
			must(t, v.run(t.Context()))
		}
		logs, _ := filepath.Glob(filepath.Join(s.Dir(), "*.log"))
		for _, path := range logs {
			if info, err := s.fs.Stat(path); err == nil {
				bytes += info.Size()
			}
		}
		return bytes + int64(s.db.Metrics().Table.Local.LiveSize)
	}
	churn := func() {
		for range 2 * runsBeforeRest {
			for key := range keys {
				_, _ = random.Read(value) // it never fails
				swap(t, s, fmt.Sprint(key), string(value))
			}
			run(1)
		}
	}
	churn()
	if size := run(runsBeforeRest - 1); size < minVacuumBytes {
		t.Errorf("the store has shrunk to %d bytes before it came to rest", size)
	}
	if size := run(1); size > keys*valueBytes*5/4 {
		t.Errorf("at rest, %d bytes hold %d", size, keys*valueBytes)
	}
	flushes := s.Metrics().Flushes
	swap(t, s, "one more", "value")
	if run(2 * runsBeforeRest); s.Metrics().Flushes != flushes {
		t.Error("one write has set off another compaction")
	}

	churn()
	must(t, s.Compact(t.Context()))
	flushes = s.Metrics().Flushes
	swap(t, s, "one more", "other value")
	if run(2 * runsBeforeRest); s.Metrics().Flushes != flushes {
		t.Error("a compaction on request has been repeated at rest")
	}
}

func TestCompactionsThatOverlapForgetDeadBytesOnce(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	defer s.Close()
	swap(t, s, "key", "value")
	swap(t, s, "key", "")
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() { must(t, s.Compact(t.Context())) })
	}
	running.Wait()
	if dead := s.deadBytes.Load(); dead != 0 {
		t.Errorf("%d bytes are dead", dead)
	}
}
