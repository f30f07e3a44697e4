package migration

import (
	"bufio"
	"encoding/hex"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

var benchKeys = flag.Int("keys", 5_000_000, "how many keys BenchmarkImport and BenchmarkExport move")

// BenchmarkImport moves keys with 100-byte values into Cairn from the RDB file
// that Redis saved, and into Kvrocks from a file of SET commands.
func BenchmarkImport(b *testing.B) {
	commands := writeCommands(b)
	redis := servers.LiveRedis(b).Run(b)
	pipe(b, redis, commands)
	redis.Connect(b).Call("SAVE")
	redis.Kill()

	b.Run("cairn", func(b *testing.B) {
		servers.Cairn(b)
		for b.Loop() {
			b.ReportMetric(peakMiB(b, "import", "--maxmemory", "256mb", "--dir", b.TempDir(), dumpOf(redis)), "peak-MiB")
		}
		reportKeyRate(b)
	})
	b.Run("kvrocks", func(b *testing.B) {
		path, err := exec.LookPath("kvrocks")
		if err != nil {
			b.Skip(err)
		}
		for b.Loop() {
			b.StopTimer()
			kvrocks := servers.Program{Path: path}.Run(b)
			b.StartTimer()
			pipe(b, kvrocks, commands)
		}
		reportKeyRate(b)
	})
}

// BenchmarkExport writes the keys of BenchmarkImport to an RDB file, from a
// stopped Cairn and, with SAVE, from the memory of Redis.
func BenchmarkExport(b *testing.B) {
	redis := servers.LiveRedis(b).Run(b)
	pipe(b, redis, writeCommands(b))
	c := redis.Connect(b)
	c.Call("SAVE")
	dir := b.TempDir()
	peakMiB(b, "import", "--dir", dir, dumpOf(redis))

	b.Run("cairn", func(b *testing.B) {
		for b.Loop() {
			b.ReportMetric(peakMiB(b, "export", "--maxmemory", "256mb", "--dir", dir, filepath.Join(b.TempDir(), "out.rdb")), "peak-MiB")
		}
		reportKeyRate(b)
	})
	b.Run("redis", func(b *testing.B) {
		for b.Loop() {
			c.Call("SAVE")
		}
		reportKeyRate(b)
	})
}

func reportKeyRate(b *testing.B) {
	b.ReportMetric(float64(*benchKeys*b.N)/b.Elapsed().Seconds(), "keys/s")
}

func writeCommands(b *testing.B) (path string) {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "commands"))
	servers.Must(b, err)
	w, random, value := bufio.NewWriter(file), rand.NewChaCha8([32]byte{}), make([]byte, 50)
	for i := range *benchKeys {
		_, _ = random.Read(value) // it never fails, and Flush reports for Write
		_, _ = w.Write(wire.AppendCommand(w.AvailableBuffer(), "SET", fmt.Sprintf("key:%012d", i), hex.EncodeToString(value)))
	}
	servers.Must(b, w.Flush())
	servers.Must(b, file.Sync()) // or the first timed sync would pay for it
	servers.Must(b, file.Close())
	return file.Name()
}

func pipe(b *testing.B, s *servers.Server, commands string) {
	b.Helper()
	host, port := hostPort(s)
	file, err := os.Open(commands)
	servers.Must(b, err)
	defer file.Close()
	cmd := exec.CommandContext(b.Context(), "redis-cli", "-h", host, "-p", port, "--pipe")
	cmd.Stdin = file
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
}

var collectionMiB = flag.Int("collection-mib", 640, "the size of BenchmarkLargeCollection's one value")

// BenchmarkLargeCollection moves one value, of ten times maxmemory, in and out again.
func BenchmarkLargeCollection(b *testing.B) {
	for name, add := range map[string]string{
		"hash": "'hset', 'k', i, item", "list": "'rpush', 'k', item", "zset": "'zadd', 'k', i, item .. i",
		"stream": "'xadd', 'k', '*', 'f', item",
	} {
		b.Run(name, func(b *testing.B) {
			redis := servers.LiveRedis(b).Run(b)
			c := redis.Connect(b)
			for mib := range *collectionMiB {
				script := "local item = string.rep('x', 256) for i = %d, %d do redis.call(" + add + ") end"
				c.Call("EVAL", fmt.Sprintf(script, mib*4096, mib*4096+4095), "0")
			}
			c.Call("SAVE")
			redis.Kill()
			servers.Cairn(b)
			for b.Loop() {
				dir := b.TempDir()
				b.ReportMetric(peakMiB(b, "import", "--maxmemory", "64mb", "--dir", dir, dumpOf(redis)), "import-peak-MiB")
				b.ReportMetric(peakMiB(b, "export", "--maxmemory", "64mb", "--dir", dir, filepath.Join(dir, "out.rdb")), "export-peak-MiB")
			}
		})
	}
}

// peakMiB runs cairn and returns its peak resident size, going by Linux's unit.
func peakMiB(b *testing.B, args ...string) float64 {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), servers.Cairn(b).Path, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
