package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"cairn/encoding/aof"
	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/engine/transfer"
	"cairn/server/command"
	"cairn/server/replay"
	"cairn/server/script"
)

const retryPause = time.Second

// follow keeps a link to the source until it is no longer wanted, or until it
// sends something that trying again would not mend.
func (r *Replica) follow(s *source) {
	for {
		fatal, err := r.attempt(s)
		if s.ctx.Err() != nil {
			return
		}
		// The log comes first, so that whoever sees the failure in INFO finds its cause there.
		if fatal {
			r.Log.Error("replication has stopped, and nothing was skipped; remove the cause and send REPLICAOF again",
				"source", s.address, "cause", err)
		} else if s.status().failure != err.Error() {
			r.Log.Warn("the link to the source is down; trying again each second", "source", s.address, "cause", err)
		}
		if s.fail(err, fatal); fatal {
			return
		}
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(retryPause):
		}
	}
}

// attempt is the life of one connection. It always ends in an error.
func (r *Replica) attempt(s *source) (fatal bool, err error) {
	from, err := r.storedPosition()
	if err != nil {
		return true, err
	}
	s.update(func(st *status) { st.phase, st.id, st.offset = connecting, from.id, from.offset })
	// A copy that finds no room stops the link, or the source would make them without end.
	if err := r.Store.CheckSpace(); err != nil {
		return false, err
	}

	ctx, hangUp := context.WithCancel(s.ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer hangUp()
	l, err := r.connect(ctx, s.address)
	if err != nil {
		return false, err
	}
	at, full, err := l.resume(from)
	if err != nil {
		return false, err
	}
	acks := make(chan struct{}, 1)
	helpers.Go(func() { r.acknowledge(ctx, s, l, acks) })

	if full {
		frame, err := l.beginSnapshot()
		if err != nil {
			return false, err
		}
		s.update(func(st *status) { st.phase, st.link, st.frame = copying, l, frame })
		if at, err = r.copy(s, l, frame, at); err != nil {
			return !errors.Is(err, errLinkLost), fmt.Errorf("cannot load the source's data: %w", err)
		}
	}
	r.Log.Info("applying the source's commands", "source", s.address, "offset", at.offset, "new_copy", full)
	s.update(func(st *status) { *st = status{phase: streaming, link: l, id: at.id, offset: at.offset} })
	err = r.stream(s, l, at, acks)
	return !errors.Is(err, errLinkLost) && !errors.Is(err, engine.ErrDiskFull) && !errors.Is(err, engine.ErrNoSpace), err
}

func (r *Replica) storedPosition() (p position, err error) {
	_, err = r.Store.Update(engine.Shared, nil, func(txn *engine.Txn) (err error) {
		if row := txn.Meta(positionMeta); row != nil {
			p, err = decodePosition(row)
		}
		return err
	})
	return p, err
}

// connect returns a link that is closed when ctx ends.
func (r *Replica) connect(ctx context.Context, address string) (*link, error) {
	cfg := r.Config.Load()
	dialing, cancel := context.WithTimeout(ctx, cfg.ReplTimeout)
	defer cancel()
	conn, err := r.Dial(dialing, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	l, port := newLink(conn, func() time.Duration { return r.Config.Load().ReplTimeout }), cfg.Port
	if cfg.TLS.Replication {
		port = cfg.TLS.Port
	}
	return l, l.introduce(cfg.MasterUser, cfg.MasterAuth, port)
}

// copy replaces the store's data with the source's snapshot, and returns the position that it stands at.
func (r *Replica) copy(s *source, l *link, frame snapshotFrame, at position) (position, error) {
	r.Log.Info("copying the source's data", "source", s.address)
	file, err := rdb.NewReader(l.in)
	if err != nil {
		return at, err
	}
	err = transfer.Load{
		Store: r.Store,
		Read: func() error {
			at.db = file.StreamDB()
			return l.endSnapshot(frame)
		},
		Also: func(txn *engine.Txn, libraries [][]byte) error {
			r.unblockWriters() // any that were on their way in when REPLICAOF came
			txn.SetMeta(positionMeta, at.encode())
			return script.ReplaceLibraries(txn, libraries)
		},
	}.From(s.ctx, file)
	return at, err
}

// stream applies commands, each batch in one transaction with the position that it reaches.
func (r *Replica) stream(s *source, l *link, from position, acks chan<- struct{}) error {
	if from.db >= r.Store.Databases() {
		return &engine.TooFewDatabasesError{Used: from.db}
	}
	log, batch := aof.NewReader(l.in), replay.New(r.Store, r.Dispatcher)
	batch.Select(from.db)
	batch.Also = func(txn *engine.Txn, offset int64, db int) {
		if err := s.ctx.Err(); err != nil {
			txn.Abort(err)
		}
		txn.SetMeta(positionMeta, position{from.id, from.offset + offset, db}.encode())
	}
	report := func() {
		s.update(func(st *status) { st.offset, st.ticket = from.offset+batch.Applied(), batch.Ticket() })
	}
	defer report()
	for asked := true; ; {
		if report(); asked {
			select {
			case acks <- struct{}{}:
			default:
			}
		}
		unit, err := log.NextUnit()
		if err != nil {
			return cmp.Or(batch.Apply(), err) // the source may never be back to send these again
		}
		asked = false
		unit = slices.DeleteFunc(unit, func(args [][]byte) bool {
			isRequest := command.Is(args[0], "replconf") // GETACK is the only kind
			asked = asked || isRequest
			return isRequest || command.Is(args[0], "ping")
		})
		if err = batch.Add(unit, log.Offset()); err == nil && (asked || l.in.Buffered() == 0) {
			err = batch.Apply()
		}
		if err != nil {
			return err
		}
	}
}

// acknowledge tells the source, each second and when it asks, how much is on
// disk. Until the stream begins it sends newlines, which show that the link is alive.
func (r *Replica) acknowledge(ctx context.Context, s *source, l *link, asked <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-asked:
		case <-time.After(time.Second):
		}
		// A link that cannot be written to will soon fail its reader.
		if st := s.status(); st.phase == streaming {
			r.Store.Await(st.ticket)
			_ = l.send("REPLCONF", "ACK", strconv.FormatInt(st.offset, 10))
		} else {
			_ = l.write([]byte("\n"))
		}
	}
}
