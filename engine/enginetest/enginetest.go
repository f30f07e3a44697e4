// Package enginetest gives tests a store in memory, with a clock that they move
// by hand, and audits it when the test ends.
package enginetest

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
)

// Start is the time at which every test's clock begins.
const Start engine.Millis = 1_800_000_000_000

// Store is a store under test. It does no background work; call Tidy.
type Store struct {
	*engine.Store
	test    testing.TB
	options engine.Options
	now     atomic.Int64
}

// Open returns an empty store.
func Open(test testing.TB) *Store {
	test.Helper()
	s := &Store{test: test}
	s.now.Store(Start)
	s.options = engine.Options{
		Dir: "store", FS: vfs.NewMem(), MemoryBytes: 64 << 20, Idle: true,
		Clock: func() time.Time { return time.UnixMilli(s.now.Load()) },
	}
	s.open()
	test.Cleanup(func() {
		if !test.Failed() {
			s.Check()
			s.must(s.Reclaim(context.Background()))
			s.Check()
			s.must(s.Close())
		}
	})
	return s
}

// Do runs work in one transaction and commits it. It fails the test if the
// transaction fails.
func (s *Store) Do(work func(*engine.Txn)) {
	s.test.Helper()
	_, err := s.Update(engine.Alone, nil, func(txn *engine.Txn) error {
		work(txn)
		return nil
	})
	s.must(err)
}

// Advance moves the clock, backwards if millis is negative.
func (s *Store) Advance(millis int64) { s.now.Add(millis) }

// Tidy runs the sweeper and the reclaimer until they have nothing to do.
func (s *Store) Tidy() {
	s.test.Helper()
	s.must(s.Sweep(context.Background()))
	s.must(s.Reclaim(context.Background()))
}

// Check fails the test if the audit finds anything.
func (s *Store) Check() {
	s.test.Helper()
	s.must(s.Audit(context.Background(), nil))
}

// Reopen closes the store and opens it again, with an empty cache and the
// default limits.
func (s *Store) Reopen() {
	s.test.Helper()
	s.must(s.Close())
	s.open()
}

func (s *Store) open() {
	s.test.Helper()
	var err error
	s.Store, err = engine.Open(s.options)
	s.must(err)
}

func (s *Store) must(err error) {
	s.test.Helper()
	if err != nil {
		s.test.Fatal(err)
	}
}
