package limits

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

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

// runCapped runs a program, and kills it and fails the test once its resident memory has passed
// memoryCap. It samples the peak, because the one that Linux reports at the exit includes the parent's.
func runCapped(t *testing.T, memoryCap int64, cmd *exec.Cmd) (string, error) {
	t.Helper()
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	servers.Must(t, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for peak := int64(0); ; {
		if process, err := procfs.NewProc(cmd.Process.Pid); err == nil {
			status, _ := process.NewStatus() // empty once the process has ended
			peak = max(peak, int64(status.VmHWM))
		}
		if peak > memoryCap {
			_ = cmd.Process.Kill() // it may just have ended
			<-ended
			t.Fatalf("resident memory reached %d MiB, with a cap of %d MiB", peak/MiB, memoryCap/MiB)
		}
		select {
		case err := <-ended:
			t.Logf("peak resident memory: %d MiB", peak/MiB)
			return output.String(), err
		case <-time.After(time.Millisecond):
		}
	}
}

// expectImportRefusal imports a file over a store, which must be left as it was.
func expectImportRefusal(t *testing.T, memoryCap int64, reason string, write func(*os.File)) {
	t.Helper()
	cairn := servers.Cairn(t)
	server := cairn.Run(t)
	server.Connect(t).Call("SET", "k", "old")
	servers.Must(t, server.Stop())

	file, err := os.Create(filepath.Join(t.TempDir(), "input"))
	servers.Must(t, err)
	write(file)
	servers.Must(t, file.Close())
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	output, err := runCapped(t, memoryCap, exec.CommandContext(ctx, cairn.Path, "import", "--replace", "--maxmemory", "64mb", "--dir", server.Dir, file.Name()))
	if err == nil || !strings.Contains(output, reason) || len(output) > 4*KiB {
		t.Errorf("the import ended with %v and %d bytes of output; want a short refusal with %q:\n%.500s", err, len(output), reason, output)
	}

	servers.Must(t, server.Launch())
	c := server.Connect(t)
	c.Expect(`["k"]`, "KEYS", "*")
	c.Expect(`"old"`, "GET", "k")
}

func TestImports(t *testing.T) {
	tooLong := padded(0, MiB+1)
	for name, test := range map[string]struct{ reason, content string }{
		"key":           {nameTooLong, rdbFile(rdbString, tooLong, rdbText("v"))},
		"member":        {nameTooLong, rdbFile(rdbSet, "k", holding(tooLong)[rdbSet])},
		"field":         {nameTooLong, rdbFile(rdbHash, "k", holding(tooLong)[rdbHash])},
		"scored member": {nameTooLong, rdbFile(rdbSortedSet, "k", holding(tooLong)[rdbSortedSet])},
		"wide command":  {"over the limit of 2 GiB", "*100000000\r\n$4\r\nMSET\r\n"},
		"logged key":    {nameTooLong, string(wire.AppendCommand(nil, "SET", tooLong, "v"))},
	} {
		t.Run(name, func(t *testing.T) {
			expectImportRefusal(t, usualCap, test.reason, func(file *os.File) {
				_, err := file.WriteString(test.content)
				servers.Must(t, err)
			})
		})
	}
}

// The file holds all that it announces, and none of that is to be read into memory.
func TestImportOfAHugeElement(t *testing.T) {
	for name, head := range map[string]string{
		"element":         "REDIS0009" + rdbList + rdbText("k") + rdbLength(1) + rdbLength(GiB+1),
		"logged argument": "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1073741825\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			expectImportRefusal(t, usualCap, "over the limit of 1073741824", func(file *os.File) {
				_, err := file.WriteString(head)
				servers.Must(t, err)
				servers.Must(t, file.Truncate(GiB+MiB)) // a hole, which takes no space
			})
		})
	}
}

func TestImportOfAnEndlessTransaction(t *testing.T) {
	needLarge(t)
	const memoryCap = 3 * GiB // the limit, and the spare room of buffers that have grown
	short := wire.AppendCommand(nil, "INCR", "k")
	for name, test := range map[string]struct {
		commands []byte
		times    int
	}{
		"long commands":  {wire.AppendCommand(nil, "SET", "k", strings.Repeat("x", MiB)), 2100},
		"short commands": {bytes.Repeat(short, MiB/len(short)), 500}, // which take ten times their length in memory
	} {
		t.Run(name, func(t *testing.T) {
			expectImportRefusal(t, memoryCap, "over the limit of 2 GiB", func(file *os.File) {
				_, err := file.Write(wire.AppendCommand(nil, "MULTI"))
				for i := 0; i < test.times && err == nil; i++ {
					_, err = file.Write(test.commands)
				}
				servers.Must(t, err)
			})
		})
	}
}
