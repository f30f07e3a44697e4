package engine

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readahead asks the kernel for several ranges in one call, so that it notifies
// the disk once. On a virtual machine that is the largest cost of a read.
//
// It submits asynchronous reads that must not wait. One that misses the page
// cache fails at once, having started the transfer.
type readahead struct {
	// missing says that reads have lately missed the page cache.
	missing atomic.Bool
	mu      sync.Mutex
	open    *readaheadGroup
}

const groupReads = 8

type readaheadGroup struct {
	owner     *readahead
	submitted atomic.Bool
	once      sync.Once
	n         int
	reads     [groupReads]asyncRead
}

// asyncRead and asyncResult are the kernel's struct iocb and struct io_event,
// on a little-endian machine.
type (
	asyncRead struct {
		_                      uint64
		_, flags               uint32
		_, _                   uint16
		fd                     uint32
		buffer, length, offset uint64
		_, _                   uint64
	}
	asyncResult struct {
		_, _      uint64
		result, _ int64
	}
)

// discarded receives what the reads find in the page cache.
var discarded [64 << 10]byte

var asyncContext = sync.OnceValue(func() (context uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_IO_SETUP, 32*groupReads, uintptr(unsafe.Pointer(&context)), 0) // see submit
	return context
})

// add puts a range in the open group, and submits that if it is full. The file
// must stay open until the group's submit has returned.
func (r *readahead) add(fd int, offset int64, length int) *readaheadGroup {
	r.mu.Lock()
	if r.open == nil {
		r.open = &readaheadGroup{owner: r}
	}
	g := r.open
	g.reads[g.n] = asyncRead{
		flags: unix.RWF_NOWAIT, fd: uint32(fd), offset: uint64(offset),
		buffer: uint64(uintptr(unsafe.Pointer(&discarded))), length: uint64(min(length, len(discarded))),
	}
	g.n++
	full := g.n == groupReads
	if full {
		r.open = nil
	}
	r.mu.Unlock()
	if full {
		g.once.Do(g.submit)
	}
	return g
}

// submit starts the group's transfers. It is all a hint, so it has no errors.
func (g *readaheadGroup) submit() {
	r := g.owner
	r.mu.Lock()
	if r.open == g {
		r.open = nil
	}
	r.mu.Unlock()
	var reads [groupReads]*asyncRead
	var results [groupReads]asyncResult
	for i := range g.n {
		reads[i] = &g.reads[i]
	}
	_, _, _ = unix.Syscall(unix.SYS_IO_SUBMIT, asyncContext(), uintptr(g.n), uintptr(unsafe.Pointer(&reads)))
	_, _, failure := unix.Syscall6(unix.SYS_IO_GETEVENTS, asyncContext(), 0, uintptr(g.n), uintptr(unsafe.Pointer(&results)), 0, 0)
	hits := 0
	for i, read := range reads[:g.n] {
		if results[i].result > 0 {
			hits++
		}
		// Some kernels and filesystems start nothing for a read that must not wait.
		_ = unix.Fadvise(int(read.fd), int64(read.offset), int64(read.length), unix.FADV_WILLNEED)
	}
	// Without asynchronous reads there are no hits, so nothing would clear it again.
	r.missing.Store(failure == 0 && hits <= g.n/2)
	g.submitted.Store(true)
}
