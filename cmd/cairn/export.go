package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/server"
	"cairn/server/snapshot"
)

func init() {
	subcommands["export"] = subcommand{
		usage:   "[--rdb-version N] [--config FILE] [--name value ...] FILE",
		summary: "Write the store in --dir as an RDB file. While a server has it open, use BGSAVE or redis-cli --rdb.",
		run:     exportFile,
	}
}

func exportFile(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("export", pflag.ContinueOnError)
	number := flags.Int("rdb-version", int(rdb.VersionLatest), "")
	cfg, path, err := parseFileJob(flags, args)
	limit := rdb.Version(*number)
	switch {
	case err != nil:
		return err
	case !limit.Known() || limit < rdb.VersionBase:
		return fmt.Errorf("--rdb-version must be from %d to %d, or Valkey's %d", rdb.VersionBase, rdb.VersionLatest, rdb.VersionValkey)
	case !engine.Exists(cfg.StoreDir()):
		return fmt.Errorf("there is no store in %s", cfg.Dir)
	}
	if err := refuseOthersStore(cfg); err != nil {
		return err
	}
	store, err := openToRead(server.StoreOptions(cfg, warningsOnly()))
	if err != nil {
		return fmt.Errorf("%w\nTo export from a running server, use BGSAVE or redis-cli --rdb", err)
	}
	store.SetLimits(server.StoreLimits(cfg))

	var version rdb.Version
	started := time.Now()
	keys, err := withKeyProgress("Exporting", store.TotalKeys(), func(step func()) (err error) {
		version, err = snapshot.Export{Store: store, Limit: limit, Progress: step}.ToFile(ctx, path)
		return err
	})
	if err = errors.Join(err, store.Close()); err == nil {
		fmt.Printf("Exported %d keys to %s in %v, as RDB version %d.\n", keys, path, since(started), version)
	}
	return err
}
