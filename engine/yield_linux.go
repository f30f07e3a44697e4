package engine

import (
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// systemFS is the machine's own filesystem.
var systemFS vfs.FS = yieldingFS{vfs.Default, new(readahead)}

// yieldingFS lets other goroutines run while a table is read from disk. A thread
// that sleeps in a read idles its core until the scheduler notices, and then
// costs two switches, so a few cores could keep only a few reads in flight.
type yieldingFS struct {
	vfs.FS
	ahead *readahead
}

func (f yieldingFS) Unwrap() vfs.FS { return f.FS }

func (f yieldingFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.FS.Open(name, options...)
	if err != nil || !slices.Contains(options, vfs.RandomReadsOption) {
		return file, err
	}
	return &yieldingFile{file, int(file.Fd()), f.ahead}, nil
}

type yieldingFile struct {
	vfs.File
	fd    int
	ahead *readahead
}

// ReadAt asks the kernel for what is not in the page cache, and takes it after
// the others have had a turn. By then it has usually arrived.
func (f *yieldingFile) ReadAt(p []byte, offset int64) (int, error) {
	if !f.ahead.missing.Load() {
		if n, _ := unix.Preadv2(f.fd, [][]byte{p}, offset, unix.RWF_NOWAIT); n == len(p) {
			return n, nil
		}
	}
	group := f.ahead.add(f.fd, offset, len(p))
	if runtime.Gosched(); !group.submitted.Load() {
		group.once.Do(group.submit)
		runtime.Gosched()
	}
	return f.File.ReadAt(p, offset)
}
