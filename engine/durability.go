package engine

import (
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// Durability says when the write-ahead log is synced. Under each, a write has
// reached the kernel before it is acknowledged, so it survives kill -9.
type Durability int32

// The levels of durability, which mean what Redis's appendfsync means.
const (
	SyncAlways Durability = iota
	SyncEverySecond
	SyncNever
)

// relaxedFile exists while the log may have been acknowledged without a sync.
const relaxedFile = "CAIRN_RELAXED"

// Durability returns the current level.
func (s *Store) Durability() Durability { return Durability(s.fs.durability.Load()) }

// SetDurability changes the level. Calls must not overlap.
func (s *Store) SetDurability(level Durability) error {
	w := s.fs
	if level != SyncAlways {
		if err := writeFile(w.FS, w.dir, relaxedFile, strings.NewReader("")); err != nil {
			return err
		}
		w.durability.Store(int32(level))
		return nil
	}
	w.mu.Lock()
	w.durability.Store(int32(level))
	w.mu.Unlock()
	if err := w.syncDeferred(); err != nil {
		s.options.Fatal(err)
	}
	if err := w.Remove(w.PathJoin(w.dir, relaxedFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncDir(w.FS, w.dir)
}

// walFS puts off the fsync of the write-ahead log when durability is relaxed.
// Pebble's own NoSync will not do: it leaves writes in the process.
type walFS struct {
	vfs.FS
	dir        string
	durability atomic.Int32
	newest     atomic.Pointer[walFile]

	recycling sync.Mutex // keeps a spent log from being reused while it is emptied

	mu       sync.Mutex
	deferred *walFile   // the log that is owed a sync
	syncing  sync.Mutex // keeps that log open while it is synced
}

func (w *walFS) Unwrap() vfs.FS { return w.FS }

func (w *walFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := w.FS.Create(name, category)
	return w.wrap(name, file), err
}

func (w *walFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	w.recycling.Lock()
	defer w.recycling.Unlock()
	file, err := w.FS.ReuseForWrite(old, name, category)
	return w.wrap(name, file), err
}

func (w *walFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := w.FS.Open(name, options...)
	number, _, isLog := wal.ParseLogFilename(w.PathBase(name))
	if !isLog || err != nil {
		return file, err
	}
	log := &checkedLog{File: file, content: file, number: uint32(number)}
	// A backup copies the log while it grows. If the copy went on into the rest
	// of the file, writes could overtake it, and leave it with a hole.
	if newest := w.newest.Load(); newest != nil && newest.path == name {
		log.content = io.LimitReader(file, newest.written.Load())
	}
	return log, nil
}

func (w *walFS) wrap(name string, file vfs.File) vfs.File {
	if _, _, isLog := wal.ParseLogFilename(w.PathBase(name)); isLog && file != nil && inDir(w, w.dir, name) {
		log := &walFile{File: file, fs: w, path: name}
		w.newest.Store(log)
		return log
	}
	return file
}

func (w *walFS) syncDeferred() error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	return w.payDeferred()
}

func (w *walFS) payDeferred() error {
	w.mu.Lock()
	log := w.deferred
	w.deferred = nil
	w.mu.Unlock()
	if log == nil {
		return nil
	}
	return log.File.SyncData()
}

type walFile struct {
	vfs.File
	fs      *walFS
	path    string
	written atomic.Int64
	// Only Pebble's log writer uses these.
	synced, size int64
}

// A sync that extends a file must write its metadata too, which doubles its
// cost. So while syncs are small and frequent, zeros are written ahead of the
// log. To Pebble they are a torn tail, like the old content of a reused log.
const smallSyncBytes = 32 << 10

var logPadding [512 << 10]byte

func (f *walFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written.Add(int64(n))
	return n, err
}

func (f *walFile) padAhead() {
	written := f.written.Load()
	small := written-f.synced < smallSyncBytes
	if f.synced = written; !small || written < smallSyncBytes || written+smallSyncBytes < f.size {
		return
	}
	// Padding is only an aid: if it fails, the log grows as it would have.
	if info, err := f.Stat(); err == nil {
		if f.size = info.Size(); written+smallSyncBytes >= f.size {
			n, _ := f.WriteAt(logPadding[:], f.size)
			f.size += int64(n)
		}
	}
}

func (f *walFile) Sync() error { return f.SyncData() }

func (f *walFile) SyncData() error {
	f.fs.mu.Lock()
	relaxed := Durability(f.fs.durability.Load()) != SyncAlways
	if relaxed {
		f.fs.deferred = f
	}
	f.fs.mu.Unlock()
	if relaxed {
		return nil
	}
	f.padAhead()
	return f.File.SyncData()
}

// Close pays the sync, so that only the newest log can ever have a hole.
func (f *walFile) Close() error {
	f.fs.syncing.Lock()
	defer f.fs.syncing.Unlock()
	return errors.Join(f.fs.payDeferred(), f.File.Close())
}

// recover cuts the newest log at its first bad record, if the last run put off
// its syncs. Such a log claims syncs that never happened, so after a power cut
// Pebble would take a hole in it for corruption and refuse to open.
func (w *walFS) recover(log *slog.Logger) error {
	if _, err := w.Stat(w.PathJoin(w.dir, relaxedFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	logs, err := wal.Scan(wal.Dir{FS: w, Dirname: w.dir})
	if err != nil || len(logs) == 0 {
		return err
	}
	newest := logs[len(logs)-1]
	records := newest.OpenForRead()
	var at wal.Offset
	for err == nil {
		_, at, err = records.NextRecord()
	}
	_ = records.Close() // it was only read
	if errors.Is(err, io.EOF) || errors.Is(err, record.ErrUnexpectedEOF) {
		return nil
	} else if !errors.Is(err, record.ErrInvalidChunk) && !errors.Is(err, record.ErrZeroedChunk) {
		return err
	}
	_, path := newest.SegmentLocation(0)
	log.Warn("The last run did not sync every write, and its log has a hole; keeping the writes before it", "file", path, "bytes", at.Physical)
	file, err := w.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(writeFile(w.FS, w.dir, w.PathBase(path), io.NewSectionReader(file, 0, at.Physical)), file.Close())
}
