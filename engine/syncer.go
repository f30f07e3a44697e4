package engine

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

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
	median        time.Duration // of the latest rounds
}

// syncRound is one sync, which the first caller to need it performs. A failed one
// ends the process inside Pebble, because an fsync must never be retried, so a
// round has no error to report.
type syncRound struct {
	covers Ticket
	began  time.Time
	done   chan struct{}
}

// stop waits for the rounds that have been asked for.
func (s *syncer) stop() {
	s.mu.Lock()
	last := cmp.Or(s.next, s.running)
	s.mu.Unlock()
	if last != nil {
		<-last.done
	}
}

// lead performs the next round, once the one before it is done.
func (s *syncer) lead(previous *syncRound) {
	if previous != nil {
		<-previous.done
		runtime.Gosched() // let connections that are ready to run join this round
	}
	s.mu.Lock()
	round := s.next
	round.covers, round.began = Ticket(s.issued.Load()), time.Now()
	s.running, s.next = round, nil
	s.mu.Unlock()

	if err := s.db.LogData(nil, pebble.Sync); err != nil {
		panic(err) // only a closed or read-only database gets here
	}
	s.stats.Syncs.Add(1)
	s.durable.Store(uint64(round.covers))
	s.mu.Lock()
	// Small steps towards each duration find the median, which no single stall moves.
	if step := s.median/8 + time.Microsecond; time.Since(round.began) > s.median {
		s.median += step
	} else {
		s.median -= step
	}
	s.running = nil
	s.mu.Unlock()
	close(round.done)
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
	running, next := y.running, y.next
	switch {
	case s.Durable(ticket):
		y.mu.Unlock()
	case running != nil && running.covers >= ticket:
		y.mu.Unlock()
		<-running.done
	case next != nil:
		y.mu.Unlock()
		<-next.done
	default:
		y.next = &syncRound{done: make(chan struct{})}
		y.mu.Unlock()
		y.lead(running)
	}
}

// SyncTime returns how long a sync can be expected to take.
func (s *Store) SyncTime() time.Duration {
	y := s.syncer
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.running != nil {
		return max(y.median, time.Since(y.running.began))
	}
	return y.median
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
