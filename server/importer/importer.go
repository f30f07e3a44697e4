// Package importer makes a store from Redis's files.
//
// It builds the store in a directory of its own, beside the one that it is for,
// so that a failure at any point leaves that one as it was. The suffixes of the
// directories say how far an import has come:
//
//	.importing  being built; garbage after a crash
//	.imported   whole, and about to take the store's place
//	.replaced   the old store, which has made way
package importer

import (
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
	"cairn/server/snapshot"
)

const (
	building = ".importing"
	whole    = ".imported"
	replaced = ".replaced"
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
	if err := settle(dir); err != nil {
		return err
	}
	return work(dir)
}

// settle completes the swap of an import that got as far as removing the old
// store from its place, and removes every directory that is left over.
func settle(dir string) error {
	if engine.Exists(dir+whole) && !engine.Exists(dir) {
		// Unlike os.Rename, this replaces an empty directory.
		if err := syscall.Rename(dir+whole, dir); err != nil {
			return fmt.Errorf("move %s to %s: %w", dir+whole, dir, err)
		}
		if err := snapshot.SyncDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(dir+building), os.RemoveAll(dir+whole), os.RemoveAll(dir+replaced))
}

func (im Import) replaceStore(ctx context.Context, dir string, files []string) (keys int64, err error) {
	defer func() { err = errors.Join(err, settle(dir)) }()
	release, err := im.holdOldStore(dir)
	if err != nil {
		return 0, err
	}
	keys, err = im.build(ctx, dir+building, files)
	if err = errors.Join(err, release()); err != nil {
		return 0, err
	}
	if err := errors.Join(os.Rename(dir+building, dir+whole), snapshot.SyncDir(filepath.Dir(dir))); err != nil || !engine.Exists(dir) {
		return keys, err
	}
	return keys, os.Rename(dir, dir+replaced)
}

// holdOldStore keeps a server from opening the store, if there is one, until release.
func (im Import) holdOldStore(dir string) (release func() error, err error) {
	if !engine.Exists(dir) {
		return func() error { return nil }, nil
	}
	old, err := im.openIdle(dir)
	if err != nil {
		return nil, err
	}
	if !im.Replace {
		if err := requireEmpty(old); err != nil {
			return nil, errors.Join(err, old.Close())
		}
	}
	return old.Close, nil
}

func requireEmpty(store *engine.Store) error {
	return store.View(func(txn *engine.Txn) error {
		libraries, err := script.Libraries(txn)
		if keys := countKeys(store); keys > 0 || len(libraries) > 0 {
			return fmt.Errorf("%w: %s holds %d keys and %d function libraries", ErrNotEmpty, store.Dir(), keys, len(libraries))
		}
		return err
	})
}

func (im Import) openIdle(dir string) (*engine.Store, error) {
	options := im.Options
	options.Dir, options.Idle = dir, true
	return engine.Open(options)
}

func countKeys(store *engine.Store) (keys int64) {
	for db := range store.Databases() {
		keys += store.Counts(db).Keys
	}
	return keys
}

func (im Import) build(ctx context.Context, dir string, files []string) (int64, error) {
	options := im.Options
	options.Dir = dir
	target, err := im.Open(options)
	if err != nil {
		return 0, err
	}
	target.Store.SetFollowing(true) // a later command may save a key that is overdue
	if err := errors.Join(im.readFiles(ctx, target, files), target.Store.Close()); err != nil {
		return 0, err
	}
	store, err := im.openIdle(dir)
	if err != nil {
		return 0, err
	}
	err = store.Sweep(ctx)
	return countKeys(store), errors.Join(err, store.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
