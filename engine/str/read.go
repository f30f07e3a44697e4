package str

import (
	"iter"
	"sync"
)

const (
	// maxPointReadBytes is the longest range that is always read page by page, through
	// the cache. For a longer one an iterator skips the gaps, and spares the cache.
	maxPointReadBytes = 16 * pageBytes
	// maxCachedBytes is the longest string that goes through the cache all the same, up
	// to its first gap. An iterator would decompress and patch its chunks at every read.
	maxCachedBytes = 1 << 20
)

// visitor receives parts of a range, in order, until it returns false. What lies
// between them is zeros. A part is valid during that call only.
type visitor func(offset int64, part []byte) bool

// clipped visits what lies in [start, end) of a chunk.
func (visit visitor) clipped(offset int64, chunk []byte, start, end int64) bool {
	from, to := max(start-offset, 0), min(end-offset, int64(len(chunk)))
	return from >= to || visit(offset+from, chunk[from:to])
}

// walk visits a range of any length.
func (s String) walk(start, end int64, visit visitor) {
	body, inline := s.Inline()
	switch end = min(end, s.Len()); {
	case start >= end:
	case inline:
		visit(start, body[start:end])
	case end-start <= maxPointReadBytes:
		part := s.value.Txn().Alloc(int(end - start))[:end-start]
		s.readAt(part, start)
		visit(start, part)
	case s.Len() <= maxCachedBytes:
		s.walkCached(start, end, visit)
	default:
		s.walkRows(start, end, visit)
	}
}

// rooms keeps a walk's copies in memory that the processor still has at hand.
var rooms = sync.Pool{New: func() any { return new([blockBytes]byte) }}

func (s String) walkCached(start, end int64, visit visitor) {
	room := rooms.Get().(*[blockBytes]byte)
	defer rooms.Put(room)
	for start < end {
		n := s.readChunk(room[:min(blockBytes, end-start)], start)
		if n == 0 {
			s.walkRows(start, end, visit)
			return
		}
		if !visit(start, room[:n]) {
			return
		}
		start += int64(n)
	}
}

func (s String) walkRows(start, end int64, visit visitor) {
	for key, chunk := range s.value.Rows(formatOffset(roundDown(start, blockBytes)), formatOffset(end)) {
		if !visit.clipped(s.parseOffset(key), chunk, start, end) {
			return
		}
	}
}

// readChunk copies to dst what one chunk holds from an offset on, and returns how
// many bytes that was.
func (s String) readChunk(dst []byte, offset int64) int {
	page, block := roundDown(offset, pageBytes), roundDown(offset, blockBytes)
	n, found := s.value.ReadRow(dst, formatOffset(page), int(offset-page))
	if !found && block != page {
		n, _ = s.value.ReadRow(dst, formatOffset(block), int(offset-block))
	}
	return n
}

// Pieces yields the bytes in [start, end), up to 32 KiB at a time. A piece is
// valid for that step only. Whatever lies past the end of the string is zeros.
func (s String) Pieces(start, end int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		next, more := start, true
		zerosUpTo := func(offset int64) {
			for ; more && next < offset; next += blockBytes {
				more = yield(zeros[:min(offset-next, blockBytes)])
			}
		}
		s.walk(start, end, func(offset int64, part []byte) bool {
			zerosUpTo(offset)
			next, more = offset+int64(len(part)), more && yield(part)
			return more
		})
		zerosUpTo(end)
	}
}

// readAt fills a short dst from an offset on, with zeros past the end of the string.
func (s String) readAt(dst []byte, start int64) {
	clear(dst)
	if body, inline := s.Inline(); inline {
		copy(dst, body[min(start, s.Len()):])
		return
	}
	for offset, end := start, min(start+int64(len(dst)), s.Len()); offset < end; {
		n := s.readChunk(dst[offset-start:], offset)
		offset = max(offset+int64(n), roundDown(offset, pageBytes)+pageBytes)
	}
}

// Bytes returns the whole string, which must not be modified. It is for callers
// that have checked Len; others use Pieces.
func (s String) Bytes() []byte {
	data, inline := s.Inline()
	if !inline {
		data = make([]byte, s.Len())
		s.readAt(data, 0)
	}
	return data
}
