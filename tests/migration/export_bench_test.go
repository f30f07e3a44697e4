package migration

import (
	"path/filepath"
	"testing"

	"cairn/tests/internal/servers"
)

// BenchmarkExport writes the keys of BenchmarkImport to an RDB file, from a
// stopped Cairn and, with SAVE, from the memory of Redis.
func BenchmarkExport(b *testing.B) {
	redis := servers.LiveRedis(b).Run(b)
	pipe(b, redis, writeCommands(b))
	c := redis.Connect(b)
	c.Call("SAVE")
	dir := b.TempDir()
	peakMiB(b, "import", "--dir", dir, dumpOf(redis))
	report := func(b *testing.B) { b.ReportMetric(float64(*benchKeys*b.N)/b.Elapsed().Seconds(), "keys/s") }

	b.Run("cairn", func(b *testing.B) {
		for b.Loop() {
			b.ReportMetric(peakMiB(b, "export", "--maxmemory", "256mb", "--dir", dir, filepath.Join(b.TempDir(), "out.rdb")), "peak-MiB")
		}
		report(b)
	})
	b.Run("redis", func(b *testing.B) {
		for b.Loop() {
			c.Call("SAVE")
		}
		report(b)
	})
}
