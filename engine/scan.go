package engine

import (
	"bytes"
	"iter"
	"math/rand/v2"

	"cairn/encoding"
)

// Listed is a key met by a scan. Its name is valid for that step only.
type Listed struct {
	Name     []byte
	Position encoding.Position
	txn      *Txn
	value    lazyValue
}

// Type returns the key's type, or None if it has expired. It may read the disk,
// so a caller that filters by name does that first.
func (l Listed) Type() encoding.Type {
	if bare := l.value.bareType(); bare != encoding.None {
		return bare
	}
	var record encoding.Record
	l.txn.check(record.Parse(l.txn.load(l.value)))
	if l.txn.gone(&record) {
		return encoding.None
	}
	return record.Type
}

// Value returns the key's value and deadline, for reading in this step. It does
// not exist if the key has expired. The transaction must be detached or alone.
func (l Listed) Value() (*Value, Millis) {
	v := &Value{txn: l.txn}
	l.txn.check(v.record.Parse(l.txn.load(l.value)))
	v.exists = !l.txn.gone(&v.record)
	return v, v.record.Deadline
}

// Keys yields, in order, the keys of a database from position from on that may
// begin with prefix, expired ones included. It takes no locks: what it yields is
// one moment's view of the store, under the transaction's own writes.
func (t *Txn) Keys(db int, from encoding.Position, prefix []byte) iter.Seq[Listed] {
	lower, upper := t.store.seed.PrefixRange(prefix, encoding.MaxSegments)
	return t.keysBetween(db, min(max(from, lower), upper), upper)
}

func (t *Txn) keysBetween(db int, lower, upper encoding.Position) iter.Seq[Listed] {
	return func(yield func(Listed) bool) {
		t.settle()
		t.readUnlocked = true
		generation := t.databases[db].generation
		first, end := encoding.AppendKey(nil, generation, lower, nil), encoding.AppendKey(nil, generation, upper, nil)
		for key, value := range t.scan(t.reader(), first, end) {
			_, at, name, err := encoding.ParseKey(key)
			t.check(err)
			if !yield(Listed{Name: name, Position: at, txn: t, value: value}) {
				return
			}
		}
	}
}

const (
	// sampleRun is how many neighbours a random key is drawn from. It evens out
	// the gaps between positions.
	sampleRun = 16
	// sampleDraws is how many clusters compete, by size, to supply the key.
	sampleDraws = 4
)

// RandomKey returns the name of a random live key, or nil if there is none.
//
// Keys with the same leading segments cluster, so a random position would
// favour whatever follows a wide gap. Each draw therefore narrows, segment by
// segment, to one cluster, and the draws are weighted by their clusters' sizes.
func (t *Txn) RandomKey(db int) []byte {
	var chosen []byte
	var total float64
	for range sampleDraws {
		lower, upper := encoding.Position(0), encoding.PositionEnd
		run, size := t.sample(db, lower, upper)
		if len(run) == 0 {
			return chosen
		}
		if len(run) < sampleRun {
			return run[rand.IntN(len(run))] // that is every key
		}
		name := run[rand.IntN(len(run))]
		for segments := 1; segments <= encoding.MaxSegments; segments++ {
			from, to := t.store.seed.PrefixRange(name, segments)
			if to-from == upper-lower {
				break
			}
			lower, upper = from, to
			if narrowed, n := t.sample(db, lower, upper); len(narrowed) > 0 {
				name = narrowed[rand.IntN(len(narrowed))]
				if segments == 1 {
					size = n
				}
			}
		}
		if upper-lower == encoding.PositionEnd {
			size = min(size, sampleRun*sampleRun) // no cluster: its run says little
		}
		if total += size; rand.Float64()*total <= size {
			chosen = name
		}
	}
	return chosen
}

// sample returns a run of live keys from a random place in a range, wrapping at
// its end, and from their spacing an estimate of how many the range holds.
func (t *Txn) sample(db int, lower, upper encoding.Position) (run [][]byte, estimate float64) {
	width := upper - lower
	start := lower + rand.N(width)
	for _, part := range [][2]encoding.Position{{start, upper}, {lower, start}} {
		for key := range t.keysBetween(db, part[0], part[1]) {
			if key.Type() == encoding.None {
				continue
			}
			if run = append(run, bytes.Clone(key.Name)); len(run) == sampleRun {
				covered := (key.Position+width-start)%width + 1
				return run, sampleRun * float64(width) / float64(covered)
			}
		}
	}
	return run, float64(len(run))
}
