package engine

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// windowBytes is how much of a blob file is read at once when it is read in order.
	windowBytes = 16 << 10
	// windowLifetime is how long a window that nobody reads is kept.
	windowLifetime = 100 * time.Millisecond
)

// windowFS keeps in memory the parts of blob files that are being read in order.
//
// A compaction that gathers values takes them from many files in turn, but Pebble
// keeps its place in only five. For each value it reads the file's index again,
// and then one block, with no readahead.
type windowFS struct {
	vfs.FS
	spareBytes atomic.Int64
}

func newWindowFS(disk vfs.FS, maxBytes int64) *windowFS {
	f := &windowFS{FS: disk}
	f.spareBytes.Store(maxBytes)
	return f
}

func (f *windowFS) Unwrap() vfs.FS { return f.FS }

func (f *windowFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.FS.Open(name, options...)
	if err != nil || !strings.HasSuffix(name, blobSuffix) || !slices.Contains(options, vfs.RandomReadsOption) {
		return file, err
	}
	return &windowFile{File: file, fs: f}, nil
}

// windowFile is a file that never changes.
type windowFile struct {
	vfs.File
	fs *windowFS

	mu      sync.Mutex
	windows []*window
	sweeper *time.Timer
	// edges holds where the latest reads outside the windows began and ended. A
	// read that begins at one of them repeats or follows another.
	edges    [8]int64
	nextEdge uint8
}

type window struct {
	offset int64
	data   []byte
	used   bool // since the last sweep
}

func (w *window) end() int64 { return w.offset + int64(len(w.data)) }

func (f *windowFile) ReadAt(p []byte, offset int64) (int, error) {
	w, served := f.serve(p, offset)
	if served {
		return len(p), nil
	}
	if w != nil {
		// An error may lie beyond p. If it does not, the plain read reports it.
		n, _ := f.File.ReadAt(w.data[:cap(w.data)], offset)
		w.offset, w.data, w.used = offset, w.data[:n], true
		_ = f.Prefetch(w.end(), int64(n)) // it is only a hint
		copied := copy(p, w.data)
		if f.keep(w); copied == len(p) {
			return copied, nil
		}
	}
	return f.File.ReadAt(p, offset)
}

// serve fills p from a window. Failing that, it hands over a window to move to
// offset, if the read is one of a series.
func (f *windowFile) serve(p []byte, offset int64) (movable *window, served bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	end := offset + int64(len(p))
	for _, w := range f.windows {
		if w.offset <= offset && end <= w.end() {
			copy(p, w.data[offset-w.offset:])
			w.used = true
			return nil, true
		}
	}
	for i, w := range f.windows {
		if w.offset <= offset && offset < w.end()+windowBytes && len(p) <= cap(w.data) {
			f.windows = slices.Delete(f.windows, i, i+1)
			return w, false
		}
	}
	if size := max(len(p), windowBytes); offset > 0 && slices.Contains(f.edges[:], offset) {
		if f.fs.spareBytes.Add(-int64(size)) >= 0 {
			return &window{data: make([]byte, size)}, false
		}
		f.fs.spareBytes.Add(int64(size))
	}
	f.edges[f.nextEdge], f.edges[f.nextEdge+1] = offset, end
	f.nextEdge = (f.nextEdge + 2) % uint8(len(f.edges))
	return nil, false
}

func (f *windowFile) keep(w *window) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.windows = append(f.windows, w); f.sweeper == nil {
		f.sweeper = time.AfterFunc(windowLifetime, f.sweep)
	}
}

// sweep drops the windows that have not been read since it last ran.
func (f *windowFile) sweep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.windows = slices.DeleteFunc(f.windows, func(w *window) (idle bool) {
		if idle, w.used = !w.used, false; idle {
			f.fs.spareBytes.Add(int64(cap(w.data)))
		}
		return idle
	})
	if len(f.windows) == 0 {
		f.sweeper = nil
	} else {
		f.sweeper.Reset(windowLifetime)
	}
}
