package engine

import (
	"encoding/binary"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A log is blocks of chunks, and a chunk begins with
//
//	checksum(4) length(2) kind(1) log number(4) [synced offset(8)]
//
// Pebble ends a log with an empty chunk that bears the next number. It believes
// any chunk with that number, unchecked, so one flipped bit could drop the rest.
const (
	logBlockBytes = 32 << 10
	kindAt        = 6
	numberAt      = 7
	noSuchKind    = 0xff
)

// chunkHeaderBytes is by kind, for those that have a log number.
var chunkHeaderBytes = [256]int{5: 11, 11, 11, 11, 19, 19, 19, 19}

// checkedLog is a log in which a false end reads as the damage that it is.
type checkedLog struct {
	vfs.File
	content io.Reader // the file, or as much of it as is to be read
	number  uint32
	offset  int64
}

// Read relies on Pebble's reading a block at a time.
func (l *checkedLog) Read(p []byte) (int, error) {
	n, err := l.content.Read(p)
	if l.offset%logBlockBytes == 0 {
		l.spoilFalseEnd(p[:min(n, logBlockBytes)])
	}
	l.offset += int64(n)
	return n, err
}

func (l *checkedLog) spoilFalseEnd(block []byte) {
	for len(block) >= numberAt+4 && chunkHeaderBytes[block[kindAt]] > 0 {
		if number := binary.LittleEndian.Uint32(block[numberAt:]); number != l.number {
			if number == l.number+1 && [kindAt]byte(block) != [kindAt]byte{} {
				block[kindAt] = noSuchKind
			}
			return
		}
		size := chunkHeaderBytes[block[kindAt]] + int(binary.LittleEndian.Uint16(block[4:]))
		block = block[min(size, len(block)):]
	}
}
