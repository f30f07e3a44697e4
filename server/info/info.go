// Package info collects the sections of the INFO reply from the features that
// know their values.
package info

import (
	"fmt"
	"slices"
	"strings"
)

// sections lists INFO's sections in order, with whether each is shown by default.
var sections = []struct {
	title     string
	byDefault bool
}{
	{"Server", true}, {"Clients", true}, {"Memory", true}, {"Persistence", true}, {"Storage", true}, {"Stats", true},
	{"Replication", true}, {"CPU", true}, {"Modules", true}, {"Commandstats", false}, {"Errorstats", true},
	{"Latencystats", false}, {"Cluster", true}, {"Keyspace", true},
}

// Section receives the fields of one section.
type Section struct {
	text     []byte
	gathered map[any]any // by Once, for the whole reply
}

// Once lets sources share something that is costly to gather. The function that
// it returns calls gather at most once for each reply.
func Once[T any](gather func() T) func(*Section) T {
	return func(s *Section) T {
		value, known := s.gathered[&gather].(T)
		if !known {
			value = gather()
			s.gathered[&gather] = value
		}
		return value
	}
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// Field adds one field. A bool is shown as 1 or 0, and a float64 to two places.
func (s *Section) Field(name string, value any) {
	switch v := value.(type) {
	case bool:
		value = map[bool]int{true: 1}[v]
	case float64:
		value = fmt.Sprintf("%.2f", v)
	}
	s.text = append(append(s.text, lineBreaks.Replace(fmt.Sprintf("%s:%v", name, value))...), '\r', '\n')
}

// Registry holds the sources of each section. They are added at start-up.
type Registry struct{ sources map[string][]func(*Section) }

// Add adds a source to the section with the given title. A source must not wait
// for the store's locks, because INFO may be running in a transaction.
func (r *Registry) Add(title string, source func(*Section)) {
	if r.sources == nil {
		r.sources = map[string][]func(*Section){}
	}
	r.sources[title] = append(r.sources[title], source)
}

// Render returns the named sections, whose names are in lower case. No names
// means "default".
func (r *Registry) Render(names []string) []byte {
	all := slices.Contains(names, "all") || slices.Contains(names, "everything")
	defaults := len(names) == 0 || slices.Contains(names, "default")
	out := Section{gathered: map[any]any{}}
	for _, section := range sections {
		if !all && (!defaults || !section.byDefault) && !slices.Contains(names, strings.ToLower(section.title)) {
			continue
		}
		if len(out.text) > 0 {
			out.text = append(out.text, '\r', '\n')
		}
		out.text = fmt.Appendf(out.text, "# %s\r\n", section.title)
		for _, source := range r.sources[section.title] {
			source(&out)
		}
	}
	return out.text
}
