package extsort

import (
	"bytes"
	"errors"
)

// merge yields the pairs of the runs in order, and removes the runs.
func (f *runFiles) merge(runs []run) source {
	return func(yield func(pair []byte) error) (err error) {
		// A tournament: the runs are the second half, and node i is the winner of 2i and 2i+1.
		nodes := make([]*entrant, 2*len(runs))
		for i, r := range runs {
			file, openErr := f.fs.Open(r.path)
			if openErr != nil {
				return openErr
			}
			defer func() { err = errors.Join(err, file.Close(), f.fs.Remove(r.path)) }()
			e := &entrant{runReader{run: r, file: file}, len(runs) + i}
			if err := e.advance(); err != nil {
				return err
			}
			nodes[e.leaf] = e
		}
		for i := len(runs) - 1; i > 0; i-- {
			nodes[i] = winner(nodes[2*i], nodes[2*i+1])
		}
		for first := nodes[1]; first.pair != nil; first = nodes[1] {
			if err := yield(first.pair); err != nil {
				return err
			}
			if err := first.advance(); err != nil {
				return err
			}
			for i := first.leaf / 2; i > 0; i /= 2 {
				nodes[i] = winner(nodes[2*i], nodes[2*i+1])
			}
		}
		return nil
	}
}

type entrant struct {
	runReader
	leaf int
}

func winner(a, b *entrant) *entrant {
	if a.pair == nil || b.pair != nil && bytes.Compare(b.key, a.key) < 0 {
		return b
	}
	return a
}
