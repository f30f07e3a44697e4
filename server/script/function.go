package script

import (
	"errors"
	"slices"
	"strings"
	"time"

	"cairn/encoding/glob"
	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/server/command"
	"cairn/server/resp"
)

const engineName = "LUA"

func (s *Service) fcall(c *command.Call) error {
	catalog, err := s.catalogOf(c.Txn)
	if err != nil {
		return err
	}
	f := catalog.functions[strings.ToLower(string(c.Args[1]))]
	if f == nil {
		return command.Error("ERR Function not found")
	}
	keyCount, err := countKeys(c, command.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	in, err := f.library.take()
	if err != nil {
		return err
	}
	keys, args := keysAndArgs(c, keyCount)
	err = in.run(s, c, &f.header, in.callbacks[f.index], keys, args)
	f.library.give(in) // Not deferred: one that a panic went through is dropped.
	return err
}

// edit stores the catalog as change leaves it, or changes nothing.
func (s *Service) edit(c *command.Call, change func(*catalog) error) error {
	c.Txn.Require(engine.Alone)
	current, err := s.catalogOf(c.Txn)
	if err != nil {
		return err
	}
	draft := current.draft()
	if err := change(draft); err != nil {
		return err
	}
	if err := draft.save(c.Txn); err != nil {
		return err
	}
	s.catalog.Store(draft)
	return nil
}

func (s *Service) functionLoad(c *command.Call) error {
	options, source := c.Args[2:len(c.Args)-1], string(c.Args[len(c.Args)-1])
	for _, option := range options {
		if !command.Is(option, "replace") {
			return command.Errorf("Unknown option given: %s", option)
		}
	}
	name, _, err := parseLibrary(source)
	if err != nil {
		return err
	}
	c.Reply.Text(name)
	return s.edit(c, func(draft *catalog) error {
		if len(options) == 0 && draft.libraries[name] != nil {
			return command.Errorf("Library '%s' already exists", name)
		}
		l, err := compileLibrary(s, source, true)
		if err != nil {
			return err
		}
		draft.remove(name)
		return draft.add(l)
	})
}

func (s *Service) functionDelete(c *command.Call) error {
	c.Reply.OK()
	return s.edit(c, func(draft *catalog) error {
		name := string(c.Args[2])
		if draft.libraries[name] == nil {
			return command.Error("ERR Library not found")
		}
		draft.remove(name)
		return nil
	})
}

// functionFlush reads nothing, so it is also the cure for damaged libraries.
func (s *Service) functionFlush(c *command.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandError()
	} else if len(c.Args) == 3 && !isFlushMode(c.Args[2]) {
		return command.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	empty := newCatalog()
	err := empty.save(c.Txn)
	s.catalog.Store(empty)
	c.Reply.OK()
	return err
}

func (s *Service) functionDump(c *command.Call) error {
	catalog, err := s.catalogOf(c.Txn)
	if err != nil {
		return err
	}
	c.Reply.Bulk(catalog.dump())
	return nil
}

func (s *Service) functionRestore(c *command.Call) error {
	policy := "append"
	if len(c.Args) > 4 {
		return c.SubcommandError()
	} else if len(c.Args) == 4 {
		policy = string(c.Word(3))
	}
	if policy != "append" && policy != "replace" && policy != "flush" {
		return command.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	sources, err := rdb.ReadLibraries(c.Args[2])
	if errors.Is(err, rdb.ErrFooter) {
		return command.Errorf("DUMP %v", err)
	} else if err != nil {
		return err
	}
	c.Reply.OK()
	return s.edit(c, func(draft *catalog) error {
		restored, err := compileCatalog(s, sources, true)
		if err != nil {
			return err
		}
		for name := range draft.libraries {
			if policy == "flush" || policy == "replace" && restored.libraries[name] != nil {
				draft.remove(name)
			}
		}
		for _, l := range restored.sorted() {
			if err := draft.add(l); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) functionList(c *command.Call) (err error) {
	var pattern []byte
	withCode, filtered := false, false
	for options := c.Options(2); options.More(); {
		switch {
		case !withCode && options.Eat("withcode"):
			withCode = true
		case !filtered && options.Eat("libraryname"):
			if pattern, err = options.Next(); err != nil {
				return command.Error("ERR library name argument was not given")
			}
			filtered = true
		default:
			return command.Errorf("Unknown argument %s", options.Rest()[0])
		}
	}
	catalog, err := s.catalogOf(c.Txn)
	if err != nil {
		return err
	}
	libraries := slices.DeleteFunc(catalog.sorted(), func(l *library) bool {
		return filtered && !glob.MatchFold(pattern, []byte(l.name))
	})
	c.Reply.Array(len(libraries))
	for _, l := range libraries {
		l.describe(c.Reply, withCode)
	}
	return nil
}

func writeTexts(w *resp.Writer, texts ...string) {
	for _, text := range texts {
		w.Text(text)
	}
}

func (l *library) describe(w *resp.Writer, withCode bool) {
	if withCode {
		w.Map(4)
	} else {
		w.Map(3)
	}
	writeTexts(w, "library_name", l.name, "engine", engineName, "functions")
	w.Array(len(l.functions))
	for _, f := range l.functions {
		w.Map(3)
		writeTexts(w, "name", f.name, "description")
		if f.description != nil {
			w.Text(*f.description)
		} else {
			w.Null()
		}
		w.Text("flags")
		names := f.flags.names()
		w.Set(len(names))
		for _, name := range names {
			w.Status(name)
		}
	}
	if withCode {
		writeTexts(w, "library_code", l.source)
	}
}

func (s *Service) functionStats(c *command.Call) (err error) {
	runs := s.slow.list()
	switch busy := s.slow.busy.Load(); {
	case busy != nil && busy.kind != function:
		err = busy.kind.busyError()
	case c.Txn != nil:
		_, err = s.catalogOf(c.Txn)
	case len(runs) == 0: // Otherwise the store may be locked for long.
		err = s.LoadLibraries()
	}
	if err != nil {
		return err
	}
	w, stats := c.Reply, s.Stats()
	w.Map(2)
	w.Text("running_script")
	if i := slices.IndexFunc(runs, func(run *slowRun) bool { return run.kind == function }); i >= 0 {
		w.Map(3)
		writeTexts(w, "name", runs[i].name, "command")
		w.Texts(runs[i].command...)
		w.Text("duration_ms")
		w.Int(time.Since(runs[i].started).Milliseconds())
	} else {
		w.Null()
	}
	w.Text("engines")
	w.Map(1)
	w.Text(engineName)
	w.Map(2)
	w.Text("libraries_count")
	w.Count(stats.Libraries)
	w.Text("functions_count")
	w.Count(stats.Functions)
	return nil
}
