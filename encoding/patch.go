package encoding

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A patch rebuilds a row's value from the one before it. Pages and small
// collections are rewritten for every edit, and most of their bytes stay, so
// storing the difference saves most of the log, the memtable and the flush.
//
//	patch: length(2) step...
//	step:  literal length | literal | copy length | copy offset    (varints)
//
// Patches that follow one another are joined by appending, oldest first.

const (
	// minCopyBytes is the shortest run that is worth a step.
	minCopyBytes     = 8
	patchHeaderBytes = 2
	maxPatchBytes    = 1<<16 - 1
)

// AppendPatch appends a patch that turns old into next, unless it would be
// longer than limit. It looks for each run of next in two places only, aligned
// with the start and with the end of old, which covers any number of changes
// in place and one insertion or removal, in time linear in the length.
func AppendPatch(dst, old, next []byte, limit int) (patch []byte, ok bool) {
	start := len(dst)
	dst = append(dst, 0, 0)
	limit = start + min(limit, maxPatchBytes)
	literal, shift := 0, len(old)-len(next)
	for at := 0; literal < len(next); {
		from, n := at, runLength(old, at, next[at:])
		if n < minCopyBytes && shift != 0 {
			from, n = at+shift, runLength(old, at+shift, next[at:])
		}
		if n < minCopyBytes && at+n < len(next) {
			if at = skipUnlike(old, next, at+1); len(dst)+at-literal > limit {
				return dst[:start], false
			}
			continue
		}
		dst = append(binary.AppendUvarint(dst, uint64(at-literal)), next[literal:at]...)
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(n)), uint64(min(max(from, 0), len(old))))
		at += n
		literal = at
	}
	if len(dst) > limit {
		return dst[:start], false
	}
	binary.LittleEndian.PutUint16(dst[start:], uint16(len(dst)-start-patchHeaderBytes))
	return dst, true
}

// skipUnlike passes, from at on, places in next where it is sure that no run begins.
func skipUnlike(old, next []byte, at int) int {
	shift := len(old) - len(next)
	for ; at+minCopyBytes <= len(next); at++ {
		word := binary.LittleEndian.Uint64(next[at:])
		if at+minCopyBytes <= len(old) && word == binary.LittleEndian.Uint64(old[at:]) ||
			at+shift >= 0 && word == binary.LittleEndian.Uint64(old[at+shift:]) {
			break
		}
	}
	return at
}

// runLength returns how many bytes at the start of b equal those of old from offset.
func runLength(old []byte, offset int, b []byte) (n int) {
	if offset < 0 || offset > len(old) {
		return 0
	}
	a := old[offset:]
	const stride = 128
	for end := min(len(a), len(b)) - stride; n <= end && bytes.Equal(a[n:n+stride], b[n:n+stride]); {
		n += stride
	}
	for end := min(len(a), len(b)) - 8; n <= end; n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// ApplyPatches returns value after a run of patches. It may overwrite value.
func ApplyPatches(value, patches []byte) ([]byte, error) {
	var spare []byte
	for len(patches) > 0 {
		if len(patches) < patchHeaderBytes {
			return nil, ErrCorrupt
		}
		end := patchHeaderBytes + int(binary.LittleEndian.Uint16(patches))
		if end > len(patches) {
			return nil, ErrCorrupt
		}
		if cap(spare) < len(value) {
			spare = make([]byte, 0, len(value)+len(patches))
		}
		next, ok := applySteps(spare[:0], value, patches[patchHeaderBytes:end])
		if !ok {
			return nil, ErrCorrupt
		}
		value, spare, patches = next, value, patches[end:]
	}
	return value, nil
}

// MaxPatchedBytes bounds the values that patches describe.
const MaxPatchedBytes = 64 << 10

func applySteps(dst, old, steps []byte) (next []byte, ok bool) {
	ok = true
	number := func(most int) int {
		n, size := binary.Uvarint(steps)
		if ok = ok && size > 0 && n <= uint64(most); !ok {
			return 0
		}
		steps = steps[size:]
		return int(n)
	}
	for len(steps) > 0 && ok {
		literal := number(len(steps))
		if literal > len(steps) || len(dst) > MaxPatchedBytes {
			return nil, false
		}
		dst, steps = append(dst, steps[:literal]...), steps[literal:]
		length := number(len(old))
		dst = append(dst, old[number(len(old)-length):][:length]...)
	}
	return dst, ok
}
