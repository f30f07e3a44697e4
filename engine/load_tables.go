package engine

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// Loaded keys overlap nothing, so their tables go to the last level.
	loadLevel      = 6
	loadTableBytes = 32 << 20
)

// tableWriter cuts ascending rows into tables for Pebble to ingest.
type tableWriter struct {
	store   *Store
	options sstable.WriterOptions
	paths   []string
	table   *sstable.Writer
	bytes   int // in table, before compression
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
		w.paths, w.table = append(w.paths, path), sstable.NewWriter(objstorageprovider.NewFileWritable(file), w.options)
	}
	err := w.table.Set(key, value)
	if w.bytes += len(key) + len(value); err == nil && w.bytes >= loadTableBytes {
		return w.finishTable()
	}
	return err
}

func (w *tableWriter) finishTable() error {
	table := w.table
	if table == nil {
		return nil
	}
	w.table, w.bytes = nil, 0
	return table.Close()
}
