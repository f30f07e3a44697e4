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
	var chosenSize, total float64
	for range sampleDraws {
		name, size := t.sample(db, 0, encoding.PositionEnd)
		if size < sampleRun {
			return name // it is one of all the keys
		}
		lower, upper := t.store.seed.PrefixRange(name, 1)
		if from, to := t.store.seed.PrefixRange(chosen, 1); chosen != nil && from == lower && to == upper {
			total += chosenSize // another key of that cluster would be no more random
			continue
		}
		size = min(size, sampleRun*sampleRun) // outside a cluster, a run says little
		for segments, width := 1, encoding.PositionEnd; upper-lower < width; segments++ {
			if narrowed, n := t.sample(db, lower, upper); n > 0 {
				if name = narrowed; segments == 1 {
					size = n
				}
			}
			width = upper - lower
			lower, upper = t.store.seed.PrefixRange(name, min(segments+1, encoding.MaxSegments))
		}
		if total += size; rand.Float64()*total <= size {
			chosen, chosenSize = name, size
		}
	}
	return chosen
}

// sample returns one of a run of live keys from a random place in a range, which
// wraps at its end, and from their spacing an estimate of how many the range holds.
func (t *Txn) sample(db int, lower, upper encoding.Position) (name []byte, estimate float64) {
	width := upper - lower
	start, run := lower+rand.N(width), 0
	for _, part := range [][2]encoding.Position{{start, upper}, {lower, start}} {
		for key := range t.keysBetween(db, part[0], part[1]) {
			if key.Type() == encoding.None {
				continue
			}
			if run++; rand.IntN(run) == 0 {
				name = bytes.Clone(key.Name)
			}
			if run == sampleRun {
				covered := (key.Position+width-start)%width + 1
				return name, sampleRun * float64(width) / float64(covered)
			}
		}
	}
	return name, float64(run)
}
