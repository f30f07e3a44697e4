package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

// maxFindings bounds what one audit reports.
const maxFindings = 100

// Audit reads a snapshot of the whole store and returns what is wrong with it:
// damaged rows, wrong counts, missing or stray deadline entries, rows that
// nothing owns, and whatever each type's [Kind.Check] finds. It calls progress,
// if not nil, once for each key. It holds 8 bytes for each large value.
func (s *Store) Audit(ctx context.Context, progress func()) error {
	return s.View(func(t *Txn) error {
		t.Obey() // judge what is stored, expired or not
		a := &audit{ctx: ctx, txn: t, progress: progress, doomed: map[encoding.ID]bool{}, counts: map[encoding.ID]*encoding.Counts{}}
		for _, d := range t.databases {
			a.counts[d.generation] = new(encoding.Counts)
		}
		a.walk(encoding.PrefixBuilding, a.visitGarbage)
		a.walk(encoding.PrefixGarbage, a.visitGarbage)
		a.walk(encoding.PrefixKey, a.visitKey)
		a.walk(encoding.PrefixDeadline, a.visitDeadline)
		a.checkCounts()
		a.checkOwnership()
		return errors.Join(a.findings...)
	})
}

type audit struct {
	ctx      context.Context
	txn      *Txn
	progress func()
	findings []error

	doomed map[encoding.ID]bool             // garbage, or being built
	counts map[encoding.ID]*encoding.Counts // of the live generations
	owned  []encoding.ID
}

func (a *audit) report(err error) {
	if err != nil && len(a.findings) < maxFindings {
		a.findings = append(a.findings, err)
	}
}

func (a *audit) walk(prefix encoding.Prefix, visit func(*pebble.Iterator) error) {
	lower, upper := prefix.Span()
	a.report(each(a.txn.snapshot, lower, upper, func(row *pebble.Iterator) error {
		if err := visit(row); err != nil {
			a.report(fmt.Errorf("row %.80q: %w", row.Key(), err))
		}
		return a.ctx.Err()
	}))
}

func (a *audit) visitGarbage(row *pebble.Iterator) error {
	garbage, err := parseGarbage(row)
	a.doomed[garbage.ID] = true
	return err
}

func (a *audit) visitKey(row *pebble.Iterator) error {
	t := a.txn
	generation, at, name, record, err := parseRecordRow(row)
	if err != nil {
		return err
	}
	if record.ID != 0 {
		a.owned = append(a.owned, record.ID)
	}
	if a.doomed[generation] {
		return nil
	}
	if a.progress != nil {
		a.progress()
	}
	if a.counts[generation] == nil {
		return errors.New("the key belongs to no database")
	}
	a.counts[generation].Count(&record, 1)
	switch next := record.Next(); {
	case at != t.store.seed.KeyPosition(name):
		return errors.New("the key is at the wrong position")
	case record.ID != 0 && a.doomed[record.ID]:
		return errors.New("the key's rows are marked as garbage")
	case record.Filed > next || record.Filed == 0 && next != 0:
		return fmt.Errorf("the key is due at %d but filed under %d", next, record.Filed)
	case record.Filed != 0:
		entry, err := get(t.snapshot, encoding.DeadlineEntry{At: record.Filed, Generation: generation, Name: name}.Append(nil))
		if entry == nil {
			return errors.Join(errors.New("the key has no deadline entry"), err)
		}
	}
	return a.checkValue(&Value{txn: t, exists: true, record: record})
}

// checkValue lets the audit go on after a value that cannot be read or decoded.
func (a *audit) checkValue(v *Value) (err error) {
	check := kinds[v.record.Type].Check
	if check == nil {
		return nil
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the value cannot be decoded: %v", r)
		}
		a.txn.failure = nil
	}()
	return a.txn.Run(func() error { return check(v) })
}

func (a *audit) visitDeadline(row *pebble.Iterator) error {
	entry, err := encoding.ParseDeadlineEntry(row.Key())
	if err != nil || a.doomed[entry.Generation] {
		return err
	}
	stored, err := get(a.txn.snapshot, encoding.AppendKey(nil, entry.Generation, a.txn.store.seed.KeyPosition(entry.Name), entry.Name))
	var record encoding.Record
	if err != nil || record.Parse(stored) != nil || record.Filed != entry.At {
		return errors.Join(errors.New("no key is filed under this deadline entry"), err)
	}
	return nil
}

func (a *audit) checkCounts() {
	stored, err := readCounts(a.txn.snapshot)
	a.report(err)
	for db, d := range a.txn.databases {
		if found := *a.counts[d.generation]; found != stored[d.generation] || found != d.counts {
			a.report(fmt.Errorf("database %d holds %+v, but its stored counts are %+v and its live ones %+v",
				db, found, stored[d.generation], d.counts))
		}
	}
}

func (a *audit) checkOwnership() {
	slices.Sort(a.owned)
	for i := 1; i < len(a.owned); i++ {
		if a.owned[i] == a.owned[i-1] {
			a.report(fmt.Errorf("two keys share the rows of value %d", a.owned[i]))
		}
	}
	var last encoding.ID
	a.walk(encoding.PrefixMember, func(row *pebble.Iterator) error {
		id, err := encoding.ParseID(row.Key())
		if err != nil || id == last {
			return err
		}
		last = id
		if _, owned := slices.BinarySearch(a.owned, id); !owned && !a.doomed[id] {
			return errors.New("no key owns this row")
		}
		return nil
	})
}
