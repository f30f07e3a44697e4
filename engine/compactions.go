package engine

import (
	"context"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// compactionGate holds compactions back until the store is open. Pebble's Open
// waits for any that the flush of the replayed log sets off, and one can take minutes.
type compactionGate struct {
	*pebble.ConcurrencyLimitScheduler
	open atomic.Bool
}

func newCompactionGate() *compactionGate {
	// This is Pebble's default scheduler without its timer, for which grant stands in.
	return &compactionGate{ConcurrencyLimitScheduler: pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()}
}

func (g *compactionGate) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	if !g.open.Load() {
		return false, nil
	}
	return g.ConcurrencyLimitScheduler.TrySchedule()
}

// grant starts the compactions that wait, as the return of any slot does.
func (g *compactionGate) grant(context.Context) error {
	if free, slot := g.TrySchedule(); free {
		slot.Done()
	}
	return nil
}

// compactionSlots returns how many compactions may run at once: on half of the
// cores, or on all of them while writers are being slowed for their sake.
func (s *Store) compactionSlots() (least, most int) {
	p := &s.pressure
	if most = cores; p.delay.Load() == 0 {
		most /= 2
	}
	if reserve := p.reserveBytes.Load(); reserve > 0 { // which is room for one
		most = min(most, int(p.freeBytes.Load()/reserve))
	}
	return 1, max(1, most)
}
