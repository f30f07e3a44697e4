// Package replay applies another server's log of commands, many to a transaction.
package replay

import (
	"errors"
	"fmt"

	"cairn/engine"
	"cairn/engine/transfer"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/resp"
)

// A batch is full when it has this many commands, or covers this much of the log.
const (
	batchCommands = 512
	batchBytes    = 1 << 20
)

// Batch gathers units of a log: single commands, or the commands of one MULTI.
// A unit is applied whole or not at all.
type Batch struct {
	*dispatch.Replayer
	// Also, if it is set, writes in each transaction. It is given the offset in
	// the log that the transaction reaches, and the database selected there.
	Also func(txn *engine.Txn, offset int64, db int)
	// Skip, if it is set, is told of each key that is left out because Cairn lacks
	// a command or a type. Otherwise that is an error.
	Skip transfer.SkipFunc

	table    *command.Table
	store    *engine.Store
	commands []resp.Request
	units    []unit
	applied  int64
}

// unit says where a unit ends, among the commands and in the log.
type unit struct {
	end    int
	offset int64
}

// New returns an empty batch at the start of a log.
func New(store *engine.Store, d *dispatch.Dispatcher) *Batch {
	return &Batch{Replayer: d.NewReplayer(), table: d.Table, store: store}
}

// Applied returns the offset up to which the log has been applied.
func (b *Batch) Applied() int64 { return b.applied }

// Add adds a unit that ends at offset, and applies the batch if that fills it.
func (b *Batch) Add(commands [][][]byte, offset int64) error {
	for _, args := range commands {
		switch spec, _ := b.table.Find(args); {
		case spec != nil && (spec.Is(command.Admin) || spec.Name == "migrate"):
			return errors.Join(b.Apply(), fmt.Errorf("cannot apply %q: a log may only change data", spec.Name))
		case spec == nil && b.Skip != nil:
			if err := b.Apply(); err != nil { // to learn the selected database
				return err
			}
			b.Skip(b.DB(), args[min(1, len(args)-1)], fmt.Sprintf("command %.40q", args[0]))
		default:
			b.commands = append(b.commands, args)
		}
	}
	b.units = append(b.units, unit{len(b.commands), offset})
	if len(b.commands) >= batchCommands || offset-b.applied >= batchBytes {
		return b.Apply()
	}
	return nil
}

// Apply applies the units gathered so far, up to the first that fails.
func (b *Batch) Apply() error {
	if len(b.units) == 0 {
		return nil
	}
	if err := b.store.CheckSpace(); err != nil {
		return err
	}
	last := b.units[len(b.units)-1]
	if b.run(0, last) != nil {
		start := 0
		for _, u := range b.units {
			err := b.run(start, u)
			for b.leaveOut(start, err) {
				err = b.run(start, u)
			}
			if err != nil {
				return err
			}
			start = u.end
		}
	}
	// What is left belongs to a unit that is still being added.
	b.commands, b.units = append([]resp.Request(nil), b.commands[last.end:]...), b.units[:0]
	return nil
}

// leaveOut reports whether a run from start failed at giving a key a value that
// is being skipped. If so, it makes that command delete the key instead.
func (b *Batch) leaveOut(start int, err error) bool {
	failed := new(dispatch.ReplayError)
	if b.Skip == nil || !errors.As(err, &failed) {
		return false
	}
	args := b.commands[start+failed.Index]
	var key []byte
	switch {
	case command.Is(args[0], "restore") && errors.Is(err, transfer.ErrUnsupported):
		key = args[1]
		b.Skip(b.DB(), key, failed.Cause.Error())
	case (command.Is(args[0], "rename") || command.Is(args[0], "renamenx")) && errors.Is(err, command.ErrNoSuchKey):
		key = args[2]
		b.Skip(b.DB(), key, fmt.Sprintf("renamed from %.200q", args[1]))
	default:
		return false
	}
	b.commands[start+failed.Index] = resp.Request{[]byte("del"), key}
	return true
}

func (b *Batch) run(start int, through unit) error {
	commands := b.commands[start:through.end]
	err := b.Run(commands, func(txn *engine.Txn, db int) {
		if b.Also != nil {
			b.Also(txn, through.offset, db)
		}
	})
	if failed := new(dispatch.ReplayError); errors.As(err, &failed) && len(commands[failed.Index]) > 1 {
		return fmt.Errorf("at %.200q: %w", commands[failed.Index][1], err)
	}
	if err == nil {
		b.applied = through.offset
	}
	return err
}
