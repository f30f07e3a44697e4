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

	"cairn/config"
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

// parseFileJob parses the arguments of a subcommand that takes one file, the
// server's settings, and the flags of its own that are already defined.
func parseFileJob(flags *pflag.FlagSet, args []string) (cfg *config.Config, path string, err error) {
	var settings []string
	for _, s := range config.Describe() {
		flags.Func(s.Name, s.Usage, func(value string) error {
			settings = append(settings, "--"+s.Name, value)
			return nil
		})
	}
	file := flags.String("config", "", "")
	flags.Usage = func() {}
	if err = flags.Parse(args); err == nil && flags.NArg() != 1 {
		err = errors.New("one file must be named")
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w\nUsage: cairn %s %s", err, flags.Name(), subcommands[flags.Name()].usage)
	}
	if *file != "" {
		settings = append([]string{*file}, settings...)
	}
	cfg, err = config.Load(settings)
	return cfg, flags.Arg(0), err
}

func warningsOnly() *slog.Logger { return slog.New(newLineHandler(os.Stderr, slog.LevelWarn, false)) }
