package hash

import (
	"cmp"
	"errors"
	"fmt"

	"cairn/engine"
)

// check is [engine.Kind.Check].
func check(v *engine.Value) error {
	h := Of(v)
	if h.fields.Len() == 0 || h.guise > hashtable {
		return errors.New("the hash is empty or has an unknown encoding")
	}
	pages, err := h.schedule.open().Check()
	if err != nil {
		return err
	}
	if err := h.fields.Check(pages); err != nil {
		return err
	}

	var first, last engine.Millis
	timed := 0
	for f := range h.fields.All() {
		if f.Deadline == 0 {
			continue
		}
		if !h.fields.Packed() && !h.schedule.has(f.Deadline, f.Name) {
			return fmt.Errorf("the deadline of field %.40q is not in the schedule", f.Name)
		}
		first, last, timed = min(cmp.Or(first, f.Deadline), f.Deadline), max(last, f.Deadline), timed+1
	}
	if timed < h.fields.Len() {
		last = 0
	}
	if due, lapse := v.FieldDeadlines(); due != first || lapse != last {
		return fmt.Errorf("the hash is due at %d and lapses at %d, but its record says %d and %d", first, last, due, lapse)
	}
	if h.fields.Packed() {
		timed = 0
	}
	if h.schedule.len() != timed {
		return fmt.Errorf("the schedule holds %d deadlines, not %d", h.schedule.len(), timed)
	}
	return nil
}
