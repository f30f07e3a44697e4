package command

import (
	"cairn/encoding"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/resp"
)

// Origin is the way by which a command came to be run.
type Origin uint8

// The origins.
const (
	FromClient Origin = iota
	FromMulti
	FromScript
	// FromReplay is another server's command stream or append-only file.
	FromReplay
)

// Call is one run of a command. It and its arguments are valid until the
// handler returns, or for a blocked command until it is served.
type Call struct {
	Spec *Spec
	// Args holds the command's name and then its arguments.
	Args   [][]byte
	DB     int
	Txn    *engine.Txn
	Reply  *resp.Writer
	Client *client.Client
	Origin Origin
	Host

	word [maxWordBytes]byte
}

// Host is the dispatcher, as a running command sees it.
type Host interface {
	// AfterCommit calls effect if the transaction commits: under its locks and in
	// order with its keyspace events. What effect pushes to clients must wait for
	// the ticket, and reaches the command's own client after the reply. Without a
	// transaction, effect is called when the handler has returned.
	AfterCommit(effect func(engine.Ticket))
	// Invoke runs a command inside the caller's transaction, through the same
	// guards as any other. It returns the command's error and does not write it.
	Invoke(nested *Call) error
	// Detach lets a plainly called command that only reads go on from a snapshot
	// and release its locks. A long reply does this by itself.
	Detach()
	// Block makes the client wait after the transaction commits. See Await.
	Block(*Wait)
	// Pause holds a plainly called command until resume is closed or the client
	// goes away. It is for guards and NoTxn handlers.
	Pause(resume <-chan struct{}) error
}

// Nested returns a call for a script's commands. The script sets Spec and Args,
// and passes it to Invoke, as often as it likes.
func (c *Call) Nested(reply *resp.Writer) Call {
	return Call{DB: c.DB, Txn: c.Txn, Reply: reply, Client: c.Client, Origin: FromScript, Host: c.Host}
}

// Key looks up the key at an argument, for a command that may change it.
func (c *Call) Key(index int) *engine.Key { return c.Txn.Key(c.DB, c.Args[index]) }

// Read looks up the key at an argument, for a command that reports its content.
func (c *Call) Read(index int) *engine.Key { return c.Txn.Read(c.DB, c.Args[index]) }

// wholeDatabase comes before reading keys that no argument names. A plain call
// needs no lock for that, but a transaction's other commands must agree with it.
func (c *Call) wholeDatabase() {
	if c.Origin != FromClient {
		c.Txn.Require(engine.Alone)
	}
}

// Wait describes a blocking command.
type Wait struct {
	Keys [][]byte
	// Type, unless it is None, limits retries to when a changed key has it.
	Type encoding.Type
	// Deadline is when the command times out. Zero means never.
	Deadline engine.Millis
	// RetryAt, which Try may set, is when to try again even if nothing changes.
	RetryAt engine.Millis
	// Try serves the command if it can, and otherwise writes no reply. It must
	// use the Call that it is given and keep nothing from an earlier one,
	// because retries run in the transaction of whichever client changed a key.
	Try func(*Call) (served bool, err error)
	// Unserved writes the reply where blocking is not allowed. By default that
	// is a null array, which is also the reply to a timeout.
	Unserved func(*resp.Writer)
}

// Await serves a blocking command now if it can. Otherwise a plainly called one
// waits its turn, first come first served.
func (c *Call) Await(w *Wait) error {
	served, err := w.Try(c)
	switch {
	case served || err != nil:
	case c.Origin == FromClient:
		c.Block(w)
	case w.Unserved != nil:
		w.Unserved(c.Reply)
	default:
		c.Reply.NullArray()
	}
	return err
}
