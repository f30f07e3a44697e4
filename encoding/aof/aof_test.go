package aof

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func readAll(text string) (commands []string, offset int64, err error) {
	r := NewReader(bufio.NewReaderSize(strings.NewReader(text), 32))
	for {
		unit, err := r.NextUnit()
		if errors.Is(err, io.EOF) {
			return commands, r.Offset(), nil
		} else if err != nil {
			return commands, r.Offset(), err
		}
		for _, args := range unit {
			commands = append(commands, fmt.Sprintf("%q", args))
		}
	}
}

var (
	long = strings.Repeat("x", 100)
	log  = "#TS:1700000000\r\n*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\na\r\nb\r\n\n*1\r\n$100\r\n" + long + "\r\n"
)

func TestReadsCommands(t *testing.T) {
	got, offset, err := readAll(log)
	want := []string{`["SET" "" "a\r\nb"]`, `["` + long + `"]`}
	if err != nil || !slices.Equal(got, want) || offset != int64(len(log)) {
		t.Fatalf("got %v, offset %d, %v", got, offset, err)
	}
}

func TestRefusesDamage(t *testing.T) {
	for _, text := range []string{
		"*1", "*1\r\n", "*1\r\n$3\r\nGE", "*1\r\n$3\r\nGETS\r\n", "*0\r\n", "*1\r\n$-1\r\n", "PING\r\n",
		"*50000000\r\n", "*1\r\n$1000000000\r\n", "*1\r\n$9223372036854775807\r\n", long,
	} {
		if _, _, err := readAll(text); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// Each text ends with a head, so a reader that accepts it finds the log truncated.
func TestRefusesTooLargeAUnitByItsHeads(t *testing.T) {
	const (
		multi, exec = "*1\r\n$5\r\nMULTI\r\n", "*1\r\n$4\r\nEXEC\r\n"
		most        = (maxUnitBytes - commandOverheadBytes) / argumentOverheadBytes
	)
	var (
		widest = fmt.Sprintf("*%d\r\n", most)
		// This leaves room for the 100 bytes of long, but not twice.
		roomForOne = fmt.Sprintf("*%d\r\n", most-4)
	)
	for text, want := range map[string]error{
		widest:                         ErrTruncated,
		fmt.Sprintf("*%d\r\n", most+1): ErrTooLarge,
		roomForOne + "$100\r\n":        ErrTruncated,
		roomForOne + "$100\r\n" + long + "\r\n$100\r\n": ErrTooLarge,
		multi + widest:              ErrTooLarge,
		log + multi + exec + widest: ErrTruncated,
	} {
		if _, _, err := readAll(text); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

const manifest = `# comment
file a.1.base.rdb seq 1 type h
file a.2.incr.aof seq 2 type i startoffset 7
file "a b.2.base.rdb" seq 2 type b
file a.3.incr.aof seq 3 type i
`

func TestManifest(t *testing.T) {
	got, err := ParseManifest(manifest)
	if want := []string{"a b.2.base.rdb", "a.2.incr.aof", "a.3.incr.aof"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"", "file ../x type b", "file x type z", "type b", "file x type b\nfile y type b"} {
		if _, err := ParseManifest(text); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(log)
	f.Fuzz(func(t *testing.T, text string) {
		_, offset, err := readAll(text)
		if err == nil && offset != int64(len(text)) || err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("offset %d of %d, %v", offset, len(text), err)
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(manifest)
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := ParseManifest(text)
		for _, name := range names {
			if !filepath.IsLocal(name) {
				t.Fatalf("%q leaves the directory", name)
			}
		}
	})
}
