package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"cairn/tests/internal/servers"
)

// conditions are what a suite asks of the servers.
type conditions struct {
	memoryMB     int
	kvrocksSyncs bool
	cold         bool     // table files are kept out of the page cache
	rests        bool     // disk use is measured again when a scenario has ended
	args         []string // for every server
	tls          *tlsEndpoint
}

// program returns a server by name, set up for the conditions. Cairn keeps its defaults,
// so it always syncs, and Redis is set to match it.
func (b *bench) program(name string, c conditions) (servers.Program, error) {
	cairn := b.cairn.With("--maxmemory", fmt.Sprint(c.memoryMB, "mb")).With(b.cairnArgs...)
	switch name {
	case "cairn":
		return cairn, nil
	case "kvrocks":
		workers := runtime.NumCPU()
		if c.cold || c.kvrocksSyncs {
			workers = 64
		}
		// Its budget is the block cache and two memtables, one being written and one being flushed.
		memtableMB := min(64, c.memoryMB/8)
		return servers.Program{Path: "kvrocks", Args: []string{
			"--bind", "127.0.0.1",
			"--workers", strconv.Itoa(cmp.Or(b.kvrocksWorkers, workers)),
			"--rocksdb.write_buffer_size", strconv.Itoa(memtableMB),
			"--rocksdb.block_cache_size", strconv.Itoa(c.memoryMB - 2*memtableMB),
			"--rocksdb.write_options.sync", map[bool]string{true: "yes", false: "no"}[c.kvrocksSyncs],
			// Or it keeps three hours of old logs for replicas, which would count as its data.
			"--rocksdb.wal_ttl_seconds", "0", "--rocksdb.wal_size_limit_mb", "0",
		}}, nil
	case "redis":
		redis, err := servers.Redis()
		return redis.With("--appendonly", "yes", "--appendfsync", "always"), err
	default:
		var err error
		cairn.Path, err = exec.LookPath(name)
		return cairn, err
	}
}

// withServer starts a server for the length of f.
func (b *bench) withServer(name string, c conditions, f func(*servers.Server) error) error {
	program, err := b.program(name, c)
	if err != nil {
		return err
	}
	start := servers.Program.Start
	if c.tls != nil {
		start = c.tls.start
	}
	server, err := start(program.With(c.args...))
	if err != nil {
		return err
	}
	defer server.Close()
	if c.cold {
		done := make(chan struct{})
		defer close(done)
		go keepCold(server, done)
	}
	if err := f(server); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, server.Log())
	}
	return nil
}

// keepCold drops a server's table files from the page cache ten times a second.
func keepCold(server *servers.Server, done <-chan struct{}) {
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-done:
			return
		case <-tick:
		}
		if server.Paused() {
			continue
		}
		eachFile(server.Dir, func(path string, _ fs.DirEntry) {
			if ext := filepath.Ext(path); ext == ".sst" || ext == ".blob" {
				dropFromPageCache(path)
			}
		})
	}
}

// eachFile passes over files that a compaction removes during the walk.
func eachFile(dir string, visit func(path string, entry fs.DirEntry)) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path, entry)
		}
		return nil
	})
}

func diskMB(dir string) float64 {
	var total int64
	eachFile(dir, func(_ string, entry fs.DirEntry) {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	})
	return float64(total) / (1 << 20)
}

// settle waits, for up to a minute, until a server is idle, so that the
// compactions that a fill leaves behind are not charged to the next workload.
func settle(server *servers.Server) {
	const pause = 400 * time.Millisecond
	for range time.Minute / pause {
		before := cpuTime(server.Pid())
		if time.Sleep(pause); cpuTime(server.Pid())-before < pause/20 {
			return
		}
	}
}

// rest leaves the servers without work for long enough to tidy up.
func rest(rivals []*servers.Server) {
	for _, server := range rivals {
		server.SetPaused(false)
	}
	time.Sleep(7 * time.Second)
	for _, server := range rivals {
		settle(server)
	}
}

// procField returns a number from one of a process's files in /proc, or 0 on a system without them.
func procField(pid int, file, name string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if match := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(text); match != nil {
		return float64(length(match[1]))
	}
	return 0
}

func peakMemoryMB(pid int) float64 { return procField(pid, "status", "VmHWM") / (1 << 10) }

// writtenBytes counts what a process has passed to write calls, its short replies included. The
// kernel's write_bytes will not do: it charges a whole folio, up to megabytes, for each small sync.
func writtenBytes(pid int) float64 { return procField(pid, "io", "wchar") }
