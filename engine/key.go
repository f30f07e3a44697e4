package engine

import (
	"errors"
	"fmt"
	"math"

	"cairn/encoding"
)

var (
	// ErrWrongType says that a key holds another type than the command needs.
	ErrWrongType = errors.New("the key holds another type")
	// ErrNameTooLong says that a key or member name exceeds [MaxNameBytes].
	ErrNameTooLong = fmt.Errorf("a key or member name is longer than the limit of %d bytes", MaxNameBytes)
)

// Key is a Redis key as a transaction sees it, whether or not it exists. An
// expired key does not.
type Key struct {
	Value
	db       int
	database *database

	row         row             // the stored record, as of the last settle
	settled     encoding.Record // the same, decoded
	storedBytes int

	remembered    bool // in txn.keys
	unsettled     bool // in txn.changed
	emptied       bool // owes a "del" event
	journaledStep uint32
	heldBodyBytes int
}

// keyOverheadBytes is about what a remembered key costs beyond its row.
const keyOverheadBytes = 320

// Key looks up a key for a command that may change it. All lookups of one name
// give the same handle.
func (t *Txn) Key(db int, name []byte) *Key {
	k := t.Peek(db, name)
	k.remember()
	return k
}

// Read looks up a key whose content a command reports. It counts a hit or a
// miss, and raises the "keymiss" event.
func (t *Txn) Read(db int, name []byte) *Key {
	k := t.Peek(db, name)
	if k.exists {
		t.hits++
	} else {
		t.misses++
		k.Notify(ClassKeyMiss, "keymiss")
	}
	return k
}

// Peek is Read without statistics or event. Unlike Key, both remember a handle
// only once it is changed, so a command may read any number of keys. Such a
// handle must not be changed after the same name has been looked up again.
func (t *Txn) Peek(db int, name []byte) *Key {
	k := t.lookup(t.databases[db], name)
	k.db = db
	k.expire()
	t.meet(k.record.Next())
	return k
}

func (t *Txn) lookup(in *database, name []byte) *Key {
	t.Hold(name)
	key := t.recordKey(in, name)
	if k := t.keys[string(key)]; k != nil {
		return k
	}
	if t.probe.slow {
		t.prefetch(in, name)
	}
	return t.fetch(in, key)
}

func (t *Txn) recordKey(in *database, name []byte) []byte {
	return encoding.AppendKey(t.Alloc(encoding.KeyHeaderBytes+len(name)), in.generation, t.store.seed.KeyPosition(name), name)
}

// fetch returns a new handle with a key's committed record.
func (t *Txn) fetch(in *database, key []byte) *Key {
	k := t.keySlab.new()
	k.txn, k.key, k.database, k.row.key = t, k, in, key
	k.row.edited = true
	if known, hit := t.cached(key); hit {
		k.decode(known.Value, known.Exists)
		return k
	}
	found := t.seek(key)
	stored := lazyValue{stored: t.probe.last}
	if !found || stored.bareType() == encoding.None {
		k.decode(t.take(key, found))
		return k
	}
	// A command that only overwrites, deletes or counts the key never fetches the value.
	k.settled.Type, k.storedBytes = stored.bareType(), stored.len()
	k.record, k.exists, k.row.exists, k.unread = k.settled, true, true, true
	return k
}

func (k *Key) decode(stored []byte, exists bool) {
	if k.row.value, k.row.exists, k.storedBytes = stored, exists, len(stored); exists {
		k.txn.check(k.settled.Parse(stored))
		k.record, k.exists = k.settled, true
	}
}

// fetchBody reads the body that lookup left on disk.
func (k *Key) fetchBody() {
	var stored encoding.Record
	k.row.value, _ = k.txn.readStored(k.row.key)
	k.txn.check(stored.Parse(k.row.value))
	k.record.Body, k.unread = stored.Body, false
}

// gone reports whether a record has expired, itself or with its last field.
func (t *Txn) gone(r *encoding.Record) bool { return t.Expired(r.Deadline) || t.Expired(r.Lapse) }

func (k *Key) expire() {
	t := k.txn
	switch {
	case !t.gone(&k.record):
	case !t.RemovesExpired():
		k.exists, k.record = false, encoding.Record{}
	case t.Expired(k.record.Deadline):
		k.Delete()
		t.expiredKeys++
		k.Notify(ClassExpired, "expired")
	default:
		kinds[k.record.Type].Expire(k, math.MaxInt)
	}
}

// Name returns the key's name.
func (k *Key) Name() []byte { return k.row.key[encoding.KeyHeaderBytes:] }

// As returns the key's value for use as the given type, or ErrWrongType. If the
// key does not exist, the value is empty, and saving it creates the key.
func (k *Key) As(kind encoding.Type) (*Value, error) {
	if k.record.Type != kind {
		if k.exists {
			return nil, ErrWrongType
		}
		k.record = encoding.Record{Type: kind}
	}
	return &k.Value, nil
}

// Overwrite drops the key's value and deadline, whatever its type, and returns
// an empty value of the given type, which the caller must save.
func (k *Key) Overwrite(kind encoding.Type) *Value {
	k.modify()
	k.notifyOverwritten(k.Type(), kind)
	k.record, k.unread, k.row.edited = encoding.Record{Type: kind}, false, false
	return &k.Value
}

func (k *Key) notifyOverwritten(old, kind encoding.Type) {
	if old != encoding.None {
		k.Notify(ClassOverwritten, "overwritten")
		if old != kind {
			k.Notify(ClassTypeChanged, "type_changed")
		}
	}
}

// Supplant is Set for a value that arrives whole, as by RENAME or RESTORE. Redis
// reports such a key as new, then the command's own events, which notify raises,
// and only then what was overwritten.
func (k *Key) Supplant(v *Value, deadline Millis, notify func()) {
	old := k.Type()
	k.Delete()
	k.Set(v)
	k.SetDeadline(deadline)
	notify()
	k.notifyOverwritten(old, k.Type())
}

// Set overwrites the key with v, which must exist, belong to no key, and not be
// used again. The key is left without a deadline.
func (k *Key) Set(v *Value) {
	k.Overwrite(v.record.Type).Adopt(v.record.Body)
	k.record.ID, k.record.Due, k.record.Lapse = v.record.ID, v.record.Due, v.record.Lapse
}

// Take deletes the key and returns its value, for Set on another key.
func (k *Key) Take() *Value {
	k.Body() // in case it is still unread
	taken := &Value{txn: k.txn, exists: k.exists, record: k.record}
	k.Delete()
	return taken
}

// Delete removes the key, in constant time, and reports whether it existed. It
// raises no event.
func (k *Key) Delete() bool {
	existed := k.exists
	k.Clear()
	k.emptied = false
	return existed
}

// Deadline returns when the key expires, or zero.
func (k *Key) Deadline() Millis { return k.record.Deadline }

// SetDeadline sets when an existing key expires. Zero means never.
func (k *Key) SetDeadline(deadline Millis) {
	k.modify()
	k.record.Deadline = deadline
}

func (k *Key) remember() {
	if k.remembered {
		return
	}
	t := k.txn
	if t.keys[string(k.row.key)] != nil {
		panic("engine: a key is changed through two handles")
	}
	t.keys[asString(k.row.key)], k.remembered = k, true
	t.hold(k.row.size() + keyOverheadBytes)
}

// modify comes before every change to the key or its rows.
func (k *Key) modify() {
	t := k.txn
	k.unsettle()
	if t.changedStep != t.step {
		t.changedStep = t.step
		t.changes++
	}
	if k.journaledStep != t.step && !t.silent {
		k.journaledStep = t.step
		t.record(Change{Kind: Modified, DB: k.db, Key: k.Name()})
	}
}

func (k *Key) unsettle() {
	if k.unsettled {
		return
	}
	t := k.txn
	t.Require(Exclusive)
	if len(k.Name()) > MaxNameBytes {
		t.Abort(ErrNameTooLong)
	}
	k.remember()
	k.unsettled, t.dirty = true, true
	t.changed = append(t.changed, k)
}
