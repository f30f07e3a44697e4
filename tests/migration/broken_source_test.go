package migration

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

// scriptedSource agrees to a replica's handshake, answers PSYNC with reply and
// hangs up. It returns its port.
func scriptedSource(t *testing.T, reply string) (port string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	servers.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != "-1"; {
				if lines.Text() == "REPLCONF" {
					fmt.Fprint(conn, "+OK\r\n")
				}
			}
			fmt.Fprint(conn, reply)
			_ = conn.Close()
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port
}

// The start of a full copy, and of a file with one key.
const (
	full = "+FULLRESYNC 0123456789012345678901234567890123456789 0\r\n\n"
	keys = "REDIS0009\xfe\x00\x00\x03new\x01v"
)

func TestBrokenSourceLeavesTheOldData(t *testing.T) {
	c := servers.Cairn(t).Run(t).Connect(t)
	c.Call("SET", "old", "v")
	for _, source := range []struct{ reply, cause, stopped string }{
		{full + "$99\r\n" + keys, "link is lost", "0"},
		{full + "$26\r\n" + keys + "\xffchecksum", "checksum", "1"},
		{full + "$99\r\n" + keys + "\xff" + strings.Repeat("\x00", 8), "does not end where", "1"},
		{full + "$9\r\nREDIS0099", "unknown RDB version", "1"},
		{"+CONTINUE\r\n", "unexpected reply", "0"},
	} {
		c.Call("REPLICAOF", "127.0.0.1", scriptedSource(t, source.reply))
		servers.Eventually(t, "it reports "+source.cause, func() bool { return strings.Contains(c.Call("INFO", "replication").Text, source.cause) })
		if stopped := info(t, c, "replication", "master_link_stopped"); stopped != source.stopped {
			t.Errorf("after %q, master_link_stopped is %s", source.cause, stopped)
		}
		c.Expect(`["old"]`, "KEYS", "*")
	}
}

func TestStreamIsAppliedUpToWhereItBreaks(t *testing.T) {
	const incr = "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n"
	copied := full + "$27\r\n" + keys + "\xff" + strings.Repeat("\x00", 8)
	for rest, cause := range map[string]string{
		"*2\r\n$4\r\nIN":               "link is lost",
		"*1\r\n$5\r\nMULTI\r\n" + incr: "link is lost",
		"*100000000\r\n":               "over the limit of 2 GiB",
		"nonsense\r\n":                 "damaged",
		"*6\r\n$7\r\nMIGRATE\r\n$9\r\n127.0.0.1\r\n$1\r\n0\r\n$0\r\n\r\n$1\r\n0\r\n$1\r\n0\r\n": "only change data",
	} {
		s := servers.Cairn(t).Run(t)
		c := s.Connect(t)
		c.Call("REPLICAOF", "127.0.0.1", scriptedSource(t, copied+incr+rest))
		servers.Eventually(t, "it reports "+cause, func() bool { return strings.Contains(s.Log(), cause) })
		c.Expect(`["v" "1"]`, "MGET", "new", "n")
	}
}
