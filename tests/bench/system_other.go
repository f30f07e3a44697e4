//go:build !linux

package main

import "time"

const onLinux = false

func dropFromPageCache(string) {}

func cpuTime(int) time.Duration { return 0 }
