package rdb

import (
	"encoding/binary"
	"io"
)

// Writer writes an RDB file. Which version the data needs is known only at the
// end, so the header is written last.
type Writer struct {
	*Encoder

	file io.WriterAt
	db   int
}

// NewWriter begins a file that will use no version newer than limit. A lower
// limit drops the statistics of streams that it has no room for, and fails with
// ErrTooOld on anything else that does not fit.
func NewWriter(file io.WriterAt, limit Version) *Writer {
	return &Writer{Encoder: newEncoder(io.NewOffsetWriter(file, headerSize), limit), file: file, db: -1}
}

// Key names the value that is written next. A deadline of 0 means none.
func (w *Writer) Key(db int, key []byte, deadline int64) {
	if db != w.db {
		w.db = db
		w.buf = append(w.buf, opSelect)
		w.length(uint64(db))
	}
	if deadline != 0 {
		w.buf = append(w.buf, opDeadlineMilli)
		w.int64(deadline)
	}
	w.key, w.keyed = key, true
}

// Finish completes the file and returns its version.
func (w *Writer) Finish() (Version, error) {
	header := w.needed.header()
	w.buf = append(w.buf, opEnd)
	w.flush()
	w.write(binary.LittleEndian.AppendUint64(nil, joinChecksums(checksum(0, header), w.sum, w.flushed)))
	if w.err == nil {
		_, w.err = w.file.WriteAt(header, 0)
	}
	return w.needed, w.err
}
