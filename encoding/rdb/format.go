// Package rdb reads and writes the snapshot format of Redis and Valkey, and the
// DUMP payloads that share its value encodings.
//
//	file    = magic version { opcode ... | [deadline] type key value } 0xFF crc64
//	payload = type value version:u16 crc64
//
// Both directions stream. The reader yields members one at a time and strings
// in pieces, and it allocates for bytes that have arrived, never for a length
// that the input declares. The writer picks, value by value, the oldest encoding
// that holds the data, and labels its output with the oldest version that has
// all the encodings it used.
package rdb

import (
	"errors"
	"fmt"
)

// Version is the number of an RDB format revision.
type Version int

// The versions that brought something the writer may need.
const (
	VersionBase           Version = 6  // Redis 2.6: strings, lists, sets, sorted sets, hashes
	VersionStreams        Version = 9  // Redis 5.0
	VersionFunctions      Version = 10 // Redis 7.0, which also counts a stream's additions and reads
	VersionActiveTime     Version = 11 // Redis 7.2 and Valkey up to 8
	VersionFieldDeadlines Version = 12 // Redis 7.4
	VersionIdempotency    Version = 13 // Redis 8.6
	VersionLatest         Version = 14 // Redis 8.8: released stream entries

	// VersionValkey is Valkey 9's fork: version 11, and field deadlines in an
	// encoding of its own.
	VersionValkey Version = 80

	versionChecksum Version = 5
)

// Known reports whether the package can read version v.
func (v Version) Known() bool { return 1 <= v && v <= VersionLatest || v == VersionValkey }

// has reports whether format v includes what Redis added in version feature.
func (v Version) has(feature Version) bool {
	if v == VersionValkey {
		v = VersionActiveTime
	}
	return v >= feature
}

const headerSize = 9

func (v Version) header() []byte {
	if v == VersionValkey {
		return fmt.Appendf(nil, "VALKEY%03d", v)
	}
	return fmt.Appendf(nil, "REDIS%04d", v)
}

// MaxElement is the size limit of whatever is held whole in memory: a key, a
// member, a field, or a packed block of them. String values have no limit.
const MaxElement = 1 << 30

// Kind is what a record holds, whatever its encoding.
type Kind uint8

// The kinds. Unsupported stands for arrays and module data, which can only be skipped.
const (
	Unsupported Kind = iota
	String
	List
	Set
	SortedSet
	Hash
	Stream
	Library
)

// ErrCorrupt is matched by every error that the input's own bytes caused.
var ErrCorrupt = errors.New("damaged data")

// ErrTruncated reports input that ends before its last record does.
var ErrTruncated = fmt.Errorf("%w: it ends too soon", ErrCorrupt)

// The type byte of a value.
const (
	typeString            = 0
	typeList              = 1
	typeSet               = 2
	typeZSetText          = 3
	typeHash              = 4
	typeZSet              = 5
	typeModule            = 7
	typeHashZipmap        = 9
	typeListZiplist       = 10
	typeSetIntset         = 11
	typeZSetZiplist       = 12
	typeHashZiplist       = 13
	typeQuicklistZiplists = 14
	typeStream            = 15
	typeHashListpack      = 16
	typeZSetListpack      = 17
	typeQuicklist         = 18
	typeStreamCounted     = 19
	typeSetListpack       = 20
	typeStreamActive      = 21
	typeHashTimedEarly    = 22 // in Valkey's format, its own hash with deadlines
	typeHashPackedEarly   = 23
	typeHashTimed         = 24
	typeHashPackedTimed   = 25
	typeStreamIdempotent  = 26
	typeStreamReleased    = 27
	typeArray             = 28
)

var kinds = map[byte]Kind{
	typeString: String,

	typeList: List, typeListZiplist: List, typeQuicklistZiplists: List, typeQuicklist: List,

	typeSet: Set, typeSetIntset: Set, typeSetListpack: Set,

	typeZSetText: SortedSet, typeZSet: SortedSet, typeZSetZiplist: SortedSet, typeZSetListpack: SortedSet,

	typeHash: Hash, typeHashZipmap: Hash, typeHashZiplist: Hash, typeHashListpack: Hash,
	typeHashTimedEarly: Hash, typeHashPackedEarly: Hash, typeHashTimed: Hash, typeHashPackedTimed: Hash,

	typeStream: Stream, typeStreamCounted: Stream, typeStreamActive: Stream,
	typeStreamIdempotent: Stream, typeStreamReleased: Stream,

	typeModule: Unsupported, typeArray: Unsupported,
}

// Opcodes stand where a type byte could.
const (
	opKeyMeta       = 243 // in Valkey's format, a slot import in progress
	opSlotInfo      = 244
	opLibrary       = 245
	opLibraryEarly  = 246
	opModuleAux     = 247
	opIdle          = 248
	opFrequency     = 249
	opAux           = 250
	opResize        = 251
	opDeadlineMilli = 252
	opDeadlineSec   = 253
	opSelect        = 254
	opEnd           = 255
)

// The first byte of a length, or of a string in a special encoding.
const (
	length14    = 0x40
	length32    = 0x80
	length64    = 0x81
	stringInt8  = 0xC0
	stringInt16 = 0xC1
	stringInt32 = 0xC2
	stringLZF   = 0xC3
)

// A score written as text starts with its length, or is one of these.
const (
	scoreNaN    = 253
	scorePosInf = 254
	scoreNegInf = 255
)

// maxFieldDeadline is the latest deadline that Redis gives a hash field.
const maxFieldDeadline = 1<<48 - 1
