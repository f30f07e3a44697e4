package main

import (
	"runtime/debug"

	"cairn/engine"
)

// openToRead opens a store for one pass over its rows, without background work.
// Such a pass fills the block cache to no purpose, so it gets less memory.
func openToRead(options engine.Options) (*engine.Store, error) {
	options.Idle, options.MemoryBytes = true, min(options.MemoryBytes/4*3, 512<<20)
	store, err := engine.Open(options)
	if err == nil {
		debug.SetMemoryLimit(store.Budget().HeapBytes)
	}
	return store, err
}
