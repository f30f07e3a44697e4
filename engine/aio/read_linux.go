package aio

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	// alignment suits the offsets, lengths and buffers of direct reads on every disk.
	alignment = 4 << 10
	// bufferBytes bounds a read, once it is aligned.
	bufferBytes = 48 << 10
)

// Read is preadv2, for a file that may be open with O_DIRECT. It returns
// [errors.ErrUnsupported] for a long read, or where the system denies such reads.
func Read(fd int, p []byte, offset int64, flags uint32) (int, error) {
	skip := int(offset % alignment)
	length := (skip + len(p) + alignment - 1) / alignment * alignment
	q, err := sharedQueue()
	if err != nil || length > bufferBytes {
		return 0, errors.ErrUnsupported
	}
	r := <-q.free
	defer func() { q.free <- r }()
	c := &r.control
	c.fd, c.offset, c.length, c.readFlags = uint32(fd), uint64(offset)-uint64(skip), uint64(length), flags
	q.add(r)
	result := <-r.result
	if result < 0 {
		return 0, unix.Errno(-result)
	}
	return copy(p, r.buffer[min(skip, int(result)):result]), nil
}
