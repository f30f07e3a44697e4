// Package extsort sorts more key-value pairs than fit in memory.
package extsort

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"
)

// Visit is given pairs in order of key. The slices are valid during the call.
type Visit func(key, value []byte) error

// source yields encoded pairs in order of key.
type source func(yield func(pair []byte) error) error

// The bounds of how many runs are merged at once. Each takes a block of memory
// and an open file.
const minFanIn, maxFanIn = 16, 512

// Sorter gathers pairs in one half of its memory, while another goroutine sorts
// the other half and writes it out as a run.
type Sorter struct {
	filling, spilling *buffer
	spiller           errgroup.Group

	// While the spiller is at work, these are its own.
	files  runFiles
	fanIn  int
	levels [][]run // by how many merges made them
}

// New returns a Sorter that holds about budget bytes of pairs in memory, and up to
// half as much again to merge runs. It names its files by adding to path. The
// caller calls Close, and then removes any files that are left.
func New(fs vfs.FS, path string, budget int) *Sorter {
	return &Sorter{
		filling: &buffer{limit: budget / 2}, spilling: &buffer{limit: budget / 2},
		files: runFiles{fs: fs, path: path},
		fanIn: min(max(budget/2/blockBytes, minFanIn), maxFanIn),
	}
}

// Add copies a pair into the Sorter.
func (s *Sorter) Add(key, value []byte) error {
	if !s.filling.hasRoom(key, value) {
		if err := s.spiller.Wait(); err != nil {
			return err
		}
		full := s.filling
		s.filling, s.spilling = s.spilling, full
		s.spiller.Go(func() error { return s.spill(full) })
	}
	s.filling.add(key, value)
	return nil
}

// Drain visits every pair, after which the Sorter can only be closed.
func (s *Sorter) Drain(visit Visit) error {
	if err := s.spiller.Wait(); err != nil {
		return err
	}
	last := s.filling
	s.filling, s.spilling = nil, nil
	if s.levels == nil {
		return readAhead(last.drain, visit)
	}
	if err := s.spill(last); err != nil {
		return err
	}
	return readAhead(s.files.merge(slices.Concat(s.levels...)), visit)
}

// Close waits until the Sorter has stopped writing.
func (s *Sorter) Close() { _ = s.spiller.Wait() } // only Add and Drain need the run

// spill turns a buffer into a run, and merges each level that fills.
func (s *Sorter) spill(full *buffer) error {
	made, err := s.files.write(full.drain)
	for level := 0; err == nil; level++ {
		if level == len(s.levels) {
			s.levels = append(s.levels, nil)
		}
		s.levels[level] = append(s.levels[level], made)
		runs := s.levels[level]
		if len(runs) < s.fanIn {
			break
		}
		s.levels[level] = nil
		made, err = s.files.write(s.files.merge(runs))
	}
	return err
}

var errAbandoned = errors.New("extsort: the reader has gone")

// readAhead runs pairs in a goroutine of its own, a few batches ahead of visit.
func readAhead(pairs source, visit Visit) error {
	const batches, batchBytes = 4, 128 << 10
	empty, full := make(chan []byte, batches), make(chan []byte, batches)
	for range batches - 1 { // the reader starts with one
		empty <- nil
	}
	var reader errgroup.Group
	reader.Go(func() error {
		defer close(full)
		return inBlocks(pairs, batchBytes, func(batch []byte) ([]byte, error) {
			full <- batch
			if next, wanted := <-empty; wanted {
				return next, nil
			}
			return nil, errAbandoned
		})
	})
	for batch := range full {
		for rest := batch; len(rest) > 0; {
			key, value, size := parsePair(rest)
			if err := visit(key, value); err != nil {
				close(empty)
				_ = reader.Wait() // it has been abandoned
				return err
			}
			rest = rest[size:]
		}
		empty <- batch
	}
	return reader.Wait()
}
