package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

// Txn is a transaction. It belongs to one goroutine, and goes through
//
//	Begin, Declare..., Lock, Run..., Commit, End
//
// Nothing that it does is seen before Commit, so after any failure it can be
// dropped with End, or emptied with Restart and locked again. [Store.Update]
// wraps the whole sequence.
type Txn struct {
	store    *Store
	locks    lockSet
	declared [][]byte // names, in the order in which they are likely to be used
	onSearch func()
	attempt

	idleScanner scanner
	view        uint64 // counts calls of outdateScanners

	arena    arena
	keySlab  slab[Key]
	rowSlab  slab[row]
	scratch  []byte
	lastRead reusedBuffer

	keys    map[string]*Key // by stored key
	changed []*Key          // not yet settled into rows
	overlay overlay
	owners  map[encoding.ID]*owner
	counts  []countChange
	garbage []encoding.Garbage
	journal []Change
}

// attempt is the part of a transaction that starts from zero each time.
type attempt struct {
	now          Millis
	databases    []*database
	limits       *Limits
	classes      Class
	keepsExpired bool
	obedient     bool // applies another server's writes, and expires nothing
	silent       bool

	lastLockAt Millis // the store's time when an undeclared key was last locked
	soonest    Millis // the earliest deadline in a live record that has been looked up

	ticket       Ticket
	readUnlocked bool
	snapshot     *pebble.Snapshot
	probe        probe
	prefetched   int // how many of the declared names prefetch has passed
	failure      error

	step          uint32 // counts calls of Mark
	changedStep   uint32 // the last that changed a key
	dirty         bool   // something that others can see has changed
	remapped      bool   // databases differs from the store's
	heldBytes     int64
	unspilled     int64 // bytes of rows that could be spilled
	deadBytes     int64
	earliestFiled Millis
	filed         int64         // deadline entries
	delay         time.Duration // owed for them, once the locks are released

	hits, misses, changes, expiredKeys, expiredFields int64
}

var (
	// ErrTooLarge is the cause of a transaction that outgrew [Budget.TxnBytes].
	ErrTooLarge = errors.New("the transaction is too large")
	// ErrStorage is the cause of a transaction that met a failed or damaged read.
	ErrStorage = errors.New("storage failure")
)

// Begin starts a transaction. The caller must call End.
func (s *Store) Begin() *Txn {
	if t, ok := s.txns.Get().(*Txn); ok {
		return t
	}
	t := &Txn{store: s}
	t.Restart()
	return t
}

// End drops whatever was not committed, and unlocks. Nothing that came from
// the transaction may be used afterwards.
func (t *Txn) End() {
	defer time.Sleep(t.delay)
	t.Restart()
	t.locks.reset()
	t.declared, t.onSearch = emptied(t.declared), nil
	t.store.txns.Put(t)
}

// Restart drops whatever was not committed, and unlocks. The next Lock takes
// every lock that the transaction has turned out to need.
func (t *Txn) Restart() {
	t.closeProbe()
	t.abandonSpilled()
	t.unlock()
	if t.snapshot != nil {
		_ = t.snapshot.Close() // it only fails if closed twice
	}
	t.attempt = attempt{step: 1}
	t.arena.reset()
	t.keySlab.reset()
	t.rowSlab.reset()
	t.overlay.reset()
	if cap(t.scratch) > chunkBytes {
		t.scratch = nil
	}
	t.keys, t.owners = emptiedMap(t.keys), emptiedMap(t.owners)
	t.changed, t.counts = emptied(t.changed), emptied(t.counts)
	t.garbage, t.journal, t.scratch = emptied(t.garbage), emptied(t.journal), t.scratch[:0]
}

// OnSearch sets a function to call, until End, before each read that the row
// cache cannot answer and that may therefore wait for the disk.
func (t *Txn) OnSearch(warn func()) { t.onSearch = warn }

func (t *Txn) willSearch() {
	if t.onSearch != nil {
		t.onSearch()
	}
}

// Unwind is the panic with which a transaction gives up. Code that recovers
// from panics below [Txn.Run] must pass it on.
type Unwind struct{ Cause error }

// Run calls work and returns its error, or the cause for which the transaction
// gave up. After the latter, the transaction can only be restarted or ended.
func (t *Txn) Run(work func() error) (err error) {
	defer func() {
		if t.failure != nil {
			if r := recover(); r != nil {
				if _, ours := r.(Unwind); !ours {
					panic(r)
				}
			}
			err = t.failure
		}
	}()
	return work()
}

// Abort gives up the transaction and unwinds to Run, which returns cause.
func (t *Txn) Abort(cause error) {
	if t.failure == nil {
		t.failure = cause
	}
	panic(Unwind{t.failure})
}

// Err returns the cause for which the transaction gave up, if it has.
func (t *Txn) Err() error { return t.failure }

func (t *Txn) check(err error) {
	if err != nil {
		// Damage that comes with details has been counted by Pebble's listener.
		if pebble.IsCorruptionError(err) && pebble.ExtractDataCorruptionInfo(err) == nil || errors.Is(err, encoding.ErrCorrupt) {
			t.store.stats.Corruptions.Add(1)
		}
		t.Abort(fmt.Errorf("%w: %w", ErrStorage, err))
	}
}

// Update runs work in a transaction on the named keys, again if it conflicts,
// and commits unless work fails. It does not wait for the ticket.
func (s *Store) Update(mode Mode, names [][]byte, work func(*Txn) error) (Ticket, error) {
	t := s.Begin()
	defer t.End()
	return t.update(mode, names, work)
}

func (t *Txn) update(mode Mode, names [][]byte, work func(*Txn) error) (Ticket, error) {
	for _, name := range names {
		t.Declare(name)
	}
	for {
		t.Lock(mode)
		err := t.Run(func() error { return work(t) })
		if errors.Is(err, ErrConflict) {
			t.Restart()
			continue
		}
		if err == nil {
			err = t.Commit()
		}
		if err != nil {
			return 0, err
		}
		if observe := t.store.observer.Load(); observe != nil && len(t.journal) > 0 {
			(*observe)(t.journal, t.ticket)
		}
		return t.ticket, nil
	}
}

// View runs work on a snapshot of the whole store, which holds up no writer.
// All that work can see is durable before it starts.
func (s *Store) View(work func(*Txn) error) error {
	t := s.Begin()
	defer t.End()
	t.Lock(Alone) // for an instant, so that the counts match the snapshot
	t.freezeCounts()
	t.Detach()
	s.Await(t.ticket)
	return t.Run(func() error { return work(t) })
}

// Detach unlocks, and lets the transaction read on from a snapshot for as long
// as it likes. It is for one that is not Dirty; what it writes from now on is
// never committed.
func (t *Txn) Detach() {
	if t.snapshot != nil {
		return
	}
	t.closeProbe()
	t.snapshot = t.store.db.NewSnapshot()
	t.ticket = t.store.Barrier()
	t.unlock()
}

// Dirty reports whether the transaction has changed anything but scratch values.
func (t *Txn) Dirty() bool { return t.dirty }

// HeldBytes returns about how much memory the transaction's writes occupy.
func (t *Txn) HeldBytes() int64 { return t.heldBytes }

// Ticket covers everything that the transaction has read, and after Commit
// everything that it wrote.
func (t *Txn) Ticket() Ticket { return t.ticket }

// Now returns the transaction's time, which stands still.
func (t *Txn) Now() Millis { return t.now }

// Expired reports whether a deadline has passed.
func (t *Txn) Expired(deadline Millis) bool { return deadline != 0 && deadline < t.Horizon() }

// Horizon returns the time before which deadlines have passed. It is Now, except
// in a transaction that obeys another server, where it is zero.
func (t *Txn) Horizon() Millis {
	if t.obedient {
		return 0
	}
	return t.now
}

// Reached reports whether a deadline that a command is about to set has come
// already, so that the command should delete instead.
func (t *Txn) Reached(deadline Millis) bool { return !t.obedient && deadline <= t.now }

// RemovesExpired reports whether what has expired may be removed on sight. If
// not, it is only to be hidden.
func (t *Txn) RemovesExpired() bool { return !t.keepsExpired && !t.obedient && t.snapshot == nil }

// Obey makes the transaction treat no deadline as passed, because it replays
// the writes of a server that sends its own deletions. It comes after Lock.
func (t *Txn) Obey() { t.obedient = true }

// Limits returns the settings that type logic obeys.
func (t *Txn) Limits() *Limits { return t.limits }

// Seed returns the store's seed, which gives the positions of members.
func (t *Txn) Seed() encoding.Seed { return t.store.seed }

// Alloc returns an empty slice with room for n bytes, valid until the
// transaction ends. It is cheaper than make.
func (t *Txn) Alloc(n int) []byte { return t.arena.alloc(n) }

// Clone returns a copy of b that is valid until the transaction ends.
func (t *Txn) Clone(b []byte) []byte { return t.arena.Clone(b) }

// Keep is Clone for bytes that pile up until the transaction ends, such as the
// messages that a script publishes. They count towards its size.
func (t *Txn) Keep(b []byte) []byte {
	t.hold(len(b) + changeBytes)
	return t.Clone(b)
}

// CountExpiredFields adds to the statistic of expired hash fields.
func (t *Txn) CountExpiredFields(n int) { t.expiredFields += int64(n) }

// hold accounts for memory that the transaction keeps until it ends.
func (t *Txn) hold(bytes int) {
	if t.heldBytes += int64(bytes); t.heldBytes > t.store.budget.TxnBytes {
		t.Abort(fmt.Errorf("%w: it holds more than %d MiB, and was dropped whole", ErrTooLarge, t.store.budget.TxnBytes>>20))
	}
}

// Meta returns a fact that a higher layer keeps in the store, outside every
// database, or nil if there is none.
func (t *Txn) Meta(name string) []byte {
	key := encoding.PrefixMeta.Named(name)
	t.Hold(key)
	value, _ := t.read(key, nil)
	return value
}

// SetMeta stores a fact for Meta. A nil value removes it.
func (t *Txn) SetMeta(name string, value []byte) {
	key := encoding.PrefixMeta.Named(name)
	t.Require(Exclusive)
	t.Hold(key)
	t.dirty = true
	t.write(key, value, value != nil, nil)
}
