// Package config holds Cairn's settings. One table (settings.go) stands behind
// the configuration file, the command line, the environment and CONFIG.
package config

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Config is one consistent set of settings. It never changes once a Live holds
// it, so it may be kept and read without locks. Sizes are in bytes. Load and
// Live.Set make paths absolute, resolving them against Dir as Redis does.
type Config struct {
	File string // the configuration file, or "" if there is none

	Port           int // 0 turns plain TCP off
	Bind           []Address
	UnixSocket     string
	UnixSocketPerm fs.FileMode // 0 leaves it to the umask
	MetricsAddress string      // host:port, or "" for no HTTP listener

	Dir            string // see StoreDir
	DBFilename     string
	AppendFilename string
	AppendDirname  string
	BackupDir      string
	Databases      int
	AppendOnly     bool  // see Durability
	AppendFsync    Fsync // see Durability
	MaxMemory      int64 // see MemoryBudget
	DiskReserve    int64 // free space below which writes that add data are refused; 0 leaves it to the store

	LogLevel slog.Level
	LogFile  string
	PIDFile  string

	MaxClients             int
	Timeout                time.Duration // 0 never drops an idle client
	TCPKeepAlive           time.Duration // 0 sends no probes
	ProtoMaxBulkLen        int64
	ClientQueryBufferLimit int64
	OutputLimits           OutputLimits

	ProtectedMode          bool
	RequirePass            string
	Users                  []Directive // each a user's name and then its rules
	Renames                []Directive // each a command's name and then its new one, "" to remove it
	ACLFile                string
	ACLLogMaxLen           int
	ACLAllChannels         bool // whether a new user starts with every channel
	EnableDebugCommand     Gate
	EnableProtectedConfigs Gate
	TLS                    TLS

	NotifyKeyspaceEvents string // each letter at most once, with A spelled out
	TrackingTableMaxKeys int
	BusyReplyThreshold   time.Duration

	SlowlogSlowerThan       time.Duration // negative turns the log off
	SlowlogMaxLen           int
	SlowlogMaxArgs          int
	SlowlogMaxStringLen     int
	LatencyMonitorThreshold time.Duration // 0 turns the monitor off
	LatencyTracking         bool
	LatencyPercentiles      []float64

	ReplicaOf             string // host:port, or "" for none
	MasterAuth            string
	MasterUser            string
	ReplicaReadOnly       bool
	ReplicaServeStaleData bool
	MinReplicas           int
	MinReplicasMaxLag     int
	ReplTimeout           time.Duration

	HashMaxListpackEntries int
	HashMaxListpackValue   int
	SetMaxIntsetEntries    int
	SetMaxListpackEntries  int
	SetMaxListpackValue    int
	ZSetMaxListpackEntries int
	ZSetMaxListpackValue   int
	ListMaxListpackSize    int
	StreamNodeMaxBytes     int
	StreamNodeMaxEntries   int
	StreamIdmpDuration     time.Duration
	StreamIdmpMaxSize      int
	HLLSparseMaxBytes      int

	values   map[string]value // by setting name
	revision int              // counts the calls of Live.Set that led here
}

// value is a setting as CONFIG GET shows it, and where it came from.
type value struct {
	text     string
	source   source
	revision int
}

type source uint8

const (
	fromDefault source = iota
	fromFile
	fromEnvironment
	fromFlag
	fromCommand
)

// TLS holds the tls-* settings.
type TLS struct {
	Port                                             int // 0 turns TLS off
	CertFile, KeyFile, KeyFilePass                   string
	ClientCertFile, ClientKeyFile, ClientKeyFilePass string
	CACertFile, CACertDir                            string
	AuthClients                                      string // yes, no or optional
	UserFromCN                                       bool   // whether a client certificate's common name logs it in
	Protocols, Ciphers, CipherSuites                 string
	SessionCaching                                   bool
	Replication                                      bool
}

// Fsync says when the write-ahead log is forced to disk.
type Fsync string

// The values of appendfsync.
const (
	FsyncAlways   Fsync = "always"
	FsyncEverySec Fsync = "everysec"
	FsyncNo       Fsync = "no"
)

// Gate says which clients may use a dangerous feature: no, yes or local.
type Gate string

// Allows reports whether the gate is open to a client, which is local if it
// came over loopback or the Unix socket.
func (g Gate) Allows(local bool) bool { return g == "yes" || g == "local" && local }

// OutputLimits holds client-output-buffer-limit for each class of client.
type OutputLimits struct{ Normal, Replica, PubSub OutputLimit }

// OutputLimit drops a client whose unsent replies reach Hard bytes, or stay at
// Soft bytes or more for SoftFor. A size of 0 is no limit.
type OutputLimit struct {
	Hard, Soft int64
	SoftFor    time.Duration
}

// Address is one word of bind.
type Address struct {
	Host     string
	Optional bool // whether to go on without it if the machine lacks the address
}

// Endpoint returns the arguments of net.Listen for port on this address.
func (a Address) Endpoint(port int) (network, address string) {
	network = "tcp4"
	if strings.Contains(a.Host, ":") {
		network = "tcp6"
	}
	return network, net.JoinHostPort(strings.TrimSuffix(a.Host, "*"), strconv.Itoa(port))
}

// Default returns the settings of a server that was given none.
func Default() *Config {
	c := &Config{values: map[string]value{}}
	for _, s := range c.settings() {
		if s.is(repeated) {
			continue
		}
		if err := c.assign(s, s.initial, fromDefault); err != nil {
			panic(fmt.Sprintf("config: default of %s: %v", s.name, err))
		}
	}
	return c
}

// StoreDir is the directory of the store. It lies inside Dir, apart from the
// RDB and append-only files that Dir may also hold.
func (c *Config) StoreDir() string { return filepath.Join(c.Dir, "cairn-data") }

// Durability is the fsync policy in effect. Redis's stock file has "appendonly
// no" beside "appendfsync everysec", where the second means nothing; it must
// not weaken Cairn's default either.
func (c *Config) Durability() Fsync {
	if !c.AppendOnly {
		return FsyncAlways
	}
	return c.AppendFsync
}

// MinMemoryBudget is the least memory that the server plans with.
const MinMemoryBudget = 64 << 20

// MemoryBudget is the memory that the process may use: maxmemory, or if that
// is unset, half of what the machine or the cgroup has.
func (c *Config) MemoryBudget() int64 {
	budget := c.MaxMemory
	if budget == 0 {
		budget = availableMemory() / 2
	}
	return max(budget, MinMemoryBudget)
}

var availableMemory = sync.OnceValue(func() int64 {
	// Where neither is known this gives 0, and the minimum budget applies.
	bytes, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	return int64(bytes)
})

// IsSet reports whether the named setting was given, even if at its default.
func (c *Config) IsSet(name string) bool { return c.values[name].source != fromDefault }

// SetSince reports whether a setting whose name starts with prefix was set
// after old was current, even if to the value that it had.
func (c *Config) SetSince(old *Config, prefix string) bool {
	for name, v := range c.values {
		if v.revision != old.values[name].revision && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// Get returns a setting as CONFIG GET shows it.
func (c *Config) Get(name string) (text string, ok bool) {
	s, ok := lookup(name)
	if !ok || s.is(repeated) {
		return "", false
	}
	return c.values[s.name].text, true
}

// NeedsReplicas reports whether writes are to be refused unless replicas follow.
func (c *Config) NeedsReplicas() bool { return c.MinReplicas > 0 && c.MinReplicasMaxLag > 0 }

// Inert returns the names of the settings that were given and have no effect.
func (c *Config) Inert() []string {
	var names []string
	for _, s := range catalog() {
		if s.is(inert) && c.IsSet(s.name) {
			names = append(names, s.name)
		}
	}
	return names
}

// assign parses text into s, which must be one of c.settings().
func (c *Config) assign(s setting, text string, from source) error {
	normal, err := s.parse(text)
	if err == nil {
		c.values[s.name] = value{normal, from, c.revision}
	}
	return err
}

// next returns a copy of c to change. Parsers replace slices and never edit
// them, so the copy can share those.
func (c *Config) next() *Config {
	next := *c
	next.values = maps.Clone(c.values)
	next.revision++
	return &next
}

// resolvePaths makes every path absolute.
func (c *Config) resolvePaths() (err error) {
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return err
	}
	dir := c.values["dir"]
	dir.text = c.Dir
	c.values["dir"] = dir
	for _, path := range []*string{
		&c.UnixSocket, &c.BackupDir, &c.LogFile, &c.PIDFile, &c.ACLFile,
		&c.TLS.CertFile, &c.TLS.KeyFile, &c.TLS.ClientCertFile, &c.TLS.ClientKeyFile,
		&c.TLS.CACertFile, &c.TLS.CACertDir,
	} {
		if *path != "" {
			*path = under(c.Dir, *path)
		}
	}
	return nil
}
