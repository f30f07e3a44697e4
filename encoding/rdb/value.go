package rdb

import (
	"errors"
	"math"
)

// Value is a value that has yet to be read. Read it once and to its end, with
// the method that suits its Kind, and then check Err. The bytes that an iterator
// yields are valid until its next step.
type Value struct {
	Kind Kind

	in       input
	version  Version
	encoding byte
	unread   bool
	typeName string     // of an Unsupported value
	head     stringHead // of a String

	packed, first, second []byte // scratch
}

// Field is a field of a hash.
type Field struct {
	Name, Value []byte
	Deadline    int64 // Unix milliseconds, or 0 for none
}

var errAbandoned = errors.New("rdb: a value was left half read")

// Err returns the error that cut the value short, if any.
func (v *Value) Err() error { return v.in.err }

// TypeName says what an Unsupported value is, such as "array".
func (v *Value) TypeName() string { return v.typeName }

// open begins a value with the given type byte.
func (v *Value) open(encoding byte) {
	kind, known := kinds[encoding]
	if !known || v.version == VersionValkey && encoding > typeHashTimedEarly {
		v.in.corrupt("unknown value type %d", encoding)
	}
	v.Kind, v.encoding, v.unread = kind, encoding, true
	switch encoding {
	case typeArray:
		v.typeName = "array"
	case typeModule:
		v.typeName = "module type " + moduleName(v.in.length())
	}
}

// proceed takes what a yield returned. The input cannot be used past a loop that broke off.
func (v *Value) proceed(more bool) bool {
	if !more {
		v.in.fail(errAbandoned)
	}
	return more
}

func (v *Value) block(p packing) block {
	v.packed = v.in.string(v.packed)
	return v.in.openBlock(p, v.packed)
}

// Size begins to read a String, and returns the size that it declares.
func (v *Value) Size() uint64 {
	if v.unread {
		v.unread, v.head = false, v.in.stringHead()
	}
	return v.head.size
}

// Pieces yields the bytes of a String. They add up to its Size unless Err
// reports otherwise.
func (v *Value) Pieces(yield func([]byte) bool) {
	v.Size()
	v.in.pieces(v.head, func(p []byte) bool { return v.proceed(yield(p)) })
}

// Elements yields the elements of a List in order, or the members of a Set.
func (v *Value) Elements(yield func([]byte) bool) {
	v.unread = false
	plain := func() {
		if v.first = v.in.string(v.first); v.in.err == nil {
			v.proceed(yield(v.first))
		}
	}
	unpack := func(p packing) {
		for b := v.block(p); b.more(); {
			if element := b.next().bytes(&v.first); v.in.err == nil {
				v.proceed(yield(element))
			}
		}
	}
	switch v.encoding {
	case typeList, typeSet:
		for range v.in.each {
			plain()
		}
	case typeListZiplist:
		unpack(ziplist)
	case typeSetIntset:
		unpack(intset)
	case typeSetListpack:
		unpack(listpack)
	case typeQuicklistZiplists:
		for range v.in.each {
			unpack(ziplist)
		}
	case typeQuicklist:
		const plainNode, packedNode = 1, 2
		for range v.in.each {
			switch container := v.in.length(); container {
			case plainNode:
				plain()
			case packedNode:
				unpack(listpack)
			default:
				v.in.corrupt("unknown list node type %d", container)
			}
		}
	}
}

// Scores yields the members of a SortedSet with their scores, in no set order.
func (v *Value) Scores(yield func(member []byte, score float64) bool) {
	v.unread = false
	emit := func(member []byte, score float64) {
		if math.IsNaN(score) {
			v.in.corrupt("a score is not a number")
		}
		if v.in.err == nil {
			v.proceed(yield(member, score))
		}
	}
	unpack := func(p packing) {
		for b := v.block(p); b.more(); {
			emit(b.next().bytes(&v.first), v.in.parseScore(b.next().bytes(&v.second)))
		}
	}
	switch v.encoding {
	case typeZSetZiplist:
		unpack(ziplist)
	case typeZSetListpack:
		unpack(listpack)
	default:
		for range v.in.each {
			v.first = v.in.string(v.first)
			if v.encoding == typeZSetText {
				emit(v.first, v.in.textScore())
			} else {
				emit(v.first, math.Float64frombits(uint64(v.in.int64())))
			}
		}
	}
}

// Fields yields the fields of a Hash, those that are overdue included.
func (v *Value) Fields(yield func(Field) bool) {
	v.unread = false
	emit := func(f Field) {
		if f.Deadline < 0 || f.Deadline > maxFieldDeadline && v.version != VersionValkey {
			v.in.corrupt("field deadline %d is out of range", f.Deadline)
		}
		if v.in.err == nil {
			f.Deadline = min(f.Deadline, maxFieldDeadline)
			v.proceed(yield(f))
		}
	}
	unpack := func(p packing, timed bool) {
		for b := v.block(p); b.more(); {
			f := Field{Name: b.next().bytes(&v.first), Value: b.next().bytes(&v.second)}
			if timed {
				f.Deadline = b.integer()
			}
			emit(f)
		}
	}
	var earliest int64
	if v.encoding == typeHashTimed || v.encoding == typeHashPackedTimed {
		earliest = v.in.int64()
	}
	switch v.encoding {
	case typeHashZipmap:
		unpack(zipmap, false)
	case typeHashZiplist:
		unpack(ziplist, false)
	case typeHashListpack:
		unpack(listpack, false)
	case typeHashPackedEarly, typeHashPackedTimed:
		unpack(listpack, true)
	default:
		for range v.in.each {
			emit(v.plainField(earliest))
		}
	}
}

func (v *Value) plainField(earliest int64) (f Field) {
	valkey := v.encoding == typeHashTimedEarly && v.version == VersionValkey
	if v.encoding != typeHash && !valkey {
		f.Deadline = int64(v.in.length())
		if v.encoding == typeHashTimed && f.Deadline != 0 {
			f.Deadline += earliest - 1
		}
	}
	v.first, v.second = v.in.string(v.first), v.in.string(v.second)
	f.Name, f.Value = v.first, v.second
	if valkey {
		if deadline := v.in.int64(); deadline != -1 {
			f.Deadline = max(deadline, 1)
		}
	}
	return f
}
