// Package wire is a small RESP2 and RESP3 client for tests. Unlike a client library it
// keeps the exact type of every reply, and it shares no code with the server.
package wire

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a reply. Kinds that have a byte of their own on the wire are that byte.
type Kind byte

// The kinds of reply.
const (
	Status    Kind = '+'
	Error     Kind = '-'
	Integer   Kind = ':'
	Bulk      Kind = '$'
	Array     Kind = '*'
	Null      Kind = '_'
	Double    Kind = ','
	Boolean   Kind = '#'
	BigNumber Kind = '('
	Verbatim  Kind = '='
	Map       Kind = '%'
	Set       Kind = '~'
	Push      Kind = '>'
	Attribute Kind = '|'

	NilBulk  Kind = 'n' // RESP2's $-1
	NilArray Kind = 'N' // RESP2's *-1
	Closed   Kind = 'c' // the server hung up instead of replying
	Digest   Kind = 'd' // stands for a reply too long to write down
)

// Value is one reply. A scalar is in Text as it was sent; a map's keys and values alternate in Items.
type Value struct {
	Kind  Kind
	Text  string
	Items []Value
}

// IsAggregate reports whether v holds other values.
func (v Value) IsAggregate() bool {
	return strings.IndexByte("*%~>|", byte(v.Kind)) >= 0
}

// IsNil reports whether v is a null of either protocol.
func (v Value) IsNil() bool {
	return v.Kind == Null || v.Kind == NilBulk || v.Kind == NilArray
}

// Int returns v's text as a number, or 0 if it is not one.
func (v Value) Int() int64 {
	n, _ := strconv.ParseInt(v.Text, 10, 64)
	return n
}

// Strings returns the text of each item.
func (v Value) Strings() []string {
	texts := make([]string, len(v.Items))
	for i, item := range v.Items {
		texts[i] = item.Text
	}
	return texts
}

// Equal reports whether v and other are the same reply, types included.
func (v Value) Equal(other Value) bool {
	return v.Kind == other.Kind && v.Text == other.Text && slices.EqualFunc(v.Items, other.Items, Value.Equal)
}

// Transform returns a copy of v with f applied to every value in it, innermost first.
// f may change the Items that it is given.
func (v Value) Transform(f func(Value) Value) Value {
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		v.Items[i] = item.Transform(f)
	}
	return f(v)
}
