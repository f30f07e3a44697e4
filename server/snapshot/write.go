// Package snapshot writes the store as an RDB file: for SAVE and BGSAVE, for
// redis-cli --rdb, and for cairn export.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/engine/transfer"
	"cairn/server/script"
)

// Export writes one moment's data, while others go on writing.
type Export struct {
	Store *engine.Store
	// Limit is the newest version that the file may have.
	Limit rdb.Version
	// Began, if it is set, is told how many keys there are once the moment is
	// fixed, and Progress is then called for each.
	Began    func(keys int64)
	Progress func()

	librariesOnly bool
}

// ToFile replaces the file at path, atomically and durably.
func (e Export) ToFile(ctx context.Context, path string) (rdb.Version, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file", path)
	}
	// The name is fixed, so that what a crash leaves is reused and not piled up.
	file, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	version, err := e.write(ctx, file)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return 0, errors.Join(err, os.Remove(file.Name()))
	}
	return version, engine.SyncDir(filepath.Dir(path))
}

func (e Export) write(ctx context.Context, file *os.File) (_ rdb.Version, err error) {
	out := newExportFile(ctx, e.Store, file)
	defer func() { err = cmp.Or(err, out.wait()) }()
	w := rdb.NewWriter(out, e.Limit)
	err = e.Store.View(func(txn *engine.Txn) error {
		if e.Began != nil {
			e.Began(countKeys(txn))
		}
		libraries, err := script.Libraries(txn)
		for _, source := range libraries {
			w.Library(source)
		}
		if err != nil || e.librariesOnly || w.Err() != nil {
			return err
		}
		return transfer.Save(txn, w, e.Progress)
	})
	if err != nil {
		return 0, err
	}
	return w.Finish()
}

func countKeys(txn *engine.Txn) (keys int64) {
	for db := range txn.Databases() {
		keys += txn.Counts(db).Keys
	}
	return keys
}
