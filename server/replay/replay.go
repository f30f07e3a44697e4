// Package replay applies another server's log of commands, many to a transaction.
package replay

import (
	"errors"
	"fmt"

	"cairn/engine"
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
	// Skip, if it is set, is told of each command that Cairn lacks. Otherwise
	// such a command is an error.
	Skip func(db int, args [][]byte)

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
		case spec != nil && spec.Is(command.Admin):
			return errors.Join(b.Apply(), fmt.Errorf("cannot apply %q: a log may change data, not the server", spec.Name))
		case spec == nil && b.Skip != nil:
			if err := b.Apply(); err != nil { // to learn the selected database
				return err
			}
			b.Skip(b.DB(), args)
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
			if err := b.run(start, u); err != nil {
				return err
			}
			start = u.end
		}
	}
	// What is left belongs to a unit that is still being added.
	b.commands, b.units = append([]resp.Request(nil), b.commands[last.end:]...), b.units[:0]
	return nil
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
