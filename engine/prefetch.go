package engine

import (
	"bytes"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// slowRead is the time from which a read is taken to have waited for the disk.
	slowRead = 40 * time.Microsecond
	// prefetchKeys is how many records are fetched ahead at a time.
	prefetchKeys = 64
	// searchedNames bounds the search for a name that may not be declared at all.
	searchedNames = 8192
	// diskQueue is how many reads at once keep a disk busy.
	diskQueue = 16
)

// spare returns how many reads may be added to fetch ahead. Once clients fill
// half of the disk's queue, that would only add work.
func (r *tableReaders) spare() int {
	if busy := int(r.busy.Load()); busy <= diskQueue/2 {
		return diskQueue - busy
	}
	return 0
}

// prefetch reads the records of the keys that were declared after name into the
// cache, side by side, so that one client's pipeline or MGET does not wait for
// the disk once for each key. The transaction's locks cover its workers.
func (t *Txn) prefetch(in *database, name []byte) {
	s := t.store
	workers := s.readers.spare()
	if t.probe.slow = false; workers == 0 || t.snapshot != nil {
		return
	}
	ahead := t.declared[t.prefetched:]
	at := slices.IndexFunc(ahead[:min(len(ahead), searchedNames)], func(other []byte) bool { return bytes.Equal(other, name) })
	if at < 0 || at == len(ahead)-1 {
		return
	}
	names := ahead[at:min(at+prefetchKeys, len(ahead))]
	t.prefetched += at + len(names)
	var taken atomic.Int64
	var running sync.WaitGroup
	for range min(workers, len(names)) {
		running.Go(func() {
			worker := s.Begin()
			defer worker.End()
			defer s.containPrefetch()
			for i := taken.Add(1) - 1; i < int64(len(names)); i = taken.Add(1) - 1 {
				// A writer may well overwrite a separated value unread.
				if k := worker.fetch(in, worker.recordKey(in, names[i])); t.locks.mode == Shared {
					k.Body()
				}
			}
		})
	}
	running.Wait()
}

// containPrefetch keeps a worker's panic from ending the process. It must be
// deferred. The transaction will meet a failed read itself, but perhaps not a bug.
func (s *Store) containPrefetch() {
	switch cause := recover().(type) {
	case nil, Unwind:
	default:
		s.log.Error("Fetching ahead panicked", "panic", cause, "stack", string(debug.Stack()))
	}
}
