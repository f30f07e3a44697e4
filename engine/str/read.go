package str

import "iter"

const (
	// maxPointReadBytes is the longest range that is always read page by page, through
	// the cache. For a longer one an iterator skips the gaps, and spares the cache.
	maxPointReadBytes = 16 * pageBytes
	// maxCachedBytes is the longest string that goes through the cache all the same, up
	// to its first gap. An iterator would decompress and patch its chunks at every read.
	maxCachedBytes = 1 << 20
)

// visitor receives the stored parts of a range, in order, until it returns false.
// A part is valid during that call only.
type visitor func(offset int64, part []byte) bool

// clipped visits what lies in [start, end) of a chunk.
func (visit visitor) clipped(offset int64, chunk []byte, start, end int64) bool {
	from, to := max(start-offset, 0), min(end-offset, int64(len(chunk)))
	return from >= to || visit(offset+from, chunk[from:to])
}

// walk visits a range of any length.
func (s String) walk(start, end int64, visit visitor) {
	if _, inline := s.Inline(); inline || end-start <= maxPointReadBytes {
		s.lookUp(start, end, visit)
		return
	}
	for end = min(end, s.Len()); s.Len() <= maxCachedBytes && start < end; {
		offset, chunk := s.chunkFor(roundDown(start, pageBytes))
		next := offset + int64(len(chunk))
		if next <= start {
			break
		}
		if !visit.clipped(offset, chunk, start, end) {
			return
		}
		start = next
	}
	if start >= end {
		return
	}
	for key, chunk := range s.value.Rows(formatOffset(roundDown(start, blockBytes)), formatOffset(end)) {
		if !visit.clipped(s.parseOffset(key), chunk, start, end) {
			return
		}
	}
}

// lookUp visits a short range by point reads, without allocating.
func (s String) lookUp(start, end int64, visit visitor) {
	if body, inline := s.Inline(); inline {
		visit.clipped(0, body, start, end)
		return
	}
	for page := roundDown(start, pageBytes); page < end; page += pageBytes {
		offset, chunk := s.chunkFor(page)
		if !visit.clipped(offset, chunk, start, end) {
			return
		}
		if len(chunk) > pageBytes {
			page = offset + blockBytes - pageBytes
		}
	}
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
	s.lookUp(start, start+int64(len(dst)), func(offset int64, part []byte) bool {
		copy(dst[offset-start:], part)
		return true
	})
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
