package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/pflag"

	"cairn/engine/transfer"
	"cairn/server"
	"cairn/server/importer"
)

func init() {
	subcommands["import"] = subcommand{
		usage:   "[--replace] [--skip-unsupported] [--config FILE] [--name value ...] FILE",
		summary: "Make the store in --dir from an RDB file, or an append-only file or directory.",
		run:     importFile,
	}
}

func importFile(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("import", pflag.ContinueOnError)
	replace, skip := flags.Bool("replace", false, ""), flags.Bool("skip-unsupported", false, "")
	cfg, path, err := parseFileJob(flags, args)
	if err != nil {
		return err
	}
	if err := refuseOthersStore(cfg); err != nil {
		return err
	}
	log := warningsOnly()
	warnOfOwner(cfg, log)
	job, skipped := server.NewImport(cfg, log), 0
	if job.Replace = *replace; *skip {
		job.Skip = func(db int, key []byte, holds string) {
			skipped++
			fmt.Printf("Skipped %q in database %d: %s\n", key, db, holds)
		}
	}
	bar, started := newProgressBar("Importing", progressbar.OptionShowBytes(true)), time.Now()
	job.Progress = func(done, total int64) {
		if total > 0 && bar.GetMax64() != total {
			bar.ChangeMax64(total)
		}
		if done == total {
			bar.Describe("Sorting")
		}
		_ = bar.Set64(min(done, max(total-1, 0))) // it is full only when the store is whole
	}
	keys, err := job.From(ctx, path)
	_ = bar.Clear()
	switch {
	case errors.Is(err, importer.ErrNotEmpty):
		return fmt.Errorf("%w; add --replace to replace them all", err)
	case errors.Is(err, transfer.ErrUnsupported):
		return fmt.Errorf("%w; nothing was imported. To leave such keys out, add --skip-unsupported", err)
	case err != nil:
		return fmt.Errorf("%w; nothing was imported", err)
	}
	fmt.Printf("Imported %d keys into %s in %v, and skipped %d.\n", keys, cfg.StoreDir(), since(started), skipped)
	return nil
}

func warningsOnly() *slog.Logger { return slog.New(newLineHandler(os.Stderr, slog.LevelWarn, false)) }
