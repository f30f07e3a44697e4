package engine

import "cairn/encoding"

// Kind is what the engine needs to know about one Redis type.
type Kind struct {
	// Encoding returns the name that OBJECT ENCODING gives.
	Encoding func(*Value) string
	// Check reads the whole value and reports what is inconsistent in it,
	// including rows that it does not account for.
	Check func(*Value) error
	// RowBytes estimates the size of the rows, of which it reads only a few.
	RowBytes func(*Value) int
	// Expire removes up to limit expired elements, raises the events, and
	// updates the field deadlines. If all have expired it must clear the value,
	// and should do so without visiting them. Only a type that calls
	// [Value.SetFieldDeadlines] needs it.
	Expire func(k *Key, limit int)
}

var kinds [encoding.TypeCount]Kind

// Register installs a type's logic. Each type's package calls it from init.
func Register(t encoding.Type, kind Kind) { kinds[t] = kind }

// Encoding returns the name that OBJECT ENCODING gives an existing value.
func (v *Value) Encoding() string { return kinds[v.record.Type].Encoding(v) }
