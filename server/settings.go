package server

import (
	"log/slog"
	"os"
	"runtime"
	"sync"
	"time"

	"cairn/config"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/resp"
)

var durabilities = map[config.Fsync]engine.Durability{
	config.FsyncAlways:   engine.SyncAlways,
	config.FsyncEverySec: engine.SyncEverySecond,
	config.FsyncNo:       engine.SyncNever,
}

// StoreOptions returns how the settings say to open the store.
func StoreOptions(cfg *config.Config, log *slog.Logger) engine.Options {
	return engine.Options{
		Dir:          cfg.StoreDir(),
		Databases:    cfg.Databases,
		MemoryBytes:  cfg.MemoryBudget(),
		Durability:   durabilities[cfg.Durability()],
		ReserveBytes: cfg.DiskReserve,
		Log:          log,
	}
}

// StoreLimits returns the settings that type logic obeys.
func StoreLimits(cfg *config.Config) engine.Limits {
	return engine.Limits{
		HashEntries: cfg.HashMaxListpackEntries, HashValueBytes: cfg.HashMaxListpackValue,
		SetEntries: cfg.SetMaxListpackEntries, SetIntEntries: cfg.SetMaxIntsetEntries, SetValueBytes: cfg.SetMaxListpackValue,
		ZSetEntries: cfg.ZSetMaxListpackEntries, ZSetValueBytes: cfg.ZSetMaxListpackValue,
		ListSize:          cfg.ListMaxListpackSize,
		StreamNodeEntries: cfg.StreamNodeMaxEntries, StreamNodeBytes: cfg.StreamNodeMaxBytes,
		StreamIdempotencySeconds: int(cfg.StreamIdmpDuration / time.Second), StreamIdempotencyEntries: cfg.StreamIdmpMaxSize,
		HLLSparseBytes: cfg.HLLSparseMaxBytes,
		StringBytes:    cfg.ProtoMaxBulkLen,
	}
}

// widenScheduler runs one more thread than there are cores. The one that waits
// in an fsync keeps its turn for a while, and would leave a core idle. And with a
// busy loop of connections on every core, other goroutines still need a thread.
var widenScheduler = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
})

// addSettings applies the settings, now and whenever they change.
func (s *Server) addSettings() error {
	widenScheduler()
	s.applyLimits(s.config.Load())
	s.checkOpenFiles(s.config.Load())
	s.config.OnChange(func(old, next *config.Config) error {
		s.applyLimits(next)
		if old.MaxClients != next.MaxClients {
			s.checkOpenFiles(next)
		}
		if old.Durability() == next.Durability() {
			return nil
		}
		return s.store.SetDurability(durabilities[next.Durability()])
	})
	return nil
}

func (s *Server) checkOpenFiles(cfg *config.Config) {
	if spare := s.store.Budget().SpareDescriptors(); spare < cfg.MaxClients {
		s.log.Warn("The limit on open files allows fewer clients than maxclients; raise it with ulimit -n or LimitNOFILE", "clients", spare)
	}
}

func (s *Server) applyLimits(cfg *config.Config) {
	s.store.SetLimits(StoreLimits(cfg))
	s.clients.SetLimits(client.Limits{
		Clients:            min(cfg.MaxClients, s.store.Budget().SpareDescriptors()),
		Input:              resp.Limits{BulkBytes: cfg.ProtoMaxBulkLen, BufferBytes: cfg.ClientQueryBufferLimit},
		Normal:             outputLimit(cfg.OutputLimits.Normal),
		PubSub:             outputLimit(cfg.OutputLimits.PubSub),
		SharedBacklogBytes: s.store.Budget().HeapBytes / 8,
	})
}

func outputLimit(limit config.OutputLimit) client.OutputLimit {
	return client.OutputLimit{HardBytes: limit.Hard, SoftBytes: limit.Soft, SoftFor: limit.SoftFor}
}
