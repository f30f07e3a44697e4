package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const onLinux = true

func dropFromPageCache(path string) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // advice has no failure worth stopping for
	}
}

// cpuTime returns what all the threads of a process have used. Unlike /proc, which counts
// in ticks of 10 ms, the process's CPU clock can time a short run.
func cpuTime(pid int) time.Duration {
	const schedulerClock = 2
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) // a process that is gone fails its workload
	return time.Duration(used.Nano())
}
