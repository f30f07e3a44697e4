// Package metrics serves Prometheus metrics and a health check over HTTP.
package metrics

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cairn/server/admin"
)

// healthTimeout is how long the health check waits for the disk.
const healthTimeout = 5 * time.Second

// Handler serves /metrics and /healthz.
func Handler(a *admin.Admin, healthy func() error) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{a})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.Handle("GET /healthz", http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := healthy(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n")) // the peer has gone, if it fails
	}), healthTimeout, "the disk is not answering\n"))
	return mux
}

// fromInfo lists the INFO fields that are also metrics, so that the two cannot
// disagree. A name that ends in _total is a counter.
var fromInfo = map[string]struct{ name, help string }{
	"uptime_in_seconds":          {"uptime_seconds", "Time since the server started."},
	"connected_clients":          {"connected_clients", "Open connections."},
	"blocked_clients":            {"blocked_clients", "Clients in a blocking command."},
	"maxclients":                 {"max_clients", "The most connections allowed."},
	"total_connections_received": {"connections_total", "Connections accepted."},
	"rejected_connections":       {"rejected_connections_total", "Connections refused at maxclients."},
	"total_net_input_bytes":      {"received_bytes_total", "Bytes read from clients."},
	"total_net_output_bytes":     {"sent_bytes_total", "Bytes written to clients."},
	"total_error_replies":        {"errors_total", "Error replies."},
	"keyspace_hits":              {"keyspace_hits_total", "Reads that found their key."},
	"keyspace_misses":            {"keyspace_misses_total", "Reads that found no key."},
	"expired_keys":               {"expired_keys_total", "Keys removed at their deadline."},
	"expired_subkeys":            {"expired_fields_total", "Hash fields removed at their deadline."},
	"used_memory":                {"memory_used_bytes", "Heap, caches and memtables."},
	"memory_budget":              {"memory_budget_bytes", "The memory that the server plans with."},
	"disk_used":                  {"disk_used_bytes", "Size of the store."},
	"disk_free":                  {"disk_free_bytes", "Free space on the store's filesystem."},
	"disk_reserve":               {"disk_reserve_bytes", "Free space below which writes that add data are refused."},
	"disk_full":                  {"disk_full", "1 while writes that add data are refused."},
	"disk_written_bytes":         {"disk_written_bytes_total", "Bytes written by the log, flushes and compactions."},
	"total_commits":              {"commits_total", "Batches of writes."},
	"total_syncs":                {"syncs_total", "Syncs of the log."},
	"total_lock_conflicts":       {"lock_conflicts_total", "Transactions run again for lack of a lock."},
	"row_cache_hits":             {"row_cache_hits_total", "Reads served by the row cache."},
	"row_cache_misses":           {"row_cache_misses_total", "Reads that the row cache could not serve."},
	"compaction_debt_bytes":      {"compaction_debt_bytes", "Bytes that compaction has still to rewrite."},
	"l0_sublevels":               {"l0_sublevels", "Flushed layers that a read may have to search."},
	"corruptions":                {"corruptions_total", "Damaged blocks met."},
	"backup_last_time":           {"last_backup_timestamp_seconds", "When this process last made a backup, or 0."},
}

var (
	keys       = describe("keys", "Keys in a database.", "db")
	expiring   = describe("expiring_keys", "Keys with a deadline.", "db")
	failures   = describe("command_failures_total", "Calls that were refused or failed.", "command")
	durations  = describe("command_duration_seconds", "Time in a command's handler, without the wait for the disk's sync.", "command")
	writeDelay = describe("write_delay_seconds", "What is added to each batch of writes while compaction is behind.")

	buckets = prometheus.ExponentialBuckets(4e-6, 4, 10)
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("cairn_"+name, help, labels, nil)
}

// collector labels only by database and command, so no user's bytes reach it.
type collector struct{ admin *admin.Admin }

func (c collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for line := range strings.Lines(string(c.admin.Info.Render(nil))) {
		field, text, _ := strings.Cut(strings.TrimSpace(line), ":")
		value, _ := strconv.ParseFloat(text, 64) // those that are wanted are numbers
		switch metric, wanted := fromInfo[field]; {
		case field == "write_delay_usec":
			gauge(writeDelay, value/1e6)
		case strings.HasSuffix(metric.name, "_total"):
			out <- prometheus.MustNewConstMetric(describe(metric.name, metric.help), prometheus.CounterValue, value)
		case wanted:
			gauge(describe(metric.name, metric.help), value)
		}
	}
	for db := range c.admin.Store.Databases() {
		if counts := c.admin.Store.Counts(db); counts.Keys > 0 || db == 0 {
			gauge(keys, float64(counts.Keys), strconv.Itoa(db))
			gauge(expiring, float64(counts.Expiring), strconv.Itoa(db))
		}
	}
	for _, stats := range c.admin.CommandStats() {
		within := map[float64]uint64{}
		for _, seconds := range buckets {
			within[seconds] = uint64(stats.CallsWithin(time.Duration(seconds * float64(time.Second))))
		}
		out <- prometheus.MustNewConstHistogram(durations, uint64(stats.Calls), stats.Elapsed.Seconds(), within, stats.Spec.Name)
		out <- prometheus.MustNewConstMetric(failures, prometheus.CounterValue, float64(stats.Failed+stats.Rejected), stats.Spec.Name)
	}
}
