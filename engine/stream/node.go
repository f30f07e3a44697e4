package stream

import "sort"

// node describes the newest node of a stream.
//
// Redis keeps entries in nodes of stream-node-max-entries or
// stream-node-max-bytes, and its users know that approximate trimming works in
// those steps. Pages here have other sizes, so each entry just carries the
// number of the node that Redis would have put it in.
type node struct {
	number  uint64
	entries int // deleted ones included; zero if the next entry starts a node
	bytes   int // an estimate of Redis's own count
}

// What Redis spends on an entry and on each string in it, roughly. It stores
// the field names once in a node.
const (
	entryOverheadBytes  = 8
	stringOverheadBytes = 2
)

// add counts one more entry, in a new node if this one is full. A limit of zero
// is no limit.
func (n *node) add(fields [][]byte, maxEntries, maxBytes int) {
	var names, values int
	for i := 0; i < len(fields); i += 2 {
		names += len(fields[i])
		values += len(fields[i+1])
	}
	overhead := len(fields) / 2 * stringOverheadBytes
	if n.entries == 0 || maxEntries > 0 && n.entries >= maxEntries || maxBytes > 0 && n.bytes+names+values >= maxBytes {
		*n = node{number: n.number + 1, bytes: entryOverheadBytes + names + overhead}
	}
	n.entries++
	n.bytes += entryOverheadBytes + values + overhead
}

// Nodes returns how many nodes Redis would hold the entries in. Nodes emptied
// in the middle of the stream may still be counted.
func (s *Stream) Nodes() int {
	if s.Len() == 0 {
		return 0
	}
	return min(int(s.tail.number-s.nodeAt(0))+1, s.Len())
}

// nodeStart returns the rank at which the node of a rank begins, or Len for a
// rank past the end.
func (s *Stream) nodeStart(rank int) int {
	if rank >= s.Len() {
		return s.Len()
	}
	number := s.nodeAt(rank)
	if number == s.nodeAt(0) {
		return 0
	}
	return sort.Search(rank, func(i int) bool { return s.nodeAt(i) == number })
}

// nodeLen returns the number of entries from a rank to the end of its node.
func (s *Stream) nodeLen(rank int) (n int) {
	number := s.nodeAt(rank)
	for _, head := range s.entries.AscendHeads(rank) {
		if d := decoder(head); d.number() != number {
			break
		}
		n++
	}
	return n
}
