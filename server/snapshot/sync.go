package snapshot

import (
	"errors"
	"fmt"
	"os"

	"cairn/server/client"
	"cairn/server/command"
)

const errNoReplicas command.Error = "ERR Cairn cannot be followed; take its data with SAVE or redis-cli --rdb"

// syncOptions is what a client has said about the SYNC that it will send.
type syncOptions struct {
	// replica says that it expects a command stream. Given only the file, it
	// would replace its data and ask again, for ever.
	replica       bool
	librariesOnly bool
}

var syncSlot = client.NewSlot[syncOptions]()

func optionsOf(c *command.Call) *syncOptions {
	if syncSlot.Get(c.Client) == nil {
		syncSlot.Set(c.Client, new(syncOptions))
	}
	return syncSlot.Get(c.Client)
}

func replconf(c *command.Call) (err error) {
	if len(c.Args)%2 == 0 {
		return command.ErrSyntax
	}
	for i := 1; i < len(c.Args) && err == nil; i += 2 {
		switch value := c.Args[i+1]; string(c.Word(i)) {
		case "capa", "ip-address":
		case "ack", "getack":
			return nil // these are never answered
		case "listening-port":
			_, err = command.Int(value)
		case "rdb-only":
			_, err = command.IntBetween(value, 0, 1)
		case "rdb-filter-only":
			if command.Is(value, "functions") {
				optionsOf(c).librariesOnly = true
			} else {
				err = command.Errorf("Unsupported rdb-filter-only option: %s", command.Excerpt(value))
			}
		default:
			err = command.Errorf("Unrecognized REPLCONF option: %s", command.Excerpt(c.Args[i]))
		}
	}
	c.Reply.OK()
	return err
}

func psync(c *command.Call) error {
	optionsOf(c).replica = true // it falls back on SYNC
	return errNoReplicas
}

// sync goes by way of a nameless file, because the size and the version come first.
func (s *Saver) sync(c *command.Call) error {
	options, export := optionsOf(c), s.export
	if options.replica {
		return errNoReplicas
	}
	file, err := os.CreateTemp(export.Store.Dir(), "sync-")
	if err != nil {
		return err
	}
	export.librariesOnly = options.librariesOnly
	if err = os.Remove(file.Name()); err == nil {
		_, err = export.write(s.ctx, file)
	}
	stat, statErr := file.Stat()
	if err = errors.Join(err, statErr); err != nil {
		return errors.Join(err, file.Close())
	}
	c.Client.Reply(fmt.Appendf(nil, "$%d\r\n", stat.Size()), 0)
	c.Client.ReplyFrom(file, 0)
	c.Client.Set(client.Closing, true)
	return nil
}
