// Package cases reads, records and replays the text cases in testdata.
// tests/README.md describes their format.
package cases

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"cairn/tests/internal/wire"
)

// File is a parsed case file.
type File struct {
	Path  string
	Cases []*Case
	lines []line
}

// line is a step, or else text that the recorder copies as it is.
type line struct {
	step *Step
	text string
}

// Case is a sequence of steps that starts on an empty server.
type Case struct {
	Name     string
	Steps    []*Step
	plain    bool // never wrapped in MULTI or a script
	noEvents bool // no listener is connected
}

// Step is a command or a directive, with what is expected of it.
type Step struct {
	Line   int
	Source string // as its author wrote it, without the reply

	words      []word
	rule       wire.Rule
	conn       string // the name of the connection
	save       string // the variable that takes the reply
	repeat     int
	send       bool // no reply is read
	blocks     bool // the server is to report one more blocked client
	eventually bool // the reply depends on background work
	differs    bool // the expectations are written by hand

	// replies and events are by mode name. A mode that is absent derives them from its parent.
	replies map[string]wire.Value
	events  map[string]string
}

// Load parses the file at path.
func Load(path string) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path}
	for i, source := range strings.Split(strings.TrimRight(string(text), "\n"), "\n") {
		if err := f.parseLine(i+1, source); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return f, nil
}

func (f *File) parseLine(number int, source string) error {
	trimmed := strings.TrimSpace(source)
	switch {
	case trimmed == "" || trimmed[0] == '#':
		f.lines = append(f.lines, line{text: source})
		return nil
	case strings.HasPrefix(source, "== "):
		f.lines = append(f.lines, line{text: source})
		return f.addCase(source[len("== "):])
	case len(f.Cases) == 0:
		return errors.New("a case must begin with `== name`")
	}
	c, previous := f.Cases[len(f.Cases)-1], f.lines[len(f.lines)-1]
	if source[0] == ' ' || source[0] == '\t' {
		if previous.step == nil {
			return errors.New("an indented line must follow a command")
		}
		return previous.step.parseExpectation(trimmed)
	}
	step, err := parseStep(number, trimmed)
	if err != nil {
		return err
	}
	c.Steps, f.lines = append(c.Steps, step), append(f.lines, line{step: step})
	return nil
}

func (f *File) addCase(heading string) error {
	c := &Case{}
	var name []string
	for field := range strings.FieldsSeq(heading) {
		switch {
		case field == "@plain":
			c.plain = true
		case field == "@noevents":
			c.noEvents = true
		case field[0] == '@':
			return fmt.Errorf("unknown mark %s for a case", field)
		default:
			name = append(name, field)
		}
	}
	c.Name = strings.Join(name, " ")
	f.Cases = append(f.Cases, c)
	return nil
}

func parseStep(number int, text string) (*Step, error) {
	words, reply, err := splitWords(text)
	if err != nil {
		return nil, err
	}
	s := &Step{
		Line: number, Source: strings.TrimSpace(strings.TrimSuffix(text, reply)),
		replies: map[string]wire.Value{}, events: map[string]string{},
	}
	for ; len(words) > 0 && !words[0].quoted && words[0].text[0] == '@'; words = words[1:] {
		if err := s.parseMark(words[0].text); err != nil {
			return nil, err
		}
	}
	if s.words = words; len(words) == 0 {
		return nil, errors.New("no command")
	}
	if reply != "" {
		s.replies[Modes[0].Name], err = wire.Parse(strings.TrimPrefix(reply, arrow))
	}
	return s, err
}

func (s *Step) parseMark(mark string) (err error) {
	switch name, value, _ := strings.Cut(mark, "="); name {
	case "@differs":
		s.differs = true
	case "@eventually":
		s.eventually = true
	case "@on":
		s.conn = value
	case "@save":
		s.save = value
	case "@repeat":
		s.repeat, err = strconv.Atoi(value)
	case "@send":
		s.send = true
	case "@blocks":
		s.send, s.blocks = true, true
	default:
		err = s.rule.ParseMark(mark)
	}
	return err
}

// parseExpectation reads `MODE: reply`, `events: list` or `MODE events: list`.
func (s *Step) parseExpectation(text string) (err error) {
	label, value, _ := strings.Cut(text, ":")
	mode, isEvents := strings.CutSuffix(label, "events")
	if mode = strings.TrimSpace(mode); mode == "" {
		mode = Modes[0].Name
	}
	switch {
	case !slices.ContainsFunc(Modes, func(m *Mode) bool { return m.Name == mode }):
		err = fmt.Errorf("unknown label %q (commands are not indented)", label)
	case isEvents:
		s.events[mode] = strings.TrimSpace(value)
	default:
		s.replies[mode], err = wire.Parse(value)
	}
	return err
}

// Command returns the step's first word and its second, if any, in lower case.
func (s *Step) Command() (name, subcommand string) {
	if len(s.words) > 1 {
		subcommand = strings.ToLower(s.words[1].text)
	}
	return strings.ToLower(s.words[0].text), subcommand
}

// String returns the text of the file with its current expectations.
func (f *File) String() string {
	var out strings.Builder
	for _, l := range f.lines {
		if l.step != nil {
			l.step.format(&out)
		} else {
			fmt.Fprintln(&out, l.text)
		}
	}
	return out.String()
}

func (s *Step) format(out *strings.Builder) {
	root := Modes[0].Name
	if reply, ok := s.replies[root]; ok {
		fmt.Fprintln(out, s.Source, arrow, reply)
	} else {
		fmt.Fprintln(out, s.Source)
	}
	if events, ok := s.events[root]; ok {
		fmt.Fprintf(out, "  events: %s\n", events)
	}
	for _, mode := range Modes[1:] {
		if reply, ok := s.replies[mode.Name]; ok {
			fmt.Fprintf(out, "  %s: %s\n", mode.Name, reply)
		}
		if events, ok := s.events[mode.Name]; ok {
			fmt.Fprintf(out, "  %s events: %s\n", mode.Name, events)
		}
	}
}
