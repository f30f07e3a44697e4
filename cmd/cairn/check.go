package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"cairn/encoding"
	"cairn/engine"
	"cairn/server"
)

func init() {
	subcommands["check"] = subcommand{
		usage:   "[--name value ...] DIR",
		summary: "Read all of a backup, or of the dir of a stopped server, and say what is wrong with it. It changes no data.",
		run:     check,
	}
}

func check(ctx context.Context, args []string) error {
	cfg, dir, err := parseFileJob(pflag.NewFlagSet("check", pflag.ContinueOnError), args)
	if err != nil {
		return err
	}
	cfg.Dir = dir
	options := server.StoreOptions(cfg, warningsOnly())
	if engine.Exists(dir) {
		options.Dir = dir
	} else if !engine.Exists(options.Dir) {
		return fmt.Errorf("there is no store in %s", dir)
	}
	options.ReadOnly, options.Databases = true, encoding.MaxDatabases
	store, err := openToRead(options)
	if err != nil {
		return err
	}

	started := time.Now()
	keys, err := withKeyProgress("Checking", store.TotalKeys(), func(step func()) error { return store.Audit(ctx, step) })
	if err = errors.Join(err, store.Close()); err != nil {
		return fmt.Errorf("%s did not pass:\n%w", options.Dir, err)
	}
	_, err = fmt.Printf("Checked %d keys in %v, and found nothing wrong.\n", keys, since(started))
	return err
}
