package migrate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"cairn/engine"
	"cairn/engine/transfer"
	"cairn/server/command"
)

const (
	errWriting command.Error = "IOERR error or timeout writing to target instance"
	errReading command.Error = "IOERR error or timeout reading to target instance"

	// window is how many keys are sent before their replies are read.
	window = 256
)

// target is a connection on which each read and write has a timeout.
type target struct {
	conn    net.Conn
	unwatch func() bool
	timeout time.Duration
	in      *bufio.Reader
	out     *bufio.Writer // its first error sticks, and Flush reports it
}

func (t *target) Read(p []byte) (int, error) {
	_ = t.conn.SetDeadline(time.Now().Add(t.timeout)) // if it is closed, the read says so
	return t.conn.Read(p)
}

func (t *target) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, 256<<10) {
		_ = t.conn.SetDeadline(time.Now().Add(t.timeout))
		if _, err := t.conn.Write(piece); err != nil {
			return n, errWriting
		}
		n += len(piece)
	}
	return n, nil
}

// connect returns a target that is ready for keys, until ctx ends.
func (m *migration) connect(ctx context.Context) (*target, error) {
	dialing, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	conn, err := m.dial(dialing, m.address)
	if err != nil {
		return nil, errWriting
	}
	t := &target{conn: conn, timeout: m.timeout, unwatch: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	t.in, t.out = bufio.NewReader(t), bufio.NewWriterSize(t, 64<<10)

	// Keys wait for these replies, lest they land in the wrong database.
	if m.login != nil {
		err = t.call("AUTH", m.login...)
	}
	if err == nil {
		err = t.call("SELECT", strconv.AppendInt(nil, m.db, 10))
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *target) close() {
	t.unwatch()
	_ = t.conn.Close() // every reply that matters has been read
}

// restore returns the keys that the target has accepted, and the first failure.
func (t *target) restore(keys []*engine.Key, replace bool) (arrived []*engine.Key, failure error) {
	for some := range slices.Chunk(keys, window) {
		for _, k := range some {
			if err := t.sendRestore(k, replace); err != nil {
				return arrived, err
			}
		}
		for _, k := range some {
			switch err := t.reply(); {
			case err == nil:
				arrived = append(arrived, k)
			case errors.Is(err, errReading), errors.Is(err, errWriting):
				return arrived, err
			default:
				failure = cmp.Or(failure, err)
			}
		}
	}
	return arrived, failure
}

// begin writes the first arguments of a command, after which more will follow.
func (t *target) begin(name string, more int, args ...[]byte) {
	p := redcon.AppendBulkString(redcon.AppendArray(t.out.AvailableBuffer(), 1+len(args)+more), name)
	for _, arg := range args {
		p = redcon.AppendBulk(p, arg)
	}
	_, _ = t.out.Write(p)
}

func (t *target) call(name string, args ...[]byte) error {
	t.begin(name, 0, args...)
	return t.reply()
}

func (t *target) sendRestore(k *engine.Key, replace bool) error {
	payload, err := transfer.Dump(&k.Value)
	if err != nil {
		return err
	}
	var ttl int64
	if k.Deadline() != 0 {
		ttl = max(k.Deadline()-k.Txn().Now(), 1)
	}
	more, end := 1, []byte("\r\n")
	if replace {
		more, end = 2, redcon.AppendBulkString(end, "REPLACE")
	}
	t.begin("RESTORE", more, k.Name(), strconv.AppendInt(nil, ttl, 10))
	_, _ = t.out.WriteString("$" + strconv.FormatInt(payload.Size, 10) + "\r\n")
	if err := payload.Send(t.out); err != nil {
		return err
	}
	_, err = t.out.Write(end)
	return err
}

// reply sends what is waiting and reads one reply. Only OK counts as success,
// since a key is deleted on the strength of it.
func (t *target) reply() error {
	if err := t.out.Flush(); err != nil {
		return err
	}
	raw, err := t.in.ReadSlice('\n')
	line := strings.TrimRight(string(raw), "\r\n")
	switch text, refused := strings.CutPrefix(line, "-"); {
	case err == nil && line == "+OK":
		return nil
	case err == nil && refused:
		return command.Errorf("Target instance replied with error: %s", text)
	}
	return errReading
}
