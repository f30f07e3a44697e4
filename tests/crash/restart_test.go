package crash

import (
	"flag"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var gigabytes = flag.Float64("gb", 0.02, "gigabytes in the store whose restart is timed; from 1 on, the times are judged too")

// An item is a small string, a field of one huge hash and a string that goes to a blob file.
const (
	smallBytes, fieldBytes, largeBytes = 400, 400, 3200
	itemBytes                          = smallBytes + fieldBytes + largeBytes
	itemsInPipeline                    = 32
)

func itemWrites(i int) [][]string {
	n := strconv.Itoa(i)
	return [][]string{
		{"SET", "small:" + n, wire.Noise(3*i, smallBytes), "EX", "1000000"},
		{"HSET", "hash", n, wire.Noise(3*i+1, fieldBytes)},
		{"SET", "large:" + n, wire.Noise(3*i+2, largeBytes)},
	}
}

// filler adds numbered items to a server.
type filler struct {
	server       *servers.Server
	begun        atomic.Int64
	acknowledged atomic.Int64 // one of the latest items to be acknowledged
}

// killAfter kills the server once it has acknowledged so many more items, with others under way.
func (f *filler) killAfter(t *testing.T, items int64) {
	goal := f.begun.Load() + items
	var killed atomic.Bool
	group, failed := errgroup.WithContext(t.Context())
	for range 4 {
		conn := f.server.Connect(t).Conn
		group.Go(func() error {
			for {
				end := f.begun.Add(itemsInPipeline)
				var commands [][]string
				for i := end - itemsInPipeline; i < end; i++ {
					commands = append(commands, itemWrites(int(i))...)
				}
				if err := conn.MustAll(commands...); killed.Load() {
					return nil
				} else if err != nil {
					return err
				}
				f.acknowledged.Store(end - 1)
			}
		})
	}
	for f.acknowledged.Load() < goal && failed.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	killed.Store(true)
	f.server.Kill()
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// restart returns the time from the start of the process until it has given back a stored value.
func (f *filler) restart(t *testing.T) time.Duration {
	started := time.Now()
	if err := f.server.Launch(); err != nil {
		t.Fatal(err)
	}
	c, last := f.server.Connect(t), itemWrites(int(f.acknowledged.Load()))
	c.Expect(wire.Value{Kind: wire.Bulk, Text: last[0][2]}.String(), "GET", last[0][1])
	elapsed := time.Since(started)
	if c.Call("HGET", "hash", last[1][2]).Text != last[1][3] || c.Call("GET", last[2][1]).Text != last[2][2] {
		t.Fatalf("item %s was acknowledged, and is not there", last[1][2])
	}
	return elapsed
}

func TestRestartTimeDoesNotFollowTheData(t *testing.T) {
	const samples = 5
	f := &filler{server: servers.Cairn(t).With("--maxmemory", "1gb").Run(t)}
	total := int64(*gigabytes * 1e9 / itemBytes)
	// The replay of the log is most of a start, so the kills are spread over the filling of a memtable.
	step := min(total/200, 8<<20/itemBytes)

	timeKillsAt := func(items int64) (median, worst time.Duration) {
		f.killAfter(t, max(items-f.begun.Load(), step))
		times := []time.Duration{f.restart(t)}
		for n := range int64(samples - 1) {
			f.killAfter(t, (n+1)*step)
			times = append(times, f.restart(t))
		}
		slices.Sort(times)
		c := f.server.Connect(t)
		t.Logf("%.2f GB on disk, %s keys: first reply after %v (median of %d kills), at worst %v", float64(c.Figure("disk_used"))/1e9,
			c.Call("DBSIZE").Text, times[samples/2].Round(time.Millisecond), samples, times[samples-1].Round(time.Millisecond))
		return times[samples/2], times[samples-1]
	}
	early, _ := timeKillsAt(total / 10)
	late, worst := timeKillsAt(total)

	if *gigabytes < 1 {
		return
	}
	if worst >= 2*time.Second {
		t.Error("a start took 2 s or more")
	}
	if late > 2*early+200*time.Millisecond {
		t.Error("with ten times the data, a start takes more than twice as long")
	}
}
