package extsort

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// run is a file of sorted pairs, in blocks of
//
//	length (4) | CRC-32C (4) | pairs
type run struct {
	path string
	size int64
}

const (
	blockBytes       = 32 << 10
	blockHeaderBytes = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// runFiles writes and reads runs.
type runFiles struct {
	fs   vfs.FS
	path string // a run's file is this and its number
	made int
}

func (f *runFiles) write(pairs source) (run, error) {
	f.made++
	made := run{path: fmt.Sprintf("%s.%d", f.path, f.made)}
	file, err := f.fs.Create(made.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return made, err
	}
	w := bufio.NewWriterSize(file, blockBytes)
	err = inBlocks(pairs, blockBytes, func(block []byte) ([]byte, error) {
		made.size += int64(blockHeaderBytes + len(block))
		header := binary.LittleEndian.AppendUint32(w.AvailableBuffer(), uint32(len(block)))
		_, _ = w.Write(binary.LittleEndian.AppendUint32(header, crc32.Checksum(block, castagnoli))) // its error sticks
		_, err := w.Write(block)
		return block, err
	})
	return made, errors.Join(err, w.Flush(), file.Close())
}

// runReader stands on one pair of a run.
type runReader struct {
	run         // its size is what is left to read
	file        io.Reader
	block, rest []byte
	pair, key   []byte // nil after the last
}

func (r *runReader) advance() error {
	if len(r.rest) == 0 {
		if r.size == 0 {
			r.pair, r.key = nil, nil
			return nil
		}
		if err := r.readBlock(); err != nil {
			return fmt.Errorf("read %s: %w", r.path, err)
		}
	}
	key, _, size := parsePair(r.rest)
	r.key, r.pair, r.rest = key, r.rest[:size], r.rest[size:]
	return nil
}

var errDamaged = errors.New("it is not as it was written")

func (r *runReader) readBlock() error {
	var header [blockHeaderBytes]byte
	if _, err := io.ReadFull(r.file, header[:]); err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(header[:]))
	if r.size -= int64(blockHeaderBytes + size); size == 0 || r.size < 0 {
		return errDamaged
	}
	r.block = slices.Grow(r.block[:0], size)[:size]
	if _, err := io.ReadFull(r.file, r.block); err != nil {
		return err
	}
	if crc32.Checksum(r.block, castagnoli) != binary.LittleEndian.Uint32(header[4:]) {
		return errDamaged
	}
	r.rest = r.block
	return nil
}
