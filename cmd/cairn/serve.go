package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"cairn/config"
	"cairn/server"
)

// serve runs the server until ctx ends or a client sends SHUTDOWN.
func serve(ctx context.Context, args []string) error {
	// Log rotation scripts send SIGHUP, which Redis ignores too.
	signal.Ignore(syscall.SIGHUP)

	cfg, err := config.Load(args)
	if err != nil {
		return err
	}
	live := config.NewLive(cfg)
	log, err := newLogger(live)
	if err != nil {
		return err
	}
	slog.SetDefault(log)

	err = runServer(ctx, live, log)
	if err != nil && cfg.LogFile != "" {
		log.Error("Cairn failed", "error", err)
	}
	return err
}

func runServer(ctx context.Context, live *config.Live, log *slog.Logger) error {
	cfg := live.Load()
	logSettings(log, cfg)
	warnOfOwner(cfg, log)
	manager := serviceManager{log}
	manager.notify("STATUS=Opening " + cfg.StoreDir())
	if err := server.NewImport(cfg, log).Adopt(ctx, cfg, log); err != nil {
		return err
	}
	srv, err := server.New(live, log)
	if err != nil {
		return err
	}

	if cfg.PIDFile != "" {
		// As in Redis this is no reason to stay down: nothing in the server needs the file.
		if err := os.WriteFile(cfg.PIDFile, fmt.Appendln(nil, os.Getpid()), 0o600); err != nil {
			log.Warn("Could not write the pid file", "error", err)
		} else {
			defer os.Remove(cfg.PIDFile)
		}
	}

	log.Info("Ready to accept connections")
	finish := manager.supervise(ctx, "Serving from "+cfg.StoreDir(), srv.Healthy)
	err = srv.Serve(ctx)
	finish()
	if err == nil {
		log.Info("Stopped cleanly")
	}
	return err
}

var durabilityPromises = map[config.Fsync]string{
	config.FsyncAlways:   "Every write is on disk before its reply",
	config.FsyncEverySec: "Writes survive a crash of Cairn; a power cut can lose about the last second",
	config.FsyncNo:       "Writes survive a crash of Cairn; a power cut loses what the kernel had not written",
}

// logSettings tells the operator what the settings come to.
func logSettings(log *slog.Logger, cfg *config.Config) {
	log.Info("Cairn is starting", "version", server.Version, "pid", os.Getpid(), "config", cfg.File)
	log.Info("Opening the store", "path", cfg.StoreDir(), "memory", fmt.Sprintf("%dMB", cfg.MemoryBudget()>>20))
	log.Info(durabilityPromises[cfg.Durability()], "fsync", cfg.Durability())
	if cfg.Durability() != cfg.AppendFsync {
		log.Info("As in Redis, appendfsync counts only with appendonly yes", "ignored", cfg.AppendFsync)
	}
	if cfg.MaxMemory != 0 && cfg.MaxMemory < cfg.MemoryBudget() {
		log.Warn("Raised maxmemory to the least that Cairn can work in", "asked", cfg.MaxMemory)
	}
	if cfg.NeedsReplicas() {
		log.Warn("Cairn has no replicas, so clients cannot write until min-replicas-to-write is 0")
	}
	inert := cfg.Inert()
	if policy, _ := cfg.Get("maxmemory-policy"); policy != "noeviction" {
		log.Warn("Cairn never evicts: a key stays on disk until it expires or is deleted", "policy", policy)
	}
	if len(inert) > 0 {
		log.Info("These Redis settings have no effect in Cairn", "settings", strings.Join(inert, " "))
	}
}
