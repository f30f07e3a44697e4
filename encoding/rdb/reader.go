package rdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// ErrNotRDB reports input that does not begin as an RDB file does.
var ErrNotRDB = errors.New("not an RDB file")

// Record is a key with its value, or a function library.
type Record struct {
	Value

	DB       int
	Key      []byte
	Deadline int64  // Unix milliseconds, or 0 for none
	Code     []byte // the source of a Library
}

// Reader reads an RDB file.
type Reader struct {
	record   Record
	streamDB int
	done     bool
}

// HasHeader reports whether source begins like an RDB file, and consumes nothing.
func HasHeader(source *bufio.Reader) bool {
	start, _ := source.Peek(len("VALKEY"))
	return bytes.HasPrefix(start, []byte("REDIS")) || string(start) == "VALKEY"
}

// NewReader reads the header of an RDB file. Once Next has returned io.EOF,
// source stands at the first byte after the file.
func NewReader(source *bufio.Reader) (*Reader, error) {
	r := new(Reader)
	in := &r.record.in
	in.source = source
	header := in.array(headerSize)
	if in.err != nil {
		return nil, in.err
	}
	number, err := strconv.Atoi(string(bytes.TrimLeft(header, "REDISVALKY")))
	if err != nil {
		return nil, ErrNotRDB
	}
	version := Version(number)
	if !version.Known() || !bytes.Equal(header, version.header()) {
		return nil, fmt.Errorf("unknown RDB version %q: Redis's 1 to %d and Valkey's %d can be read",
			header, VersionLatest, VersionValkey)
	}
	r.record.version = version
	return r, nil
}

// Version returns the file's version.
func (r *Reader) Version() Version { return r.record.version }

// Offset returns how many bytes have been read.
func (r *Reader) Offset() int64 { return r.record.in.offset() }

// StreamDB returns the database that is selected where a replication stream
// takes over from this file.
func (r *Reader) StreamDB() int { return r.streamDB }

// Next returns the next record, which is valid until the next call. It skips the
// last record's value if that was not read. After the last record it verifies
// the checksum and returns io.EOF; until then nothing read can be trusted.
func (r *Reader) Next() (*Record, error) {
	rec, in := &r.record, &r.record.in
	rec.Skip()
	rec.Deadline = 0
	for in.err == nil && !r.done {
		switch op := in.byte(); op {
		case opEnd:
			r.finish()
		case opLibrary:
			rec.Kind, rec.Key, rec.Code = Library, rec.Key[:0], in.string(rec.Code)
			return rec, in.err
		default:
			if r.readOpcode(op) {
				continue
			}
			rec.Key = in.string(rec.Key)
			rec.open(op)
			if in.err != nil && len(rec.Key) > 0 {
				return nil, fmt.Errorf("key %.200q: %w", rec.Key, in.err)
			}
			return rec, in.err
		}
	}
	if in.err != nil {
		return nil, in.err
	}
	return nil, io.EOF
}

// readOpcode reads what follows op, or reports that op is a value's type byte.
func (r *Reader) readOpcode(op byte) bool {
	rec, in := &r.record, &r.record.in
	switch op {
	case opSelect:
		rec.DB = int(min(in.length(), math.MaxInt32))
	case opDeadlineMilli:
		rec.Deadline = max(in.int64(), 1)
	case opDeadlineSec:
		rec.Deadline = max(int64(int32(binary.LittleEndian.Uint32(in.array(4))))*1000, 1)
	case opAux:
		rec.first, rec.second = in.string(rec.first), in.string(rec.second)
		if string(rec.first) == "repl-stream-db" {
			db, _ := strconv.Atoi(string(rec.second))
			r.streamDB = max(db, 0)
		}
	case opFrequency:
		in.byte()
	case opIdle:
		in.skipLengths(1)
	case opResize:
		in.skipLengths(2)
	case opSlotInfo:
		in.skipLengths(3)
	case opModuleAux: // a module's own state, which is of no use without its keys
		in.length()
		in.skipModuleData()
	case opKeyMeta:
		r.skipAnnotations()
	case opLibraryEarly:
		in.fail(errors.New("functions saved by a release candidate of Redis 7.0 cannot be read"))
	default:
		return false
	}
	return true
}

// skipAnnotations reads past the notes that modules keep on the next key, or in
// Valkey's format past a list of cluster slots.
func (r *Reader) skipAnnotations() {
	in := &r.record.in
	if r.record.version != VersionValkey {
		in.skipKeyMeta()
		return
	}
	in.skipString()
	for range in.each {
		in.skipLengths(2)
	}
}

func (in *input) skipKeyMeta() {
	for range in.each {
		in.array(4)
		in.skipModuleData()
	}
}

func (r *Reader) finish() {
	in := &r.record.in
	in.release()
	if computed := in.sum; r.record.version >= versionChecksum {
		// Zero means that the server was set to write no checksum.
		if stored := uint64(in.int64()); stored != 0 && stored != computed {
			in.corrupt("the checksum does not match")
		}
	}
	in.release()
	r.done = true
}
