package config

import (
	"errors"
	"slices"
	"strings"
)

// inertSettings returns the settings of Redis 6.2 to 8.8 that mean nothing to
// Cairn. Their values are still checked, since a file with a mistake in one
// may have mistakes that matter.
func inertSettings() []setting {
	var table []setting
	// add takes settings written as name=default, and separated by commas.
	add := func(parse parser, traits trait, settings string) {
		for entry := range strings.SplitSeq(settings, ",") {
			name, initial, _ := strings.Cut(strings.TrimSpace(entry), "=")
			table = append(table, setting{name: name, initial: initial, parse: parse, traits: traits | inert})
		}
	}
	number := func(low, high int) parser { return integer(new(int), low, high) }
	choice := func(choices ...string) parser { return oneOf(new(string), choices...) }

	add(yesNo(new(bool)), 0, `activedefrag=no, activerehashing=yes, aof-disable-auto-gc=no,
		aof-load-truncated=yes, aof-rewrite-incremental-fsync=yes, aof-timestamp-enabled=no,
		aof-use-rdb-preamble=yes, cluster-allow-pubsubshard-when-down=yes,
		cluster-allow-reads-when-down=no, cluster-allow-replica-migration=yes,
		cluster-replica-no-failover=no, cluster-require-full-coverage=yes, crash-log-enabled=yes,
		crash-memcheck-enabled=yes, dynamic-hz=yes, gopher-enabled=no, hide-user-data-from-log=no,
		io-threads-do-reads=no, jemalloc-bg-thread=yes, key-memory-histograms=no,
		lazyfree-lazy-eviction=no, lazyfree-lazy-expire=no, lazyfree-lazy-server-del=no,
		lazyfree-lazy-user-del=no, lazyfree-lazy-user-flush=no, lua-enable-deprecated-api=no,
		lazyexpire-nested-arbitrary-keys=yes,
		lua-replicate-commands=yes, no-appendfsync-on-rewrite=no, rdb-del-sync-files=no,
		rdb-save-incremental-fsync=yes, rdbcompression=yes, repl-disable-tcp-nodelay=no,
		repl-diskless-sync=yes, repl-rdb-channel=yes, replica-announced=yes,
		replica-ignore-disk-write-errors=no, replica-ignore-maxmemory=yes, replica-lazy-flush=no,
		stop-writes-on-bgsave-error=yes, tls-cluster=no, tls-prefer-server-ciphers=no,
		use-exit-on-panic=no, vset-force-single-threaded-execution=no`)
	add(yesNo(new(bool)), fixed, `always-show-logo=no, daemonize=no, disable-thp=yes,
		rdbchecksum=yes, set-proc-title=yes, syslog-enabled=no`)
	add(noCluster, fixed, `cluster-enabled=no`)

	add(number(0, maxInt), 0, `aof-load-corrupt-tail-max-size=0, cluster-node-timeout=15000,
		cluster-ping-interval=0, cluster-slot-migration-max-archived-tasks=32,
		cluster-slot-migration-sync-buffer-drain-timeout=60000,
		cluster-slot-migration-write-pause-timeout=10000, list-max-ziplist-entries=512,
		list-max-ziplist-value=64, repl-backlog-ttl=3600`)
	add(number(1, maxInt), 0, `active-defrag-max-scan-fields=1000`)
	add(number(0, maxInt32), 0, `auto-aof-rewrite-percentage=100, cluster-migration-barrier=1,
		cluster-replica-validity-factor=10, hz=10, lfu-decay-time=1, lfu-log-factor=10,
		list-compress-depth=0,
		prefetch-batch-max-size=16, repl-diskless-sync-delay=5, repl-diskless-sync-max-replicas=0,
		replica-priority=100, shutdown-timeout=10, tls-session-cache-size=20480,
		tls-session-cache-timeout=300, watchdog-period=0`)
	add(number(0, maxInt32), fixed, `cluster-port=0, io-threads=1, socket-mark-id=0, tcp-backlog=511`)
	add(number(1, maxInt32), 0, `lookahead=16, repl-ping-replica-period=10`)
	add(number(-maxInt32, maxInt32), 0, `key-load-delay=0, rdb-key-save-delay=0`)
	add(number(0, 65535), 0, `cluster-announce-bus-port=0, cluster-announce-port=0,
		cluster-announce-tls-port=0, replica-announce-port=0`)
	add(number(0, 1000), 0, `active-defrag-threshold-lower=10, active-defrag-threshold-upper=100`)
	add(number(1, 1000), 0, `max-new-connections-per-cycle=10, max-new-tls-connections-per-cycle=1`)
	add(number(0, 100), 0, `cluster-compatibility-sample-ratio=0, maxmemory-eviction-tenacity=10`)
	add(number(1, 99), 0, `active-defrag-cycle-max=25, active-defrag-cycle-min=1`)
	add(number(1, 64), 0, `maxmemory-samples=5`)
	add(number(1, 10), 0, `active-expire-effort=1`)
	add(number(256, 65536), 0, `array-slice-size=4096`)
	add(number(0, 256), 0, `array-sparse-kmax=10, array-sparse-kmin=5`)

	add(size(new(int64), 0), 0, `auto-aof-rewrite-min-size=64mb, cluster-link-sendbuf-limit=0,
		cluster-slot-migration-handoff-max-lag-bytes=1mb, loading-process-events-interval-bytes=512kb,
		replica-full-sync-buffer-limit=0`)
	add(size(new(int64), 1), 0, `active-defrag-ignore-bytes=100mb, repl-backlog-size=1mb`)
	add(sizeOrPercent, 0, `maxmemory-clients=0`)

	add(text(new(string)), 0, `bind-source-addr, cluster-announce-hostname,
		cluster-announce-human-nodename, cluster-announce-ip, ignore-warnings, locale-collate,
		proc-title-template={title} {listen-addr} {server-mode}, replica-announce-ip, tls-dh-params-file`)
	add(text(new(string)), fixed, `aof-rewrite-cpulist, bgsave-cpulist, bio-cpulist,
		cluster-config-file=nodes.conf, server-cpulist, syslog-facility=local0, syslog-ident=redis`)
	add(text(new(string)), list, `cluster-slot-stats-enabled=no, oom-score-adj-values=0 200 800,
		shutdown-on-sigint=default, shutdown-on-sigterm=default`)
	add(savePoints, list, `save`)
	add(nil, repeated, `loadmodule`)

	add(choice("ip", "hostname", "unknown-endpoint"), 0, `cluster-preferred-endpoint-type=ip`)
	add(choice("no", "yes", "local"), fixed, `enable-module-command=no`)
	add(choice("volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "volatile-lrm",
		"allkeys-lru", "allkeys-lfu", "allkeys-random", "allkeys-lrm", "noeviction"), 0, `maxmemory-policy=noeviction`)
	add(choice("no", "yes", "relative", "absolute"), 0, `oom-score-adj=no`)
	add(choice("ignore", "panic", "panic-on-replicas"), 0, `propagation-error-behavior=ignore`)
	add(choice("disabled", "on-empty-db", "swapdb", "flushdb"), 0, `repl-diskless-load=disabled`)
	add(choice("no", "yes", "clients"), 0, `sanitize-dump-payload=no`)
	add(choice("upstart", "systemd", "auto", "no"), fixed, `supervised=no`)
	return table
}

// hiddenNames are the settings that Redis keeps for its own tests, or has retired.
var hiddenNames = strings.Fields(`aof-disable-auto-gc cluster-ping-interval
	cluster-slot-migration-max-archived-tasks cluster-slot-migration-sync-buffer-drain-timeout
	gopher-enabled io-threads-do-reads key-load-delay lazyexpire-nested-arbitrary-keys
	list-max-ziplist-entries list-max-ziplist-value loading-process-events-interval-bytes
	lua-enable-deprecated-api lua-replicate-commands prefetch-batch-max-size rdb-key-save-delay
	repl-rdb-channel use-exit-on-panic watchdog-period`)

// IsHidden reports whether CONFIG GET shows a setting only when it is asked for by name.
func IsHidden(name string) bool { return slices.Contains(hiddenNames, name) }

// noCluster refuses cluster mode: a node that quietly left its cluster would
// serve only a part of the keys.
func noCluster(s string) (string, error) {
	var enabled bool
	normal, err := yesNo(&enabled)(s)
	if enabled {
		return "", errors.New("cluster mode is not supported")
	}
	return normal, err
}

func sizeOrPercent(s string) (string, error) {
	if percent, ok := strings.CutSuffix(s, "%"); ok {
		normal, err := integer(new(int), 0, 100)(percent)
		if err != nil {
			return "", errors.New("percentage argument must be less or equal to 100")
		}
		return normal + "%", nil
	}
	return size(new(int64), 0)(s)
}

func savePoints(s string) (string, error) {
	points := strings.Fields(s)
	for i, point := range points {
		isSeconds := 1 - i%2
		if _, err := integer(new(int), isSeconds, maxInt)(point); err != nil || len(points)%2 != 0 {
			return "", replyError("Invalid save parameters")
		}
	}
	return strings.Join(points, " "), nil
}
