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

// coldFile returns a file of noise on a filesystem of its own, and its content.
func coldFile(t *testing.T) (*diskFile, []byte) {
	content, path := make([]byte, 4<<20+100), filepath.Join(t.TempDir(), "table")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	must(t, os.WriteFile(path, content, 0o600))
	file, err := (&diskFS{FS: vfs.Default}).Open(path, vfs.RandomReadsOption)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { must(t, file.Close()) })
	must(t, file.Sync())
	return file.(*diskFile), content
}

func TestReadsAreWholeWhateverThePageCacheHolds(t *testing.T) {
	for _, missRate := range []int32{0, always * 2 / 3, always} { // each takes another way to the disk
		file, content := coldFile(t)
		var readers sync.WaitGroup
		for seed := range uint64(100) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 20 {
					must(t, unix.Fadvise(file.fd, random.Int64N(4<<20), 1<<20, unix.FADV_DONTNEED))
					got := make([]byte, 1+random.IntN(60<<10))
					at := min(random.IntN(len(content)), len(content)-len(got))
					file.fs.missRate.Store(missRate)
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
	}
}

func TestThePageCacheWarmsUpIfItHasRoom(t *testing.T) {
	file, content := coldFile(t)
	must(t, unix.Fadvise(file.fd, 0, 0, unix.FADV_DONTNEED))
	file.fs.missRate.Store(always)
	random, block := rand.New(rand.NewPCG(1, 0)), make([]byte, 2<<10)
	for range 10 * len(content) / (4 << 10) {
		_, err := file.ReadAt(block, random.Int64N(int64(len(content)-len(block))))
		must(t, err)
	}
	if rate := file.fs.missRate.Load(); rate > always/2 {
		t.Errorf("after ten reads for each page, %d%% are still taken to miss", 100*rate/always)
	}
}
