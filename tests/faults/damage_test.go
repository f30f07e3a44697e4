package faults

import (
	"encoding/binary"
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
	"cairn/engine"
	"cairn/tests/internal/embedded"
)

var flips = flag.Int("flips", 6, "how many bits to flip, one at a time, in each kind of file")

// contents returns the bytes of the files that match pattern, oldest first.
// Changing them changes the disk.
func contents(t *testing.T, disk *vfs.MemFS, pattern string) (files [][]byte) {
	t.Helper()
	names, err := disk.List(embedded.Dir)
	slices.Sort(names)
	for _, name := range names {
		if match, _ := path.Match(pattern, name); match && err == nil {
			var data []byte
			if data, err = disk.UnsafeGetFileDataBuffer(path.Join(embedded.Dir, name)); len(data) > 0 {
				files = append(files, data)
			}
		}
	}
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s among %v: %v", pattern, names, err)
	}
	return files
}

// check does what `cairn check` does.
func check(t *testing.T, disk *vfs.MemFS) error {
	store, err := engine.Open(engine.Options{Dir: embedded.Dir, FS: disk, ReadOnly: true, MemoryBytes: 32 << 20})
	if err != nil {
		return err
	}
	defer store.Close()
	return store.Audit(t.Context(), nil)
}

func TestFlippedBitIsNeverServed(t *testing.T) {
	d := newSample(t)
	for _, c := range []struct {
		name, files string
		disk        *vfs.MemFS
		mustMatter  bool
	}{
		{"table", "*.sst", d.closed, true},
		{"blob", "*.blob", d.closed, true},
		{"manifest", "MANIFEST-*", d.closed, true},
		{"manifest after a crash", "MANIFEST-*", d.crashed, true},
		{"format", "CAIRN_FORMAT", d.closed, true},
		{"witness", "CAIRN_MANIFEST", d.closed, false},
		{"log", "*.log", d.closed, false},
		{"options", "OPTIONS-*", d.closed, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			random, noticed := newRandom(), 0
			// The files differ from run to run, so a few flips may all miss.
			flip := 0
			for ; flip < *flips || c.mustMatter && noticed == 0 && flip < 100; flip++ {
				disk := synced(c.disk)
				files := contents(t, disk, c.files)
				file := files[random.IntN(len(files))]
				at := random.IntN(len(file))
				if flip%2 == 1 { // footers and last records have code of their own
					at = len(file) - 1 - at%64
				}
				file[at] ^= 1 << random.IntN(8)
				t.Run(fmt.Sprintf("byte %d of %d", at, len(file)), func(t *testing.T) {
					if d.survive(t, disk) {
						noticed++
					}
				})
			}
			if t.Logf("%d of %d flips were reported, and the rest changed no reply", noticed, flip); noticed == 0 && c.mustMatter {
				t.Error("no flip touched anything in use")
			}
		})
	}
}

// survive requires that a damaged disk gives no wrong reply, and that the audit
// knows of any damage that a client meets. It reports whether the audit found any.
func (d *sample) survive(t *testing.T, disk *vfs.MemFS) bool {
	t.Helper()
	finding := check(t, disk)
	s, err := embedded.Start(engine.Options{FS: disk, Idle: true})
	if err == nil {
		if failed := d.read(t, s); failed > 0 {
			err = fmt.Errorf("%d commands failed", failed)
		}
		_ = s.Stop() // it may meet the damage too
	}
	if err != nil && finding == nil {
		t.Errorf("the audit found nothing, but: %v", err)
	}
	return finding != nil
}

// Damage in the last 32 KiB block of the newest log can pass for a torn write.
// Before that, later records show that the place had been synced.
func TestDamagedLogAfterACrashIsRefused(t *testing.T) {
	d, random := newSample(t), newRandom()
	for range *flips {
		disk := synced(d.crashed)
		logs := contents(t, disk, "*.log")
		// The last round of writes put at least 100 KB in it.
		at := random.IntN(64 << 10)
		logs[len(logs)-1][at] ^= 1 << random.IntN(8)
		t.Run(fmt.Sprint("byte ", at), func(t *testing.T) { expectRefusal(t, disk) })
	}
}

// The chunk that ends a log bears the number of the next log.
func TestDamageThatLooksLikeTheEndOfALogIsRefused(t *testing.T) {
	const headerBytes, lengthAt, numberAt = 19, 4, 7
	d := newSample(t)
	for skipped := range 3 {
		disk := synced(d.crashed)
		logs := contents(t, disk, "*.log")
		chunk := logs[len(logs)-1]
		for range skipped {
			chunk = chunk[headerBytes+binary.LittleEndian.Uint16(chunk[lengthAt:]):]
		}
		binary.LittleEndian.PutUint32(chunk[numberAt:], binary.LittleEndian.Uint32(chunk[numberAt:])+1)
		expectRefusal(t, disk)
	}
}

func TestLostFileIsRefused(t *testing.T) {
	d := newSample(t)
	names, err := d.closed.List(embedded.Dir)
	if err != nil {
		t.Fatal(err)
	}
	var newestManifest string
	for _, name := range names {
		if strings.HasPrefix(name, "MANIFEST-") {
			newestManifest = max(newestManifest, name)
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			disk := synced(d.closed)
			if err := disk.RemoveAll(path.Join(embedded.Dir, name)); err != nil {
				t.Fatal(err)
			}
			if slices.Contains([]string{".sst", ".blob"}, path.Ext(name)) || name == newestManifest {
				expectRefusal(t, disk)
			} else {
				d.survive(t, disk)
			}
		})
	}
}

// expectRefusal requires that neither the audit nor a server takes the disk.
func expectRefusal(t *testing.T, disk *vfs.MemFS) {
	t.Helper()
	if check(t, disk) == nil {
		t.Error("the audit found nothing")
	}
	if s, err := embedded.Start(engine.Options{FS: disk, Idle: true}); err == nil {
		t.Errorf("the server started, and stopped with the error %v", s.Stop())
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	disk := synced(newSample(t).crashed)
	contents(t, disk, "CAIRN_FORMAT")[0][0] = '0' + encoding.FormatVersion + 1
	before := disk.String()
	if _, err := embedded.Start(engine.Options{FS: disk}); err == nil || !strings.Contains(err.Error(), "upgrade Cairn") {
		t.Errorf("got %v", err)
	}
	if after := disk.String(); after != before {
		t.Errorf("the directory changed from\n%s\nto\n%s", before, after)
	}
}
