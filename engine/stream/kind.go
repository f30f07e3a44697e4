package stream

import (
	"errors"
	"fmt"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/tree"
)

func init() {
	engine.Register(encoding.Stream, engine.Kind{
		Encoding: func(*engine.Value) string { return "stream" },
		Check:    check,
		RowBytes: rowBytes,
		Expire:   expire,
	})
}

func rowBytes(v *engine.Value) int {
	s := Open(v)
	defer s.Close()
	l := s.Ledger()
	defer l.Close()
	total := s.entries.RowBytes() + l.index.RootBytes() + l.index.RowBytes()
	for g := range s.Groups() {
		for _, t := range g.trees() {
			total += (*t).RootBytes() + (*t).RowBytes()
		}
	}
	return total
}

// expire drops expired receipts, which no client sees as a change.
func expire(k *engine.Key, limit int) {
	s := Open(&k.Value)
	defer s.Close()
	l := s.Ledger()
	defer l.Close()
	k.Txn().Silently(func() {
		l.sweep(k.Txn().Now(), limit)
		l.Save()
		s.Save()
	})
}

// audit counts the rows that a stream accounts for, and keeps the first fault.
type audit struct {
	rows  int
	fault error
}

func (a *audit) require(ok bool, format string, args ...any) {
	if !ok && a.fault == nil {
		a.fault = fmt.Errorf(format, args...)
	}
}

// tree reports whether t, and all before it, is sound enough to be read.
func (a *audit) tree(t *tree.Tree) bool {
	rows, err := t.Check()
	a.rows, a.fault = a.rows+rows, errors.Join(a.fault, err)
	return a.fault == nil
}

// row counts a row if it exists.
func (a *audit) row(v *engine.Value, key []byte) bool {
	_, ok := v.Row(key)
	if ok {
		a.rows++
	}
	return ok
}

func check(v *engine.Value) error {
	s := Open(v)
	defer s.Close()
	var a audit
	a.entries(s)
	a.groups(s)
	a.ledger(s)
	stored := 0
	for range v.RowKeys(nil, nil) {
		stored++
	}
	a.require(stored == a.rows, "the stream needs %d rows and has %d", a.rows, stored)
	return a.fault
}

func (a *audit) entries(s *Stream) {
	if !a.tree(s.entries) {
		return
	}
	var first, last Entry
	for e := range s.All().Entries() {
		fields := 0
		for range e.Fields() {
			fields++
		}
		if fields != e.Len() || e.node < last.node {
			a.require(false, "entry %v is malformed", e.ID)
		}
		if last = e; first.ID.IsZero() {
			first = e
		}
	}
	a.require(first.ID == s.firstID, "the first entry is %v, not %v", first.ID, s.firstID)
	a.require(!s.LastID.Less(last.ID), "entry %v is past the last ID", last.ID)
	a.require(last.node == s.tail.number, "the last node is %d, not %d", last.node, s.tail.number)
}

func (a *audit) groups(s *Stream) {
	directory := s.openDirectory()
	defer directory.Close()
	a.row(s.v, directoryKey)
	a.require(directory.Len() == s.groups, "there are %d groups, not %d", directory.Len(), s.groups)
	if a.tree(directory) {
		for g := range s.Groups() {
			a.group(g)
		}
	}
}

func (a *audit) group(g *Group) {
	v := g.stream.v
	a.require(a.row(v, g.rowKey(tagGroup)), "group %q has no row", g.Name)
	for _, t := range g.trees() {
		if !a.tree(*t) {
			return
		}
	}
	owned := g.ReleasedLen()
	for c := range g.Consumers() {
		a.require(a.row(v, g.nameKey(c.number)), "consumer %q of group %q has no name row", c.Name, g.Name)
		owned += c.PendingLen()
	}
	n := g.PendingLen()
	a.require(owned == n && g.byOwner.Len() == n && g.byTime.Len() == n, "the pending counts of group %q disagree", g.Name)
	for p := range g.PendingFrom(ID{}) {
		if !g.indexed(p) || !g.mayBePending(p.ID) {
			a.require(false, "pending entry %v of group %q is not indexed", p.ID, g.Name)
		}
	}
}

func (a *audit) ledger(s *Stream) {
	l := s.Ledger()
	defer l.Close()
	a.row(s.v, ledgerKey)
	if !a.tree(l.index) {
		return
	}
	producers, receipts := 0, 0
	for producer := range l.Producers() {
		producers++
		for r := range l.Receipts(producer) {
			id, _ := l.Find(r.Producer, r.Token, 0)
			a.require(id == r.ID, "the receipt of entry %v is not indexed", r.ID)
			receipts++
		}
	}
	a.require(producers == l.producers && receipts*keysPerReceipt == l.index.Len(), "the counts of receipts disagree")
	due, _ := s.v.FieldDeadlines()
	a.require(l.Len() == 0 || due == s.expiry(l.oldest().id), "the receipts are not filed for expiry")
}
