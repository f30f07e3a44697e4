package engine

import (
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	ballastDir        = "ballast"
	ballastPieceBytes = 2 << 20
	// spaceRetry is how long a write that found no room waits to try again.
	spaceRetry = 250 * time.Millisecond
)

var errClosing = errors.New("the store is closing")

// spaceFS keeps a full disk from Pebble, which would exit on a failed write to
// its log and spin on a failed flush. The reserve only stops Cairn itself from
// filling the disk; this is for when another program does.
//
// It holds a ballast of empty files with space allocated to them. A write that
// Pebble cannot do without is given one piece at a time, so that the other
// program cannot take the rest, and once they are gone it waits for room.
type spaceFS struct {
	vfs.FS
	storeDir, dir string
	log           *slog.Logger
	closing       atomic.Bool

	mu     sync.Mutex
	pieces int
}

func newSpaceFS(disk vfs.FS, storeDir string, log *slog.Logger) *spaceFS {
	f := &spaceFS{FS: disk, storeDir: storeDir, dir: disk.PathJoin(storeDir, ballastDir), log: log}
	names, _ := disk.List(f.dir) // a new store has none
	f.pieces = len(names)
	return f
}

func (f *spaceFS) Unwrap() vfs.FS { return f.FS }

func (f *spaceFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if inDir(f, f.storeDir, name) {
		return f.open(category, func() (vfs.File, error) { return f.FS.Create(name, category) })
	}
	// A backup had better fail than wait for room, or hold up a shutdown.
	if f.closing.Load() {
		return nil, errClosing
	}
	return f.FS.Create(name, category)
}

func (f *spaceFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(category, func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f *spaceFS) open(category vfs.DiskWriteCategory, open func() (vfs.File, error)) (vfs.File, error) {
	optional := category == "pebble-compaction" || category == "pebble-blob-file-rewrite"
	for waits := 0; ; {
		file, err := open()
		if err == nil {
			return &spaceFile{file, f, optional}, nil
		} else if !f.makeRoom(err, optional, &waits) {
			return nil, err
		}
	}
}

type spaceFile struct {
	vfs.File
	fs       *spaceFS
	optional bool // a compaction, which may fail and be tried again
}

func (f *spaceFile) Write(p []byte) (written int, err error) {
	for waits := 0; ; {
		n, err := f.File.Write(p[written:])
		if written += n; err == nil || !f.fs.makeRoom(err, f.optional, &waits) {
			return written, err
		}
	}
}

// makeRoom reports whether an operation that failed with err should be retried.
func (f *spaceFS) makeRoom(err error, optional bool, waits *int) bool {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return false
	}
	if !optional && f.shrink() {
		return true
	}
	if *waits++; *waits == 1 && !optional {
		f.log.Error("The disk is full; a write is waiting for space to be freed", "cause", err)
	}
	time.Sleep(spaceRetry) // also keeps Pebble from retrying a compaction in a tight loop
	return !optional && !f.closing.Load()
}

func (f *spaceFS) piece(i int) string { return f.PathJoin(f.dir, strconv.Itoa(i)) }

func (f *spaceFS) ballastBytes() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return int64(f.pieces) * ballastPieceBytes
}

// shrink gives up one piece of the ballast, if there is one.
func (f *spaceFS) shrink() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pieces == 0 {
		return false
	}
	f.pieces--
	_ = f.Remove(f.piece(f.pieces)) // if that frees nothing, the write fails again
	return true
}

func (f *spaceFS) grow() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	file, err := f.FS.Create(f.piece(f.pieces), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	f.pieces++
	// A filesystem that cannot set space aside has no use for a ballast either.
	_ = file.Preallocate(0, ballastPieceBytes)
	return file.Close()
}
