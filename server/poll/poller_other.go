//go:build !linux

package poll

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// poller cannot be made here, so no connection ever joins a loop.
type poller struct{}

type (
	event  int
	events struct{}
)

func descriptor(e event) int { return int(e) }

func newPoller() (*poller, error) { return nil, errors.ErrUnsupported }

func (*poller) add(int) error                       { return errors.ErrUnsupported }
func (*poller) remove(int)                          {}
func (*poller) close()                              {}
func (*poller) wait(*events, time.Duration) []event { return nil }
func (*poller) ready(*events) []event               { return nil }

func tryRead(fd int, p []byte) int {
	n, _ := unix.Read(fd, p)
	return max(n, 0)
}

func tryWrite(fd int, p []byte) int {
	n, _ := unix.Write(fd, p)
	return max(n, 0)
}
