package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/engine/enginetest"
)

const savedByRedis = "../../encoding/rdb/testdata/redis-8.8.rdb"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func dropLibraries(*engine.Txn, [][]byte) error { return nil }

func load(t testing.TB, s *enginetest.Store, path string, skip SkipFunc) error {
	file := must(rdb.NewReader(bufio.NewReader(bytes.NewReader(must(os.ReadFile(path))))))
	return Load{Store: s.Store, Also: dropLibraries, Skip: skip}.From(t.Context(), file)
}

func dump(v *engine.Value) []byte {
	var payload bytes.Buffer
	must(0, must(Dump(v)).Send(&payload))
	return payload.Bytes()
}

func dumpAll(s *enginetest.Store) map[string][]byte {
	payloads := map[string][]byte{}
	s.Do(func(txn *engine.Txn) {
		for db := range txn.Databases() {
			for key := range txn.Keys(db, 0, nil) {
				v, _ := key.Value()
				payloads[string(key.Name)] = dump(v)
			}
		}
	})
	return payloads
}

func TestFileRoundTrip(t *testing.T) {
	s := enginetest.Open(t)
	if err := load(t, s, savedByRedis, nil); !errors.Is(err, ErrUnsupported) {
		t.Fatalf("got %v", err)
	}
	var skipped []string
	must(0, load(t, s, savedByRedis, func(_ int, _ []byte, holds string) { skipped = append(skipped, holds) }))
	if slices.Sort(skipped); !slices.Equal(skipped, []string{"array", "module type vectorset"}) {
		t.Errorf("skipped %q", skipped)
	}
	want := dumpAll(s)

	file := must(os.Create(filepath.Join(t.TempDir(), "dump.rdb")))
	w := rdb.NewWriter(file, rdb.VersionLatest)
	must(0, s.View(func(txn *engine.Txn) error { return Save(txn, w, nil) }))
	must(w.Finish())
	must(0, file.Close())
	must(0, load(t, s, file.Name(), nil))
	if diff := cmp.Diff(want, dumpAll(s)); diff != "" || len(want) != 19 {
		t.Errorf("%d keys:\n%s", len(want), diff)
	}
}

// FuzzDecode holds that whatever is accepted passes the audit, and can be written and read again.
func FuzzDecode(f *testing.F) {
	seeds := enginetest.Open(f)
	must(0, load(f, seeds, savedByRedis, func(int, []byte, string) {}))
	for _, payload := range dumpAll(seeds) {
		f.Add(payload[:len(payload)-10])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		const footerWithoutChecksum = "\x0e\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		in, err := rdb.OpenPayload(append(slices.Clip(body), footerWithoutChecksum...))
		if err != nil {
			return
		}
		enginetest.Open(t).Do(func(txn *engine.Txn) {
			if v, err := Decode(txn, in); err == nil && v.Exists() {
				k := txn.Key(0, []byte("k"))
				k.Set(v)
				if _, err := Decode(txn, must(rdb.OpenPayload(dump(&k.Value)))); err != nil {
					t.Error(err)
				}
			}
		})
	})
}
