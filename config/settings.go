package config

import (
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// setting is one row of the table.
type setting struct {
	name    string
	initial string
	parse   parser
	traits  trait
	usage   string
}

type trait uint8

const (
	fixed     trait = 1 << iota // CONFIG SET cannot change it
	protected                   // CONFIG SET needs enable-protected-configs
	restated                    // though fixed or protected, it may be set to what it is, which reads a TLS file again
	secret                      // its value stays out of logs
	list                        // its value is several words
	repeated                    // it may be given many times, and CONFIG does not know it
	inert                       // it is accepted for Redis's sake and has no effect
)

func (s setting) is(t trait) bool { return s.traits&t != 0 }

const (
	maxInt   = math.MaxInt
	maxInt32 = math.MaxInt32
)

// settings returns the table, with each row's parser writing to c.
func (c *Config) settings() []setting {
	const tlsFile = protected | restated
	return append([]setting{
		{"port", "6379", integer(&c.Port, 0, 65535), fixed | restated, "TCP port; 0 turns it off"},
		{"bind", "127.0.0.1 -::1", addresses(&c.Bind), fixed | restated | list, "addresses to listen on; * and ::* are all, and a leading - marks one as optional"},
		{"unixsocket", "", text(&c.UnixSocket), fixed, "Unix socket to listen on"},
		{"unixsocketperm", "0", permissions(&c.UnixSocketPerm), fixed, "mode of the Unix socket, in octal"},
		{"metrics-address", "", listenAddress(&c.MetricsAddress), fixed | restated, "host:port for Prometheus metrics and the health check"},

		{"dir", ".", directory(&c.Dir), fixed | protected, "data directory; the store is its cairn-data folder"},
		{"dbfilename", "dump.rdb", filename(&c.DBFilename, "dbfilename"), protected, "RDB file that SAVE writes and a first start imports"},
		{"appendfilename", "appendonly.aof", filename(&c.AppendFilename, "appendfilename"), fixed, "append-only file that a first start imports"},
		{"appenddirname", "appendonlydir", filename(&c.AppendDirname, "appenddirname"), fixed, "append-only directory that a first start imports"},
		{"backup-dir", "backups", directory(&c.BackupDir), protected | restated, "where backups go"},
		{"databases", "16", integer(&c.Databases, 1, maxInt32), fixed, "number of databases"},
		{"appendonly", "yes", yesNo(&c.AppendOnly), 0, "whether appendfsync applies; with no, every reply follows an fsync"},
		{"appendfsync", "always", oneOf(&c.AppendFsync, FsyncEverySec, FsyncAlways, FsyncNo), 0, "when to fsync: always (before each reply), everysec or no"},
		{"maxmemory", "0", size(&c.MaxMemory, 0), 0, "memory budget, which never evicts data; 0 is half of the machine or cgroup; a change waits for a restart"},
		{"disk-reserve", "0", size(&c.DiskReserve, 0), 0, "free disk space below which writes that add data are refused; 0 chooses it"},

		{"loglevel", "notice", logLevel(&c.LogLevel), 0, "debug, verbose, notice, warning or nothing"},
		{"logfile", "", text(&c.LogFile), fixed, "log file; standard output if empty"},
		{"pidfile", "", text(&c.PIDFile), fixed, "file that holds the process id while the server runs"},

		{"maxclients", "10000", integer(&c.MaxClients, 1, math.MaxUint32), 0, "most connections at once"},
		{"timeout", "0", duration(&c.Timeout, time.Second, 0, maxInt32), 0, "seconds after which an idle client is dropped; 0 is never"},
		{"tcp-keepalive", "300", duration(&c.TCPKeepAlive, time.Second, 0, maxInt32), 0, "seconds between keep-alive probes; 0 sends none"},
		{"proto-max-bulk-len", "512mb", size(&c.ProtoMaxBulkLen, 1<<20), 0, "longest argument or string"},
		{"client-query-buffer-limit", "1gb", size(&c.ClientQueryBufferLimit, 1<<20), 0, "most unprocessed input from one client"},
		{"client-output-buffer-limit", "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", outputLimits(&c.OutputLimits), list, "class, hard limit, soft limit and soft seconds for unsent replies"},

		{"protected-mode", "yes", yesNo(&c.ProtectedMode), 0, "refuse remote clients while the default user has no password"},
		{"requirepass", "", text(&c.RequirePass), secret, "password of the default user"},
		{"user", "", nil, repeated | secret, "an ACL user: its name, then its rules"},
		{"rename-command", "", nil, repeated | secret, "a command and its new name; an empty name removes it"},
		{"aclfile", "", text(&c.ACLFile), fixed, "file of ACL users, for ACL LOAD and ACL SAVE"},
		{"acllog-max-len", "128", integer(&c.ACLLogMaxLen, 0, maxInt), 0, "entries kept in ACL LOG"},
		{"acl-pubsub-default", "resetchannels", either(&c.ACLAllChannels, "allchannels", "resetchannels"), 0, "channels of a new user: allchannels or resetchannels"},
		{"enable-debug-command", "no", gate(&c.EnableDebugCommand), fixed, "who may run DEBUG: no, yes or local"},
		{"enable-protected-configs", "no", gate(&c.EnableProtectedConfigs), fixed, "who may change paths with CONFIG SET: no, yes or local"},

		{"tls-port", "0", integer(&c.TLS.Port, 0, 65535), fixed | restated, "TLS port; 0 turns it off"},
		{"tls-cert-file", "", text(&c.TLS.CertFile), tlsFile, "the server's certificate chain, in PEM"},
		{"tls-key-file", "", text(&c.TLS.KeyFile), tlsFile, "the server's private key, in PEM"},
		{"tls-key-file-pass", "", text(&c.TLS.KeyFilePass), secret, "refused while TLS is on: keys must not be encrypted"},
		{"tls-client-cert-file", "", text(&c.TLS.ClientCertFile), tlsFile, "certificate for outgoing connections, if not the server's"},
		{"tls-client-key-file", "", text(&c.TLS.ClientKeyFile), tlsFile, "private key for outgoing connections"},
		{"tls-client-key-file-pass", "", text(&c.TLS.ClientKeyFilePass), secret, "refused while TLS is on: keys must not be encrypted"},
		{"tls-ca-cert-file", "", text(&c.TLS.CACertFile), tlsFile, "authorities that sign peers' certificates"},
		{"tls-ca-cert-dir", "", text(&c.TLS.CACertDir), tlsFile, "directory of such authorities"},
		{"tls-auth-clients", "yes", oneOf(&c.TLS.AuthClients, "no", "yes", "optional"), 0, "whether clients need a certificate: yes, no or optional"},
		{"tls-auth-clients-user", "off", either(&c.TLS.UserFromCN, "CN", "off"), 0, "CN logs a client in as the user that its certificate names"},
		{"tls-protocols", "", text(&c.TLS.Protocols), 0, "allowed versions; TLSv1.2 TLSv1.3 if empty"},
		{"tls-ciphers", "", text(&c.TLS.Ciphers), 0, "allowed TLS 1.2 ciphers, separated by colons"},
		{"tls-ciphersuites", "", text(&c.TLS.CipherSuites), 0, "allowed TLS 1.3 cipher suites, separated by colons"},
		{"tls-session-caching", "yes", yesNo(&c.TLS.SessionCaching), 0, "whether TLS sessions can be resumed"},
		{"tls-replication", "no", yesNo(&c.TLS.Replication), 0, "whether to reach the replication source over TLS"},

		{"notify-keyspace-events", "", eventClasses(&c.NotifyKeyspaceEvents), 0, "classes of keyspace events to publish"},
		{"tracking-table-max-keys", "1000000", integer(&c.TrackingTableMaxKeys, 0, maxInt), 0, "most keys remembered for CLIENT TRACKING"},
		{"busy-reply-threshold", "5000", duration(&c.BusyReplyThreshold, time.Millisecond, 0, maxInt), 0, "milliseconds after which a script counts as busy"},

		{"slowlog-log-slower-than", "10000", duration(&c.SlowlogSlowerThan, time.Microsecond, -1, maxInt), 0, "microseconds from which a command enters SLOWLOG; -1 is never"},
		{"slowlog-max-len", "128", integer(&c.SlowlogMaxLen, 0, maxInt), 0, "entries kept in SLOWLOG"},
		{"slowlog-entry-max-argc", "32", integer(&c.SlowlogMaxArgs, 2, maxInt32), 0, "arguments kept in a SLOWLOG entry"},
		{"slowlog-entry-max-string-len", "128", integer(&c.SlowlogMaxStringLen, 1, maxInt), 0, "bytes kept of each such argument"},
		{"latency-monitor-threshold", "0", duration(&c.LatencyMonitorThreshold, time.Millisecond, 0, maxInt), 0, "milliseconds from which LATENCY records an event; 0 is never"},
		{"latency-tracking", "yes", yesNo(&c.LatencyTracking), 0, "whether to keep a latency histogram for each command"},
		{"latency-tracking-info-percentiles", "50 99 99.9", percentiles(&c.LatencyPercentiles), list, "percentiles shown by INFO latencystats"},

		{"replicaof", "", replicationSource(&c.ReplicaOf), fixed | list, "host and port of a Redis to follow"},
		{"masterauth", "", text(&c.MasterAuth), secret, "password for the replication source"},
		{"masteruser", "", text(&c.MasterUser), secret, "user for the replication source"},
		{"replica-read-only", "yes", yesNo(&c.ReplicaReadOnly), 0, "whether a replica refuses writes"},
		{"replica-serve-stale-data", "yes", yesNo(&c.ReplicaServeStaleData), 0, "whether a replica answers while its link is down"},
		{"min-replicas-to-write", "0", integer(&c.MinReplicas, 0, maxInt32), 0, "replicas that a write needs; Cairn has none, so above 0 it refuses all writes"},
		{"min-replicas-max-lag", "10", integer(&c.MinReplicasMaxLag, 0, maxInt32), 0, "0 turns min-replicas-to-write off"},
		{"repl-timeout", "60", duration(&c.ReplTimeout, time.Second, 1, maxInt32), 0, "seconds of silence that end the replication link"},

		{"hash-max-listpack-entries", "512", integer(&c.HashMaxListpackEntries, 0, maxInt), 0, "most fields of a small hash"},
		{"hash-max-listpack-value", "64", size(&c.HashMaxListpackValue, 0), 0, "longest field or value of a small hash"},
		{"set-max-intset-entries", "512", integer(&c.SetMaxIntsetEntries, 0, maxInt), 0, "most members of a small set of integers"},
		{"set-max-listpack-entries", "128", integer(&c.SetMaxListpackEntries, 0, maxInt), 0, "most members of any other small set"},
		{"set-max-listpack-value", "64", integer(&c.SetMaxListpackValue, 0, maxInt), 0, "longest member of a small set"},
		{"zset-max-listpack-entries", "128", integer(&c.ZSetMaxListpackEntries, 0, maxInt), 0, "most members of a small sorted set"},
		{"zset-max-listpack-value", "64", size(&c.ZSetMaxListpackValue, 0), 0, "longest member of a small sorted set"},
		{"list-max-listpack-size", "-2", integer(&c.ListMaxListpackSize, math.MinInt32, maxInt32), 0, "size up to which OBJECT ENCODING calls a list a listpack"},
		{"stream-node-max-bytes", "4096", size(&c.StreamNodeMaxBytes, 0), 0, "bytes in a stream node, as in Redis"},
		{"stream-node-max-entries", "100", integer(&c.StreamNodeMaxEntries, 0, maxInt), 0, "entries in a stream node, the step of approximate trimming"},
		{"stream-idmp-duration", "100", duration(&c.StreamIdmpDuration, time.Second, 1, 86400), 0, "seconds for which a stream remembers an idempotent id"},
		{"stream-idmp-maxsize", "100", integer(&c.StreamIdmpMaxSize, 1, 10000), 0, "idempotent ids remembered for each producer"},
		{"hll-sparse-max-bytes", "3000", size(&c.HLLSparseMaxBytes, 0), 0, "largest sparse HyperLogLog"},
	}, inertSettings()...)
}

// aliases gives the present name for each older one.
var aliases = map[string]string{
	"aof_rewrite_cpulist":           "aof-rewrite-cpulist",
	"bgsave_cpulist":                "bgsave-cpulist",
	"bio_cpulist":                   "bio-cpulist",
	"cluster-slave-no-failover":     "cluster-replica-no-failover",
	"cluster-slave-validity-factor": "cluster-replica-validity-factor",
	"hash-max-ziplist-entries":      "hash-max-listpack-entries",
	"hash-max-ziplist-value":        "hash-max-listpack-value",
	"list-max-ziplist-size":         "list-max-listpack-size",
	"lua-time-limit":                "busy-reply-threshold",
	"min-slaves-max-lag":            "min-replicas-max-lag",
	"min-slaves-to-write":           "min-replicas-to-write",
	"repl-ping-slave-period":        "repl-ping-replica-period",
	"server_cpulist":                "server-cpulist",
	"slave-announce-ip":             "replica-announce-ip",
	"slave-announce-port":           "replica-announce-port",
	"slave-ignore-maxmemory":        "replica-ignore-maxmemory",
	"slave-lazy-flush":              "replica-lazy-flush",
	"slave-priority":                "replica-priority",
	"slave-read-only":               "replica-read-only",
	"slave-serve-stale-data":        "replica-serve-stale-data",
	"slaveof":                       "replicaof",
	"zset-max-ziplist-entries":      "zset-max-listpack-entries",
	"zset-max-ziplist-value":        "zset-max-listpack-value",
}

// catalog is the table for reading only: its parsers must not be called.
var catalog = sync.OnceValue(func() []setting { return new(Config).settings() })

// canonical returns the name under which the table lists a setting.
func canonical(name string) string {
	name = strings.ToLower(name)
	if present, ok := aliases[name]; ok {
		return present
	}
	return name
}

func find(table []setting, name string) (setting, bool) {
	name = canonical(name)
	i := slices.IndexFunc(table, func(s setting) bool { return s.name == name })
	if i < 0 {
		return setting{}, false
	}
	return table[i], true
}

func lookup(name string) (setting, bool) { return find(catalog(), name) }

// Names returns, in order, every name that CONFIG GET knows, older ones included.
func Names() []string {
	var names []string
	for _, s := range catalog() {
		if !s.is(repeated) {
			names = append(names, s.name)
		}
	}
	for alias := range aliases {
		names = append(names, alias)
	}
	slices.Sort(names)
	return names
}

// IsSecret reports whether the named setting's value must stay out of logs.
func IsSecret(name string) bool {
	s, _ := lookup(name)
	return s.is(secret)
}

// Description documents a setting.
type Description struct {
	Name, Default, Usage string
	Live                 bool // whether CONFIG SET can change it
}

// Describe documents the settings that have an effect.
func Describe() []Description {
	var all []Description
	for _, s := range catalog() {
		if !s.is(inert) {
			all = append(all, Description{s.name, s.initial, s.usage, !s.is(fixed | repeated)})
		}
	}
	return all
}
