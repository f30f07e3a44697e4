package engine

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
)

// formatFile holds the format version. It is a file of its own so that a
// directory can be refused before Pebble has touched it.
const formatFile = "CAIRN_FORMAT"

// Exists reports whether dir holds a store.
func Exists(dir string) bool {
	held, _ := holdsStore(vfs.Default, dir) // opening it reports the fault
	return held
}

func holdsStore(disk vfs.FS, dir string) (bool, error) {
	_, err := disk.Stat(disk.PathJoin(dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) openDirectory() (err error) {
	disk, dir := s.options.FS, s.options.Dir
	if err := disk.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if s.dirLock, err = pebble.LockDirectory(dir, disk); errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil {
		return fmt.Errorf("the data directory %s is in use by another process: %w", dir, err)
	}
	if err := checkFormat(disk, dir); err != nil {
		return err
	}
	if err := checkManifest(disk, dir); err != nil {
		return err
	}
	// On a small disk, logs and compactions must leave most of it to the data.
	if usage, err := disk.GetDiskUsage(dir); err == nil {
		s.budget.MemtableBytes = min(s.budget.MemtableBytes, max(int64(usage.TotalBytes)/128, 1<<20))
	}
	s.space = newSpaceFS(disk, dir, s.log)
	s.strict = &strictFS{FS: s.space, dir: dir, fatal: s.options.Fatal}
	s.fs = &walFS{FS: s.strict, dir: dir}
	if !s.options.ReadOnly {
		if err := s.fs.recover(s.log); err != nil {
			return err
		}
	}
	options := s.pebbleOptions(s.fs)
	options.Lock, options.Experimental.CompactionScheduler = s.dirLock, s.compactions
	if s.db, err = pebble.Open(dir, options); err != nil {
		return fmt.Errorf("open %s: %w", dir, err)
	}
	s.compactions.open.Store(true)
	if err := s.checkBlobCount(); err != nil || s.options.ReadOnly {
		return err
	}
	return s.SetDurability(s.options.Durability)
}

func checkFormat(disk vfs.FS, dir string) error {
	text, err := readSmallFile(disk, dir, formatFile)
	if errors.Is(err, fs.ErrNotExist) {
		return writeFormat(disk, dir)
	} else if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(text)); {
	case err != nil || version < 1:
		return fmt.Errorf("%s in %s is damaged: it holds %q, not a format version", formatFile, dir, text)
	case version > encoding.FormatVersion:
		return fmt.Errorf("%s holds data of format %d, newer than the format %d that this Cairn reads; upgrade Cairn",
			dir, version, encoding.FormatVersion)
	}
	return nil
}

func writeFormat(disk vfs.FS, dir string) error {
	text := fmt.Appendf(nil, "%d\n", encoding.FormatVersion)
	return errors.Join(writeFile(disk, dir, formatFile, bytes.NewReader(text)), syncDir(disk, disk.PathDir(dir)))
}

// inDir reports whether path is one of the store's own files, and not part of a backup.
func inDir(disk vfs.FS, dir, path string) bool {
	return disk.PathJoin(dir, disk.PathBase(path)) == path
}

func readSmallFile(disk vfs.FS, dir, name string) (string, error) {
	file, err := disk.Open(disk.PathJoin(dir, name))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(file, 64))
	return string(text), errors.Join(err, file.Close())
}

// writeFile replaces a file atomically and durably.
func writeFile(disk vfs.FS, dir, name string, content io.Reader) error {
	path := disk.PathJoin(dir, name)
	file, err := disk.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := disk.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDir(disk, dir)
}

// SyncDir makes the names in a directory outside the store durable.
func SyncDir(dir string) error { return syncDir(vfs.Default, dir) }

func syncDir(disk vfs.FS, dir string) error {
	handle, err := disk.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

var seedKey = encoding.PrefixStore.Named("seed")

func (s *Store) loadSeed() error {
	stored, err := get(s.db, seedKey)
	if err != nil {
		return err
	}
	if stored == nil {
		s.presence.version.Store(1) // the store is new, so an empty filter covers it
		stored = make([]byte, 8)
		_, _ = rand.Read(stored) // it never fails
		// The flush ends a new store's first log, which Pebble writes in an old
		// format where no damage can be told from a torn write.
		if err := errors.Join(s.db.Set(seedKey, stored, pebble.Sync), s.db.Flush()); err != nil {
			return err
		}
	}
	seed, err := parseUint64(stored)
	s.seed = encoding.Seed(seed)
	return err
}

func parseUint64(stored []byte) (uint64, error) {
	if len(stored) != 8 {
		return 0, encoding.ErrCorrupt
	}
	return binary.BigEndian.Uint64(stored), nil
}
