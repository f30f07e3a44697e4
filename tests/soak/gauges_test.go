package soak

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"cairn/tests/internal/servers"
)

// A gauge is a resource that has to stay level.
type gauge struct {
	name string
	read func() int64
	// ceiling bounds every sample, and jitter is a rise that says nothing.
	ceiling, jitter int64
	samples         []int64
}

func median(samples []int64) int64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// quarter returns the median of the nth quarter of the run, counting from 1.
func (g *gauge) quarter(n int) int64 {
	return median(g.samples[(n-1)*len(g.samples)/4 : n*len(g.samples)/4])
}

// judge reports the gauge. The first quarter is left out of the trend, as caches and garbage are still building up.
func (g *gauge) judge(t *testing.T, trend bool) {
	peak := slices.Max(g.samples)
	t.Logf("%-22s by quarter %5d %5d %5d %5d, peak %5d", g.name, g.quarter(1), g.quarter(2), g.quarter(3), g.quarter(4), peak)
	if peak > g.ceiling {
		t.Errorf("%s reached %d, which is over %d", g.name, peak, g.ceiling)
	}
	if early, late := g.quarter(2), g.quarter(4); trend && late > early+early/10+g.jitter {
		t.Errorf("%s rose from %d to %d", g.name, early, late)
	}
}

// diskBytes returns the space that the files under dir take.
func diskBytes(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // files come and go during the walk
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return total
}

// descriptors counts a server's open files. Those of live data files are also counted apart, since
// they follow the data. One that has been deleted is not among them: its name ends in "(deleted)".
func descriptors(t *testing.T, server *servers.Server) (all, dataFiles int64) {
	dir := fmt.Sprintf("/proc/%d/fd", server.Pid())
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		target, _ := os.Readlink(filepath.Join(dir, entry.Name())) // it may have been closed since
		if kind := filepath.Ext(target); kind == ".sst" || kind == ".blob" {
			dataFiles++
		}
	}
	return int64(len(entries)), dataFiles
}

// holdings is what a server has to give back when its clients have gone.
type holdings struct{ goroutines, descriptors int64 }

// heldAtRest leaves out data files, and the queue of asynchronous reads: that starts with the
// first such read, and then keeps a goroutine and a descriptor for the life of the process.
func heldAtRest(t *testing.T, server *servers.Server, c servers.Client) holdings {
	for {
		hasQueue := server.HasReadQueue()
		all, dataFiles := descriptors(t, server)
		held := holdings{c.Figure("goroutines"), all - dataFiles}
		if hasQueue {
			return holdings{held.goroutines - 1, held.descriptors - 1}
		} else if !server.HasReadQueue() { // or it has started during the count
			return held
		}
	}
}
