package dispatch

import (
	"container/list"
	"sync"
	"sync/atomic"

	"cairn/engine"
)

type keyName struct {
	db   int
	name string
}

// keyIndex lists, in order of arrival, the clients interested in each key. An
// entry is added under its key's lock, so a writer of that key cannot miss it.
type keyIndex[T any] struct {
	size  atomic.Int64
	mu    sync.RWMutex
	byKey map[keyName]*list.List
}

// listing is one entry, by which it is removed.
type listing struct {
	key     keyName
	element *list.Element
}

func (x *keyIndex[T]) empty() bool { return x.size.Load() == 0 }

func (x *keyIndex[T]) add(key keyName, entry T) listing {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.byKey == nil {
		x.byKey = map[keyName]*list.List{}
	}
	if x.byKey[key] == nil {
		x.byKey[key] = list.New()
	}
	x.size.Add(1)
	return listing{key, x.byKey[key].PushBack(entry)}
}

func (x *keyIndex[T]) remove(l listing) {
	x.mu.Lock()
	defer x.mu.Unlock()
	entries := x.byKey[l.key]
	if entries.Remove(l.element); entries.Len() == 0 {
		delete(x.byKey, l.key)
	}
	x.size.Add(-1)
}

// keys returns the number of keys that have a wanted entry, or any if wanted is nil.
func (x *keyIndex[T]) keys(wanted func(T) bool) (n int) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, entries := range x.byKey {
		for at := entries.Front(); at != nil; at = at.Next() {
			if wanted == nil || wanted(at.Value.(T)) {
				n++
				break
			}
		}
	}
	return n
}

// affected returns the keys with entries that a change concerns.
func (x *keyIndex[T]) affected(change *engine.Change) (keys []keyName) {
	if change.Kind == engine.Event {
		return nil
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	if change.Kind == engine.Modified || change.Kind == engine.Ready {
		if x.byKey[keyName{change.DB, string(change.Key)}] != nil {
			keys = append(keys, keyName{change.DB, string(change.Key)})
		}
		return keys
	}
	for key := range x.byKey {
		if change.DB == key.db || change.DB == engine.AllDBs {
			keys = append(keys, key)
		}
	}
	return keys
}

// each calls visit for a key's entries in order, until it returns false. Visit
// runs without the index's lock; if an entry is removed just then, the rest are
// missed, so callers that cannot allow that hold the key's lock or use all.
func (x *keyIndex[T]) each(key keyName, visit func(T) bool) {
	var at *list.Element
	for {
		x.mu.RLock()
		if entries := x.byKey[key]; at != nil {
			at = at.Next()
		} else if entries != nil {
			at = entries.Front()
		}
		x.mu.RUnlock()
		if at == nil || !visit(at.Value.(T)) {
			return
		}
	}
}

// all calls visit, under the index's lock, for every entry that the journal concerns.
func (x *keyIndex[T]) all(journal []engine.Change, visit func(T, engine.ChangeKind)) {
	for i := 0; i < len(journal) && !x.empty(); i++ {
		for _, key := range x.affected(&journal[i]) {
			x.mu.RLock()
			if entries := x.byKey[key]; entries != nil {
				for at := entries.Front(); at != nil; at = at.Next() {
					visit(at.Value.(T), journal[i].Kind)
				}
			}
			x.mu.RUnlock()
		}
	}
}
