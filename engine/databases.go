package engine

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

// database is one generation of keys. Flushing a database gives its number a
// new generation, and swapping exchanges two, so neither touches a key.
type database struct {
	generation encoding.ID
	mu         sync.Mutex
	counts     encoding.Counts
}

func (d *database) add(change encoding.Counts) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counts.Add(change)
}

func (d *database) load() encoding.Counts {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.counts
}

type countChange struct {
	database *database
	encoding.Counts
}

func (t *Txn) countsOf(d *database) *encoding.Counts {
	for i := range t.counts {
		if t.counts[i].database == d {
			return &t.counts[i].Counts
		}
	}
	t.counts = append(t.counts, countChange{database: d})
	return &t.counts[len(t.counts)-1].Counts
}

// generationPrefix begins the rows that map a database's number to its
// generation, where that is not the number itself.
var generationPrefix = encoding.PrefixStore.Named("db")

func generationKey(db int) []byte {
	return binary.BigEndian.AppendUint16(slices.Clone(generationPrefix), uint16(db))
}

func (s *Store) loadDatabases() error {
	generations := map[int]encoding.ID{}
	err := each(s.db, generationPrefix, encoding.Successor(generationPrefix), func(row *pebble.Iterator) error {
		generation, err := parseUint64(row.Value())
		generations[int(binary.BigEndian.Uint16(row.Key()[len(generationPrefix):]))] = encoding.ID(generation)
		return err
	})
	if err != nil {
		return err
	}
	counts, err := readCounts(s.db)
	if err != nil {
		return err
	}
	databases := make([]*database, s.options.Databases)
	for db := range encoding.MaxDatabases {
		generation, moved := generations[db]
		if !moved {
			generation = encoding.ID(db)
		}
		if db < len(databases) {
			databases[db] = &database{generation: generation, counts: counts[generation]}
		} else if counts[generation].Keys != 0 {
			return &TooFewDatabasesError{Used: db}
		}
	}
	s.databases.Store(&databases)
	return nil
}

// TooFewDatabasesError says that a store was opened with fewer databases than
// it has data in.
type TooFewDatabasesError struct{ Used int }

func (e *TooFewDatabasesError) Error() string {
	return fmt.Sprintf("database %d holds keys; set databases to %d or more", e.Used, e.Used+1)
}

func readCounts(db pebble.Reader) (map[encoding.ID]encoding.Counts, error) {
	counts := map[encoding.ID]encoding.Counts{}
	lower, upper := encoding.PrefixCounts.Span()
	return counts, each(db, lower, upper, func(row *pebble.Iterator) error {
		generation, err := encoding.ParseID(row.Key())
		if err == nil {
			counts[generation], err = encoding.ParseCounts(row.Value())
		}
		return err
	})
}

// Databases returns the number of databases.
func (s *Store) Databases() int { return s.options.Databases }

// Counts returns the committed counts of a database, without waiting for a lock.
func (s *Store) Counts(db int) encoding.Counts { return (*s.databases.Load())[db].load() }

// Databases returns the number of databases.
func (t *Txn) Databases() int { return len(t.databases) }

// Counts returns the counts of a database, with the transaction's own changes.
// They include expired keys that have not been removed yet.
func (t *Txn) Counts(db int) encoding.Counts {
	t.settle()
	t.readUnlocked = true
	t.outdateScanners() // or a later scan could miss a key that has been counted
	counts := t.databases[db].load()
	counts.Add(*t.countsOf(t.databases[db]))
	return counts
}

// freezeCounts keeps later commits from changing what Counts returns.
func (t *Txn) freezeCounts() {
	frozen := make([]*database, len(t.databases))
	for db, d := range t.databases {
		frozen[db] = &database{generation: d.generation, counts: d.load()}
	}
	t.databases = frozen
}

// Flush empties a database, or all of them for AllDBs, in constant time.
func (t *Txn) Flush(db int) {
	t.Require(Alone)
	first, end := db, db+1
	if db == AllDBs {
		first, end = 0, len(t.databases)
	}
	t.settle()
	for i := first; i < end; i++ {
		if old := t.databases[i]; t.hasKeys(old) {
			generation, err := t.store.ids.take()
			t.check(err)
			t.garbage = append(t.garbage, encoding.Garbage{Prefix: encoding.PrefixKey, ID: old.generation})
			t.assign(i, &database{generation: generation})
		}
	}
	t.record(Change{Kind: Flushed, DB: db})
}

func (t *Txn) hasKeys(d *database) bool {
	keys := d.load().Keys
	for _, change := range t.counts {
		if change.database == d {
			keys += change.Keys
		}
	}
	return keys != 0
}

// Swap exchanges the contents of two databases.
func (t *Txn) Swap(a, b int) {
	t.Require(Alone)
	first, second := t.databases[a], t.databases[b]
	t.assign(a, second)
	t.assign(b, first)
	t.record(Change{Kind: Swapped, DB: a})
	t.record(Change{Kind: Swapped, DB: b})
}

func (t *Txn) assign(db int, d *database) {
	if !t.remapped {
		t.databases, t.remapped, t.dirty = slices.Clone(t.databases), true, true
	}
	t.databases[db] = d
	t.writeBlind(generationKey(db), binary.BigEndian.AppendUint64(nil, uint64(d.generation)), true)
}
