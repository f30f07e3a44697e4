package tree

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// maxHeight is more than any tree reaches whose count fits in a link.
const maxHeight = 40

// Check reads the whole tree and audits its pages, order, counts and depth. It
// returns the number of rows that the tree owns: any more under its prefix are
// orphans.
func (t *Tree) Check() (rows int, err error) {
	t.flush()
	a := audit{Tree: t}
	if t.height < 0 || t.height > maxHeight {
		return 0, fmt.Errorf("%w: height is %d", ErrCorrupt, t.height)
	}
	count, err := a.subtree(t.root, t.height)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w: %w", ErrCorrupt, err)
	case count != t.count:
		return 0, fmt.Errorf("%w: header counts %d entries, found %d", ErrCorrupt, t.count, count)
	case a.spilledSeen != t.spilled:
		return 0, fmt.Errorf("%w: header counts %d spilled fields, found %d", ErrCorrupt, t.spilled, a.spilledSeen)
	}
	return a.rowsSeen, nil
}

// audit is the state of an in-order walk that trusts nothing it reads.
type audit struct {
	*Tree
	rowsSeen, spilledSeen int

	keyed     bool   // whether a key that is not empty has been passed
	floor     []byte // the last key or separator passed
	floorUsed bool   // whether floor is a key, which the next must exceed
}

// subtree audits a page and all below it, and returns its number of leaf entries.
func (a *audit) subtree(page []byte, level int) (count int, err error) {
	for at := 0; at < len(page); {
		if !wellFormed(page[at:], level) {
			return 0, fmt.Errorf("malformed entry at level %d", level)
		}
		e := entryAt(page, at)
		key, err := a.field(e.key(page))
		if err == nil && (level == 0 || at > 0) {
			err = a.pass(key, level)
		}
		if err == nil {
			err = a.below(page, level, e)
		}
		if err != nil {
			return 0, err
		}
		at, count = e.end, count+e.weight(page, level)
	}
	return count, nil
}

// below audits a leaf entry's value or a branch entry's subtree.
func (a *audit) below(page []byte, level int, e entry) error {
	if level == 0 {
		_, err := a.field(e.value(page))
		return err
	}
	child, err := a.row(e.child(page))
	if err != nil {
		return err
	}
	count, err := a.subtree(child, level-1)
	if err == nil && (count == 0 || count != e.count(page)) {
		err = fmt.Errorf("link to row %d counts %d entries, found %d", e.child(page), e.count(page), count)
	}
	return err
}

// pass checks that a key or separator comes in order.
func (a *audit) pass(key []byte, level int) error {
	a.keyed = a.keyed || len(key) > 0
	if order := bytes.Compare(key, a.floor); order < 0 || order == 0 && a.floorUsed && a.keyed {
		return fmt.Errorf("key %.40q follows %.40q", key, a.floor)
	}
	a.floor, a.floorUsed = key, level == 0
	return nil
}

func (a *audit) field(f field) ([]byte, error) {
	if !f.spilled {
		return f.data, nil
	}
	if len(f.data) < referenceBytes {
		return nil, fmt.Errorf("reference of %d bytes", len(f.data))
	}
	a.spilledSeen++
	first, length, head := f.reference()
	var data []byte
	for i := range chunksIn(length) {
		chunk, err := a.row(first + i)
		if err != nil {
			return nil, err
		}
		data = append(data, chunk...)
	}
	if len(data) != length || !bytes.HasPrefix(data, head) {
		return nil, fmt.Errorf("rows from %d do not match their reference", first)
	}
	return data, nil
}

func (a *audit) row(row uint64) ([]byte, error) {
	data, ok := a.rows.Row(a.keyOfRow(row))
	if !ok || row >= a.nextRow {
		return nil, fmt.Errorf("row %d is missing or was never allocated", row)
	}
	a.rowsSeen++
	return data, nil
}

// wellFormed reports whether data starts with a whole entry for a level.
func wellFormed(data []byte, level int) bool {
	keyTag, n := binary.Uvarint(data)
	if n <= 0 {
		return false
	}
	valueTag, m := binary.Uvarint(data[n:])
	if m <= 0 || keyTag>>1+valueTag>>1 > uint64(len(data)-n-m) {
		return false
	}
	return level == 0 || valueTag&1 == 0 && valueTag>>1 > countBytes
}
