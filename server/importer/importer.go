// Package importer makes a store from Redis's files.
//
// It builds the store in a directory of its own, beside the one that it is for,
// so that a failure at any point leaves that one as it was.
package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"cairn/engine"
	"cairn/engine/transfer"
	"cairn/server/dispatch"
	"cairn/server/script"
)

// ErrNotEmpty says that an import would replace data, and was not told that it may.
var ErrNotEmpty = errors.New("the store is not empty")

// Target is an open store, with what applies commands to it.
type Target struct {
	Store      *engine.Store
	Dispatcher *dispatch.Dispatcher
}

// Import describes an import.
type Import struct {
	// Options names the store to be made, and Open opens one for writing.
	Options engine.Options
	Open    func(engine.Options) (Target, error)

	// Keep names the facts of the old store that are no part of its data, and
	// that the new one takes over.
	Keep []string

	// Replace lets the import replace a store that holds keys or functions.
	Replace bool
	// Skip, if it is set, makes what Cairn lacks no error.
	Skip transfer.SkipFunc
	// Progress, if it is set, is told how many bytes have been read.
	Progress func(done, total int64)
}

// From imports an RDB file, an append-only file, a manifest or a directory that
// holds one, and returns the number of keys.
func (im Import) From(ctx context.Context, path string) (keys int64, err error) {
	files, err := listFiles(path)
	if err != nil {
		return 0, err
	}
	err = im.exclusively(func(dir string) (err error) {
		keys, err = im.replaceStore(ctx, dir, files)
		return err
	})
	return keys, err
}

// exclusively keeps other imports out while work runs, and first clears up after the last.
func (im Import) exclusively(work func(dir string) error) error {
	dir := im.Options.Dir
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := syscall.Flock(int(parent.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("the data directory %s is in use by an import", dir)
	}
	if err := engine.SettleRebuild(im.optionsFor(dir)); err != nil {
		return err
	}
	return work(dir)
}

func (im Import) optionsFor(dir string) engine.Options {
	options := im.Options
	options.Dir = dir
	return options
}

func (im Import) replaceStore(ctx context.Context, dir string, files []string) (keys int64, err error) {
	err = engine.Rebuild(im.optionsFor(dir), func(beside engine.Options) (err error) {
		var kept facts
		if engine.Exists(dir) {
			// While it is open, no server can start on it.
			old, openErr := openIdle(im.optionsFor(dir))
			if openErr != nil {
				return openErr
			}
			defer func() { err = errors.Join(err, old.Close()) }()
			if kept, err = im.inspect(old); err != nil {
				return err
			}
		}
		keys, err = im.build(ctx, beside, files, kept)
		return err
	})
	return keys, err
}

// facts are values of [engine.Txn.Meta], by name.
type facts map[string][]byte

// inspect refuses a store that may not be replaced, and returns what outlasts it.
func (im Import) inspect(old *engine.Store) (facts, error) {
	kept := facts{}
	err := old.View(func(txn *engine.Txn) error {
		for _, name := range im.Keep {
			kept[name] = bytes.Clone(txn.Meta(name))
		}
		if im.Replace {
			return nil
		}
		libraries, err := script.Libraries(txn)
		if keys := old.TotalKeys(); keys > 0 || len(libraries) > 0 {
			return fmt.Errorf("%w: %s holds %d keys and %d function libraries", ErrNotEmpty, old.Dir(), keys, len(libraries))
		}
		return err
	})
	return kept, err
}

func openIdle(options engine.Options) (*engine.Store, error) {
	options.Idle = true
	return engine.Open(options)
}

func (im Import) build(ctx context.Context, options engine.Options, files []string, kept facts) (int64, error) {
	target, err := im.Open(options)
	if err != nil {
		return 0, err
	}
	target.Store.SetFollowing(true) // a later command may save a key that is overdue
	if err := errors.Join(im.readFiles(ctx, target, files), target.Store.Close()); err != nil {
		return 0, err
	}
	store, err := openIdle(options)
	if err != nil {
		return 0, err
	}
	_, err = store.Update(engine.Alone, nil, func(txn *engine.Txn) error {
		for name, value := range kept {
			txn.SetMeta(name, value)
		}
		return nil
	})
	err = errors.Join(err, store.Sweep(ctx))
	return store.TotalKeys(), errors.Join(err, store.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
