// Package script serves EVAL, FCALL and the commands that manage their code.
//
// A script runs inside its caller's transaction, on an interpreter that it has
// to itself, so scripts on different keys run in parallel. When the transaction
// is dropped, as for a lock on a key that was not declared, the engine's panic
// passes through the interpreter, and the dispatcher runs the script again.
package script

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"cairn/engine"
	"cairn/server/command"
	"cairn/server/script/vm"
)

// Settings are those that can change while the server runs.
type Settings struct {
	// BusyAfter is how long a script runs before clients are told BUSY. Zero
	// means never.
	BusyAfter time.Duration
	// MemoryBudget is the server's, in bytes.
	MemoryBudget int64
}

// minMemoryLimit leaves room for ordinary scripts on the smallest server.
const minMemoryLimit = 64 << 20

// memoryLimit is the most that running scripts may hold, each and together, and
// the cache too.
func (s *Settings) memoryLimit() int { return int(max(s.MemoryBudget/4, minMemoryLimit)) }

// Service holds the scripts and function libraries of one server.
type Service struct {
	stopping context.Context
	store    *engine.Store
	table    *command.Table
	log      *slog.Logger
	settings atomic.Pointer[Settings]

	cache        cache
	memory       vm.Pool
	interpreters sync.Pool // for EVAL; each library has its own
	// catalog is the one most recently seen. A transaction checks that it is
	// the one stored before it uses it.
	catalog atomic.Pointer[catalog]
	slow    slowRuns
}

// New returns a service whose scripts call the commands of table. Scripts that
// run long are undone once stopping has ended.
func New(stopping context.Context, store *engine.Store, table *command.Table, log *slog.Logger) *Service {
	s := &Service{stopping: stopping, store: store, table: table, log: log}
	s.interpreters.New = func() any { return newEvalInterpreter() }
	s.settings.Store(&Settings{})
	s.catalog.Store(&catalog{})
	return s
}

// Configure changes the settings.
func (s *Service) Configure(settings Settings) { s.settings.Store(&settings) }

// Stats are the figures that INFO shows.
type Stats struct {
	Cached, CachedBytes, Evicted int
	Libraries, Functions         int
	// SourceBytes and LoadedBytes are the libraries' code, and an interpreter for each.
	SourceBytes, LoadedBytes int
}

// Stats returns the current figures.
func (s *Service) Stats() Stats {
	stats, catalog := s.cache.stats(), s.catalog.Load()
	stats.Libraries, stats.Functions = len(catalog.libraries), len(catalog.functions)
	for _, l := range catalog.libraries {
		stats.SourceBytes += len(l.source)
		stats.LoadedBytes += l.loadedBytes
	}
	return stats
}

// ResetStats zeroes the counters.
func (s *Service) ResetStats() { s.cache.evicted.Store(0) }

// Commands returns the rows of the scripting commands.
func (s *Service) Commands() []command.Spec {
	const (
		runs     = command.NoScript | command.Stale | command.SkipMonitor | command.NoMandatoryKeys
		writes   = runs | command.MayWrite
		reads    = runs | command.ReadOnly
		outside  = command.NoScript | command.NoTxn
		watches  = outside | command.Repeatable | command.AllowBusy
		modifies = command.NoScript | command.Write
	)
	written := []command.KeySpec{command.CountedKeys(2, command.RW|command.Access|command.Update)}
	read := []command.KeySpec{command.CountedKeys(2, command.RO|command.Access)}
	return []command.Spec{
		{Name: "eval", Arity: -3, Flags: writes, Keys: written, Run: s.eval, Summary: "Runs a Lua script."},
		{Name: "eval_ro", Arity: -3, Flags: reads, Keys: read, Run: s.eval, Summary: "Runs a Lua script that may not write."},
		{Name: "evalsha", Arity: -3, Flags: writes, Keys: written, Run: s.evalSHA, Summary: "Runs the cached script with a given digest."},
		{Name: "evalsha_ro", Arity: -3, Flags: reads, Keys: read, Run: s.evalSHA, Summary: "Runs a cached script that may not write."},
		{Name: "script|load", Arity: 3, Flags: outside | command.Repeatable | command.Stale, Run: s.scriptLoad,
			Summary: "Caches a script and returns its digest."},
		{Name: "script|exists", Arity: -3, Flags: outside | command.Repeatable, Run: s.scriptExists,
			Summary: "Tells which of the digests are cached."},
		{Name: "script|flush", Arity: -2, Flags: outside, Run: s.scriptFlush, Summary: "Empties the script cache."},
		{Name: "script|kill", Arity: 2, Flags: watches, Run: s.killer(evalScript), Summary: "Stops the scripts that keep the server busy."},
		{Name: "script|debug", Arity: 3, Flags: outside | command.Repeatable, Run: scriptDebug,
			Summary: "Accepts NO only, as there is no debugger."},

		{Name: "fcall", Arity: -3, Flags: writes, Keys: written, Run: s.fcall, Summary: "Calls a function."},
		{Name: "fcall_ro", Arity: -3, Flags: reads, Keys: read, Run: s.fcall, Summary: "Calls a function that is flagged no-writes."},
		{Name: "function|load", Arity: -3, Flags: modifies | command.DenyOOM, Run: s.functionLoad, Summary: "Stores a library of functions."},
		{Name: "function|delete", Arity: 3, Flags: modifies, Run: s.functionDelete, Summary: "Removes a library."},
		{Name: "function|flush", Arity: -2, Flags: modifies, Run: s.functionFlush, Summary: "Removes every library."},
		{Name: "function|restore", Arity: -3, Flags: modifies | command.DenyOOM, Run: s.functionRestore,
			Summary: "Stores the libraries that FUNCTION DUMP returned."},
		{Name: "function|dump", Arity: 2, Flags: command.NoScript, Run: s.functionDump, Summary: "Returns every library in one payload."},
		{Name: "function|list", Arity: -2, Flags: command.NoScript, Run: s.functionList, Summary: "Describes the libraries and their functions."},
		{Name: "function|stats", Arity: 2, Flags: watches, Run: s.functionStats,
			Summary: "Counts the libraries, and names a function that is running long."},
		{Name: "function|kill", Arity: 2, Flags: watches, Run: s.killer(function), Summary: "Stops the functions that keep the server busy."},
	}
}
