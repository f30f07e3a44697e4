package engine

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// probe reads single rows from Pebble for one transaction. It uses iterators
// because Get ignores the last level's bloom filters, which makes every new key
// cost a disk read. An iterator does not see later commits, so the transaction
// closes the probe whenever it takes another lock.
type probe struct {
	whole, tables *pebble.Iterator // with and without the memtables
	flushed       uint32           // as of just before tables was opened
	last          *pebble.Iterator // where the last seek has left off
}

// seek looks for a row, and leaves probe.last at it.
func (t *Txn) seek(key []byte) (found bool) {
	p, recent := &t.probe, &t.store.recent
	if p.last != nil && p.last.Valid() && bytes.Equal(p.last.Key(), key) {
		return true // a lookup has just been here, and left the value unread
	}
	if p.tables == nil {
		p.flushed = recent.flushed.Load()
	}
	chosen, tablesOnly := &p.whole, t.snapshot == nil && recent.inTables(key, p.flushed)
	if tablesOnly {
		chosen = &p.tables
	}
	if *chosen == nil {
		var err error
		*chosen, err = t.reader().NewIter(&pebble.IterOptions{UseL6Filters: true, OnlyReadGuaranteedDurable: tablesOnly})
		t.check(err)
	}
	p.last = *chosen
	found = p.last.SeekPrefixGE(key)
	t.check(p.last.Error())
	return found
}

func (t *Txn) closeProbe() {
	for _, open := range [...]*pebble.Iterator{t.probe.whole, t.probe.tables} {
		if open != nil {
			_ = open.Close() // seek has reported any error already
		}
	}
	t.probe = probe{}
}
