// Package str is the logic of Redis strings, and of the bitmaps and
// HyperLogLogs that are stored in them.
package str

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/zeebo/xxh3"

	"cairn/encoding"
	"cairn/encoding/number"
	"cairn/engine"
)

// ErrTooLong says that a string would exceed [engine.Limits.StringBytes].
var ErrTooLong = errors.New("the string would be too long")

func init() {
	engine.Register(encoding.String, engine.Kind{
		Encoding: func(v *engine.Value) string { return Of(v).encoding() },
		Check:    func(v *engine.Value) error { return Of(v).check() },
		RowBytes: func(v *engine.Value) int { return Of(v).chunkBytes() },
	})
}

// String is a string of bytes, in one of two forms.
//
// A value without rows is inline: its body is the string itself. That is the
// form of up to 32 KiB written whole, and of up to 2 KiB edited in place.
//
// Otherwise the body is the length, in 8 bytes, and each row is a chunk, keyed
// by its offset in 8 bytes. Chunks never overlap, and what none covers is zeros.
// A chunk is either
//
//	a page:  up to 1 KiB, at a multiple of 1 KiB, or
//	a block: up to 32 KiB, at a multiple of 32 KiB, with no page in that span.
//
// Bulk writes make blocks, which are cheap to write and to read in order. An
// edit splits the one block that it touches into pages. So editing costs the
// same however long the string is and however it was first written.
type String struct{ value *engine.Value }

// Open returns the string at a key, which is empty if the key does not exist.
func Open(k *engine.Key) (String, error) {
	v, err := k.As(encoding.String)
	return String{v}, err
}

// Of returns a value that is known to be a string.
func Of(v *engine.Value) String { return String{v} }

// Set overwrites a key, whatever its type, and leaves it without a deadline.
func Set(k *engine.Key, data []byte) { Of(k.Overwrite(encoding.String)).Replace(data) }

// Exists reports whether the string has been written.
func (s String) Exists() bool { return s.value.Exists() }

// Key returns the key that holds the string, or nil.
func (s String) Key() *engine.Key { return s.value.Key() }

// Inline returns the whole string if that takes no further read.
func (s String) Inline() (data []byte, ok bool) { return s.value.Body(), !s.value.HasRows() }

// Len returns the length in bytes.
func (s String) Len() int64 {
	body, inline := s.Inline()
	if inline {
		return int64(len(body))
	}
	return s.parseOffset(body)
}

// Replace changes the whole content, and keeps the key's deadline.
func (s String) Replace(data []byte) {
	s.value.DropRows()
	if len(data) <= blockBytes {
		s.value.Save(data)
		return
	}
	s.putChunks(0, data, blockBytes)
	s.setLen(int64(len(data)))
}

// Equal reports whether the string is data.
func (s String) Equal(data []byte) (equal bool) {
	if s.Len() != int64(len(data)) {
		return false
	}
	for piece := range s.Pieces(0, s.Len()) {
		if data, equal = bytes.CutPrefix(data, piece); !equal {
			return false
		}
	}
	return true
}

// Digest returns the 64-bit XXH3 hash of the string.
func (s String) Digest() uint64 {
	if data, ok := s.Inline(); ok {
		return xxh3.Hash(data)
	}
	hasher := xxh3.New()
	for piece := range s.Pieces(0, s.Len()) {
		_, _ = hasher.Write(piece) // it never fails
	}
	return hasher.Sum64()
}

// Int reads the string as an integer. One that does not exist is zero.
func (s String) Int() (int64, bool) {
	data, inline := s.Inline()
	if !inline || !s.Exists() {
		return 0, inline
	}
	return number.ParseInt(data)
}

// SetInt replaces the content with n.
func (s String) SetInt(n int64) {
	var text [number.MaxIntLen]byte
	s.Replace(strconv.AppendInt(text[:0], n, 10))
}

// Float reads the string as a long double. One that does not exist is zero.
func (s String) Float() (number.Extended, bool) {
	if !s.Exists() || s.Len() > number.MaxExtendedLen {
		return number.Extended{}, !s.Exists()
	}
	return number.ParseExtended(s.Bytes())
}

// encoding names the form in which Redis would load this content.
func (s String) encoding() string {
	const maxEmbeddedBytes = 44
	if _, isInt := s.Int(); isInt {
		return "int"
	}
	if s.Len() <= maxEmbeddedBytes {
		return "embstr"
	}
	return "raw"
}
