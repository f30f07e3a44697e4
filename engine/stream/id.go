package stream

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"cairn/encoding/number"
)

// ID names an entry: a Unix time in milliseconds and a sequence number.
type ID struct{ Ms, Seq uint64 }

// MaxID is the greatest ID. The least is the zero ID, which no entry has.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// maxIDText is the longest text that Redis reads as an ID.
const maxIDText = 127

// ParseID reads "ms-seq", or "ms" alone, which gets missingSeq.
func ParseID(text []byte, missingSeq uint64) (ID, bool) {
	if len(text) > maxIDText {
		return ID{}, false
	}
	msText, seqText, hasSeq := bytes.Cut(text, []byte("-"))
	ms, ok := parseIDPart(msText)
	if !ok || !hasSeq {
		return ID{ms, missingSeq}, ok
	}
	seq, ok := parseIDPart(seqText)
	return ID{ms, seq}, ok
}

// parseIDPart is as lenient as Redis, which falls back on C's strtoull for
// whatever is not a canonical integer.
func parseIDPart(text []byte) (uint64, bool) {
	if n, ok := number.ParseInt(text); ok {
		return uint64(n), n >= 0
	}
	digits, negative := bytes.CutPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if negative {
		n = -n
	}
	return n, err == nil
}

// Append appends id as "ms-seq".
func (id ID) Append(dst []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, id.Ms, 10), '-'), id.Seq, 10)
}

func (id ID) String() string { return string(id.Append(nil)) }

// IsZero reports whether id is 0-0.
func (id ID) IsZero() bool { return id == ID{} }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool {
	return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq
}

// Next returns the ID after id, or false for MaxID.
func (id ID) Next() (ID, bool) {
	seq, carry := bits.Add64(id.Seq, 1, 0)
	return ID{id.Ms + carry, seq}, id != MaxID
}

// Prev returns the ID before id, or false for the zero ID.
func (id ID) Prev() (ID, bool) {
	seq, borrow := bits.Sub64(id.Seq, 1, 0)
	return ID{id.Ms - borrow, seq}, !id.IsZero()
}
