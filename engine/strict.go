package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/blob"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// strictFS comes between Pebble and the faults that it does not report cleanly.
//
// When a log, a blob file or the directory cannot be written, Pebble panics in
// whichever goroutine comes next, with its own locks held; strictFS stops the
// process first, and names the file. It also keeps the [witnessFile], and turns
// a damaged blob footer, another panic, into an error.
type strictFS struct {
	vfs.FS
	dir   string
	fatal func(error)
	// restDue says that background work has failed. Pebble would try it again at
	// once, without end, so the next table or blob file is held back.
	restDue atomic.Bool
}

const (
	tableSuffix, blobSuffix = ".sst", ".blob"
	restAfterFailure        = 500 * time.Millisecond
)

func (f *strictFS) Unwrap() vfs.FS { return f.FS }

func (f *strictFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	isBlob := strings.HasSuffix(path, blobSuffix)
	if (isBlob || strings.HasSuffix(path, tableSuffix)) && f.restDue.Swap(false) {
		time.Sleep(restAfterFailure)
	}
	if isBlob {
		category = vfs.WriteCategoryUnspecified // so that on a full disk it waits, even in a compaction
	}
	file, err := f.FS.Create(path, category)
	return f.wrap(path, file, err)
}

func (f *strictFS) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := f.FS.ReuseForWrite(old, path, category)
	return f.wrap(path, file, err)
}

func (f *strictFS) wrap(path string, file vfs.File, err error) (vfs.File, error) {
	name := f.PathBase(path)
	_, _, isLog := wal.ParseLogFilename(name)
	switch {
	case !inDir(f, f.dir, path):
	case isLog, err == nil && strings.HasSuffix(name, blobSuffix):
		strict := &strictFile{file, path, f.fatal}
		return strict, strict.must("create", err)
	case err == nil && strings.HasPrefix(name, "MANIFEST-"):
		return &manifestFile{File: file, disk: f.FS, dir: f.dir, name: name}, nil
	}
	return file, err
}

func (f *strictFS) OpenDir(path string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(path)
	if err != nil || path != f.dir {
		return dir, err
	}
	return &strictFile{dir, path, f.fatal}, nil
}

func (f *strictFS) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	if strings.HasSuffix(path, blobSuffix) {
		if err := checkBlobFooter(f.FS, path); err != nil {
			return nil, errors.New(path + " cannot be read: " + err.Error()) // without Pebble's mark of corruption
		}
	}
	return f.FS.Open(path, options...)
}

func checkBlobFooter(disk vfs.FS, path string) error {
	file, err := disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	readable, err := sstable.NewSimpleReadable(file)
	if err == nil {
		_, err = blob.NewFileReader(context.Background(), readable, blob.FileReaderOptions{})
	}
	return err
}

// checkBlobCount refuses a store that has lost a blob file. Pebble only looks for its tables.
func (s *Store) checkBlobCount() error {
	// While an iterator is open, no compaction can delete a file that was counted.
	pin, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	missing := int(s.db.Metrics().BlobFiles.LiveCount)
	names, err := s.options.FS.List(s.options.Dir)
	for _, name := range names {
		if strings.HasSuffix(name, blobSuffix) {
			missing--
		}
	}
	if err == nil && missing > 0 {
		err = fmt.Errorf("%s lacks %d of its blob files; restore a backup", s.options.Dir, missing)
	}
	return errors.Join(err, pin.Close())
}

// strictFile is a file whose writes succeed, or else stop the process.
type strictFile struct {
	vfs.File
	path  string
	fatal func(error)
}

func (f *strictFile) must(what string, err error) error {
	if err != nil {
		f.fatal(fmt.Errorf("%s %s: %w", what, f.path, err))
	}
	return err
}

func (f *strictFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.must("write", err)
}

func (f *strictFile) Sync() error     { return f.must("sync", f.File.Sync()) }
func (f *strictFile) SyncData() error { return f.must("sync", f.File.SyncData()) }
func (f *strictFile) Close() error    { return f.must("close", f.File.Close()) }
