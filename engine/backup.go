package engine

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
)

// Backup makes dir a store of its own that holds every write committed so far.
// Writes go on meanwhile. On the same filesystem it links the data files
// instead of copying them. The directory appears only when it is whole.
func (s *Store) Backup(dir string) error {
	s.backingUp.RLock()
	defer s.backingUp.RUnlock()
	disk, partial := s.options.FS, dir+".partial"
	parent := disk.PathDir(dir)
	if _, err := disk.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("%s exists already", dir), err)
	}
	if err := errors.Join(s.CheckSpace(), disk.RemoveAll(partial)); err != nil {
		return err
	}
	_, absent := disk.Stat(parent)
	err := s.db.Checkpoint(partial, pebble.WithFlushedWAL()) // which makes the parents, durably
	if err == nil {
		err = writeFormat(disk, partial)
	}
	if err == nil {
		err = disk.Rename(partial, dir)
	}
	if err == nil {
		return syncDir(disk, parent)
	}
	if err = errors.Join(err, disk.RemoveAll(partial)); absent != nil {
		_ = disk.Remove(parent) // if it was made, it would pass for a backup
	}
	return err
}
