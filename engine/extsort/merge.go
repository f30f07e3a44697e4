package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const bufferSize = 64 << 10

type runWriter struct{ *bufio.Writer }

func newRunWriter(file io.Writer) runWriter { return runWriter{bufio.NewWriterSize(file, bufferSize)} }

func (w runWriter) add(key, value []byte) error {
	// A bufio.Writer's error sticks, so the last write reports it.
	_, _ = w.Write(appendLengths(w.AvailableBuffer(), key, value))
	_, _ = w.Write(key)
	_, err := w.Write(value)
	return err
}

// runReader stands on one pair of a run.
type runReader struct {
	source           *bufio.Reader
	pair, key, value []byte
}

// advance moves to the next pair, or returns io.EOF.
func (r *runReader) advance() error {
	keySize, err := binary.ReadUvarint(r.source)
	if err != nil {
		return err
	}
	valueSize, err := binary.ReadUvarint(r.source)
	if err != nil {
		return err
	}
	size := int(keySize + valueSize)
	r.pair = slices.Grow(r.pair[:0], size)[:size]
	r.key, r.value = r.pair[:keySize], r.pair[keySize:]
	_, err = io.ReadFull(r.source, r.pair)
	return err
}

// byKey is a heap of the runs that have pairs left.
type byKey []*runReader

func (h *byKey) Len() int           { return len(*h) }
func (h *byKey) Less(i, j int) bool { return bytes.Compare((*h)[i].key, (*h)[j].key) < 0 }
func (h *byKey) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *byKey) Push(run any)       { *h = append(*h, run.(*runReader)) }
func (h *byKey) Pop() any           { *h = (*h)[:len(*h)-1]; return nil }

// merge visits the pairs of the runs in order, and removes the runs.
func (s *Sorter) merge(paths []string, visit func(key, value []byte) error) (err error) {
	var runs byKey
	for _, path := range paths {
		file, openErr := s.fs.Open(path)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, file.Close(), s.fs.Remove(path)) }()
		run := &runReader{source: bufio.NewReaderSize(file, bufferSize)}
		if err := run.advance(); err == nil {
			heap.Push(&runs, run)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for len(runs) > 0 {
		first := runs[0]
		if err := visit(first.key, first.value); err != nil {
			return err
		}
		switch err := first.advance(); {
		case err == nil:
			heap.Fix(&runs, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&runs)
		default:
			return err
		}
	}
	return nil
}
