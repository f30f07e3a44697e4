package engine

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"
)

const (
	// Loaded keys overlap nothing, so their tables go to the last level.
	loadLevel      = 6
	loadTableBytes = 32 << 20
	// Larger writes cost the kernel more, since it finds larger pages for them.
	loadWriteBytes = 32 << 10
)

// tableWriter cuts ascending rows into tables for Pebble to ingest. One table
// gets its filter and its sync while the next is being filled.
type tableWriter struct {
	store   *Store
	options sstable.WriterOptions
	paths   []string
	table   *sstable.Writer
	bytes   int // in table, before compression
	closing errgroup.Group
}

func newTableWriter(s *Store) *tableWriter {
	options := s.pebbleOptions(s.options.FS)
	options.EnsureDefaults()
	return &tableWriter{store: s, options: options.MakeWriterOptions(loadLevel, s.db.TableFormat())}
}

func (w *tableWriter) add(key, value []byte) error {
	if w.table == nil {
		disk := w.store.options.FS
		path := disk.PathJoin(w.store.loadDir(), fmt.Sprintf("%d.sst", len(w.paths)))
		file, err := disk.Create(path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		w.paths, w.table = append(w.paths, path), sstable.NewWriter(tableFile{file, bufio.NewWriterSize(file, loadWriteBytes)}, w.options)
	}
	err := w.table.Set(key, value)
	if w.bytes += len(key) + len(value); err == nil && w.bytes >= loadTableBytes {
		return w.endTable()
	}
	return err
}

// endTable makes the next row start a new table.
func (w *tableWriter) endTable() error {
	err := w.closing.Wait()
	if w.table != nil {
		w.closing.Go(w.table.Close)
		w.table, w.bytes = nil, 0
	}
	return err
}

// finish returns once every table is closed and durable.
func (w *tableWriter) finish() error {
	_ = w.endTable() // the group keeps its first error
	return w.closing.Wait()
}

// tableFile stands in for Pebble's own, which makes a system call for each block.
type tableFile struct {
	file   vfs.File
	buffer *bufio.Writer
}

func (f tableFile) Write(p []byte) error {
	_, err := f.buffer.Write(p)
	return err
}

func (f tableFile) Finish() error {
	return errors.Join(f.buffer.Flush(), f.file.Sync(), f.file.Close())
}

func (f tableFile) Abort() { _ = f.file.Close() } // the table has failed already
