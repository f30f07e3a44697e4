package engine

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// blobFile returns a file of noise behind windows, its content, and a count of the reads that reach it.
func blobFile(t *testing.T, maxBytes int64) (*windowFile, []byte, *atomic.Int64) {
	content, disk, reads := make([]byte, 1<<20), vfs.NewMem(), new(atomic.Int64)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)                              // it never fails
	must(t, writeFile(disk, "", "1.blob", bytes.NewReader(bytes.Clone(content)))) // under -race, MemFS spoils what it is given
	counted := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt {
			reads.Add(1)
		}
		return nil
	}))
	file, err := newWindowFS(counted, maxBytes).Open("1.blob", vfs.RandomReadsOption)
	if err != nil {
		t.Fatal(err)
	}
	return file.(*windowFile), content, reads
}

func mustRead(t *testing.T, file vfs.File, content []byte, offset, length int) {
	t.Helper()
	got := make([]byte, length)
	if n, err := file.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got[:n], content[offset:offset+length]) {
		t.Errorf("reading %d bytes at %d gave %d other bytes, and the error %v", length, offset, n, err)
	}
}

func TestGatheringReadsABlobFileInWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const indexBytes, blockBytes, room = 20_000, 2000, 100 << 10
		file, content, reads := blobFile(t, room)
		index := len(content) - indexBytes
		for block := 0; block+blockBytes <= index; block += blockBytes {
			for range 3 {
				mustRead(t, file, content, index, indexBytes)
				mustRead(t, file, content, block, blockBytes)
			}
		}
		if got, most := reads.Load(), int64(len(content)/windowBytes*5/4); got > most {
			t.Errorf("%d reads reached the file, want at most %d", got, most)
		}
		time.Sleep(3 * windowLifetime)
		if spare := file.fs.spareBytes.Load(); spare != room {
			t.Errorf("at rest, windows still hold %d bytes", room-spare)
		}
	})
}

func TestWindowsGiveTheFilesBytesWithinTheirBudget(t *testing.T) {
	const room = 3 * windowBytes
	file, content, _ := blobFile(t, room)
	var readers sync.WaitGroup
	for seed := range uint64(8) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for offset, i := 0, 0; i < 2000; i++ {
				length := min(1+random.IntN(1<<random.IntN(16)), len(content)-offset)
				mustRead(t, file, content, offset, length)
				offset = []int{offset, offset + length, offset + length, random.IntN(len(content))}[random.IntN(4)] % len(content)
			}
		})
	}
	readers.Wait()
	file.mu.Lock()
	held := 0
	for _, w := range file.windows {
		held += cap(w.data)
	}
	file.mu.Unlock()
	if held > room {
		t.Errorf("windows hold %d bytes, of %d", held, room)
	}
	for range 3 { // so that it gets a window, if one is spare
		if n, err := file.ReadAt(make([]byte, 2), int64(len(content)-1)); n != 1 || err == nil {
			t.Errorf("a read past the end gave %d bytes and the error %v", n, err)
		}
	}
}
