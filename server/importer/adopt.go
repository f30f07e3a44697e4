package importer

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"cairn/config"
	"cairn/engine"
)

// Adopt imports the files that Redis has left in the data directory, unless a
// store is there already. It is for a server that is about to start.
func (im Import) Adopt(ctx context.Context, cfg *config.Config, log *slog.Logger) error {
	return im.exclusively(func(dir string) error {
		if engine.Exists(dir) {
			return nil
		}
		path, passedOver := chooseFile(cfg)
		if path == "" {
			return nil
		}
		log.Info("importing Redis's data", "file", path)
		if passedOver != "" {
			log.Warn("not importing Redis's other file; the setting appendonly chooses between them", "file", passedOver)
		}
		started := time.Now()
		im.Progress = logProgress(log)
		files, err := listFiles(path)
		var keys int64
		if err == nil {
			keys, err = im.replaceStore(ctx, dir, files)
		}
		if err != nil {
			return fmt.Errorf("cannot import Redis's data, and will not start empty beside it: %w", err)
		}
		log.Info("imported Redis's data", "keys", keys, "took", time.Since(started).Round(time.Millisecond))
		return nil
	})
}

// WarnIfIgnored speaks up for Redis's files beside a store without keys. Putting
// a file in the directory is how Redis is restored, but only a first start imports it.
func WarnIfIgnored(store *engine.Store, cfg *config.Config, log *slog.Logger) {
	if path, _ := chooseFile(cfg); path != "" && store.TotalKeys() == 0 {
		log.Warn("the store has no keys, and Redis's data is imported only at the first start; to load it, stop and run cairn import",
			"file", path)
	}
}

// chooseFile returns what Redis would load with these settings, or else the
// other kind of file. Either result may be empty.
func chooseFile(cfg *config.Config) (chosen, other string) {
	log, snapshot := findLog(cfg), filepath.Join(cfg.Dir, cfg.DBFilename)
	switch {
	case !exists(snapshot):
		return log, ""
	case log == "":
		return snapshot, ""
	case cfg.IsSet("appendonly") && cfg.AppendOnly:
		return log, snapshot
	case !cfg.IsSet("appendonly") && lastWritten(log).After(lastWritten(snapshot)):
		return log, snapshot // Redis was keeping it, whatever its settings say now
	}
	return snapshot, log
}

func findLog(cfg *config.Config) string {
	dir, single := filepath.Join(cfg.Dir, cfg.AppendDirname), filepath.Join(cfg.Dir, cfg.AppendFilename)
	if manifest := filepath.Join(dir, cfg.AppendFilename+manifestSuffix); exists(manifest) {
		return manifest
	}
	if info, err := os.Stat(single); exists(single) && (err != nil || info.Size() > 0) {
		return single
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return dir // it has another manifest, or has lost its own, which is an error
	}
	return ""
}

func lastWritten(path string) (latest time.Time) {
	files, _ := listFiles(path) // if it is chosen, the import reports the error
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.ModTime().After(latest) {
			latest = info.ModTime()
		}
	}
	return latest
}

func logProgress(log *slog.Logger) func(done, total int64) {
	last := time.Now()
	return func(done, total int64) {
		if time.Since(last) >= 5*time.Second {
			last = time.Now()
			log.Info("importing", "bytes_read", done, "bytes", total)
		}
	}
}
