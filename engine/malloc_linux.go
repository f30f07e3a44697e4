//go:build cgo

package engine

/*
#include <malloc.h>
#include <unistd.h>

// Pebble's block cache and memtables come from malloc. By default glibc gives
// each thread an arena, which never lends what it has freed to another, and it
// stops returning large blocks to the system. Together those cost a third of
// the memory budget. This must run before Go starts its threads.
__attribute__((constructor)) static void cairn_tune_malloc(void) {
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1 + sysconf(_SC_NPROCESSORS_ONLN) / 8);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

static void cairn_trim_malloc(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

// trimMalloc returns the free pages between malloc's blocks to the system.
func trimMalloc() { C.cairn_trim_malloc() }
