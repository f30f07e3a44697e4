// Package ttlindex is the deadline-ordered index that drives expiry.
//
// A key has at most one entry, filed no later than the earlier of its own
// deadline and its first field deadline. Entries are written in the batch that
// writes the key's record, which remembers the time it is filed under. So an
// entry is a promise to look at the key, never a verdict on it.
package ttlindex

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

// Entry says that a key needs attention once a time has passed.
type Entry = encoding.DeadlineEntry

// Batch is the part of the caller's transaction that the index writes to.
type Batch interface {
	File(Entry)
	Unfile(Entry)
}

// Refile makes the index right for a key that is filed under current.At (zero
// if it is not filed) and next needs attention at next (zero for never). It
// returns the time that the key is now filed under.
//
// An entry that is merely early stays until it falls due, so a session whose
// deadline slides forward on every read writes nothing to the index.
func Refile(batch Batch, current Entry, next, now encoding.Millis) encoding.Millis {
	if current.At == next || current.At != 0 && now <= current.At && current.At < next {
		return current.At
	}
	if current.At != 0 {
		batch.Unfile(current)
	}
	if next != 0 {
		current.At = next
		batch.File(current)
	}
	return next
}

// Index reads the entries that have fallen due. Committed may be called from
// any goroutine; Sweep has one caller.
type Index struct {
	db    pebble.Reader
	floor *Floor
}

// New returns the index stored in db. It reads nothing.
func New(db pebble.Reader) *Index {
	return &Index{db: db, floor: NewFloor(encoding.PrefixDeadline)}
}

// Committed reports the earliest entry of a batch that has been applied.
func (x *Index) Committed(earliest encoding.Millis) { x.floor.Lower(uint64(earliest)) }

// Sweep passes the earliest entries before now, at most limit of them, to
// handle, which must remove or refile each. It returns how many there were.
// If handle fails, the same entries are offered again.
func (x *Index) Sweep(now encoding.Millis, limit int, handle func([]Entry) error) (int, error) {
	lower, upper := x.floor.Start(), encoding.PrefixDeadline.Append(nil, encoding.ID(now))
	if bytes.Compare(lower, upper) >= 0 {
		return 0, nil
	}
	rows, err := x.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return 0, err
	}
	var due []Entry
	for rows.First(); rows.Valid() && err == nil; rows.Next() {
		key := bytes.Clone(rows.Key())
		if len(due) == limit {
			upper = key
			break
		}
		var entry Entry
		entry, err = encoding.ParseDeadlineEntry(key)
		due = append(due, entry)
	}
	if err := errors.Join(err, rows.Close()); err != nil {
		return 0, err
	}
	if len(due) > 0 {
		if err := handle(due); err != nil {
			return 0, err
		}
	}
	x.floor.Advance(upper)
	return len(due), nil
}
