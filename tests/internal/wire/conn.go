package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Patience turns a hung server into a failure. It is far above what any reply should take.
const Patience = 30 * time.Second

// Conn is a connection to a server. One goroutine may write while another reads.
type Conn struct {
	net.Conn
	in *bufio.Reader
}

// Dial connects to a TCP address and selects protocol 2 or 3.
func Dial(addr string, protocol int) (*Conn, error) {
	socket, err := net.DialTimeout("tcp", addr, Patience)
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: socket, in: bufio.NewReader(socket)}
	if protocol == 3 {
		if _, err := c.Must("HELLO", "3"); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// AppendCommand appends the wire form of a command to buf.
func AppendCommand(buf []byte, args ...string) []byte {
	buf = fmt.Appendf(buf, "*%d\r\n", len(args))
	for _, arg := range args {
		buf = fmt.Appendf(buf, "$%d\r\n", len(arg))
		buf = append(append(buf, arg...), "\r\n"...)
	}
	return buf
}

// Words formats a command and splits it at its spaces.
func Words(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }

// Send writes commands in one piece without reading their replies.
func (c *Conn) Send(commands ...[]string) error {
	var buf []byte
	for _, args := range commands {
		buf = AppendCommand(buf, args...)
	}
	return c.SendRaw(string(buf))
}

// SendRaw writes bytes as they are.
func (c *Conn) SendRaw(data string) error {
	if err := c.SetWriteDeadline(time.Now().Add(Patience)); err != nil {
		return err
	}
	_, err := io.WriteString(c.Conn, data)
	return err
}

// Receive reads one reply or push. A hang-up between replies is a [Closed] value, not an error.
func (c *Conn) Receive() (Value, error) {
	if err := c.SetReadDeadline(time.Now().Add(Patience)); err != nil {
		return Value{}, err
	}
	if _, err := c.in.Peek(1); errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return Value{Kind: Closed}, nil
	} else if err != nil {
		return Value{}, err
	}
	return c.readValue()
}

// Do sends a command and reads its reply. An error reply is a value like any other.
func (c *Conn) Do(args ...string) (Value, error) {
	if err := c.Send(args); err != nil {
		return Value{}, err
	}
	return c.Receive()
}

// Must is [Conn.Do] for a command that has to succeed: an error reply or a hang-up is an error.
func (c *Conn) Must(args ...string) (Value, error) {
	reply, err := c.Do(args...)
	if err == nil && (reply.Kind == Error || reply.Kind == Closed) {
		err = fmt.Errorf("%s: %s", args[0], reply)
	}
	return reply, err
}

// Pipeline sends all the commands, and only then reads a reply for each.
func (c *Conn) Pipeline(commands ...[]string) ([]Value, error) {
	if err := c.Send(commands...); err != nil {
		return nil, err
	}
	replies := make([]Value, len(commands))
	for i := range replies {
		var err error
		if replies[i], err = c.Receive(); err != nil {
			return nil, err
		}
	}
	return replies, nil
}

// MustAll is [Conn.Pipeline] for commands that have to succeed, those inside a MULTI included.
func (c *Conn) MustAll(commands ...[]string) error {
	replies, err := c.Pipeline(commands...)
	failed := func(v Value) bool { return v.Kind == Error || v.Kind == Closed }
	for i, reply := range replies {
		if failed(reply) || slices.ContainsFunc(reply.Items, failed) {
			return fmt.Errorf("%.40q: %.300s", commands[i], reply)
		}
	}
	return err
}

// Info returns one field of an INFO section.
func (c *Conn) Info(section, field string) (string, error) {
	reply, err := c.Must("INFO", section)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(reply.Text) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("INFO %s has no %s", section, field)
}

func (c *Conn) readValue() (Value, error) {
	line, err := c.in.ReadString('\n')
	if err != nil {
		return Value{}, err
	}
	if len(line) < 3 || !strings.HasSuffix(line, "\r\n") {
		return Value{}, fmt.Errorf("malformed reply line %q", line)
	}
	v := Value{Kind: Kind(line[0]), Text: line[1 : len(line)-2]}
	if strings.IndexByte("+-:_,#(", line[0]) >= 0 {
		return v, nil
	}
	n, err := strconv.Atoi(v.Text)
	switch {
	case n == -1 && v.Kind == Bulk:
		return Value{Kind: NilBulk}, nil
	case n == -1 && v.Kind == Array:
		return Value{Kind: NilArray}, nil
	case err == nil && n >= 0 && (v.Kind == Bulk || v.Kind == Verbatim):
		return c.readBlob(v.Kind, n)
	case err == nil && n >= 0 && v.IsAggregate():
		return c.readItems(v.Kind, n)
	default:
		return Value{}, fmt.Errorf("malformed reply line %q", line)
	}
}

func (c *Conn) readBlob(kind Kind, size int) (Value, error) {
	blob := make([]byte, size+2)
	if _, err := io.ReadFull(c.in, blob); err != nil {
		return Value{}, err
	}
	if string(blob[size:]) != "\r\n" {
		return Value{}, fmt.Errorf("string of %d bytes ends in %q", size, blob[size:])
	}
	return Value{Kind: kind, Text: string(blob[:size])}, nil
}

func (c *Conn) readItems(kind Kind, count int) (Value, error) {
	if kind == Map || kind == Attribute {
		count *= 2
	}
	v := Value{Kind: kind}
	for range count {
		item, err := c.readValue()
		if err != nil {
			return Value{}, err
		}
		v.Items = append(v.Items, item)
	}
	return v, nil
}
