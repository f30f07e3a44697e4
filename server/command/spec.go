// Package command describes Redis's commands, one table row each, and holds the
// handlers of those that work on data.
//
// A row drives dispatch, locking, access control, COMMAND and the checks on
// scripts. A handler parses its arguments, calls type logic on the transaction
// it was given, and writes a reply. It never locks, commits or sees a socket, so
// the same handler serves a plain call, EXEC and Lua. It may be run again after
// its transaction is dropped, so anything else it does goes in AfterCommit.
package command

import "math/bits"

// Spec is one command's row. A subcommand is a row named "parent|child".
type Spec struct {
	Name string
	// Arity is the number of arguments, the name included, or minus the least.
	Arity int
	Flags Flags
	// Categories lists the ACL categories that follow neither from the flags nor
	// from the group. [Table.Add] adds those that do.
	Categories Category
	Keys       []KeySpec
	// FindKeys replaces Keys where positions depend on parsing the options.
	FindKeys func(args [][]byte) []KeyRef
	// AsksToBlock is for a Blocking command that waits only if an option says so.
	AsksToBlock func(args [][]byte) bool
	Summary     string
	Run         Handler

	// The rest is filled in by Table.Add.
	Group       string
	Index       int // dense, for tables by command
	Parent      *Spec
	Subcommands []*Spec
}

// Handler runs a command. If it returns an error, that is the reply, whatever
// it had written. See [ErrorText].
type Handler func(*Call) error

// Flags are a command's properties. The first group is Redis's, in the order in
// which COMMAND lists them.
type Flags uint32

// The flags.
const (
	Write Flags = 1 << iota
	ReadOnly
	// DenyOOM marks a command that adds data. A full disk refuses it.
	DenyOOM
	Admin
	PubSub
	NoScript
	Blocking
	Loading
	Stale
	SkipMonitor
	SkipSlowlog
	Fast
	NoAuth
	NoMandatoryKeys
	NoAsyncLoading
	NoMulti
	movableKeys
	AllowBusy

	// MayWrite marks a command that is not Write but often writes, such as EVAL,
	// so that it starts with exclusive locks.
	MayWrite
	// NoTxn marks a command that does not use the store. Called plainly, it runs
	// exactly once, with a nil Txn and no lock, and may take its time. In EXEC it
	// runs under that transaction, which then runs alone and so only once.
	NoTxn
	// Repeatable marks a NoTxn command that is harmless to run again, so that an
	// EXEC need not run alone for it.
	Repeatable
)

var flagNames = []string{
	"write", "readonly", "denyoom", "admin", "pubsub", "noscript", "blocking", "loading", "stale", "skip_monitor",
	"skip_slowlog", "fast", "no_auth", "no_mandatory_keys", "no_async_loading", "no_multi", "movablekeys", "allow_busy",
}

// Names returns the flags as COMMAND lists them.
func (f Flags) Names() []string { return bitNames(uint32(f), flagNames) }

// Is reports whether the command has any of the flags.
func (s *Spec) Is(flags Flags) bool { return s.Flags&flags != 0 }

// MayBlock reports whether a call with these arguments could make its client wait.
func (s *Spec) MayBlock(args [][]byte) bool {
	return s.Is(Blocking) && (s.AsksToBlock == nil || s.AsksToBlock(args))
}

// Accepts reports whether a request of argc words has the command's arity.
func (s *Spec) Accepts(argc int) bool { return argc == s.Arity || s.Arity < 0 && argc >= -s.Arity }

// Category is a set of ACL categories.
type Category uint32

// The categories, in the order of ACL CAT.
const (
	CatKeyspace Category = 1 << iota
	CatRead
	CatWrite
	CatSet
	CatSortedSet
	CatList
	CatHash
	CatString
	CatArray
	CatBitmap
	CatHyperLogLog
	CatGeo
	CatStream
	CatPubSub
	CatAdmin
	CatFast
	CatSlow
	CatBlocking
	CatDangerous
	CatConnection
	CatTransaction
	CatScripting
)

// CategoryNames holds the name of the category 1<<i at index i.
var CategoryNames = []string{
	"keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "array", "bitmap", "hyperloglog",
	"geo", "stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection", "transaction", "scripting",
}

// Names returns the categories' names.
func (c Category) Names() []string { return bitNames(uint32(c), CategoryNames) }

var groupCategories = map[string]Category{
	"generic": CatKeyspace, "string": CatString, "hash": CatHash, "list": CatList, "set": CatSet,
	"sorted-set": CatSortedSet, "stream": CatStream, "bitmap": CatBitmap, "hyperloglog": CatHyperLogLog,
	"geo": CatGeo, "connection": CatConnection, "transactions": CatTransaction, "scripting": CatScripting,
}

// impliedCategories returns what follows from the flags and the group. A
// command that names the category of a data type takes none from its group.
func (s *Spec) impliedCategories() Category {
	implied := groupCategories[s.Group]
	if s.Categories&(CatSet|CatList|CatConnection) != 0 {
		implied = 0
	}
	for flag, categories := range map[Flags]Category{
		Write: CatWrite, Admin: CatAdmin | CatDangerous, PubSub: CatPubSub, Fast: CatFast, Blocking: CatBlocking,
	} {
		if s.Is(flag) {
			implied |= categories
		}
	}
	if s.Is(ReadOnly) && implied&CatScripting == 0 {
		implied |= CatRead
	}
	if !s.Is(Fast) {
		implied |= CatSlow
	}
	return implied
}

func bitNames(set uint32, names []string) []string {
	var found []string
	for ; set != 0 && bits.TrailingZeros32(set) < len(names); set &= set - 1 {
		found = append(found, names[bits.TrailingZeros32(set)])
	}
	return found
}
