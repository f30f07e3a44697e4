package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Table is the set of commands that a server knows. It is filled at start-up
// and only read afterwards.
type Table struct {
	specs  []*Spec
	byName map[string]*Spec // top-level commands, by the name that calls them
}

// family is the commands of one group of Redis's documentation.
type family struct {
	group string
	specs []Spec
}

var builtin []family

// register adds data commands to every table. Each family's file calls it from init.
func register(group string, specs []Spec) { builtin = append(builtin, family{group, specs}) }

// NewTable returns a table of the commands in this package.
func NewTable() *Table {
	t := &Table{byName: map[string]*Spec{}}
	for _, f := range builtin {
		t.Add(f.group, f.specs)
	}
	return t
}

// Add adds commands of one group. The parent of a subcommand, and its HELP, are
// made when first needed, so several packages may add to one parent.
func (t *Table) Add(group string, specs []Spec) {
	for _, spec := range specs {
		t.add(group, spec)
	}
}

func (t *Table) add(group string, row Spec) *Spec {
	if t.Named(row.Name) != nil {
		panic("command: " + row.Name + " is added twice")
	}
	spec := &row
	if parent, child, isSub := strings.Cut(row.Name, "|"); isSub {
		if spec.Parent = t.byName[parent]; spec.Parent == nil {
			spec.Parent = t.add(group, Spec{Name: parent, Arity: -2, Summary: "Holds the " + strings.ToUpper(parent) + " subcommands."})
		}
		spec.Parent.Subcommands = append(spec.Parent.Subcommands, spec)
		if child != "help" && t.Named(parent+"|help") == nil {
			t.add(group, Spec{Name: parent + "|help", Arity: 2, Flags: Loading | Stale | NoTxn | Repeatable | spec.Parent.Flags&(Admin|NoScript),
				Categories: row.Categories & CatConnection, Summary: "Lists the subcommands.", Run: help})
		}
	} else {
		t.byName[row.Name] = spec
	}
	spec.Group, spec.Index = group, len(t.specs)
	if spec.Run != nil {
		spec.Categories |= spec.impliedCategories()
	} else {
		spec.Categories |= CatSlow
	}
	if slices.ContainsFunc(spec.Keys, func(k KeySpec) bool { return k.Movable() }) {
		spec.Flags |= movableKeys
	}
	t.specs = append(t.specs, spec)
	return spec
}

// All returns every command and subcommand, in the order of their Index.
func (t *Table) All() []*Spec { return t.specs }

// Callable returns the top-level commands that have not been renamed away.
func (t *Table) Callable() []*Spec {
	return slices.SortedFunc(maps.Values(t.byName), func(a, b *Spec) int { return a.Index - b.Index })
}

// Named returns the command or "parent|child" with that name in any letter
// case, or nil.
func (t *Table) Named(name string) *Spec {
	parent, child, isSub := strings.Cut(name, "|")
	spec := t.byName[strings.ToLower(parent)]
	if spec == nil || !isSub {
		return spec
	}
	return spec.subcommand([]byte(child))
}

// Rename makes a top-level command answer to another name only, or to none if
// that is empty.
func (t *Table) Rename(name, to string) error {
	name, to = strings.ToLower(name), strings.ToLower(to)
	spec := t.byName[name]
	if spec == nil && OnlyInRedis(name) {
		return nil
	}
	if spec == nil {
		return fmt.Errorf("there is no command %q to rename", name)
	}
	if t.byName[to] != nil {
		return fmt.Errorf("cannot rename %s: the new name is taken", name)
	}
	if delete(t.byName, name); to != "" {
		t.byName[to] = spec
	}
	return nil
}

// Find returns the command that a request calls. With an error for a wrong
// number of arguments it returns the command too.
func (t *Table) Find(args [][]byte) (*Spec, error) {
	var room [64]byte
	spec := t.byName[string(appendLower(room[:0], args[0][:min(len(args[0]), maxQuotedBytes+1)]))]
	if spec == nil {
		return nil, unknownCommand(args)
	}
	if len(spec.Subcommands) > 0 && len(args) > 1 {
		sub := spec.subcommand(args[1])
		if spec.Run != nil && spec.Arity < -1 && (sub == nil || !sub.Accepts(len(args))) {
			return spec, nil // a parent that takes arguments answers for itself, after the guards
		}
		if sub == nil {
			return nil, Errorf("unknown subcommand '%s'. Try %s HELP.", Excerpt(args[1]), strings.ToUpper(string(args[0])))
		}
		spec = sub
	}
	if !spec.Accepts(len(args)) {
		return spec, spec.ArityError()
	}
	return spec, nil
}

func (s *Spec) subcommand(name []byte) *Spec {
	for _, sub := range s.Subcommands {
		if Is(name, sub.Name[len(s.Name)+1:]) {
			return sub
		}
	}
	return nil
}

func unknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return Errorf("unknown command '%s'", Excerpt(args[0]))
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if len(quoted) >= maxQuotedBytes {
			break
		}
		arg = Excerpt(arg)
		quoted = fmt.Appendf(quoted, "'%s' ", arg[:min(len(arg), maxQuotedBytes-len(quoted))])
	}
	return Errorf("unknown command '%s', with args beginning with: %s", Excerpt(args[0]), quoted)
}

func help(c *Call) error {
	parent := c.Spec.Parent
	subcommands := slices.SortedFunc(slices.Values(parent.Subcommands), func(a, b *Spec) int { return strings.Compare(a.Name, b.Name) })
	c.Reply.Array(1 + 2*len(subcommands))
	c.Reply.Status(strings.ToUpper(parent.Name) + " <subcommand> [<arg> ...] takes these subcommands:")
	for _, sub := range subcommands {
		c.Reply.Status(strings.ToUpper(sub.Name[len(parent.Name)+1:]))
		c.Reply.Status("    " + sub.Summary)
	}
	return nil
}
