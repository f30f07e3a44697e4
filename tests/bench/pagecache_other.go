//go:build !linux

package main

const canDropPageCache = false

func dropFromPageCache(string) {}
