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
	if _, err := disk.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(fmt.Errorf("%s exists already", dir), err)
	}
	if err := errors.Join(s.CheckSpace(), disk.MkdirAll(disk.PathDir(dir), 0o700), disk.RemoveAll(partial)); err != nil {
		return err
	}
	err := s.db.Checkpoint(partial, pebble.WithFlushedWAL())
	if err == nil {
		err = writeFormat(disk, partial)
	}
	if err == nil {
		err = disk.Rename(partial, dir)
	}
	if err != nil {
		return errors.Join(err, disk.RemoveAll(partial))
	}
	return syncDir(disk, disk.PathDir(dir))
}
