// Package replica makes the server a read-only copy of a Redis or Valkey server.
package replica

import (
	"context"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync/atomic"

	"cairn/config"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/resp"
)

// Besides [engine.SourceMeta], the store keeps these facts.
const (
	positionMeta = "source-position"
	// OverruledMeta is the replicaof setting, empty or not, that the last REPLICAOF
	// overruled. The command stands until the setting names another source, so a
	// line forgotten in a file cannot replace all that was written since a cut-over.
	OverruledMeta = "source-overruled"
)

const (
	errReadOnly   command.Error = "READONLY You can't write against a read only replica."
	errNoReplicas command.Error = "NOREPLICAS Not enough good replicas to write."
	errMasterDown command.Error = "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."
	errUnblocked  command.Error = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"
)

// Replica is the server's part in replication.
//
// The source changes only in a transaction that runs alone, and the old source's
// context ends before that transaction unlocks. Every transaction that writes on
// a source's behalf checks its context, so nothing of it lands after a cut-over.
type Replica struct {
	Config     *config.Live
	Log        *slog.Logger
	Store      *engine.Store
	Clients    *client.Registry
	Dispatcher *dispatch.Dispatcher
	Dial       func(ctx context.Context, address string) (net.Conn, error)

	source     atomic.Pointer[source] // nil unless following
	changed    chan struct{}
	ownID      string
	configured string // the replicaof setting at start-up
}

// Install adds the commands and the guard, and picks up where the last run left off.
func (r *Replica) Install() error {
	r.changed, r.ownID, r.configured = make(chan struct{}, 1), newReplicationID(), r.Config.Load().ReplicaOf
	// REPLICAOF shares no batch, so the commands pipelined after it are judged by the new role.
	const flags = command.Admin | command.NoScript | command.Stale | command.NoAsyncLoading | command.NoTxn
	r.Dispatcher.Guards = append(r.Dispatcher.Guards, r.guard)
	r.Dispatcher.Writable = r.writable
	r.Dispatcher.Table.Add("server", []command.Spec{
		{Name: "replicaof", Arity: 3, Flags: flags, Run: r.replicaOf,
			Summary: "Follows a Redis server, replacing all data with its own, or stops following."},
		{Name: "slaveof", Arity: 3, Flags: flags, Run: r.replicaOf, Summary: "Is the old name of REPLICAOF."},
		{Name: "role", Arity: 1, Categories: command.CatAdmin | command.CatDangerous, Run: r.role,
			Flags:   command.NoScript | command.Loading | command.Stale | command.Fast | command.NoTxn | command.Repeatable,
			Summary: "Says whether the server follows another, and how far it has come."},
	})

	var address string
	_, err := r.Store.Update(engine.Alone, nil, func(txn *engine.Txn) error {
		address = r.chooseSource(txn)
		return nil
	})
	if err == nil {
		r.switchTo(address)
	}
	return err
}

// chooseSource weighs the settings against what the last run was told.
func (r *Replica) chooseSource(txn *engine.Txn) string {
	configured, last := r.configured, string(txn.Meta(engine.SourceMeta))
	overruled := txn.Meta(OverruledMeta)
	if overruled != nil && (configured == "" || configured == string(overruled)) {
		if configured != "" && configured != last {
			r.Log.Warn("ignoring the setting replicaof, which a REPLICAOF command has overruled", "setting", configured)
		}
		return last
	}
	if configured != last {
		recordSource(txn, configured)
		txn.SetMeta(OverruledMeta, nil)
	}
	return configured
}

// recordSource keeps the position when one source gives way to another, which
// may have taken over from it.
func recordSource(txn *engine.Txn, address string) {
	if address != "" {
		txn.SetMeta(engine.SourceMeta, []byte(address))
		return
	}
	txn.SetMeta(engine.SourceMeta, nil)
	txn.SetMeta(positionMeta, nil)
}

func (r *Replica) replicaOf(c *command.Call) error {
	var address string
	if !command.Is(c.Args[1], "no") || !command.Is(c.Args[2], "one") {
		port, err := command.IntBetween(c.Args[2], 0, 65535)
		if err != nil {
			return command.Error("ERR Invalid master port")
		}
		address = net.JoinHostPort(string(c.Args[1]), strconv.FormatInt(port, 10))
	}
	if c.Txn != nil { // an EXEC, which runs alone
		if r.order(c.Txn, address, c.Reply) {
			c.AfterCommit(func(engine.Ticket) { r.switchTo(address) })
		}
		return nil
	}
	txn := r.Store.Begin()
	defer txn.End()
	txn.Lock(engine.Alone)
	return txn.Run(func() (err error) {
		if r.order(txn, address, c.Reply) {
			if err = txn.Commit(); err == nil {
				r.switchTo(address)
			}
		}
		return err
	})
}

// order records and answers a REPLICAOF, and reports whether it changes anything.
func (r *Replica) order(txn *engine.Txn, address string, reply *resp.Writer) bool {
	old := r.source.Load()
	same := old != nil && address != "" && strings.EqualFold(string(txn.Meta(engine.SourceMeta)), address)
	switch {
	case same && !old.status().stopped:
		reply.Status("OK Already connected to specified master")
		return false
	case same:
		txn.SetMeta(positionMeta, nil) // resuming would meet the same command
	}
	recordSource(txn, address)
	txn.SetMeta(OverruledMeta, append([]byte{}, r.configured...))
	reply.OK()
	return true
}

// switchTo follows address from now on, or nothing if that is empty.
func (r *Replica) switchTo(address string) {
	var next *source
	if address != "" {
		next = newSource(address)
		r.Log.Info("following", "source", address)
	}
	r.Store.SetFollowing(next != nil)
	if old := r.source.Swap(next); old != nil {
		old.cancel()
		r.Log.Info("no longer following", "source", old.address, "offset", old.status().offset)
	}
	if next != nil {
		r.unblockWriters()
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// unblockWriters keeps a waiting BLPOP from taking what the source has pushed.
func (r *Replica) unblockWriters() {
	for _, c := range r.Clients.All() {
		if name := c.LastCommand.Load(); name != nil && *name != "xread" {
			dispatch.Interrupt(c, errUnblocked)
		}
	}
}

func (r *Replica) guard(c *command.Call) error {
	source, cfg := r.source.Load(), r.Config.Load()
	if source == nil && !cfg.NeedsReplicas() {
		return nil
	}
	if c.Spec.Is(command.Write) || c.Spec.Name == "exec" && dispatch.Queued(c)&command.Write != 0 {
		if err := r.writable(); err != nil {
			return err
		}
	}
	if source != nil && !c.Spec.Is(command.Stale) && !cfg.ReplicaServeStaleData && source.status().phase != streaming {
		return errMasterDown
	}
	return nil
}

// writable returns why clients may not write, if they may not.
func (r *Replica) writable() error {
	switch following, cfg := r.source.Load() != nil, r.Config.Load(); {
	case following && cfg.ReplicaReadOnly:
		return errReadOnly
	case !following && cfg.NeedsReplicas():
		return errNoReplicas
	}
	return nil
}

// Run follows each source in turn, until ctx ends.
func (r *Replica) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.changed:
		}
		if s := r.source.Load(); s != nil {
			stop := context.AfterFunc(ctx, s.cancel)
			r.follow(s)
			stop()
		}
	}
}
