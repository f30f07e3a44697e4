package admin

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/info"
)

func (a *Admin) infoCommands() []command.Spec {
	return []command.Spec{{
		Name: "info", Arity: -1, Flags: anytime | pure, Categories: command.CatDangerous, Run: a.info, Summary: "Reports the server's state.",
	}}
}

func (a *Admin) info(c *command.Call) error {
	var names []string
	for _, name := range c.Args[1:] {
		names = append(names, strings.ToLower(string(name)))
	}
	c.Reply.Verbatim("txt", a.Info.Render(names))
	return nil
}

func (a *Admin) addInfoSections() {
	a.storeMetrics = info.Once(a.Store.Metrics)
	for title, source := range map[string]func(*info.Section){
		"Server": a.serverInfo, "Clients": a.clientsInfo, "Memory": a.memoryInfo, "Persistence": a.persistenceInfo,
		"Storage": a.storageInfo, "Stats": a.statsInfo, "CPU": cpuInfo, "Commandstats": a.commandsInfo,
		"Errorstats": a.errorsInfo, "Latencystats": a.latencyInfo, "Keyspace": a.keyspaceInfo,
		"Cluster": func(s *info.Section) { s.Field("cluster_enabled", false) },
	} {
		a.Info.Add(title, source)
	}
}

func (a *Admin) serverInfo(s *info.Section) {
	var system unix.Utsname
	_ = unix.Uname(&system)          // it leaves the names empty
	executable, _ := os.Executable() // likewise
	cfg, uptime := a.Config.Load(), int64(time.Since(a.started).Seconds())
	s.Field("redis_version", RedisVersion)
	s.Field("cairn_version", a.Version)
	s.Field("redis_mode", "standalone")
	s.Field("os", fmt.Sprint(unix.ByteSliceToString(system.Sysname[:]), " ", unix.ByteSliceToString(system.Release[:]), " ", unix.ByteSliceToString(system.Machine[:])))
	s.Field("arch_bits", strconv.IntSize)
	s.Field("go_version", runtime.Version())
	s.Field("goroutines", runtime.NumGoroutine())
	s.Field("process_id", os.Getpid())
	s.Field("process_supervised", map[bool]string{false: "no", true: "systemd"}[os.Getenv("NOTIFY_SOCKET") != ""])
	s.Field("run_id", a.runID)
	s.Field("tcp_port", cfg.Port)
	s.Field("server_time_usec", time.Now().UnixMicro())
	s.Field("uptime_in_seconds", uptime)
	s.Field("uptime_in_days", uptime/(24*60*60))
	s.Field("executable", executable)
	s.Field("config_file", cfg.File)
}

func (a *Admin) clientsInfo(s *info.Section) {
	clients := a.openClients()
	count := func(wanted filter) (n int) {
		for _, c := range clients {
			if wanted(c) {
				n++
			}
		}
		return n
	}
	having := func(flag client.Flags) int { return count(func(c *client.Client) bool { return c.Has(flag) }) }
	var input, output int64
	for _, c := range clients {
		input, output = max(input, c.QueryCapacity.Load()), max(output, c.Backlog())
	}
	s.Field("connected_clients", len(clients))
	s.Field("cluster_connections", 0)
	s.Field("maxclients", a.Config.Load().MaxClients)
	s.Field("client_recent_max_input_buffer", input)
	s.Field("client_recent_max_output_buffer", output)
	s.Field("blocked_clients", having(client.Blocked))
	s.Field("tracking_clients", having(client.Tracking))
	s.Field("pubsub_clients", having(client.Subscribed))
	s.Field("watching_clients", count(func(c *client.Client) bool { return c.Watched.Load() > 0 }))
	s.Field("total_watched_keys", a.Dispatcher.WatchedKeys())
	blocking, onDeletion := a.Dispatcher.BlockingKeys()
	s.Field("total_blocking_keys", blocking)
	s.Field("total_blocking_keys_on_nokey", onDeletion)
}

func (a *Admin) memoryInfo(s *info.Section) {
	use, cfg := measureMemory(a.storeMetrics(s)), a.Config.Load()
	system, _ := memlimit.FromSystem() // zero if unknown
	size := func(name string, bytes int64) {
		s.Field(name, bytes)
		s.Field(name+"_human", human(bytes))
	}
	size("used_memory", use.total())
	size("used_memory_rss", use.resident)
	size("used_memory_peak", a.rates.notePeak(use.total()))
	size("used_memory_rss_peak", use.peakResident)
	size("total_system_memory", int64(system))
	size("maxmemory", cfg.MaxMemory)
	size("memory_budget", a.Store.Budget().TotalBytes)
	s.Field("maxmemory_policy", "noeviction")
	s.Field("mem_fragmentation_ratio", float64(use.resident)/float64(use.total()))
	s.Field("mem_allocator", "go")
	s.Field("mem_heap", use.heap)
	s.Field("mem_row_cache", use.rowCache)
	s.Field("mem_block_cache", use.blockCache)
	s.Field("mem_memtables", use.memtables)
}

func (a *Admin) persistenceInfo(s *info.Section) {
	s.Field("loading", false) // the server listens only once the store is open
	s.Field("async_loading", false)
	s.Field("aof_enabled", true) // every write is logged
	s.Field("aof_last_write_status", status(a.Store.CheckSpace()))
	s.Field("appendfsync", a.Config.Load().Durability())
	a.jobs.info(s)
}

func status(err error) string {
	if err != nil {
		return "err"
	}
	return "ok"
}

func (a *Admin) storageInfo(s *info.Section) {
	m, stats := a.storeMetrics(s), a.Store.Stats()
	s.Field("storage_format", m.Format)
	s.Field("disk_used", m.DiskBytes)
	s.Field("disk_used_human", human(m.DiskBytes))
	s.Field("disk_free", m.FreeBytes)
	s.Field("disk_reserve", m.ReserveBytes)
	s.Field("disk_full", a.Store.CheckSpace() != nil)
	s.Field("disk_written_bytes", m.WrittenBytes)
	s.Field("dead_bytes", m.DeadBytes)
	s.Field("total_commits", stats.Commits.Load())
	s.Field("total_syncs", stats.Syncs.Load())
	s.Field("total_lock_conflicts", stats.Conflicts.Load())
	s.Field("row_cache_hits", m.RowCache.Hits)
	s.Field("row_cache_misses", m.RowCache.Misses)
	s.Field("block_cache_hits", m.BlockCacheHits)
	s.Field("block_cache_misses", m.BlockCacheMisses)
	s.Field("total_flushes", m.Flushes)
	s.Field("total_compactions", m.Compactions)
	s.Field("compaction_debt_bytes", m.CompactionDebtBytes)
	s.Field("l0_sublevels", m.L0Sublevels)
	s.Field("write_delay_usec", m.WriteDelay.Microseconds())
	s.Field("corruptions", stats.Corruptions.Load())
}

func (a *Admin) statsInfo(s *info.Section) {
	store, clients, total := a.Store.Stats(), &a.Clients.Stats, a.traffic()
	a.rates.mu.Lock()
	rate, forgotten := a.rates.perSecond, a.rates.forgotten
	a.rates.mu.Unlock()
	var errorReplies int64
	for _, n := range a.ErrorStats() {
		errorReplies += n
	}
	s.Field("total_connections_received", clients.Accepted.Load())
	s.Field("total_commands_processed", total.commands)
	s.Field("instantaneous_ops_per_sec", rate.commands)
	s.Field("total_net_input_bytes", total.bytesIn-forgotten.bytesIn)
	s.Field("total_net_output_bytes", total.bytesOut-forgotten.bytesOut)
	s.Field("instantaneous_input_kbps", float64(rate.bytesIn)/1024)
	s.Field("instantaneous_output_kbps", float64(rate.bytesOut)/1024)
	s.Field("rejected_connections", clients.Rejected.Load())
	s.Field("expired_subkeys", store.ExpiredFields.Load())
	s.Field("expired_keys", store.ExpiredKeys.Load())
	s.Field("evicted_keys", 0)
	s.Field("evicted_clients", 0)
	s.Field("keyspace_hits", store.KeyHits.Load())
	s.Field("keyspace_misses", store.KeyMisses.Load())
	s.Field("total_error_replies", errorReplies)
	s.Field("client_query_buffer_limit_disconnections", clients.InputDrops.Load())
	s.Field("client_output_buffer_limit_disconnections", clients.OutputDrops.Load())
}

func cpuInfo(s *info.Section) {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // it cannot fail for this process
	s.Field("used_cpu_sys", fmt.Sprintf("%d.%06d", usage.Stime.Sec, usage.Stime.Usec))
	s.Field("used_cpu_user", fmt.Sprintf("%d.%06d", usage.Utime.Sec, usage.Utime.Usec))
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (a *Admin) commandsInfo(s *info.Section) {
	for _, c := range a.CommandStats() {
		s.Field("cmdstat_"+c.Spec.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			c.Calls, c.Elapsed.Microseconds(), micros(c.Elapsed)/float64(max(c.Calls, 1)), c.Rejected, c.Failed))
	}
}

func (a *Admin) errorsInfo(s *info.Section) {
	counts := a.ErrorStats()
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		s.Field("errorstat_"+code, fmt.Sprint("count=", counts[code]))
	}
}

func (a *Admin) latencyInfo(s *info.Section) {
	cfg := a.Config.Load()
	for _, c := range a.CommandStats() {
		var parts []string
		for _, percent := range cfg.LatencyPercentiles {
			parts = append(parts, fmt.Sprintf("p%g=%.3f", percent, micros(c.Percentile(percent))))
		}
		if c.Calls > 0 && cfg.LatencyTracking {
			s.Field("latency_percentiles_usec_"+c.Spec.Name, strings.Join(parts, ","))
		}
	}
}

func (a *Admin) keyspaceInfo(s *info.Section) {
	for db := range a.Store.Databases() {
		counts, meanMillis := a.Store.Counts(db), int64(0)
		if counts.Expiring > 0 {
			// Deadlines are summed in whole seconds, which loses half of one on average.
			meanMillis = max(counts.DeadlineSeconds/counts.Expiring*1000+500-a.Store.Now(), 0)
		}
		if counts.Keys > 0 {
			s.Field(fmt.Sprint("db", db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d,subexpiry=%d", counts.Keys, counts.Expiring, meanMillis, counts.FieldExpiring))
		}
	}
}
