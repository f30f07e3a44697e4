package hash

import (
	"cmp"
	"iter"
	"slices"

	"cairn/engine"
)

// MaxDeadline is the latest deadline that a command may give a field.
const MaxDeadline engine.Millis = 1<<46 - 1

// One step of expiry holds the names of its fields. These bound them.
const (
	maxStepFields = 1 << 16
	maxStepBytes  = 4 << 20
)

// timed reports whether any field may have a deadline.
func (h *Hash) timed() bool {
	due, _ := h.value.FieldDeadlines()
	return due != 0 || h.schedule.touched
}

// overdue returns the number of fields that have expired but are still stored.
func (h *Hash) overdue() (count int) {
	if due, _ := h.value.FieldDeadlines(); !h.txn().Expired(due) && !h.schedule.touched {
		return 0
	}
	if !h.fields.Packed() {
		return h.schedule.before(h.txn().Horizon())
	}
	for f := range h.fields.All() {
		if h.txn().Expired(f.Deadline) {
			count++
		}
	}
	return count
}

// firstAndLast returns the earliest deadline, and the latest if all fields have one.
func (h *Hash) firstAndLast() (due, lapse engine.Millis) {
	if !h.timed() {
		return 0, 0
	}
	if !h.fields.Packed() {
		scheduled := h.schedule.len()
		if scheduled == 0 {
			return 0, 0
		}
		if due, _ = h.value.FieldDeadlines(); h.schedule.touched {
			due = h.schedule.deadlineAt(0)
		}
		if scheduled == h.fields.Len() {
			lapse = h.schedule.deadlineAt(scheduled - 1)
		}
		return due, lapse
	}
	all := true
	for f := range h.fields.All() {
		if f.Deadline == 0 {
			all = false
			continue
		}
		due, lapse = min(cmp.Or(due, f.Deadline), f.Deadline), max(lapse, f.Deadline)
	}
	if !all {
		lapse = 0
	}
	return due, lapse
}

// expire is [engine.Kind.Expire].
func expire(k *engine.Key, limit int) {
	h := Of(&k.Value)
	overdue := h.overdue()
	// A hash that has expired whole goes at once, unless somebody listens for
	// the names of its fields and the sweeper can take its time over them.
	if overdue == h.fields.Len() && (overdue <= limit || !h.namesWanted()) {
		h.lapse()
		k.Delete()
		k.Notify(engine.ClassGeneric, "del")
		return
	}
	names := h.firstExpired(min(overdue, limit))
	if !h.fields.Packed() {
		h.schedule.open().DeleteRange(0, len(names))
		h.schedule.touched = true
	}
	for _, name := range names {
		f := h.fields.Find(name)
		h.fields.Remove(&f)
	}
	h.store(h.firstAndLast())
	h.report(len(names), names...)
}

// expireField removes an expired field that a command is about to replace.
func (h *Hash) expireField(f *Field) {
	h.report(1, f.Name)
	h.Remove(f)
}

// lapse removes a hash that has no fields but expired ones, without visiting them.
func (h *Hash) lapse() {
	var names [][]byte
	if h.namesWanted() {
		names = h.firstExpired(h.fields.Len())
	}
	h.report(h.fields.Len(), names...)
	h.value.Clear()
	*h = Of(h.value)
}

func (h *Hash) namesWanted() bool {
	return h.txn().Wants(engine.ClassHash) && h.txn().Wants(engine.ClassFields)
}

func (h *Hash) report(expired int, names ...[]byte) {
	if k := h.Key(); k != nil && expired > 0 {
		h.txn().CountExpiredFields(expired)
		k.NotifyFirst(engine.ClassHash, "hexpired", names...)
	}
}

// firstExpired returns copies of the names of up to count expired fields, the
// earliest first. There must be that many.
func (h *Hash) firstExpired(count int) (names [][]byte) {
	bytes := 0
	for name := range h.byDeadline() {
		if len(names) == min(count, maxStepFields) || bytes > maxStepBytes {
			break
		}
		names, bytes = append(names, h.txn().Clone(name)), bytes+len(name)
	}
	return names
}

// byDeadline yields the names of the fields that have a deadline, in its order.
func (h *Hash) byDeadline() iter.Seq[[]byte] {
	if !h.fields.Packed() {
		return h.schedule.names()
	}
	return func(yield func([]byte) bool) {
		for _, f := range slices.SortedStableFunc(h.fields.All(), func(a, b Field) int { return cmp.Compare(a.Deadline, b.Deadline) }) {
			if f.Deadline != 0 && !yield(f.Name) {
				return
			}
		}
	}
}
