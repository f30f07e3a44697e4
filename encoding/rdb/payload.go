package rdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
)

const footerSize = 2 + 8

// ErrFooter reports a payload whose version is unknown or whose checksum is wrong.
var ErrFooter = errors.New("payload version or checksum are wrong")

// ErrNotLibrary reports a FUNCTION DUMP payload that holds something else.
var ErrNotLibrary = errors.New("given type is not a function")

func openFooter(payload []byte) (*Value, error) {
	end := len(payload) - footerSize
	if end < 0 {
		return nil, ErrFooter
	}
	version := Version(binary.LittleEndian.Uint16(payload[end:]))
	sum := binary.LittleEndian.Uint64(payload[end+2:])
	// As in a file, zero stands for no checksum.
	if version > VersionLatest && version != VersionValkey || sum != 0 && sum != checksum(0, payload[:end+2]) {
		return nil, ErrFooter
	}
	return &Value{in: input{window: payload[:end]}, version: version}, nil
}

// OpenPayload verifies what DUMP returned and begins to read its value.
func OpenPayload(payload []byte) (*Value, error) {
	v, err := openFooter(payload)
	if err != nil {
		return nil, err
	}
	encoding := v.in.byte()
	if encoding == opKeyMeta {
		v.in.skipKeyMeta()
		encoding = v.in.byte()
	}
	v.open(encoding)
	return v, v.Err()
}

// ReadLibraries returns the source of each library in what FUNCTION DUMP returned.
func ReadLibraries(payload []byte) ([][]byte, error) {
	v, err := openFooter(payload)
	if err != nil {
		return nil, err
	}
	var sources [][]byte
	for in := &v.in; in.used < len(in.window); {
		if in.byte() != opLibrary {
			return nil, ErrNotLibrary
		}
		sources = append(sources, in.string(nil))
	}
	return sources, v.Err()
}

// WritePayload writes to w, as DUMP would return it, the one value that encode gives the Encoder.
func WritePayload(w io.Writer, encode func(*Encoder)) error {
	e := newEncoder(w, VersionLatest)
	encode(e)
	e.buf = binary.LittleEndian.AppendUint16(e.buf, uint16(e.needed))
	e.flush()
	e.buf = binary.LittleEndian.AppendUint64(e.buf, e.sum)
	e.flush()
	return e.err
}

// DumpLibraries returns what FUNCTION DUMP would for libraries with these sources.
func DumpLibraries(sources iter.Seq[[]byte]) []byte {
	var payload bytes.Buffer
	_ = WritePayload(&payload, func(e *Encoder) { // a Buffer takes every write
		e.needed = VersionFunctions
		for source := range sources {
			e.Library(source)
		}
	})
	return slices.Clip(payload.Bytes())
}
