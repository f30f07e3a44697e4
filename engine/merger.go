package engine

import (
	"bytes"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"cairn/encoding"
)

// merger sums the changes to a database's counts, and patches any other row.
var merger = &pebble.Merger{
	Name: "cairn.v1",
	Merge: func(key, value []byte) (pebble.ValueMerger, error) {
		var m pebble.ValueMerger = new(patchMerger)
		if encoding.Prefix(key[0]) == encoding.PrefixCounts {
			m = new(countsMerger)
		}
		return m, m.MergeNewer(value)
	},
}

type countsMerger struct{ sum encoding.Counts }

func (m *countsMerger) MergeNewer(value []byte) error {
	change, err := encoding.ParseCounts(value)
	m.sum.Add(change)
	return err
}

func (m *countsMerger) MergeOlder(value []byte) error { return m.MergeNewer(value) }

func (m *countsMerger) Finish(bool) ([]byte, io.Closer, error) { return m.sum.Append(nil), nil, nil }

// patchMerger collects operands, newest first. All are patches, but for the
// oldest when Pebble says that it has reached the base.
type patchMerger struct{ operands [][]byte }

func (m *patchMerger) MergeNewer(value []byte) error {
	m.operands = slices.Insert(m.operands, 0, bytes.Clone(value))
	return nil
}

func (m *patchMerger) MergeOlder(value []byte) error {
	m.operands = append(m.operands, bytes.Clone(value))
	return nil
}

func (m *patchMerger) Finish(includesBase bool) ([]byte, io.Closer, error) {
	slices.Reverse(m.operands)
	if !includesBase {
		return slices.Concat(m.operands...), nil, nil
	}
	// Under a range tombstone, Pebble may drop the file of a base before that of
	// its patches. Nobody can read such a row, and an error would stop compaction
	// for good, so it comes out empty, which no reader would accept either.
	value, _ := encoding.ApplyPatches(m.operands[0], slices.Concat(m.operands[1:]...))
	return value, nil, nil
}
