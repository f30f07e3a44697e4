package rdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the expected files in testdata")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// describe reads a value into text.
func describe(v *Value) string {
	var out strings.Builder
	switch v.Kind {
	case String:
		fmt.Fprintf(&out, " %q", joined(v.Pieces))
	case List, Set:
		for element := range v.Elements {
			fmt.Fprintf(&out, " %q", element)
		}
	case SortedSet:
		for member, score := range v.Scores {
			fmt.Fprintf(&out, " %q=%v", member, score)
		}
	case Hash:
		for f := range v.Fields {
			fmt.Fprintf(&out, " %q=%q@%d", f.Name, f.Value, f.Deadline)
		}
	case Stream:
		for part := range v.StreamParts {
			out.WriteString("\n\t" + describePart(part))
		}
	default:
		out.WriteString(" " + v.TypeName())
	}
	return out.String()
}

func describePart(part StreamPart) string {
	switch p := part.(type) {
	case Entry:
		return fmt.Sprintf("entry %v %q", p.ID, p.Fields)
	case Group:
		return fmt.Sprintf("group %q %v %d", p.Name, p.LastID, p.EntriesRead)
	case Consumer:
		return fmt.Sprintf("consumer %q %d %d", p.Name, p.SeenAt, p.ActiveAt)
	case Produced:
		return fmt.Sprintf("produced %q %q %v", p.Producer, p.Token, p.ID)
	}
	return fmt.Sprintf("%T%+v", part, part)
}

func joined(pieces func(func([]byte) bool)) (all []byte) {
	for p := range pieces {
		all = append(all, p...)
	}
	return all
}

// describeFile reads a file into text, a record at a time in sorted order.
func describeFile(source *bufio.Reader) (string, error) {
	r, err := NewReader(source)
	if err != nil {
		return "", err
	}
	var records []string
	for {
		switch rec, err := r.Next(); {
		case errors.Is(err, io.EOF):
			slices.Sort(records)
			return strings.Join(records, ""), nil
		case err != nil:
			return "", err
		case rec.Kind == Library:
			records = append(records, fmt.Sprintf("library %q\n", rec.Code))
		default:
			records = append(records, fmt.Sprintf("%d %s@%d:%s\n", rec.DB, rec.Key, rec.Deadline, describe(&rec.Value)))
		}
	}
}

func reading(data []byte) *bufio.Reader { return bufio.NewReader(bytes.NewReader(data)) }

func savedFiles() []string { return must(filepath.Glob("testdata/*.rdb")) }

func TestReadsWhatServersSaved(t *testing.T) {
	for _, path := range savedFiles() {
		// One byte at a time puts the end of the window everywhere.
		data := append(must(os.ReadFile(path)), "next"...)
		source := bufio.NewReader(iotest.OneByteReader(bytes.NewReader(data)))
		got, err := describeFile(source)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if rest := must(io.ReadAll(source)); string(rest) != "next" {
			t.Errorf("%s: the reader left %q", path, rest)
		}
		expected := strings.TrimSuffix(path, "rdb") + "txt"
		if *update {
			must(0, os.WriteFile(expected, []byte(got), 0o600))
		}
		if diff := cmp.Diff(string(must(os.ReadFile(expected))), got); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
}

func TestRefusesEveryTruncationAndBitFlip(t *testing.T) {
	for _, path := range savedFiles() {
		data := must(os.ReadFile(path))
		for i := range data {
			if _, err := describeFile(reading(data[:i])); !errors.Is(err, ErrTruncated) {
				t.Fatalf("%s cut at %d: %v", path, i, err)
			}
			flipped := bytes.Clone(data)
			flipped[i] ^= 0x10
			if _, err := describeFile(reading(flipped)); err == nil {
				t.Fatalf("%s damaged at %d was accepted", path, i)
			}
		}
	}
}

func framed(body string) []byte {
	p := binary.LittleEndian.AppendUint16([]byte(body), uint16(VersionLatest))
	return binary.LittleEndian.AppendUint64(p, checksum(0, p))
}

func describePayload(payload []byte) (string, error) {
	v, err := OpenPayload(payload)
	if err != nil {
		return "", err
	}
	text := describe(v)
	return text, v.Err()
}

func TestEncodingsThatNoCurrentServerWrites(t *testing.T) {
	for body, want := range map[string]string{
		"\x09\x0a\x01\x01f\x02\x02hi..\xff":                                     ` "f"="hi"@0`,
		"\x0a\x10\x10\x00\x00\x00\x0d\x00\x00\x00\x02\x00\x00\x01a\x03\xf4\xff": ` "a" "3"`,
		"\x16\x01\x09\x01f\x01v":                                                ` "f"="v"@9`,
		"\x12\x01\x01\x03big":                                                   ` "big"`,
		"\xf3\x01abcd\x02\x07\x00\x00\x01v":                                     ` "v"`,
	} {
		if got, err := describePayload(framed(body)); got != want || err != nil {
			t.Errorf("%q: got %s, %v", body, got, err)
		}
	}
}

func TestDeclaredLengthsAllocateNothing(t *testing.T) {
	const huge = "\x80\x3f\xff\xff\xff"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, body := range []string{
		"\x00" + huge, "\x01" + huge, "\x02\x01" + huge, "\x04\x81\xff\xff\xff\xff\xff\xff\xff\xff",
		"\x00\xc3\x02" + huge + "\x00a", "\x0f" + huge, "\x0b\x08\x02\x00\x00\x00\xff\xff\xff\xff",
	} {
		if _, err := describePayload(framed(body)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%q: got %v", body, err)
		}
	}
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 1<<20 {
		t.Errorf("allocated %d bytes", grown)
	}
}

func TestLongCompressedStringComesInPieces(t *testing.T) {
	const repeats = 2000
	data := "\x02abc" + strings.Repeat("\xe0\xff\x02", repeats) // 264 bytes from 3 back
	e := newEncoder(nil, VersionLatest)
	e.length(uint64(len(data)))
	e.length(3 + 264*repeats)
	pieces := must(OpenPayload(framed("\x00\xc3" + string(e.buf) + data))).Pieces
	var got []byte
	for p := range pieces {
		if got = append(got, p...); len(p) > 2*lzfPiece {
			t.Fatalf("a piece of %d bytes", len(p))
		}
	}
	if string(got) != strings.Repeat("abc", 1+88*repeats) {
		t.Error("wrong bytes")
	}
}

func TestChecksum(t *testing.T) {
	if got := checksum(0, []byte("123456789")); got != 0xe9c6d914c4b8d9ca {
		t.Errorf("got %#x", got)
	}
	data := make([]byte, 5000)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	for _, cut := range []int{0, 9, 4999, 5000} {
		head, tail := data[:cut], data[cut:]
		if joinChecksums(checksum(0, head), checksum(0, tail), int64(len(tail))) != checksum(0, data) {
			t.Errorf("joined wrongly at %d", cut)
		}
	}
}

func counted[T any](items ...T) Counted[T] {
	return Counted[T]{int64(len(items)), slices.Values(items)}
}

func stream(change func(*StreamSource, *GroupSource, *ConsumerSource)) func(*Encoder) {
	id := ID{7, 1}
	s := StreamSource{
		StreamInfo: StreamInfo{Length: 1, FirstID: id, LastID: id, EntriesAdded: 1},
		Entries:    slices.Values([]Entry{{id, [][]byte{[]byte("f"), []byte("v")}}}),
	}
	g := GroupSource{Group: Group{LastID: id, EntriesRead: 1}, Pending: counted(Pending{ID: id})}
	c := ConsumerSource{Owned: counted(id)}
	change(&s, &g, &c)
	g.Consumers = counted(c)
	s.Groups = counted(g)
	return func(e *Encoder) { e.Stream(s) }
}

func TestWriterUsesTheOldestVersion(t *testing.T) {
	type (
		S = StreamSource
		G = GroupSource
		C = ConsumerSource
	)
	timedHash := func(e *Encoder) { e.Hash(5, counted(Field{Deadline: 9}, Field{})) }
	active := stream(func(_ *S, _ *G, c *C) { c.ActiveAt = -1 })
	ambiguous := stream(func(s *S, _ *G, _ *C) {
		s.Entries = slices.Values([]Entry{{s.LastID, [][]byte{nil, make([]byte, 1<<14-1-5)}}})
	})
	for i, c := range []struct {
		limit, want Version // a want of 0 means refusal
		write       func(*Encoder)
		contains    string
	}{
		{14, 6, func(e *Encoder) { e.SortedSet(counted(Scored{Score: 0.1}, Scored{Score: math.Inf(-1)})) }, `""=0.1 ""=-Inf`},
		{14, 9, stream(func(*S, *G, *C) {}), `entry {7 1} ["f" "v"]`},
		{14, 10, stream(func(s *S, _ *G, _ *C) { s.EntriesAdded = 5 }), "EntriesAdded:5"},
		{14, 11, active, `consumer "" 0 -1`},
		{9, 9, active, `consumer "" 0 0`},
		{14, 11, ambiguous, "Length:1"},
		{10, 9, ambiguous, "Length:1"},
		{14, 12, timedHash, `""=""@9 ""=""@0`},
		{80, 80, timedHash, `""=""@9 ""=""@0`},
		{11, 0, timedHash, ""},
		{14, 13, stream(func(s *S, _ *G, _ *C) { s.Idempotent, s.Seconds = true, 8 }), "Seconds:8"},
		{14, 14, stream(func(_ *S, g *G, c *C) { g.Released, c.Owned = c.Owned, Counted[ID]{} }), "Released{Ms:7"},
	} {
		file := must(os.Create(filepath.Join(t.TempDir(), "dump.rdb")))
		w := NewWriter(file, c.limit)
		w.Key(3, []byte("k"), 77)
		c.write(w.Encoder)
		version, err := w.Finish()
		if c.want == 0 {
			if !errors.Is(err, ErrTooOld) {
				t.Errorf("case %d: got %v", i, err)
			}
		} else if got := must(describeFile(bufio.NewReader(file))); err != nil || version != c.want ||
			!strings.HasPrefix(got, "3 k@77:") || !strings.Contains(got, c.contains) {
			t.Errorf("case %d: version %d, %v:\n%s", i, version, err, got)
		}
		must(0, file.Close())
	}
}

func TestLibrariesRoundTrip(t *testing.T) {
	want := [][]byte{[]byte("one"), []byte("two")}
	payload := DumpLibraries(slices.Values(want))
	if got, err := ReadLibraries(payload); err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	payload[1]++
	if _, err := ReadLibraries(payload); !errors.Is(err, ErrFooter) {
		t.Errorf("damaged: got %v", err)
	}
}

// FuzzReader holds that where the source's reads happen to end changes nothing.
func FuzzReader(f *testing.F) {
	for _, path := range savedFiles() {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, wholeErr := describeFile(reading(data))
		split, splitErr := describeFile(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(data))))
		if whole != split || fmt.Sprint(wholeErr) != fmt.Sprint(splitErr) {
			t.Fatalf("%q, %v but %q, %v", whole, wholeErr, split, splitErr)
		}
	})
}
