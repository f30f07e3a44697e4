package engine

import (
	"math"
	"runtime"
	"syscall"
)

// cores is how many the process may use, which in a container is fewer than it sees.
var cores = runtime.GOMAXPROCS(0)

// Cores returns how many cores the process was given at its start.
func Cores() int { return cores }

func descriptorLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only on a bad argument
	return int(min(limit.Cur, math.MaxInt32))
}

// maxDataFiles is how many tables and blob files are kept open, each with up to two
// descriptors. Like any cache it follows the budget, because overwrites leave behind
// many small blob files that are seldom read.
func (b Budget) maxDataFiles() int {
	return min(int(b.TotalBytes/(192<<10)), descriptorLimit()/5, 16384)
}

// SpareDescriptors returns how many connections the process can hold without
// keeping a store from opening its files.
func (b Budget) SpareDescriptors() int {
	const others = 64 // logs, listeners, and files being written
	return max(descriptorLimit()-2*b.maxDataFiles()-others, 1)
}
