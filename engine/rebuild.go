package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The suffixes of the directories beside a store say how far a [Rebuild] has come.
const (
	buildingSuffix = ".importing" // being built; garbage after a crash
	wholeSuffix    = ".imported"  // whole, and about to take the store's place
	replacedSuffix = ".replaced"  // the old store, which has made way
)

// Rebuild replaces the closed store in options.Dir, if there is one, with the one
// that build makes and closes in the directory it is given. After a failure or
// a crash, [SettleRebuild] leaves one of the two, whole. The caller keeps other
// processes away, and has settled any earlier Rebuild.
func Rebuild(options Options, build func(Options) error) (err error) {
	defer func() { err = errors.Join(err, SettleRebuild(options)) }()
	disk, dir, beside := cmp.Or(options.FS, vfs.Default), options.Dir, options
	beside.Dir += buildingSuffix
	if err := build(beside); err != nil {
		return err
	}
	if err := moveDir(disk, beside.Dir, dir+wholeSuffix); err != nil {
		return err
	}
	if occupied, err := holdsStore(disk, dir); !occupied {
		return err
	}
	return disk.Rename(dir, dir+replacedSuffix)
}

// SettleRebuild completes a Rebuild that got as far as taking the old store from
// its place, and removes every directory that is left over. It comes before Open.
func SettleRebuild(options Options) error {
	disk, dir := cmp.Or(options.FS, vfs.Default), options.Dir
	if err := moveIfVacant(disk, dir+wholeSuffix, dir); err != nil {
		return fmt.Errorf("move %s to %s: %w", dir+wholeSuffix, dir, err)
	}
	return errors.Join(disk.RemoveAll(dir+buildingSuffix), disk.RemoveAll(dir+wholeSuffix), disk.RemoveAll(dir+replacedSuffix))
}

// moveIfVacant moves the store in from, if there is one, unless to holds another.
func moveIfVacant(disk vfs.FS, from, to string) error {
	if waiting, err := holdsStore(disk, from); !waiting {
		return err
	}
	if occupied, err := holdsStore(disk, to); occupied || err != nil {
		return err
	}
	// Only an empty directory can be removed.
	if err := disk.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return moveDir(disk, from, to)
}

func moveDir(disk vfs.FS, from, to string) error {
	if err := disk.Rename(from, to); err != nil {
		return err
	}
	return syncDir(disk, disk.PathDir(to))
}
