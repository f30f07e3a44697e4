package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// witnessFile holds the name of the manifest, and how much of it has been synced.
//
// Pebble takes any bad record in its manifest for a torn write: it drops the
// rest, and deletes the tables that the rest named. One flipped bit could so
// empty the store without a word. The witness tells damage from a torn write.
const witnessFile = "CAIRN_MANIFEST"

// manifestFile updates the witness after each sync.
type manifestFile struct {
	vfs.File
	disk      vfs.FS
	dir, name string
	size      int
}

func (f *manifestFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.size += n
	return n, err
}

func (f *manifestFile) SyncData() error { return f.Sync() }

func (f *manifestFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	return writeFile(f.disk, f.dir, witnessFile, strings.NewReader(fmt.Sprintln(f.name, f.size)))
}

// checkManifest refuses a store that Pebble would open with data missing.
func checkManifest(disk vfs.FS, dir string) error {
	found, err := pebble.Peek(dir, disk)
	if err != nil {
		return err
	}
	if !found.Exists {
		names, err := disk.List(dir)
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sst") }) {
			return fmt.Errorf("%s holds tables, but its marker.manifest file is missing; restore a backup", dir)
		}
		return err
	}
	sound, size, err := measureManifest(disk, found.ManifestFilename)
	if err != nil {
		return err
	}
	synced := size // a backup has no witness, and no torn write either
	if text, err := readSmallFile(disk, dir, witnessFile); err == nil {
		var name string
		if _, err := fmt.Sscanln(text, &name, &synced); err != nil {
			return fmt.Errorf("%s in %s is damaged, and may be removed: it holds %q", witnessFile, dir, text)
		} else if name != disk.PathBase(found.ManifestFilename) {
			return nil // the last run ended while it was starting a new manifest
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if sound < synced {
		return fmt.Errorf("%s is damaged: only %d of its %d bytes are sound; restore a backup", found.ManifestFilename, sound, synced)
	}
	return nil
}

// measureManifest returns where a manifest's good records end, and its size.
func measureManifest(disk vfs.FS, path string) (sound, size int64, err error) {
	file, err := disk.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	for records := record.NewReader(file, 0); ; sound = records.Offset() {
		edit, err := records.Next()
		if err == nil {
			_, err = io.Copy(io.Discard, edit)
		}
		if errors.Is(err, io.EOF) || record.IsInvalidRecord(err) {
			return sound, info.Size(), nil
		} else if err != nil {
			return 0, 0, err
		}
	}
}
