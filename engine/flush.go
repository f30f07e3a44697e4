package engine

import (
	"context"
	"errors"
)

// flush moves the memtables to tables, and starts a new log. Pebble tries a
// failed flush again without end, so only ctx bounds the wait.
func (s *Store) flush(ctx context.Context) error {
	return errors.Join(s.flushUntil(ctx.Done()), ctx.Err())
}

// noteFailure tells tryFlush that Pebble's background work has failed. A stalled
// write cannot be told, and would keep the store from ever closing.
func (s *Store) noteFailure(cause error) {
	if s.stalled.Load() && s.space.closing.Load() {
		s.options.Fatal(errors.New(cause.Error())) // without its stack trace
	}
	select {
	case s.failures <- struct{}{}:
	default:
	}
}

// tryFlush is flush, but gives up at the next failure, which leaves the data in the log.
func (s *Store) tryFlush() error {
	select {
	case <-s.failures: // an earlier one
	default:
	}
	return s.flushUntil(s.failures)
}

func (s *Store) flushUntil(abandoned <-chan struct{}) error {
	flushed, err := s.db.AsyncFlush()
	if err == nil {
		select {
		case <-flushed:
		case <-abandoned:
		}
	}
	return err
}
