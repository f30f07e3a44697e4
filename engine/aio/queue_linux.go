package aio

import (
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// groupReads is how many reads are submitted in one call, which notifies the
// disk once. On a virtual machine that is the largest cost of a read.
const groupReads = 16

// control and event are the kernel's struct iocb and struct io_event, on a
// little-endian machine.
type (
	control struct {
		request                uint64 // comes back in the event
		_, readFlags, _        uint32
		fd                     uint32
		buffer, length, offset uint64
		_                      uint64
		flags, eventFD         uint32
	}
	event struct {
		request, _ uint64
		result, _  int64
	}
)

// signalsEventFD is the kernel's IOCB_FLAG_RESFD.
const signalsEventFD = 1

type request struct {
	control control
	buffer  []byte
	result  chan int64 // the number of bytes read, or an error number negated
}

// queue is the process's reads in flight. It lasts as long as the process.
type queue struct {
	context  uintptr
	requests []request
	free     chan *request

	mu     sync.Mutex
	group  []*control // not submitted yet
	groups uint64     // how many have been
}

var sharedQueue = sync.OnceValues(func() (*queue, error) {
	depth := min(max(64, 8*runtime.GOMAXPROCS(0)), 256)
	q := &queue{requests: make([]request, depth), free: make(chan *request, depth)}
	if _, _, failure := unix.Syscall(unix.SYS_IO_SETUP, uintptr(depth), uintptr(unsafe.Pointer(&q.context)), 0); failure != 0 {
		return nil, failure
	}
	buffers, err := unix.Mmap(-1, 0, depth*bufferBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	eventFD, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	for i := range q.requests {
		r := &q.requests[i]
		r.buffer, r.result = buffers[i*bufferBytes:][:bufferBytes], make(chan int64, 1)
		r.control = control{request: uint64(i), buffer: uint64(uintptr(unsafe.Pointer(&r.buffer[0]))), flags: signalsEventFD, eventFD: uint32(eventFD)}
		q.free <- r
	}
	go q.watch(os.NewFile(uintptr(eventFD), "aio"))
	return q, nil
})

// add has r submitted: with a full group, or else once the goroutines that are
// ready to run have had the chance to join.
func (q *queue) add(r *request) {
	q.mu.Lock()
	q.group = append(q.group, &r.control)
	size, mine := len(q.group), q.groups
	if size == 1 {
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
	if q.groups != mine || size > 1 && size < groupReads {
		q.mu.Unlock()
		return
	}
	var taken [groupReads]*control
	n := copy(taken[:], q.group)
	q.group, q.groups = q.group[:0], mine+1
	q.mu.Unlock()
	q.submit(taken[:n])
	q.collect()
}

func (q *queue) submit(group []*control) {
	for len(group) > 0 {
		n, _, failure := unix.Syscall(unix.SYS_IO_SUBMIT, q.context, uintptr(len(group)), uintptr(unsafe.Pointer(&group[0])))
		if failure != 0 { // of the first
			q.requests[group[0].request].result <- -int64(failure)
			n = 1
		}
		group = group[n:]
	}
}

// collect passes on the results that have come, and does not wait for more.
func (q *queue) collect() {
	var events [2 * groupReads]event
	for more := true; more; {
		n, _, failure := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, q.context, 0, uintptr(len(events)), uintptr(unsafe.Pointer(&events)), 0, 0)
		if failure == unix.EINTR {
			continue
		} else if failure != 0 {
			panic(failure) // the reads in flight would never end
		}
		for _, e := range events[:n] {
			q.requests[e.request].result <- e.result
		}
		more = int(n) == len(events)
	}
}

// watch collects when no submitter does. Go's poller wakes it, like a connection.
func (q *queue) watch(eventFD *os.File) {
	for count := make([]byte, 8); ; q.collect() {
		_, _ = eventFD.Read(count) // it is never closed
	}
}
