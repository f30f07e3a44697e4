package command

import (
	"bytes"

	"cairn/encoding/number"
)

// KeyFlags say what a command does with a key, in the terms of Redis's key
// specifications.
type KeyFlags uint16

// The key flags.
const (
	RO KeyFlags = 1 << iota
	RW
	OW
	RM
	Access
	Update
	Insert
	Delete
	// NotKey marks a shard channel, which is routed like a key.
	NotKey
	Incomplete
	VariableFlags
)

var keyFlagNames = []string{"RO", "RW", "OW", "RM", "access", "update", "insert", "delete", "not_key", "incomplete", "variable_flags"}

// Names returns the flags as COMMAND lists them.
func (f KeyFlags) Names() []string { return bitNames(uint32(f), keyFlagNames) }

// KeySpec says where some of a command's keys are. One with neither Index nor
// Keyword stands for keys that only [Spec.FindKeys] can find.
type KeySpec struct {
	Flags KeyFlags
	// The keys begin at Index, or else after Keyword, which is searched for
	// from Index on (backwards from the end if Index is negative).
	Index   int
	Keyword string
	// Counted says that they begin with their number.
	Counted bool
	// Otherwise the last is Last places on, or if Last is negative that far from
	// the end. A Limit of n takes only the first nth of what remains.
	Last, Step, Limit int
}

// KeyRef is one key in a request.
type KeyRef struct {
	Index int
	Flags KeyFlags
}

// FirstKey describes the usual command, whose one key is its first argument.
func FirstKey(flags KeyFlags) []KeySpec { return []KeySpec{KeyAt(1, flags)} }

// KeyAt describes the one key at index.
func KeyAt(index int, flags KeyFlags) KeySpec { return KeySpec{Flags: flags, Index: index, Step: 1} }

// KeysFrom describes a key at every argument from index on.
func KeysFrom(index int, flags KeyFlags) KeySpec {
	return KeySpec{Flags: flags, Index: index, Last: -1, Step: 1}
}

// CountedKeys describes keys that follow their number, which is at index.
func CountedKeys(index int, flags KeyFlags) KeySpec {
	return KeySpec{Flags: flags, Index: index, Counted: true, Step: 1}
}

// AppendKeys appends the keys of a request that has the command's arity. Where
// the arguments are malformed it finds what it can; the handler will refuse them.
func (s *Spec) AppendKeys(refs []KeyRef, args [][]byte) []KeyRef {
	if s.FindKeys != nil {
		return append(refs, s.FindKeys(args)...)
	}
	for i := range s.Keys {
		spec := &s.Keys[i]
		if spec.Flags&NotKey != 0 {
			continue
		}
		first, last := spec.span(args)
		for at := first; at <= last && at < len(args); at += spec.Step {
			refs = append(refs, KeyRef{at, spec.Flags})
		}
	}
	return refs
}

func (k *KeySpec) span(args [][]byte) (first, last int) {
	if first = k.first(args); first <= 0 || first >= len(args) {
		return 0, -1
	}
	switch {
	case k.Counted:
		count, ok := number.ParseInt(args[first])
		if !ok || count < 0 || count >= int64(len(args)-first) {
			return 0, -1
		}
		return first + 1, first + 1 + (int(count)-1)*k.Step
	case k.Last >= 0:
		return first, first + k.Last
	case k.Limit > 1:
		return first, first + (len(args)-first)/k.Limit + k.Last
	}
	return first, len(args) + k.Last
}

func (k *KeySpec) first(args [][]byte) int {
	if k.Keyword == "" {
		return k.Index
	}
	at, step := k.Index, 1
	if at < 0 {
		at, step = len(args)+at, -1
	}
	for ; at > 0 && at < len(args); at += step {
		if bytes.EqualFold(args[at], []byte(k.Keyword)) {
			return at + 1
		}
	}
	return 0
}

// Movable reports whether the keys' places depend on the arguments.
func (k *KeySpec) Movable() bool { return k.Keyword != "" || k.Counted || k.Index == 0 }
