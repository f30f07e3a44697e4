package operations

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// The faults that tests/faults injects never reach the asynchronous reads, which need real
// files and a page cache that keeps missing.
func TestDamageMetByColdReads(t *testing.T) {
	const (
		dataBytes = 8 << 20
		// So many misses make the server bypass the page cache, and leave most blocks unread.
		reads = 600
	)
	for extension, valueBytes := range map[string]int{"sst": 400, "blob": 4000} {
		for name, spoil := range map[string]func([]byte) []byte{
			"cut short":    func(data []byte) []byte { return data[:len(data)/2] },
			"bits flipped": flipBits,
		} {
			t.Run(extension+" "+name, func(t *testing.T) {
				keys := dataBytes / valueBytes
				server := start(t, "--appendfsync", "no")
				c := server.Connect(t)
				mustRepeat(t, c, 0, keys, setNoise(valueBytes))
				c.Call("COMPACT") // so that no compaction removes the files meanwhile
				servers.Must(t, server.Restart())
				r := coldReader{t, server.Connect(t), openDataFiles(t, server, extension), valueBytes}

				r.expectAll(0, reads)
				if !server.HasReadQueue() {
					t.Log("no read was asynchronous: this system denies such reads, or keeps the files in memory")
				}
				r.rewrite(spoil)
				if r.countFailures(reads, 2*reads) == 0 {
					t.Error("no read met the damage")
				}
				r.rewrite(slices.Clone)
				servers.Eventually(t, "the mended files are read", func() bool {
					time.Sleep(250 * time.Millisecond) // the server keeps what it has read ahead for as long as that is in use
					return r.countFailures(reads, 2*reads) == 0
				})
			})
		}
	}
}

// flipBits damages few blocks, because Pebble is slow to look for the bit in each that it reads.
func flipBits(data []byte) []byte {
	data = slices.Clone(data)
	for at := 0; at < len(data); at += len(data)/50 + 1 {
		data[at] ^= 1
	}
	return data
}

// dataFile is a file of a running server, with what it held when it was opened.
type dataFile struct {
	*os.File
	intact []byte
}

func openDataFiles(t *testing.T, server *servers.Server, extension string) (files []dataFile) {
	for _, path := range dataFilePaths(t, server.Dir, extension) {
		intact, err := os.ReadFile(path)
		servers.Must(t, err)
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		servers.Must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		files = append(files, dataFile{file, intact})
	}
	return files
}

// coldReader reads what setNoise has stored, and keeps the files out of the page cache.
type coldReader struct {
	t          *testing.T
	client     servers.Client
	files      []dataFile
	valueBytes int
}

// rewrite changes the files in place, as the server has them open.
func (r coldReader) rewrite(change func(intact []byte) []byte) {
	for _, file := range r.files {
		data := change(file.intact)
		_, err := file.WriteAt(data, 0)
		servers.Must(r.t, errors.Join(err, file.Truncate(int64(len(data))), file.Sync()))
	}
}

// countFailures requires each key in [from, to) to give its value or an error.
func (r coldReader) countFailures(from, to int) (failures int) {
	r.t.Helper()
	for i := from; i < to; i++ {
		for _, file := range r.files {
			servers.Must(r.t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
		}
		reply, err := r.client.Do("GET", key(i))
		if servers.Must(r.t, err); reply.Kind == wire.Error && strings.Contains(reply.Text, "storage failure") {
			failures++
		} else if reply.Text != wire.Noise(i, r.valueBytes) {
			r.t.Fatalf("%s is %.80s", key(i), reply)
		}
	}
	return failures
}

func (r coldReader) expectAll(from, to int) {
	r.t.Helper()
	if failures := r.countFailures(from, to); failures > 0 {
		r.t.Fatalf("%d reads of intact files failed", failures)
	}
}
