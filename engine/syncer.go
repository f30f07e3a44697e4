package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// Ticket is a point in the order of commits. Once it is durable, so is every
// batch that was applied before it was issued. Zero is always durable.
type Ticket uint64

// syncer turns many waiting callers into one fsync. Batches are applied without
// a sync, and a later sync of the log covers all of them.
type syncer struct {
	db    *pebble.DB
	stats *Stats

	applying atomic.Int64 // batches that may be visible but have no ticket yet
	issued   atomic.Uint64
	durable  atomic.Uint64

	mu            sync.Mutex
	running, next *syncRound
	wanted        chan struct{}
	stopped       chan struct{}
}

// syncRound is one sync. A failed one ends the process inside Pebble, because
// an fsync must never be retried, so a round has no error to report.
type syncRound struct {
	covers Ticket
	done   chan struct{}
}

func startSyncer(db *pebble.DB, stats *Stats) *syncer {
	s := &syncer{db: db, stats: stats, wanted: make(chan struct{}, 1), stopped: make(chan struct{})}
	go s.run()
	return s
}

func (s *syncer) run() {
	defer close(s.stopped)
	for range s.wanted {
		// Let connections that are ready to run join this round.
		runtime.Gosched()
		s.mu.Lock()
		round := s.next
		round.covers = Ticket(s.issued.Load())
		s.running, s.next = round, nil
		s.mu.Unlock()

		if err := s.db.LogData(nil, pebble.Sync); err != nil {
			panic(err) // only a closed or read-only database gets here
		}
		s.stats.Syncs.Add(1)
		s.durable.Store(uint64(round.covers))
		close(round.done)
	}
}

func (s *syncer) stop() {
	close(s.wanted)
	<-s.stopped
}

// Durable reports whether Await would return at once.
func (s *Store) Durable(ticket Ticket) bool { return uint64(ticket) <= s.syncer.durable.Load() }

// Await returns when ticket is as durable as the store's [Durability] makes it.
func (s *Store) Await(ticket Ticket) {
	if s.Durable(ticket) {
		return
	}
	y := s.syncer
	y.mu.Lock()
	round := y.running
	if round == nil || round.covers < ticket {
		if y.next == nil {
			y.next = &syncRound{done: make(chan struct{})}
			y.wanted <- struct{}{}
		}
		round = y.next
	}
	y.mu.Unlock()
	<-round.done
}

// Barrier returns a ticket that covers every write visible so far. It is for
// readers that hold no lock.
func (s *Store) Barrier() Ticket {
	if s.syncer.applying.Load() > 0 {
		return Ticket(s.syncer.issued.Add(1))
	}
	return Ticket(s.syncer.issued.Load())
}

// Probe returns once a write of its own has reached the log.
func (s *Store) Probe() {
	if !s.pressure.exhausted.Load() {
		s.Await(Ticket(s.syncer.issued.Add(1)))
	}
}

// Sync returns when every write visible so far is on disk, whatever the
// store's [Durability].
func (s *Store) Sync() error {
	s.Await(s.Barrier())
	return s.fs.syncDeferred()
}

// syncIdle syncs the writes that nobody has waited for.
func (s *Store) syncIdle(context.Context) error {
	s.Await(s.Barrier())
	if s.Durability() == SyncNever {
		return nil
	}
	if err := s.fs.syncDeferred(); err != nil {
		s.options.Fatal(err)
	}
	return nil
}
