package stream

import (
	"encoding/binary"
	"math/bits"
)

// The first byte of a row's key says what the row belongs to. The trees of a
// group have the group's number next.
const (
	tagEntries      = 'e' // pages of the entries
	tagDirectory    = 'D' // the header of the tree of group names
	tagGroupNames   = 'd' // its pages
	tagGroup        = 'G' // | group number: the state of a group
	tagConsumers    = 'c' // pages of a group's consumers
	tagConsumerName = 'N' // | group number | consumer number: a consumer's name
	tagByID         = 'p' // pages of a group's pending entries
	tagByOwner      = 'o' // pages of their index by consumer
	tagByTime       = 't' // pages of their index by delivery time
	tagLedger       = 'I' // the state of idempotent adds
	tagReceipts     = 'i' // pages of its receipts
)

// appendNumber appends n as a length byte and that many big-endian bytes, a
// form that is short and sorts as the numbers do. Keys and values both use it.
func appendNumber(dst []byte, n uint64) []byte {
	size := (bits.Len64(n) + 7) / 8
	var full [8]byte
	binary.BigEndian.PutUint64(full[:], n)
	return append(append(dst, byte(size)), full[8-size:]...)
}

func appendID(dst []byte, id ID) []byte { return appendNumber(appendNumber(dst, id.Ms), id.Seq) }

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// decoder reads what the append functions wrote. At the end of its input it
// yields zeros, so an absent row decodes as the empty state.
type decoder []byte

func (d *decoder) number() (n uint64) {
	if len(*d) == 0 {
		return 0
	}
	end := 1 + int((*d)[0])
	for _, b := range (*d)[1:end] {
		n = n<<8 | uint64(b)
	}
	*d = (*d)[end:]
	return n
}

func (d *decoder) int() int64 { return int64(d.number()) }

func (d *decoder) id() ID { return ID{d.number(), d.number()} }

func (d *decoder) bytes() []byte {
	size, start := binary.Uvarint(*d)
	end := start + int(size)
	b := (*d)[start:end:end]
	*d = (*d)[end:]
	return b
}

func decodeID(key []byte) ID {
	d := decoder(key)
	return d.id()
}
