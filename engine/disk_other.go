//go:build !linux

package engine

import "github.com/cockroachdb/pebble/v2/vfs"

// systemFS is the machine's own filesystem.
var systemFS = vfs.Default
