package script

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/server/command"
)

// The libraries are stored in two facts of the store, written together. Both
// are absent if there is no library.
const (
	// metaSources holds their sources, as FUNCTION DUMP returns them.
	metaSources = "functions"
	// metaVersion holds the SHA-256 of that. It is all that FCALL has to read.
	metaVersion = "functions-version"
)

// The limits on all libraries together, which are kept in memory, compiled.
const (
	maxCatalogBytes = 32 << 20
	maxLibraries    = 1000
)

// A catalog is a set of libraries. It does not change once it has a version.
type catalog struct {
	version   []byte
	libraries map[string]*library
	functions map[string]*libraryFunction // by name in lower case
}

func newCatalog() *catalog {
	return &catalog{libraries: map[string]*library{}, functions: map[string]*libraryFunction{}}
}

// draft returns a copy to change.
func (c *catalog) draft() *catalog {
	draft := newCatalog()
	maps.Copy(draft.libraries, c.libraries)
	maps.Copy(draft.functions, c.functions)
	return draft
}

func (c *catalog) sorted() []*library {
	return slices.SortedFunc(maps.Values(c.libraries), func(a, b *library) int { return strings.Compare(a.name, b.name) })
}

func (c *catalog) remove(name string) {
	if l := c.libraries[name]; l != nil {
		delete(c.libraries, name)
		for _, f := range l.functions {
			delete(c.functions, strings.ToLower(f.name))
		}
	}
}

func (c *catalog) add(l *library) error {
	if c.libraries[l.name] != nil {
		return command.Errorf("Library %s already exists", l.name)
	}
	if len(c.libraries) == maxLibraries {
		return command.Errorf("there can be at most %d function libraries", maxLibraries)
	}
	c.libraries[l.name] = l
	for _, f := range l.functions {
		key := strings.ToLower(f.name)
		if c.functions[key] != nil {
			return command.Errorf("Function %s already exists", f.name)
		}
		c.functions[key] = f
	}
	return nil
}

// compileCatalog loads libraries from their sources. See compileLibrary.
func compileCatalog(s *Service, sources [][]byte, isNew bool) (*catalog, error) {
	c := newCatalog()
	for _, source := range sources {
		l, err := compileLibrary(s, string(source), isNew)
		if err == nil {
			err = c.add(l)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *catalog) dump() []byte {
	return rdb.DumpLibraries(func(yield func([]byte) bool) {
		for _, l := range c.sorted() {
			if !yield([]byte(l.source)) {
				return
			}
		}
	})
}

// save makes a draft the stored catalog, and gives it its version.
func (c *catalog) save(txn *engine.Txn) error {
	var payload []byte
	if len(c.libraries) > 0 {
		if payload = c.dump(); len(payload) > maxCatalogBytes {
			return command.Errorf("function libraries can take at most %d MiB together", maxCatalogBytes>>20)
		}
		sum := sha256.Sum256(payload)
		c.version = sum[:]
	}
	txn.SetStableMeta(metaSources, payload)
	txn.SetStableMeta(metaVersion, c.version)
	return nil
}

// Libraries returns the sources of the function libraries that txn sees.
func Libraries(txn *engine.Txn) ([][]byte, error) {
	payload := txn.StableMeta(metaSources)
	if payload == nil {
		return nil, nil
	}
	sources, err := rdb.ReadLibraries(payload)
	if err != nil {
		return nil, fmt.Errorf("the stored function libraries are damaged: %w", err)
	}
	return sources, nil
}

// ReplaceLibraries checks sources and makes them the only function libraries.
// It needs no running server, and one that is running notices by itself. The
// transaction has to run alone.
func ReplaceLibraries(txn *engine.Txn, sources [][]byte) error {
	txn.Require(engine.Alone)
	c, err := compileCatalog(nil, sources, true)
	if err != nil {
		return err
	}
	return c.save(txn)
}

// catalogOf returns the libraries as txn sees them.
func (s *Service) catalogOf(txn *engine.Txn) (*catalog, error) {
	known, version := s.catalog.Load(), txn.StableMeta(metaVersion)
	if bytes.Equal(known.version, version) {
		return known, nil
	}
	sources, err := Libraries(txn)
	if err != nil {
		return nil, err
	}
	stored, err := compileCatalog(nil, sources, false)
	if err != nil {
		return nil, err
	}
	stored.version = bytes.Clone(version)
	s.catalog.Store(stored)
	return stored, nil
}

// LoadLibraries compiles the stored libraries, unless that is done.
func (s *Service) LoadLibraries() error {
	// Not View, which would wait for every running script.
	_, err := s.store.Update(engine.Shared, nil, func(txn *engine.Txn) error {
		_, err := s.catalogOf(txn)
		return err
	})
	return err
}
