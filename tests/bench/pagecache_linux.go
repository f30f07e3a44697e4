package main

import (
	"os"

	"golang.org/x/sys/unix"
)

const canDropPageCache = true

func dropFromPageCache(path string) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // advice has no failure worth stopping for
	}
}
