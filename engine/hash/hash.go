// Package hash is the hash type, with a deadline for each field.
package hash

import (
	"encoding/binary"
	"iter"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/members"
	"cairn/engine/tree"
)

func init() {
	engine.Register(encoding.Hash, engine.Kind{Encoding: encodingName, Check: check, RowBytes: rowBytes, Expire: expire})
}

// Field is a field's name, deadline and size, or the lack of a field. It is
// valid until the hash next changes.
type Field = members.Entry

// Hash is an open hash. Its changes take effect with Save. It never shows or
// counts a field that has expired, whether or not the sweeper has come by.
//
// The body is
//
//	guise (1 byte) | header length (uvarint) | header of the schedule | state of the map
//
// Each field's deadline is stored with the field. A hash whose map is in rows
// also keeps its deadlines in order, in the schedule; a packed one is searched.
type Hash struct {
	value    *engine.Value
	guise    guise
	fields   members.Map
	schedule schedule
	changed  bool
}

// guise is the encoding that Redis would have chosen for a hash with the same
// history. OBJECT ENCODING reports it; it has no bearing on how a hash is stored.
type guise byte

const (
	listpack guise = iota
	listpackEx
	hashtable
)

func encodingName(v *engine.Value) string {
	return [...]string{"listpack", "listpackex", "hashtable"}[v.Body()[0]]
}

func rowBytes(v *engine.Value) int {
	const deadlineBytes = 24 // in the cell, and with a short name in the schedule
	h := Of(v)
	return h.fields.RowBytes() + deadlineBytes*tree.Len(h.schedule.header)
}

// Open returns the hash at a key, which is empty if the key does not exist.
func Open(k *engine.Key) (Hash, error) {
	v, err := k.As(encoding.Hash)
	if err != nil {
		return Hash{}, err
	}
	return Of(v), nil
}

// Of returns the hash that v holds. The value may be a new one.
func Of(v *engine.Value) Hash {
	h := Hash{value: v, schedule: schedule{value: v}}
	body := v.Body()
	if len(body) > 0 {
		h.guise = guise(body[0])
		length, n := binary.Uvarint(body[1:])
		h.schedule.header, body = body[1+n:][:length], body[1+n:][length:]
	}
	h.fields = members.Open(v, body, members.Bounds{Entries: v.Txn().Limits().HashEntries, Bytes: members.PackedBytes})
	return h
}

// Save stores the changes, if there are any. A hash goes with its last field.
func (h *Hash) Save() {
	if !h.changed {
		return
	}
	h.changed = false
	due, lapse := h.firstAndLast()
	if h.fields.Len() == 0 || h.txn().Expired(lapse) && h.txn().RemovesExpired() {
		h.lapse()
		return
	}
	h.store(due, lapse)
}

func (h *Hash) store(due, lapse engine.Millis) {
	if h.fields.Tidy(); h.fields.Packed() {
		h.schedule.reset()
	}
	header := h.schedule.close()
	body := append(h.txn().Alloc(1+binary.MaxVarintLen32+len(header)+h.fields.MaxStateBytes()), byte(h.guise))
	body = append(binary.AppendUvarint(body, uint64(len(header))), header...)
	h.value.Adopt(h.fields.AppendState(body))
	h.value.SetFieldDeadlines(due, lapse)
}

// Key returns the key that holds the hash, or nil.
func (h *Hash) Key() *engine.Key { return h.value.Key() }

// Len returns the number of fields, in logarithmic time at worst.
func (h *Hash) Len() int { return h.fields.Len() - h.overdue() }

// Find returns the named field, which is not Found if there is none.
func (h *Hash) Find(name []byte) Field {
	if f := h.fields.Find(name); !h.txn().Expired(f.Deadline) {
		return f
	}
	return Field{Name: name}
}

// Value returns a field's value, which is valid as long as the Field.
func (h *Hash) Value(f *Field) []byte { return h.fields.Value(f) }

// Chunks yields a value longer than [engine.MaxRowBytes] in pieces.
func (h *Hash) Chunks(f *Field) iter.Seq[[]byte] { return h.fields.Chunks(f) }

// Get returns the value of the named field, valid until the hash next changes.
func (h *Hash) Get(name []byte) ([]byte, bool) {
	f := h.Find(name)
	return h.Value(&f), f.Found
}

// All yields every field. Each is valid until the next step.
func (h *Hash) All() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for f := range h.fields.All() {
			if !h.txn().Expired(f.Deadline) && !yield(f) {
				return
			}
		}
	}
}

// Scan is [members.Map.Scan]. An expired field is visited as one that is not
// Found, so that the caller can bound its work.
func (h *Hash) Scan(cursor uint64, visit func(Field) (more bool)) (next uint64) {
	return h.fields.Scan(cursor, func(f Field) bool {
		if h.txn().Expired(f.Deadline) {
			return visit(Field{})
		}
		return visit(f)
	})
}

// Sample yields count distinct fields at random, or all if there are fewer.
func (h *Hash) Sample(count int) iter.Seq[Field] { return h.fields.Sample(count, h.Len()) }

// Draw yields count fields of a hash that is not empty, each chosen afresh.
func (h *Hash) Draw(count int) iter.Seq[Field] { return h.fields.Draw(count, h.Len()) }

// KeepDeadline makes Set leave the deadline of a field as it is.
const KeepDeadline engine.Millis = -1

// Set stores a field with a deadline, which is zero for none, and reports
// whether the field is new.
func (h *Hash) Set(name, value []byte, deadline engine.Millis) (added bool) {
	f := h.fields.Find(name)
	if h.txn().Expired(f.Deadline) {
		h.expireField(&f)
		f = h.fields.Find(name)
	}
	if deadline == KeepDeadline {
		deadline = f.Deadline
	}
	h.reschedule(&f, deadline)
	wasPacked := h.fields.Packed()
	h.fields.Put(&f, value, deadline)
	if wasPacked && !h.fields.Packed() && h.timed() {
		for f := range h.fields.All() {
			h.schedule.add(f.Deadline, f.Name)
		}
	}
	if limits := h.txn().Limits(); h.fields.Len() > limits.HashEntries || max(len(name), len(value)) > limits.HashValueBytes {
		h.guise = hashtable
	}
	return !f.Found
}

// SetDeadline changes the deadline of a field that Find has found.
func (h *Hash) SetDeadline(f *Field, deadline engine.Millis) {
	h.reschedule(f, deadline)
	h.fields.SetDeadline(f, deadline)
}

// Remove deletes a field that Find has found.
func (h *Hash) Remove(f *Field) {
	h.reschedule(f, 0)
	h.fields.Remove(f)
}

// reschedule comes before every change to a field.
func (h *Hash) reschedule(f *Field, deadline engine.Millis) {
	h.changed = true
	if deadline != 0 {
		h.guise = max(h.guise, listpackEx)
		h.schedule.touched = true
	}
	if !h.fields.Packed() && deadline != f.Deadline {
		h.schedule.remove(f.Deadline, f.Name)
		h.schedule.add(deadline, f.Name)
	}
}

func (h *Hash) txn() *engine.Txn { return h.value.Txn() }
