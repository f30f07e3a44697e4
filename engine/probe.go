package engine

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// probe reads single rows from Pebble for one transaction. It uses iterators,
// which unlike Get can skip the memtables, use the last level's bloom filters
// and leave a separated value unread.
type probe struct {
	// whole does not see later commits, so the transaction closes the probe
	// whenever it takes another lock.
	whole  *pebble.Iterator
	tables tableReader
	last   *pebble.Iterator // where the last seek has left off

	found, missed int64
	crowded       bool // others keep the disk busy, so there is no call to prefetch
	slow          bool // a read has waited for the disk
}

// timed calls read, and notes whether it was slow.
func (p *probe) timed(read func()) {
	if p.crowded || p.slow {
		read()
		return
	}
	start := time.Now()
	read()
	p.slow = time.Since(start) > slowRead
}

// seek looks for a row, and leaves probe.last at it.
func (t *Txn) seek(key []byte) (found bool) {
	p, s := &t.probe, t.store
	if p.last != nil && p.last.Valid() && bytes.Equal(p.last.Key(), key) {
		return true // a lookup has just been here, and left the value unread
	}
	t.willSearch()
	var err error
	if t.snapshot == nil && p.tables.Iterator == nil {
		p.tables, err = s.tableReader()
		t.check(err)
		p.crowded = s.readers.spare() == 0
	}
	if p.last = p.tables.Iterator; t.snapshot != nil || !s.recent.inTables(key, p.tables.flushed) {
		if p.whole == nil {
			p.whole, err = t.reader().NewIter(s.readers.options())
			t.check(err)
		}
		p.last = p.whole
	}
	if p.timed(func() { found = p.last.SeekPrefixGE(key) }); found {
		p.found++
	} else {
		p.missed++
	}
	t.check(p.last.Error())
	return found
}

func (t *Txn) closeProbe() {
	t.outdateScanners()
	p, s := &t.probe, t.store
	if p.last == nil {
		return
	}
	if p.whole != nil {
		_ = p.whole.Close() // seek has reported any error already
	}
	if p.tables.Iterator != nil {
		s.readers.put(p.tables)
	}
	tally(&s.readers.found, p.found)
	tally(&s.readers.missed, p.missed)
	*p = probe{}
}

// tableReader is an iterator that leaves out the memtables. However old it is,
// it is right about every row whose last write has a stamp up to flushed.
type tableReader struct {
	*pebble.Iterator
	flushed uint32
	epoch   uint64
}

// tableReaders passes iterators from one transaction to the next, because
// opening a table in each level costs several times as much as the search.
type tableReaders struct {
	epoch atomic.Uint64 // readers of an earlier one are not reused
	mu    sync.Mutex
	idle  []tableReader
	busy  atomic.Int64 // changed under mu
	freed sync.Cond

	found, missed atomic.Int64
	searched      atomic.Bool // since the filters were weighed
	// The last level's filters are most of all filters. They are used if they
	// fit in the block cache, or if enough searches miss to earn them room there.
	filtersFit, oftenMissed atomic.Bool
}

func (r *tableReaders) options() *pebble.IterOptions {
	return &pebble.IterOptions{UseL6Filters: r.filtersFit.Load() || r.oftenMissed.Load()}
}

// maxReaders is more than keep a disk busy. Each takes tens of kilobytes.
var maxReaders = int64(max(96, 8*cores))

// tableReader waits for a reader. Those who have one wait for no lock, so it comes.
func (s *Store) tableReader() (reader tableReader, err error) {
	r := &s.readers
	r.mu.Lock()
	for r.busy.Load() >= maxReaders {
		r.freed.Wait()
	}
	r.busy.Add(1)
	if n := len(r.idle); n > 0 {
		reader, r.idle = r.idle[n-1], r.idle[:n-1]
	}
	r.mu.Unlock()
	epoch := r.epoch.Load()
	if reader.Iterator != nil {
		if reader.epoch == epoch {
			return reader, nil
		}
		_ = reader.Close() // it had no error
	}
	reader = tableReader{flushed: s.recent.flushed.Load(), epoch: epoch}
	options := r.options()
	options.OnlyReadGuaranteedDurable = true
	if reader.Iterator, err = s.db.NewIter(options); err != nil {
		r.release()
	}
	return reader, err
}

func (r *tableReaders) put(reader tableReader) {
	if reader.epoch == r.epoch.Load() && reader.Error() == nil {
		r.release(reader)
		return
	}
	_ = reader.Close() // any error has been reported
	r.release()
}

// release frees a place among the busy readers, and keeps any that is reusable.
func (r *tableReaders) release(reusable ...tableReader) {
	r.mu.Lock()
	r.busy.Add(-1)
	r.idle = append(r.idle, reusable...)
	r.mu.Unlock()
	r.freed.Signal()
}

// retire ends the reuse of today's readers, which pin files and memtables.
func (r *tableReaders) retire() {
	r.epoch.Add(1)
	r.mu.Lock()
	idle := r.idle
	r.idle = nil
	r.mu.Unlock()
	for _, reader := range idle {
		_ = reader.Close() // it had no error
	}
}

// renewReaders retires the readers, and suits the next to the latest searches.
func (s *Store) renewReaders(context.Context) error {
	r := &s.readers
	if found, missed := r.found.Swap(0), r.missed.Swap(0); found+missed > 0 {
		r.searched.Store(true)
		r.oftenMissed.Store(missed > found/4)
		s.presence.fruitless.Add(missed)
	}
	r.retire()
	return nil
}

func (s *Store) weighFilters(context.Context) error {
	if !s.readers.searched.Swap(false) {
		return nil
	}
	levels, err := s.db.SSTables()
	var rows uint64
	for _, tables := range levels {
		for i := range tables {
			rows += tables[i].TableStats.NumEntries
		}
	}
	s.readers.filtersFit.Store(int64(rows*filterBitsPerRow/8) < s.budget.BlockCacheBytes*3/4)
	return err
}
