package admin

import (
	"sync"
	"time"
)

const rateInterval = 500 * time.Millisecond

// rates is what INFO can only know by looking regularly.
type rates struct {
	mu        sync.Mutex
	last      traffic
	perSecond traffic
	peakBytes int64
	forgotten traffic // the bytes before CONFIG RESETSTAT
}

type traffic struct{ commands, bytesIn, bytesOut int64 }

func (a *Admin) traffic() traffic {
	in, out := a.Clients.Traffic()
	return traffic{a.stats.calls(), in, out}
}

func (a *Admin) sampleRates() {
	now, r := a.traffic(), &a.rates
	r.notePeak(measureMemory(a.Store.Metrics()).total())
	rate := func(now, before int64) int64 { return max(now-before, 0) * int64(time.Second/rateInterval) }
	r.mu.Lock()
	defer r.mu.Unlock()
	r.perSecond = traffic{rate(now.commands, r.last.commands), rate(now.bytesIn, r.last.bytesIn), rate(now.bytesOut, r.last.bytesOut)}
	r.last = now
}

func (r *rates) notePeak(bytes int64) (peak int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.peakBytes = max(r.peakBytes, bytes)
	return r.peakBytes
}

// ResetStats zeroes the counters, for CONFIG RESETSTAT.
func (a *Admin) ResetStats() {
	a.stats.reset()
	store, clients := a.Store.Stats(), &a.Clients.Stats
	for _, counter := range []interface{ Store(int64) }{
		&store.KeyHits, &store.KeyMisses, &store.ExpiredKeys, &store.ExpiredFields, &store.Commits, &store.Syncs, &store.Conflicts,
		&clients.Accepted, &clients.Rejected, &clients.InputDrops, &clients.OutputDrops,
	} {
		counter.Store(0)
	}
	now := a.traffic()
	a.rates.mu.Lock()
	defer a.rates.mu.Unlock()
	a.rates.forgotten, a.rates.peakBytes = now, 0
}
