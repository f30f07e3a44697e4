package limits

import (
	"context"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// The codes of RDB's plain types. A zero checksum means that there is none.
const (
	rdbString, rdbList, rdbSet, rdbHash, rdbSortedSet = "\x00", "\x01", "\x02", "\x04", "\x05"
	noChecksum                                        = "\x00\x00\x00\x00\x00\x00\x00\x00"
)

func rdbLength(n int) string { return string(binary.BigEndian.AppendUint32([]byte{0x80}, uint32(n))) }

func rdbText(text string) string { return rdbLength(len(text)) + text }

func rdbFile(kind, key, value string) string {
	return "REDIS0009" + kind + rdbText(key) + value + "\xff" + noChecksum
}

// holding returns, by type, an RDB value whose one member or field has the given name.
func holding(name string) map[string]string {
	one := rdbLength(1) + rdbText(name)
	return map[string]string{rdbSet: one, rdbHash: one + rdbText("v"), rdbSortedSet: one + strings.Repeat("\x00", 8)}
}

func TestRestoreOfALongName(t *testing.T) {
	c := start(t, usualCap).Connect(t)
	restore := func(kind, value string) []string {
		return []string{"RESTORE", "k", "0", kind + value + "\x09\x00" + noChecksum, "REPLACE"}
	}
	for kind, value := range holding(padded(0, MiB+1)) {
		c.Call("SET", "k", "old")
		expectRefusal(t, c, nameTooLong, restore(kind, value))
		c.Expect(`"old"`, "GET", "k")
		c.Call(restore(kind, holding(padded(0, MiB))[kind])...)
	}
}

// expectImportRefusal imports a file over a store, which must be left as it was.
func expectImportRefusal(t *testing.T, reason string, write func(*os.File)) {
	t.Helper()
	cairn := servers.Cairn(t)
	server := cairn.Run(t)
	server.Connect(t).Call("SET", "k", "old")
	must(t, server.Stop())

	file, err := os.Create(filepath.Join(t.TempDir(), "input"))
	must(t, err)
	write(file)
	must(t, file.Close())
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, cairn.Path, "import", "--replace", "--maxmemory", "64mb", "--dir", server.Dir, file.Name()).CombinedOutput()
	if err == nil || !strings.Contains(string(output), reason) || len(output) > 4*KiB {
		t.Errorf("the import ended with %v and %d bytes of output; want a short refusal with %q:\n%.500s", err, len(output), reason, output)
	}

	must(t, server.Launch())
	c := server.Connect(t)
	c.Expect(`["k"]`, "KEYS", "*")
	c.Expect(`"old"`, "GET", "k")
}

func TestImports(t *testing.T) {
	tooLong := padded(0, MiB+1)
	for name, test := range map[string]struct{ reason, content string }{
		"key":             {nameTooLong, rdbFile(rdbString, tooLong, rdbText("v"))},
		"member":          {nameTooLong, rdbFile(rdbSet, "k", holding(tooLong)[rdbSet])},
		"field":           {nameTooLong, rdbFile(rdbHash, "k", holding(tooLong)[rdbHash])},
		"scored member":   {nameTooLong, rdbFile(rdbSortedSet, "k", holding(tooLong)[rdbSortedSet])},
		"element":         {"over the limit of 1073741824", rdbFile(rdbList, "k", rdbLength(1)+rdbLength(GiB+1))},
		"logged key":      {nameTooLong, string(wire.AppendCommand(nil, "SET", tooLong, "v"))},
		"logged argument": {"over the limit of 1073741824", "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1073741825\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			expectImportRefusal(t, test.reason, func(file *os.File) {
				_, err := file.WriteString(test.content)
				must(t, err)
			})
		})
	}
}

func TestImportOfAnEndlessTransaction(t *testing.T) {
	needLarge(t)
	expectImportRefusal(t, "over the limit of 2 GiB", func(file *os.File) {
		_, err := file.Write(wire.AppendCommand(nil, "MULTI"))
		set := wire.AppendCommand(nil, "SET", "k", strings.Repeat("x", MiB))
		for i := 0; i < 2100 && err == nil; i++ {
			_, err = file.Write(set)
		}
		must(t, err)
	})
}
