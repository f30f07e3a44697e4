package transfer

import (
	"io"

	"cairn/encoding/rdb"
	"cairn/engine"
)

// keptPayloadBytes is the size up to which a Payload is held in memory.
const keptPayloadBytes = 1 << 20

// Payload is a value as DUMP returns it. Its size is needed before its bytes, so
// a large one is encoded twice.
type Payload struct {
	Size int64

	value *engine.Value
	kept  []byte
}

// Dump measures the payload of a value that exists.
func Dump(v *engine.Value) (*Payload, error) {
	p := &Payload{value: v}
	return p, p.encode(pieceWriter(func(piece []byte) {
		if p.Size += int64(len(piece)); p.Size <= keptPayloadBytes {
			p.kept = append(p.kept, piece...)
		}
	}))
}

// Send writes the payload to w.
func (p *Payload) Send(w io.Writer) error {
	if p.Size > keptPayloadBytes {
		return p.encode(w)
	}
	_, err := w.Write(p.kept)
	return err
}

// Each passes the payload to visit in pieces.
func (p *Payload) Each(visit func(piece []byte)) error { return p.Send(pieceWriter(visit)) }

func (p *Payload) encode(w io.Writer) error {
	return rdb.WritePayload(w, func(out *rdb.Encoder) { Encode(out, p.value) })
}

type pieceWriter func([]byte)

func (w pieceWriter) Write(piece []byte) (int, error) {
	w(piece)
	return len(piece), nil
}
