package engine

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

func TestPageCacheIsStillTriedWhereAsynchronousReadsAreDenied(t *testing.T) {
	defer func(usual func() uintptr) { asyncContext = usual }(asyncContext)
	asyncContext = func() uintptr { return 0 } // as a failed io_setup leaves it
	var ahead readahead
	if ahead.add(-1, 0, 1).submit(); ahead.missing.Load() {
		t.Error("every later read would be taken for a miss")
	}
}

func TestReadsAreWholeWhateverThePageCacheHolds(t *testing.T) {
	content, path := make([]byte, 4<<20), filepath.Join(t.TempDir(), "table")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	must(t, os.WriteFile(path, content, 0o600))
	file, err := systemFS.Open(path, vfs.RandomReadsOption)
	if err != nil {
		t.Fatal(err)
	}
	must(t, file.Sync())
	var readers sync.WaitGroup
	for seed := range uint64(20) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 50 {
				must(t, unix.Fadvise(int(file.Fd()), random.Int64N(4<<20), 1<<20, unix.FADV_DONTNEED))
				got := make([]byte, 1+random.IntN(100<<10))
				at := random.IntN(len(content) - len(got))
				if n, err := file.ReadAt(got, int64(at)); err != nil || !bytes.Equal(got[:n], content[at:at+len(got)]) {
					t.Errorf("reading %d bytes at %d gave %d other bytes, and the error %v", len(got), at, n, err)
				}
			}
		})
	}
	readers.Wait()
	if n, err := file.ReadAt(make([]byte, 2), int64(len(content)-1)); n != 1 || err == nil {
		t.Errorf("a read past the end gave %d bytes and the error %v", n, err)
	}
	must(t, file.Close())
}
