package cache

import "golang.org/x/sys/unix"

// preferHugePages spares most of the TLB misses of random access. It is a hint.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
