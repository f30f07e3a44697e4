package command

import (
	"bytes"
	"iter"

	"cairn/encoding"
	"cairn/engine"
	"cairn/engine/hash"
	"cairn/engine/str"
)

// sortPattern names a string, or a field of a hash, for each item:
// prefix*suffix or prefix*suffix->field. A lone # is the item itself.
type sortPattern struct {
	self, starred         bool
	prefix, suffix, field []byte
}

func takeSortPattern(o *Options) (p sortPattern) {
	text, _ := o.Next()
	p.self = string(text) == "#"
	p.prefix, p.suffix, p.starred = bytes.Cut(text, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// lookup takes a key of another type for a missing one.
func (p *sortPattern) lookup(c *Call, item []byte) sortValue {
	if p.self {
		return sortValueOf(item)
	}
	if !p.starred {
		return sortValue{}
	}
	name := c.Txn.Alloc(len(p.prefix) + len(item) + len(p.suffix))
	switch k := c.Txn.Read(c.DB, append(append(append(name, p.prefix...), item...), p.suffix...)); {
	case p.field == nil && k.Type() == encoding.String:
		s := str.Of(&k.Value)
		if s.Len() > engine.MaxRowBytes {
			return sortValue{found: true, size: int(s.Len()), pieces: s.Pieces(0, s.Len())}
		}
		return sortValueOf(s.Bytes())
	case p.field != nil && k.Type() == encoding.Hash:
		h := hash.Of(&k.Value)
		if f := h.Find(p.field); f.Size > engine.MaxRowBytes {
			return sortValue{found: true, size: f.Size, pieces: h.Chunks(&f)}
		} else if f.Found {
			return sortValueOf(h.Value(&f))
		}
	}
	return sortValue{}
}

// sortValue is what a pattern leads to. A long one has not been read yet, and
// has pieces instead of data.
type sortValue struct {
	found  bool
	size   int
	data   []byte
	pieces iter.Seq[[]byte]
}

func sortValueOf(data []byte) sortValue { return sortValue{found: true, size: len(data), data: data} }

// whole is for a caller that has checked size.
func (v sortValue) whole() []byte {
	if v.pieces == nil {
		return v.data
	}
	return v.clone()
}

func (v sortValue) clone() []byte {
	if v.pieces == nil {
		return bytes.Clone(v.data)
	}
	data := make([]byte, 0, v.size)
	for piece := range v.pieces {
		data = append(data, piece...)
	}
	return data
}

func (v sortValue) reply(c *Call) {
	if v.pieces == nil {
		c.Reply.BulkOrNull(v.data, v.found)
	} else {
		replyPieces(c, int64(v.size), v.pieces)
	}
}
