package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/semaphore"

	"cairn/encoding"
	"cairn/engine/cache"
	"cairn/ttlindex"
)

// Store is an open data directory. Its methods are safe for concurrent use.
type Store struct {
	options Options
	budget  Budget
	log     *slog.Logger
	dirLock *pebble.Lock
	fs      *walFS
	strict  *strictFS
	space   *spaceFS
	db      *pebble.DB
	cache   *cache.Cache
	seed    encoding.Seed

	// gate is held shared by every transaction, and exclusively by one that
	// runs alone. Only that one replaces databases or sets aloneTicket.
	gate        sync.RWMutex
	aloneTicket Ticket
	stripes     [stripeCount]stripe
	databases   atomic.Pointer[[]*database]

	compactions *compactionGate
	// compacting is held through a Compact, so that each dead byte is forgotten once.
	compacting  *semaphore.Weighted
	compactedAt atomic.Int64 // the bytes that had been logged when the last one began

	backingUp sync.RWMutex // a backup copies logs that may since have been flushed
	ids       idSource
	recent    recentWrites
	presence  presence
	arrears   arrears
	readers   tableReaders
	syncer    *syncer
	deadlines *ttlindex.Index
	sweeper   sweeper
	latest    atomic.Int64 // the latest time of any transaction; see tick
	garbage   *ttlindex.Floor
	deadBytes atomic.Int64 // deleted since the last vacuum
	txns      sync.Pool

	limits      atomic.Pointer[Limits]
	classes     atomic.Uint32
	observer    atomic.Pointer[Observer]
	following   atomic.Bool
	frozen      atomic.Bool
	sweepPaused atomic.Bool
	pressure    pressure
	stats       Stats

	failures   chan struct{} // holds one once Pebble's background work has failed
	stalled    atomic.Bool   // Pebble has stopped all writes until that work catches up
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Stats counts what the store has done since it was opened.
type Stats struct {
	KeyHits, KeyMisses         atomic.Int64
	ExpiredKeys, ExpiredFields atomic.Int64
	Commits, Changes           atomic.Int64
	Syncs, Conflicts           atomic.Int64
	Corruptions                atomic.Int64
}

// Open opens the store in options.Dir, and creates it if there is none. It
// replays the write-ahead log and reads a few rows, however large the data is.
func Open(options Options) (_ *Store, err error) {
	s := newStore(options)
	defer func() {
		if err != nil {
			err = errors.Join(err, s.release())
		}
	}()
	if err := s.openDirectory(); err != nil {
		return nil, err
	}
	if s.cache, err = cache.New(int(s.budget.RowCacheBytes)); err != nil {
		return nil, err
	}
	if s.presence.filter, err = cache.NewFilter(int(s.budget.FilterBytes)); err != nil {
		return nil, err
	}
	s.readers.oftenMissed.Store(true)
	s.deadlines = ttlindex.New(s.db)
	if err := errors.Join(s.loadSeed(), s.loadFollowing(), s.loadDeadBytes(), s.ids.load(s.db), s.loadDatabases()); err != nil {
		return nil, err
	}
	if !options.ReadOnly {
		if err := errors.Join(s.recent.start(s.db, s.budget.MemtableBytes), s.removeLoadFiles(), s.abandonBuilding(), s.measurePressure(context.Background())); err != nil {
			return nil, err
		}
	}
	// A flush, such as that of an early Close, may wait for these.
	_ = s.compactions.grant(context.Background()) // it never fails
	s.syncer = &syncer{db: s.db, stats: &s.stats}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.every(ctx, time.Second, "sync the log", s.syncIdle)
	s.every(ctx, 100*time.Millisecond, "start compactions", s.compactions.grant)
	s.every(ctx, 100*time.Millisecond, "renew the readers", s.renewReaders)
	if !options.Idle && !options.ReadOnly {
		s.startBackground(ctx)
	}
	return s, nil
}

func newStore(options Options) *Store {
	options.Databases = cmp.Or(options.Databases, 16)
	options.MemoryBytes = cmp.Or(options.MemoryBytes, 256<<20)
	options.FS = cmp.Or(options.FS, systemFS)
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Clock == nil {
		options.Clock = time.Now
	}
	if options.Fatal == nil {
		options.Fatal = func(err error) {
			log.Error("Stopping, because the disk can no longer be trusted with writes", "cause", err)
			os.Exit(1)
		}
	}
	s := &Store{
		options:     options,
		budget:      NewBudget(options.MemoryBytes),
		log:         log,
		compactions: newCompactionGate(),
		compacting:  semaphore.NewWeighted(1),
		failures:    make(chan struct{}, 1),
		garbage:     ttlindex.NewFloor(encoding.PrefixGarbage),
	}
	s.sweeper.store, s.readers.freed.L = s, &s.readers.mu
	s.SetLimits(DefaultLimits())
	return s
}

func (s *Store) startBackground(ctx context.Context) {
	s.every(ctx, 50*time.Millisecond, "remove expired keys", s.Sweep)
	s.every(ctx, 100*time.Millisecond, "reclaim deleted values", s.Reclaim)
	s.every(ctx, time.Second, "compact dead space", (&vacuum{store: s}).run)
	s.every(ctx, 2*time.Second, "weigh the filters", s.weighFilters)
	s.every(ctx, 100*time.Millisecond, "list the stored rows", s.refreshPresence)
	s.every(ctx, 100*time.Millisecond, "watch the disk", s.measurePressure)
}

// every runs job at the given interval until ctx ends. A job that fails rests
// for a while, so that a lasting fault does not flood the log.
func (s *Store) every(ctx context.Context, interval time.Duration, what string, job func(context.Context) error) {
	s.background.Go(func() {
		for pause := interval; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			pause = interval
			if err := job(ctx); err != nil && ctx.Err() == nil {
				s.log.Error("Could not "+what, "cause", err)
				pause = 5 * time.Second
			}
		}
	})
}

// Hurry is for a shutdown that work on the store holds up. From now on a backup
// fails, and a write that would wait for a full or failing disk stops the
// process, which loses nothing that was acknowledged.
func (s *Store) Hurry() { s.space.closing.Store(true) }

// Close closes the store. Every transaction must have ended.
func (s *Store) Close() error {
	s.Hurry()
	s.stop()
	s.background.Wait()
	s.syncer.stop()
	var err error
	if s.CheckSpace() == nil && !s.options.ReadOnly {
		// Damage to the newest log can pass for a torn write, so leave no
		// data in it.
		err = errors.Join(s.saveDeadBytes(), s.tryFlush())
	}
	return errors.Join(err, s.release())
}

func (s *Store) release() (err error) {
	if s.db != nil {
		s.readers.retire()
		err = s.db.Close()
	}
	if s.cache != nil {
		err = errors.Join(err, s.cache.Close())
	}
	if s.presence.filter != nil {
		err = errors.Join(err, s.presence.filter.Close())
	}
	if s.dirLock != nil {
		err = errors.Join(err, s.dirLock.Close())
	}
	return err
}

// Dir returns the store's directory.
func (s *Store) Dir() string { return s.options.Dir }

// Budget returns how the store divides memory.
func (s *Store) Budget() Budget { return s.budget }

// Stats returns the store's live counters.
func (s *Store) Stats() *Stats { return &s.stats }

// Now returns the time by the store's clock.
func (s *Store) Now() Millis { return s.options.Clock().UnixMilli() }

// SetLimits changes the limits for transactions that begin from now on.
func (s *Store) SetLimits(limits Limits) { s.limits.Store(&limits) }

// SetFollowing says whether another server decides expiry. While it does,
// expired keys and fields are hidden but not removed.
func (s *Store) SetFollowing(following bool) { s.following.Store(following) }

// Following reports whether another server decides expiry.
func (s *Store) Following() bool { return s.following.Load() }

// SetFrozen says whether the data must stay as it is, as during CLIENT PAUSE.
// Meanwhile, expired keys and fields are hidden but not removed.
func (s *Store) SetFrozen(frozen bool) { s.frozen.Store(frozen) }

func (s *Store) keepsExpired() bool {
	return s.following.Load() || s.frozen.Load() || s.pressure.exhausted.Load()
}

// PauseSweeping stops or resumes the removal of expired keys that nobody reads.
func (s *Store) PauseSweeping(paused bool) { s.sweepPaused.Store(paused) }

// get returns a copy of one row, or nil if there is none.
func get(db pebble.Reader, key []byte) ([]byte, error) {
	value, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	value = append([]byte{}, value...)
	return value, closer.Close() // only the closer reports a damaged blob
}

// each calls visit for every row in [lower, upper) until it returns an error.
// It stops quietly at errStop.
func each(db pebble.Reader, lower, upper []byte, visit func(row *pebble.Iterator) error) error {
	rows, err := db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	for rows.First(); rows.Valid(); rows.Next() {
		if err = visit(rows); errors.Is(err, errStop) {
			return rows.Close()
		} else if err != nil {
			return errors.Join(fmt.Errorf("row %.64q: %w", rows.Key(), err), rows.Close())
		}
	}
	return rows.Close()
}

var errStop = errors.New("stop iterating")
