package replica

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/redcon"
)

const linkBufferSize = 256 << 10

// link is one connection to the source. One goroutine reads it; any may send.
type link struct {
	conn    net.Conn
	in      *bufio.Reader
	timeout func() time.Duration

	received  atomic.Int64 // bytes
	lastHeard atomic.Int64 // Unix seconds
	sending   sync.Mutex
}

func newLink(conn net.Conn, timeout func() time.Duration) *link {
	l := &link{conn: conn, timeout: timeout}
	l.in = bufio.NewReaderSize(l, linkBufferSize)
	return l
}

// Read fails if the source stays silent for the timeout. A healthy one sends
// newlines while it prepares a snapshot, and PING while it is idle.
func (l *link) Read(p []byte) (int, error) {
	if err := l.conn.SetReadDeadline(time.Now().Add(l.timeout())); err != nil {
		return 0, err
	}
	n, err := l.conn.Read(p)
	l.received.Add(int64(n))
	if err == nil {
		l.lastHeard.Store(time.Now().Unix())
		return n, nil
	}
	// It is not wrapped, or a decoder would take io.EOF for the end of its data.
	return n, fmt.Errorf("%w: %s", errLinkLost, err.Error())
}

var errLinkLost = errors.New("the link is lost")

// consumed is how many bytes have been taken from in.
func (l *link) consumed() int64 { return l.received.Load() - int64(l.in.Buffered()) }

func (l *link) write(p []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	if err := l.conn.SetWriteDeadline(time.Now().Add(l.timeout())); err != nil {
		return err
	}
	_, err := l.conn.Write(p)
	return err
}

func (l *link) send(args ...string) error {
	p := redcon.AppendArray(nil, len(args))
	for _, arg := range args {
		p = redcon.AppendBulkString(p, arg)
	}
	return l.write(p)
}

// refusal is an error reply from the source.
type refusal struct{ command, reply string }

func (r *refusal) Error() string {
	reply := r.reply
	// A server that does not know a command quotes its arguments.
	if quote := strings.IndexAny(reply, "'`\""); quote >= 0 && r.command == "AUTH" {
		reply = strings.TrimSpace(reply[:quote])
	}
	return fmt.Sprintf("the source refused %s: %.200q", r.command, reply)
}

// reply reads a one-line reply to command, past any keep-alive newlines.
func (l *link) reply(command string) (string, error) {
	for {
		raw, err := l.in.ReadSlice('\n')
		if err != nil {
			return "", err
		}
		line := strings.TrimRight(string(raw), "\r\n")
		if text, refused := strings.CutPrefix(line, "-"); refused {
			return "", &refusal{command, text}
		} else if line != "" {
			return line, nil
		}
	}
}

func (l *link) call(args ...string) (string, error) {
	if err := l.send(args...); err != nil {
		return "", err
	}
	return l.reply(args[0])
}

// introduce logs in and says what this replica can do.
func (l *link) introduce(user, password string, port int) error {
	if password != "" {
		login := []string{"AUTH", password}
		if user != "" {
			login = []string{"AUTH", user, password}
		}
		if _, err := l.call(login...); err != nil {
			return err
		}
	}
	// A source may refuse these and still serve PSYNC.
	for _, offer := range [][]string{
		{"REPLCONF", "listening-port", strconv.Itoa(port)},
		{"REPLCONF", "capa", "eof", "capa", "psync2"},
		// Valkey asks a replica's version to learn which RDB format it reads.
		{"REPLCONF", "version", "9.0.0"},
	} {
		if _, err := l.call(offer...); err != nil && !errors.As(err, new(*refusal)) {
			return err
		}
	}
	return nil
}

// resume asks for the stream from a position, or from scratch if that has no
// id. It returns where the stream will start, and whether a snapshot comes first.
func (l *link) resume(from position) (at position, full bool, err error) {
	id, next := from.id, from.offset+1
	if id == "" {
		id, next = "?", -1
	}
	line, err := l.call("PSYNC", id, strconv.FormatInt(next, 10))
	if err != nil {
		return at, false, err
	}
	switch words := strings.Fields(line); {
	case len(words) == 3 && words[0] == "+FULLRESYNC" && isReplicationID(words[1]):
		at.id = words[1]
		at.offset, err = strconv.ParseInt(words[2], 10, 64)
		return at, true, err
	case line == "+CONTINUE" && from.id != "":
		return from, false, nil
	case len(words) == 2 && words[0] == "+CONTINUE" && from.id != "" && isReplicationID(words[1]):
		from.id = words[1] // it changes when the source has failed over
		return from, false, nil
	}
	return at, false, fmt.Errorf("unexpected reply to PSYNC: %.100q", line)
}

// snapshotFrame says where a snapshot ends: after size bytes if the source read
// it from disk, or else at a repeat of mark.
type snapshotFrame struct {
	size  int64 // or -1
	mark  string
	start int64 // the link's consumed bytes at the snapshot's first
}

func (l *link) beginSnapshot() (snapshotFrame, error) {
	line, err := l.reply("to send its data")
	if err != nil {
		return snapshotFrame{}, err
	}
	if mark, diskless := strings.CutPrefix(line, "$EOF:"); diskless {
		return snapshotFrame{size: -1, mark: mark, start: l.consumed()}, nil
	}
	size, err := strconv.ParseInt(line[1:], 10, 64)
	if line[0] != '$' || err != nil || size < 0 {
		return snapshotFrame{}, fmt.Errorf("unexpected start of the source's data: %.100q", line)
	}
	return snapshotFrame{size: size, start: l.consumed()}, nil
}

// endSnapshot checks that the frame ends where the RDB file inside it did.
func (l *link) endSnapshot(frame snapshotFrame) error {
	mark := make([]byte, len(frame.mark))
	if _, err := io.ReadFull(l.in, mark); err != nil {
		return err
	}
	if string(mark) != frame.mark || frame.size >= 0 && l.consumed()-frame.start != frame.size {
		return errors.New("the source's data does not end where it should")
	}
	return nil
}
