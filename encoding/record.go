package encoding

import "encoding/binary"

// Millis is a time in milliseconds since the Unix epoch. As a deadline, zero
// means never.
type Millis = int64

// Type is the Redis type of a value.
type Type uint8

// The types, by their stored numbers.
const (
	None Type = iota
	String
	Hash
	List
	Set
	ZSet
	Stream
	// TypeCount is one past the last type.
	TypeCount
)

var typeNames = [TypeCount]string{"none", "string", "hash", "list", "set", "zset", "stream"}

// String returns the name that the TYPE command gives.
func (t Type) String() string { return typeNames[t] }

// Record describes one Redis key. It is stored as
//
//	tag [deadline] [due lapse] [filed] [id] body
//
// where the tag holds the type in its low four bits, and above them one bit
// for each optional part. Times take 8 bytes, so that moving a deadline shifts
// nothing else; the ID is a varint.
type Record struct {
	Type Type
	// Deadline is when the key expires.
	Deadline Millis
	// Due is when the first field expires. Lapse is when the last one does,
	// and is zero unless every field has a deadline.
	Due, Lapse Millis
	// Filed is the time of the key's entry in the deadline index. It may be
	// earlier than Next: a deadline that only moves later is not refiled.
	Filed Millis
	// ID owns the value's member rows, and is zero if there are none.
	ID ID
	// Body is a small value itself, or the header of a large one.
	Body []byte
}

const (
	typeMask    = 0x0f
	hasDeadline = 1 << (iota + 3)
	hasDue
	hasFiled
	hasID

	// MaxRecordHeaderBytes bounds the size of a record without its body.
	MaxRecordHeaderBytes = 1 + 4*8 + binary.MaxVarintLen64
)

// Next returns the earlier of the key's and its fields' deadlines.
func (r *Record) Next() Millis {
	if r.Deadline == 0 || r.Due != 0 && r.Due < r.Deadline {
		return r.Due
	}
	return r.Deadline
}

// Append appends the record's stored form.
func (r *Record) Append(dst []byte) []byte {
	tag := len(dst)
	dst = append(dst, byte(r.Type))
	if r.Deadline != 0 {
		dst[tag] |= hasDeadline
		dst = appendMillis(dst, r.Deadline)
	}
	if r.Due != 0 {
		dst[tag] |= hasDue
		dst = appendMillis(appendMillis(dst, r.Due), r.Lapse)
	}
	if r.Filed != 0 {
		dst[tag] |= hasFiled
		dst = appendMillis(dst, r.Filed)
	}
	if r.ID != 0 {
		dst[tag] |= hasID
		dst = binary.AppendUvarint(dst, uint64(r.ID))
	}
	return append(dst, r.Body...)
}

func appendMillis(dst []byte, t Millis) []byte { return binary.BigEndian.AppendUint64(dst, uint64(t)) }

// Parse reverses [Record.Append]. The body aliases b.
func (r *Record) Parse(b []byte) error {
	if len(b) == 0 {
		return ErrCorrupt
	}
	tag, b := b[0], b[1:]
	*r = Record{Type: Type(tag & typeMask)}
	ok := r.Type != None && r.Type < TypeCount
	readMillis := func(t *Millis) {
		if ok = ok && len(b) >= 8; ok {
			*t, b = Millis(binary.BigEndian.Uint64(b)), b[8:]
		}
	}
	if tag&hasDeadline != 0 {
		readMillis(&r.Deadline)
	}
	if tag&hasDue != 0 {
		readMillis(&r.Due)
		readMillis(&r.Lapse)
	}
	if tag&hasFiled != 0 {
		readMillis(&r.Filed)
	}
	if tag&hasID != 0 {
		id, n := binary.Uvarint(b)
		ok = ok && n > 0
		r.ID, b = ID(id), b[max(n, 0):]
	}
	if !ok {
		return ErrCorrupt
	}
	r.Body = b
	return nil
}

// BareType returns the type of a stored record that has nothing but a type and
// a body, and None for any other. It fits in three bits.
func BareType(stored []byte) Type {
	if len(stored) == 0 || Type(stored[0]) >= TypeCount {
		return None
	}
	return Type(stored[0])
}
