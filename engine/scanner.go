package engine

import "github.com/cockroachdb/pebble/v2"

// scanner is an iterator over a range of rows. A transaction keeps the last one
// for its next range, because opening a table in each level costs more than a
// short read, and random picks and pipelines make many of those.
type scanner struct {
	*pebble.Iterator
	from pebble.Reader
	view uint64 // the transaction's, when the iterator was opened
}

func (t *Txn) openScanner(from pebble.Reader, lower, upper []byte) scanner {
	t.willSearch()
	if s := t.idleScanner; s.from == from {
		t.idleScanner = scanner{}
		s.SetBounds(lower, upper)
		return s
	}
	rows, err := from.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	t.check(err)
	return scanner{rows, from, t.view}
}

func (t *Txn) releaseScanner(s scanner) {
	if s.view == t.view && s.Error() == nil {
		s, t.idleScanner = t.idleScanner, s
	}
	s.close()
}

// outdateScanners is called when the transaction must see commits that its
// iterators may predate.
func (t *Txn) outdateScanners() {
	t.idleScanner.close()
	t.idleScanner = scanner{}
	t.view++
}

func (s scanner) close() {
	if s.Iterator != nil {
		_ = s.Close() // the scan has reported any error
	}
}
