package snapshot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"cairn/engine"
)

const (
	// syncBytes bounds what waits in the page cache. Synced all at the end, a large
	// file would hold up the syncs that clients are waiting for.
	syncBytes = 16 << 20
	// maxPieceBytes keeps one huge element from being held twice.
	maxPieceBytes = 1 << 20
	// Larger writes cost the kernel more, since it finds larger pages for them.
	writeBytes = 32 << 10
)

// exportFile writes one piece while the next is being encoded. It stops an export
// that is no longer wanted, or that would take the disk space which the store needs.
type exportFile struct {
	ctx       context.Context
	store     *engine.Store
	file      *os.File
	elsewhere bool // than on the store's filesystem

	writing, syncing errgroup.Group
	piece            []byte
	unsynced         int
}

func newExportFile(ctx context.Context, store *engine.Store, file *os.File) *exportFile {
	// On overlayfs, a file may give the device of its layer, and only a directory that of the mount.
	var own, stores syscall.Stat_t
	err := errors.Join(syscall.Stat(filepath.Dir(file.Name()), &own), syscall.Stat(store.Dir(), &stores))
	return &exportFile{ctx: ctx, store: store, file: file, elsewhere: err == nil && own.Dev != stores.Dev}
}

func (f *exportFile) checkSpace() error {
	if f.elsewhere {
		return nil
	}
	return f.store.CheckSpace()
}

// WriteAt may report an error only at a later call, or at wait.
func (f *exportFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := errors.Join(f.writing.Wait(), f.ctx.Err(), f.checkSpace()); err != nil {
		return 0, err
	}
	if f.unsynced += len(p); f.unsynced > syncBytes {
		if err := f.syncing.Wait(); err != nil {
			return 0, err
		}
		f.unsynced = 0
		f.syncing.Go(f.file.Sync)
	}
	if len(p) > maxPieceBytes {
		return f.file.WriteAt(p, offset)
	}
	f.piece = append(f.piece[:0], p...)
	f.writing.Go(func() error {
		for part := range slices.Chunk(f.piece, writeBytes) {
			if _, err := f.file.WriteAt(part, offset); err != nil {
				return err
			}
			offset += int64(len(part))
		}
		return nil
	})
	return len(p), nil
}

func (f *exportFile) wait() error { return errors.Join(f.writing.Wait(), f.syncing.Wait()) }
