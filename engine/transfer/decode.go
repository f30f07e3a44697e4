// Package transfer moves values between the store and the RDB format. No value
// has to fit in memory on its way.
package transfer

import (
	"cmp"
	"errors"
	"fmt"

	"cairn/encoding"
	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/engine/hash"
	"cairn/engine/list"
	"cairn/engine/set"
	"cairn/engine/str"
	"cairn/engine/zset"
)

// ErrEmpty reports a collection without members, which no key can hold.
var ErrEmpty = fmt.Errorf("%w: an empty collection", rdb.ErrCorrupt)

// ErrUnsupported reports a value of a type that Cairn lacks.
var ErrUnsupported = errors.New("unsupported type")

// Decode builds a value that belongs to no key. It does not exist if it is a
// hash whose fields have all expired.
func Decode(txn *engine.Txn, in *rdb.Value) (v *engine.Value, err error) {
	switch in.Kind {
	case rdb.String:
		v = decodeString(txn, in)
	case rdb.List:
		v = decodeList(txn, in)
	case rdb.Set:
		v, err = decodeSet(txn, in)
	case rdb.SortedSet:
		v, err = decodeSortedSet(txn, in)
	case rdb.Hash:
		v, err = decodeHash(txn, in)
	case rdb.Stream:
		v, err = decodeStream(txn, in)
	default:
		err = fmt.Errorf("%w: %s", ErrUnsupported, in.TypeName())
	}
	if err = cmp.Or(err, in.Err()); err == nil && v == nil {
		err = ErrEmpty
	}
	return v, err
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", rdb.ErrCorrupt, fmt.Sprintf(format, args...))
}

func repeated(name []byte) error { return damaged("%.100q appears twice", name) }

func decodeString(txn *engine.Txn, in *rdb.Value) *engine.Value {
	var whole *engine.Value // most strings come in one piece, which spares them a copy
	var pieced *str.Builder
	for piece := range in.Pieces {
		if uint64(len(piece)) == in.Size() {
			whole = txn.NewValue(encoding.String)
			str.Of(whole).Replace(piece)
			continue
		}
		if pieced == nil {
			pieced = str.NewBuilder(txn)
		}
		_, _ = pieced.Write(piece) // it never fails
	}
	switch {
	case whole != nil:
		return whole
	case pieced != nil:
		return pieced.Finish()
	}
	return str.NewBuilder(txn).Finish() // the empty string has no pieces
}

// The collections' decoders return nil for one that has no members.

func decodeList(txn *engine.Txn, in *rdb.Value) *engine.Value {
	v := txn.NewValue(encoding.List)
	l := list.Open(v)
	defer l.Close()
	for element := range in.Elements {
		l.Push(list.Right, element)
	}
	if l.Len() == 0 {
		return nil
	}
	l.Save()
	return v
}

func decodeSet(txn *engine.Txn, in *rdb.Value) (*engine.Value, error) {
	s := set.Of(txn.NewValue(encoding.Set))
	for member := range in.Elements {
		if !s.Add(member) {
			return nil, repeated(member)
		}
	}
	if s.Len() == 0 {
		return nil, nil
	}
	s.Save()
	return s.Value(), nil
}

func decodeSortedSet(txn *engine.Txn, in *rdb.Value) (*engine.Value, error) {
	s := zset.New(txn)
	defer s.Close()
	for member, score := range in.Scores {
		if !s.Put(member, score) {
			return nil, repeated(member)
		}
	}
	if s.Len() == 0 {
		return nil, nil
	}
	s.Save()
	return s.Value(), nil
}

func decodeHash(txn *engine.Txn, in *rdb.Value) (*engine.Value, error) {
	v := txn.NewValue(encoding.Hash)
	h, empty := hash.Of(v), true
	for f := range in.Fields {
		if empty = false; !txn.Expired(f.Deadline) && !h.Set(f.Name, f.Value, f.Deadline) {
			return nil, repeated(f.Name)
		}
	}
	if empty {
		return nil, nil
	}
	h.Save()
	return v, nil
}
