package admin

import (
	"slices"
	"strings"

	"cairn/encoding/glob"
	"cairn/encoding/number"
	"cairn/server/command"
	"cairn/server/resp"
)

func (a *Admin) introspectionCommands() []command.Spec {
	spec := func(name string, arity int, run command.Handler, summary string) command.Spec {
		return command.Spec{Name: name, Arity: arity, Flags: anytime | pure, Categories: command.CatConnection, Run: run, Summary: summary}
	}
	return []command.Spec{
		spec("command", -1, a.commandInfo, "Describes every command."),
		spec("command|count", 2, a.commandCount, "Counts the commands."),
		spec("command|info", -2, a.commandInfo, "Describes commands."),
		spec("command|docs", -2, a.commandDocs, "Says what commands do."),
		spec("command|list", -2, a.commandList, "Lists the names of commands."),
		spec("command|getkeys", -3, a.commandKeys, "Returns the keys in a request."),
		spec("command|getkeysandflags", -3, a.commandKeys, "Returns the keys in a request, and what it does with them."),
	}
}

// namedCommands returns the commands that the arguments name, nil for unknown
// ones, or else all top-level commands.
func (a *Admin) namedCommands(c *command.Call) (specs []*command.Spec) {
	if len(c.Args) <= 2 {
		return a.Dispatcher.Table.Callable()
	}
	for _, name := range c.Args[2:] {
		specs = append(specs, a.Dispatcher.Table.Named(string(name)))
	}
	return specs
}

func (a *Admin) commandCount(c *command.Call) error {
	c.Reply.Count(len(a.Dispatcher.Table.Callable()))
	return nil
}

func (a *Admin) commandInfo(c *command.Call) error {
	specs := a.namedCommands(c)
	c.Reply.Array(len(specs))
	for _, spec := range specs {
		writeCommand(c.Reply, spec)
	}
	return nil
}

func writeCommand(w *resp.Writer, spec *command.Spec) {
	if spec == nil {
		w.Null()
		return
	}
	w.Array(10)
	w.Text(spec.Name)
	w.Count(spec.Arity)
	writeStatuses(w, "", spec.Flags.Names())
	for _, n := range legacyKeyRange(spec.Keys) {
		w.Count(n)
	}
	writeStatuses(w, "@", spec.Categories.Names())
	w.Set(0) // tips are for cluster clients
	w.Set(len(spec.Keys))
	for _, keys := range spec.Keys {
		writeKeySpec(w, keys)
	}
	if len(spec.Subcommands) == 0 {
		w.Set(0)
	} else {
		w.Array(len(spec.Subcommands))
	}
	for _, sub := range spec.Subcommands {
		writeCommand(w, sub)
	}
}

func writeStatuses(w *resp.Writer, prefix string, names []string) {
	w.Set(len(names))
	for _, name := range names {
		w.Status(prefix + name)
	}
}

// legacyKeyRange returns the first key, last key and step that clients read
// before there were key specifications. They cover the keys at fixed places.
func legacyKeyRange(specs []command.KeySpec) (span [3]int) {
	for _, k := range specs {
		if k.Movable() {
			continue
		}
		last := k.Last
		if last >= 0 {
			last += k.Index
		}
		if span[0] == 0 {
			span = [3]int{k.Index, last, k.Step}
		} else if k.Index == span[1]+1 {
			span[1] = last
		}
	}
	return span
}

func writeKeySpec(w *resp.Writer, k command.KeySpec) {
	part := func(name, kind string, fields ...any) {
		w.Text(name)
		w.Map(2)
		w.Text("type")
		w.Text(kind)
		w.Text("spec")
		w.Fields(fields...)
	}
	w.Map(3)
	w.Text("flags")
	writeStatuses(w, "", k.Flags.Names())
	switch {
	case k.Keyword != "":
		part("begin_search", "keyword", "keyword", strings.ToUpper(k.Keyword), "startfrom", k.Index)
	case k.Index != 0:
		part("begin_search", "index", "index", k.Index)
	default:
		part("begin_search", "unknown")
		part("find_keys", "unknown")
		return
	}
	if k.Counted {
		part("find_keys", "keynum", "keynumidx", 0, "firstkey", 1, "keystep", k.Step)
	} else {
		part("find_keys", "range", "lastkey", k.Last, "keystep", k.Step, "limit", k.Limit)
	}
}

func (a *Admin) commandDocs(c *command.Call) error {
	writeDocs(c.Reply, slices.DeleteFunc(a.namedCommands(c), func(spec *command.Spec) bool { return spec == nil }))
	return nil
}

func writeDocs(w *resp.Writer, specs []*command.Spec) {
	w.Map(len(specs))
	for _, spec := range specs {
		w.Text(spec.Name)
		w.Map(2 + min(len(spec.Subcommands), 1))
		for _, text := range []string{"summary", spec.Summary, "group", spec.Group} {
			w.Text(text)
		}
		if len(spec.Subcommands) > 0 {
			w.Text("subcommands")
			writeDocs(w, spec.Subcommands)
		}
	}
}

func (a *Admin) commandList(c *command.Call) error {
	wanted := func(*command.Spec) bool { return true }
	if len(c.Args) > 2 {
		if len(c.Args) != 5 || !command.Is(c.Args[2], "filterby") {
			return command.ErrSyntax
		}
		switch value := c.Args[4]; string(c.Word(3)) {
		case "module":
			wanted = func(*command.Spec) bool { return false }
		case "aclcat":
			wanted = func(s *command.Spec) bool {
				return slices.Contains(s.Categories.Names(), strings.ToLower(string(value)))
			}
		case "pattern":
			wanted = func(s *command.Spec) bool { return glob.MatchFold(value, []byte(s.Name)) }
		default:
			return command.ErrSyntax
		}
	}
	var names []string
	for _, parent := range a.Dispatcher.Table.Callable() {
		for _, spec := range append([]*command.Spec{parent}, parent.Subcommands...) {
			if wanted(spec) {
				names = append(names, spec.Name)
			}
		}
	}
	c.Reply.Texts(names...)
	return nil
}

func (a *Admin) commandKeys(c *command.Call) error {
	args := c.Args[2:]
	spec, err := a.Dispatcher.Table.Find(args)
	switch {
	case spec == nil:
		return command.Error("ERR Invalid command specified")
	case !slices.ContainsFunc(spec.Keys, func(k command.KeySpec) bool { return k.Flags&command.NotKey == 0 }):
		return command.Error("ERR The command has no key arguments")
	case err != nil:
		return command.Error("ERR Invalid number of arguments specified for command")
	}
	refs := spec.AppendKeys(nil, args)
	if slices.ContainsFunc(spec.Keys, func(k command.KeySpec) bool { return k.Counted && !countFits(args[k.Index:]) }) {
		refs = nil
	}
	if len(refs) == 0 && !spec.Is(command.NoMandatoryKeys) {
		return command.Error("ERR Invalid arguments specified for command")
	}
	c.Reply.Array(len(refs))
	for _, ref := range refs {
		if c.Spec.Name == "command|getkeys" {
			c.Reply.Bulk(args[ref.Index])
			continue
		}
		c.Reply.Array(2)
		c.Reply.Bulk(args[ref.Index])
		writeStatuses(c.Reply, "", ref.Flags.Names())
	}
	return nil
}

// countFits reports whether args begin with a count of no more than follow it.
func countFits(args [][]byte) bool {
	count, ok := number.ParseInt(args[0])
	return ok && count > 0 && count < int64(len(args))
}
