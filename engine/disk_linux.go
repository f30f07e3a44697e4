package engine

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"

	"cairn/engine/aio"
)

// systemFS is the machine's own filesystem.
var systemFS vfs.FS = &diskFS{FS: vfs.Default}

// diskFS reads blocks without putting a thread to sleep. One that sleeps idles
// its core until the scheduler notices, and then costs two switches, so a few
// cores could keep only a few reads in flight.
//
// Passing a block through the page cache doubles the kernel's work, which is
// wasted when the data dwarfs that cache. So the cache gets a share of the reads
// that follows its hit rate: all of them from one hit in four, and never so few
// that it could not warm up.
type diskFS struct {
	vfs.FS
	missRate atomic.Int32 // a moving average, out of always
}

const always = 1 << 16

func (f *diskFS) bypassesCache() bool {
	share := max(4*(always-f.missRate.Load()), always/32)
	return share < always && rand.Int32N(always) >= share
}

// note may lose an update to another, which an average can afford.
func (f *diskFS) note(outcome int32) {
	rate := f.missRate.Load()
	if step := (outcome - rate) / 256; step != 0 {
		f.missRate.Store(rate + step)
	}
}

func (f *diskFS) Unwrap() vfs.FS { return f.FS }

func (f *diskFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.FS.Open(name, options...)
	if err != nil || !slices.Contains(options, vfs.RandomReadsOption) {
		return file, err
	}
	return &diskFile{File: file, fs: f, name: name, fd: int(file.Fd()), directFD: -1}, nil
}

type diskFile struct {
	vfs.File
	fs   *diskFS
	name string
	fd   int

	opening  sync.Once
	directFD int // negative until it is opened, and where the filesystem has no direct reads

	// The latest range to be prefetched is on its way to the page cache.
	prefetchedFrom, prefetchedTo atomic.Int64
}

func (f *diskFile) Prefetch(offset, length int64) error {
	f.prefetchedFrom.Store(offset)
	f.prefetchedTo.Store(offset + length)
	return f.File.Prefetch(offset, length)
}

// ReadAt leaves any fault to a last, ordinary read to report.
func (f *diskFile) ReadAt(p []byte, offset int64) (int, error) {
	prefetched := f.prefetchedFrom.Load() < offset+int64(len(p)) && offset < f.prefetchedTo.Load()
	if !prefetched && (f.fs.bypassesCache() && f.readDirect(p, offset) || f.readCached(p, offset)) {
		return len(p), nil
	}
	return f.File.ReadAt(p, offset)
}

func (f *diskFile) readDirect(p []byte, offset int64) (whole bool) {
	f.opening.Do(func() { f.directFD, _ = unix.Open(f.name, unix.O_RDONLY|unix.O_DIRECT|unix.O_CLOEXEC, 0) })
	if f.directFD < 0 {
		return false
	}
	n, _ := aio.Read(f.directFD, p, offset, 0)
	return n == len(p)
}

// readCached reads what the page cache holds. If that is not all, it asks for the
// rest, and returns after other goroutines have had a turn. By then it has usually come.
func (f *diskFile) readCached(p []byte, offset int64) (whole bool) {
	n, err := 0, errors.ErrUnsupported
	if f.fs.missRate.Load() > always/2 { // a miss starts a transfer, which is cheaper in a group
		n, err = aio.Read(f.fd, p, offset, unix.RWF_NOWAIT)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		n, err = unix.Preadv2(f.fd, [][]byte{p}, offset, unix.RWF_NOWAIT)
	}
	if n == len(p) {
		f.fs.note(0)
		return true
	}
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		return false // this filesystem cannot tell a miss
	}
	f.fs.note(always)
	// Some kernels and filesystems start nothing for a read that must not wait.
	_ = unix.Fadvise(f.fd, offset, int64(len(p)), unix.FADV_WILLNEED) // it is only a hint
	runtime.Gosched()
	return false
}

func (f *diskFile) Close() (err error) {
	if f.directFD >= 0 {
		err = unix.Close(f.directFD)
	}
	return errors.Join(err, f.File.Close())
}
