package snapshot

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"cairn/engine"
)

// syncBytes bounds what waits in the page cache. Synced all at the end, a large
// file would hold up the syncs that clients are waiting for.
const syncBytes = 16 << 20

// exportFile writes one piece while the next is being encoded. It stops an export
// that is no longer wanted, or that would take the disk space which the store needs.
type exportFile struct {
	ctx   context.Context
	store *engine.Store
	file  *os.File

	writing, syncing errgroup.Group
	piece            []byte
	unsynced         int
}

// WriteAt may report an error only at a later call, or at wait.
func (f *exportFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := errors.Join(f.writing.Wait(), f.ctx.Err(), f.store.CheckSpace()); err != nil {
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
		_, err := f.file.WriteAt(f.piece, offset)
		return err
	})
	return len(p), nil
}

// maxPieceBytes keeps one huge element from being held twice.
const maxPieceBytes = 1 << 20

func (f *exportFile) wait() error { return errors.Join(f.writing.Wait(), f.syncing.Wait()) }
