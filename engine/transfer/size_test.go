package transfer

import (
	"fmt"
	"testing"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/enginetest"
	"cairn/engine/hash"
	"cairn/engine/list"
	"cairn/engine/set"
	"cairn/engine/str"
	"cairn/engine/stream"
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
	push := func(longest int) func(*engine.Key, []byte) {
		return func(k *engine.Key, name []byte) {
			v, _ := k.As(encoding.List)
			l := list.Open(v)
			l.Push(list.Right, append(make([]byte, longest-l.Len()%7), name...))
			l.Save()
		}
	}
	setRange := func(step int64) func(*engine.Key, []byte) {
		return func(k *engine.Key, name []byte) {
			s, _ := str.Open(k)
			if err := s.WriteAt(name, s.Len()+step); err != nil {
				t.Fatal(err)
			}
		}
	}
	store := enginetest.Open(t)
	for kind, add := range map[string]func(k *engine.Key, name []byte){
		"hash":               addField(0),
		"timed hash":         addField(later),
		"list":               push(10),
		"list of long items": push(2000),
		"string":             setRange(20),
		"sparse string":      setRange(5000),
		"stream with pending entries": func(k *engine.Key, name []byte) {
			v, _ := k.As(encoding.Stream)
			s := stream.Open(v)
			s.Append(stream.ID{Ms: uint64(s.Len() + 1)}, [][]byte{name, name})
			g := s.Group([]byte("group"))
			if g == nil {
				g = s.CreateGroup([]byte("group"))
			}
			c, _ := g.Join([]byte("consumer"), 1)
			c.ReadNew(1, false, 1)
			c.Save()
			g.Save()
			s.Save()
		},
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
