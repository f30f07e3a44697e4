package poll

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// poller is an epoll instance. It reports a socket for as long as that has input.
type poller struct{ fd int }

type (
	event  = unix.EpollEvent
	events [stepsPerTurn]event
)

func descriptor(e event) int { return int(e.Fd) }

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return &poller{fd}, err
}

func (p *poller) add(fd int) error {
	return unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &event{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// remove and close fail only for a descriptor that is not there.
func (p *poller) remove(fd int) { _ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, fd, nil) }
func (p *poller) close()        { _ = unix.Close(p.fd) }

// wait may return early with nothing.
func (p *poller) wait(into *events, timeout time.Duration) []event {
	n, _ := unix.EpollWait(p.fd, into[:], int(timeout.Milliseconds()))
	return into[:max(n, 0)]
}

// ready is wait without waiting.
func (p *poller) ready(into *events) []event {
	return into[:try(unix.SYS_EPOLL_PWAIT, p.fd, unsafe.Pointer(into), len(into), 0)]
}

func tryRead(fd int, p []byte) int {
	return try(unix.SYS_RECVFROM, fd, unsafe.Pointer(unsafe.SliceData(p)), len(p), 0)
}

func tryWrite(fd int, p []byte) int {
	return try(unix.SYS_SENDTO, fd, unsafe.Pointer(unsafe.SliceData(p)), len(p), unix.MSG_NOSIGNAL)
}

// try makes a system call that cannot block, and returns its count, or zero for
// an error. The scheduler is not told, or it would give the thread's work to another.
func try(call uintptr, fd int, buffer unsafe.Pointer, size int, flags uintptr) int {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(buffer), uintptr(size), flags, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
