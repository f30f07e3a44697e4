package admin

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"

	"github.com/prometheus/procfs"

	"cairn/engine"
	"cairn/server/command"
)

// memoryUse is where the process's memory is.
type memoryUse struct{ heap, rowCache, blockCache, memtables, resident, peakResident int64 }

func (m memoryUse) total() int64 { return m.heap + m.rowCache + m.blockCache + m.memtables }

func measureMemory(storage engine.Metrics) memoryUse {
	heap := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(heap)
	use := memoryUse{
		heap:     int64(heap[0].Value.Uint64() - heap[1].Value.Uint64()),
		rowCache: int64(storage.RowCache.UsedBytes), blockCache: storage.BlockCacheBytes, memtables: storage.MemtableBytes,
	}
	if self, err := procfs.Self(); err == nil { // elsewhere than on Linux, these stay zero
		status, _ := self.NewStatus()
		use.resident, use.peakResident = int64(status.VmRSS), int64(status.VmHWM)
	}
	return use
}

func (a *Admin) memoryCommands() []command.Spec {
	return []command.Spec{
		{Name: "memory|usage", Arity: -3, Flags: command.ReadOnly, Keys: []command.KeySpec{command.KeyAt(2, command.RO)}, Run: memoryUsage,
			Summary: "Estimates the bytes that a key and its value take in the store."},
		{Name: "memory|stats", Arity: 2, Flags: pure, Run: a.memoryStats, Summary: "Says where the server's memory is."},
		{Name: "memory|doctor", Arity: 2, Flags: pure, Run: a.memoryDoctor, Summary: "Compares the memory in use with the budget."},
		{Name: "memory|malloc-stats", Arity: 2, Flags: pure, Run: mallocStats, Summary: "Says that the allocator has no report."},
		{Name: "memory|purge", Arity: 2, Flags: pure, Run: purge, Summary: "Returns unused heap memory to the system."},
	}
}

func memoryUsage(c *command.Call) error {
	for o := c.Options(3); o.More(); {
		if !o.Eat("samples") {
			return command.ErrSyntax
		}
		if samples, err := o.Int(); err != nil {
			return err
		} else if samples < 0 {
			return command.ErrSyntax
		}
	}
	if k := c.Txn.Peek(c.DB, c.Args[2]); k.Exists() {
		c.Reply.Int(k.StoredBytes())
	} else {
		c.Reply.Null()
	}
	return nil
}

func (a *Admin) memoryStats(c *command.Call) error {
	storage := a.Store.Metrics()
	use, keys := measureMemory(storage), int64(0)
	for db := range a.Store.Databases() {
		keys += a.Store.Counts(db).Keys
	}
	c.Reply.Fields("peak.allocated", a.rates.notePeak(use.total()), "total.allocated", use.total(), "heap.bytes", use.heap,
		"row-cache.bytes", use.rowCache, "block-cache.bytes", use.blockCache, "memtables.bytes", use.memtables,
		"keys.count", keys, "dataset.bytes", storage.DiskBytes)
	return nil
}

func (a *Admin) memoryDoctor(c *command.Call) error {
	use := measureMemory(a.Store.Metrics())
	c.Reply.Verbatim("txt", fmt.Appendf(nil, "%s are resident, of a budget of %s. Caches fill their share by design; the data is on disk.\n",
		human(use.resident), human(a.Config.Load().MemoryBudget())))
	return nil
}

func mallocStats(c *command.Call) error {
	c.Reply.Verbatim("txt", []byte("Stats not supported for the current allocator"))
	return nil
}

func purge(c *command.Call) error {
	debug.FreeOSMemory()
	c.Reply.OK()
	return nil
}

// human prints a size as INFO does.
func human(bytes int64) string {
	size, unit := float64(bytes), 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	if unit == 0 {
		return fmt.Sprintf("%dB", bytes)
	}
	return fmt.Sprintf("%.2f%c", size, " KMGTPE"[unit])
}
