package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
	"cairn/engine/extsort"
)

// Loader builds a replacement for everything in the store, which goes on
// serving its old data until Publish. A store has one Loader at a time.
//
// Each database is loaded into a new generation, marked as building, so that a
// failure or a crash leaves only garbage. A key that is all in its record costs
// no lookup and no memtable insert: such records and all deadline entries are
// sorted on disk and ingested as tables. A key with rows is committed in one
// batch with the last of them, so the reclaimer can always find rows by their key.
type Loader struct {
	ctx   context.Context
	store *Store
	txn   *Txn // holds no locks, since nothing else can reach what it writes

	databases map[int]*database
	// records holds every key, so that sorting brings duplicates together. Those
	// that were committed with their rows have an empty value.
	records, deadlines *extsort.Sorter
	uncommitted        map[string]bool // keys with rows in txn
	added              int
	key, value         []byte // scratch
}

// ErrDuplicateKey says that a Loader was given one key twice.
var ErrDuplicateKey = errors.New("the key appears twice")

// loadStep is how many keys share one life of the Loader's transaction.
const loadStep = 256

// loadDir holds a Loader's runs and tables.
func (s *Store) loadDir() string { return s.options.FS.PathJoin(s.options.Dir, "loading") }

// removeLoadFiles removes what a Loader has left, in this run or an earlier one.
func (s *Store) removeLoadFiles() error { return s.options.FS.RemoveAll(s.loadDir()) }

// NewLoader starts a load, which fails once ctx ends. The caller must call Close.
func (s *Store) NewLoader(ctx context.Context) (*Loader, error) {
	disk := s.options.FS
	if err := errors.Join(s.removeLoadFiles(), disk.MkdirAll(s.loadDir(), 0o700)); err != nil {
		return nil, err
	}
	sortBytes := int(min(s.budget.HeapBytes/4, 64<<20))
	l := &Loader{
		ctx: ctx, store: s, txn: s.Begin(),
		databases:   map[int]*database{},
		records:     extsort.New(disk, disk.PathJoin(s.loadDir(), "records"), sortBytes),
		deadlines:   extsort.New(disk, disk.PathJoin(s.loadDir(), "deadlines"), sortBytes/3),
		uncommitted: map[string]bool{},
	}
	l.restart()
	return l, nil
}

func (l *Loader) restart() {
	t := l.txn
	t.Restart()
	t.now, t.limits, t.obedient = l.store.Now(), l.store.limits.Load(), true
	clear(l.uncommitted)
}

// Add adds the value that build makes with [Txn.NewValue], unless that does not
// exist. Deadlines are kept even if they have passed. After an error, the Loader
// can only be closed.
func (l *Loader) Add(db int, name []byte, deadline Millis, build func(*Txn) (*Value, error)) error {
	if len(name) > MaxNameBytes {
		return ErrNameTooLong
	}
	in, err := l.database(db)
	if err != nil {
		return err
	}
	err = l.txn.Run(func() error {
		v, err := build(l.txn)
		if err != nil || !v.exists {
			return err
		}
		v.record.Deadline = deadline
		return l.file(in, name, &v.record)
	})
	if l.added++; err != nil || l.added%loadStep != 0 && l.txn.heldBytes < l.store.spillBytes()/2 {
		return err
	}
	return l.commit()
}

func (l *Loader) database(db int) (*database, error) {
	if in := l.databases[db]; in != nil {
		return in, nil
	}
	if db >= l.store.Databases() {
		return nil, &TooFewDatabasesError{Used: db}
	}
	generation, err := l.store.ids.take()
	if err != nil {
		return nil, err
	}
	in := &database{generation: generation}
	l.databases[db] = in
	return in, l.store.db.Set(in.buildingKey(), in.garbage().Append(nil), pebble.NoSync)
}

func (d *database) buildingKey() []byte { return encoding.PrefixBuilding.Append(nil, d.generation) }

func (d *database) garbage() encoding.Garbage {
	return encoding.Garbage{Prefix: encoding.PrefixKey, ID: d.generation}
}

func (l *Loader) file(in *database, name []byte, record *encoding.Record) error {
	in.counts.Count(record, 1)
	if record.Filed = record.Next(); record.Filed != 0 {
		l.key = encoding.DeadlineEntry{At: record.Filed, Generation: in.generation, Name: name}.Append(l.key[:0])
		if err := l.deadlines.Add(l.key, nil); err != nil {
			return err
		}
	}
	l.key = encoding.AppendKey(l.key[:0], in.generation, l.store.seed.KeyPosition(name), name)
	l.value = record.Append(l.value[:0])
	if record.ID == 0 {
		return l.records.Add(l.key, l.value)
	}

	// Overwriting a duplicate would orphan its rows, so this check cannot wait for the sort.
	if l.uncommitted[string(l.key)] {
		return ErrDuplicateKey
	}
	if !l.store.presence.lacks(l.key) {
		if earlier, err := get(l.store.db, l.key); err != nil {
			return err
		} else if earlier != nil {
			return ErrDuplicateKey
		}
	}
	t := l.txn
	l.uncommitted[string(l.key)], t.dirty = true, true
	t.refer(record.ID, 1)
	t.writeBlind(t.Clone(l.key), t.Clone(l.value), true)
	return l.records.Add(l.key, nil)
}

func (l *Loader) commit() error {
	if err := l.proceed(); err != nil {
		return err
	}
	if l.txn.dirty {
		l.store.Throttle()
	}
	for _, r := range l.txn.overlay.rows {
		r.cached = false // the cache belongs to the data that is being served
	}
	err := l.txn.Commit()
	l.restart()
	return err
}

func (l *Loader) proceed() error { return errors.Join(l.ctx.Err(), l.store.CheckSpace()) }

// Publish replaces every database with what was added, in one transaction with
// whatever also writes, and returns once that is durable.
func (l *Loader) Publish(also func(*Txn) error) error {
	if err := l.commit(); err != nil {
		return err
	}
	if err := l.ingest(); err != nil {
		return err
	}
	ticket, err := l.store.Update(Alone, nil, func(t *Txn) error {
		t.Flush(AllDBs)
		for db, loaded := range l.databases {
			// Flush leaves an empty database its generation, which may have counts of zero.
			t.writeBlind(encoding.PrefixCounts.Append(nil, t.databases[db].generation), nil, false)
			in := &database{generation: loaded.generation}
			t.assign(db, in)
			t.countsOf(in).Add(loaded.counts)
			t.writeBlind(in.buildingKey(), nil, false)
			t.record(Change{Kind: Swapped, DB: db})
		}
		return errors.Join(l.ctx.Err(), also(t))
	})
	if err != nil {
		return err
	}
	l.databases = nil
	l.store.deadlines.Committed(1) // the sweeper may have walked past the new entries
	l.store.Await(ticket)
	return nil
}

func (l *Loader) ingest() error {
	tables := newTableWriter(l.store)
	add := func(key, value []byte) error {
		if l.added++; l.added%loadStep == 0 {
			if err := l.proceed(); err != nil {
				return err
			}
		}
		return tables.add(key, value)
	}
	var last []byte
	err := l.records.Drain(func(key, record []byte) error {
		if string(key) == string(last) {
			return fmt.Errorf("key %.200q: %w", key[encoding.KeyHeaderBytes:], ErrDuplicateKey)
		}
		if last = append(last[:0], key...); len(record) == 0 {
			return nil
		}
		return add(key, record)
	})
	// Deadline entries sort before records, so they start a table of their own.
	if err = cmp.Or(err, tables.endTable()); err == nil {
		err = l.deadlines.Drain(add)
	}
	if err = cmp.Or(err, tables.finish()); err != nil {
		return err
	}
	// Tables are durable at once, so the marks that account for them must be too.
	// And no search would look in a memtable for the rows that were committed.
	if err := l.store.flush(l.ctx); err != nil || len(tables.paths) == 0 {
		return err
	}
	if err := l.store.db.Ingest(l.ctx, tables.paths); err != nil {
		return err
	}
	// A backup that began without the tables has yet to copy the log, so the
	// publication goes to a new one.
	return l.store.flush(l.ctx)
}

// Close hands whatever was not published to the reclaimer.
func (l *Loader) Close() error {
	l.txn.End()
	l.records.Close()
	l.deadlines.Close()
	var unpublished []encoding.Garbage
	for _, in := range l.databases {
		unpublished = append(unpublished, in.garbage())
	}
	return errors.Join(l.store.abandon(unpublished), l.store.removeLoadFiles())
}
