package transfer

import (
	"fmt"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
	"cairn/engine/hash"
	"cairn/engine/set"
	"cairn/engine/zset"
)

func TestStoredBytesIsCloseToTheRows(t *testing.T) {
	const members, later = 6000, enginetest.Start + 1000
	addField := func(deadline engine.Millis) func(*engine.Key, []byte) {
		return func(k *engine.Key, name []byte) {
			h, _ := hash.Open(k)
			h.Set(name, make([]byte, 30), deadline)
			h.Save()
		}
	}
	store := enginetest.Open(t)
	for kind, add := range map[string]func(k *engine.Key, name []byte){
		"hash":       addField(0),
		"timed hash": addField(later),
		"set": func(k *engine.Key, name []byte) {
			s, _ := set.Open(k)
			s.Add(name)
			s.Save()
		},
		"sorted set": func(k *engine.Key, name []byte) {
			s, _ := zset.Open(k)
			s.Put(name, 1)
			s.Save()
		},
	} {
		store.Do(func(txn *engine.Txn) {
			k, measured := txn.Key(0, []byte(kind)), int64(0)
			for i := range members {
				add(k, fmt.Append(nil, "member:", i))
			}
			for key, value := range k.Rows(nil, nil) {
				measured += int64(encoding.IDPrefixBytes + len(key) + len(value))
			}
			if got := k.StoredBytes(); got < measured*9/10 || got > measured*11/10 {
				t.Errorf("%s: the estimate is %d, and the rows have %d bytes", kind, got, measured)
			}
		})
	}
}
