package stdlib

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/pattern"
	"cairn/server/script/vm"
)

// A search is a pattern at work on a subject, with its latest match.
type search struct {
	pattern.Matcher
	anchored   bool
	start, end int
}

// newSearch takes the subject and the pattern from the first two arguments.
func newSearch(f vm.Frame, mayAnchor bool) *search {
	s := &search{Matcher: pattern.Matcher{Subject: f.String(1), Spend: f.Spend}}
	s.Pattern, _, _ = strings.Cut(f.String(2), "\x00") // Lua 5.1 reads no further.
	if mayAnchor {
		s.Pattern, s.anchored = strings.CutPrefix(s.Pattern, "^")
	}
	return s
}

func (s *search) find(f vm.Frame, from int) bool {
	last := len(s.Subject)
	if s.anchored {
		last = from
	}
	start, end, found, err := s.Find(from, last)
	if err != nil {
		f.Errorf("%v", err)
	}
	s.start, s.end = start, end
	return found
}

// resume returns where to look after the latest match.
func (s *search) resume() int { return max(s.end, s.start+1) }

// capture returns a capture. The whole match stands in for a missing first.
func (s *search) capture(f vm.Frame, i int) lua.LValue {
	captures := s.Captures()
	switch {
	case i == 0 && len(captures) == 0:
		return substring(f, s.Subject[s.start:s.end])
	case i >= len(captures):
		f.Errorf("%v", pattern.ErrCaptureIndex)
	case captures[i].IsPosition:
		return vm.Int(captures[i].Start + 1)
	}
	return substring(f, s.Subject[captures[i].Start:captures[i].End])
}

// pushCaptures pushes all the captures, and no fewer than least.
func (s *search) pushCaptures(f vm.Frame, least int) int {
	count := max(len(s.Captures()), least)
	for i := range count {
		f.Push(s.capture(f, i))
	}
	return count
}

// startOffset reads the optional third argument of find and match.
func startOffset(f vm.Frame, subject string) int {
	return min(max(absolute(f.OptInt(3, 1), len(subject))-1, 0), len(subject))
}

func stringFind(f vm.Frame) int {
	subject, text := f.String(1), f.String(2)
	from := startOffset(f, subject)
	if visible, _, _ := strings.Cut(text, "\x00"); lua.LVAsBool(f.Arg(4)) || !strings.ContainsAny(visible, pattern.Specials) {
		i := strings.Index(subject[from:], text)
		if i < 0 {
			f.Spend(len(subject) >> 6)
			return f.Return(lua.LNil)
		}
		f.Spend(i >> 6)
		return f.Return(vm.Int(from+i+1), vm.Int(from+i+len(text)))
	}
	s := newSearch(f, true)
	if !s.find(f, from) {
		return f.Return(lua.LNil)
	}
	return f.Return(vm.Int(s.start+1), vm.Int(s.end)) + s.pushCaptures(f, 0)
}

func stringMatch(f vm.Frame) int {
	s := newSearch(f, true)
	if !s.find(f, startOffset(f, s.Subject)) {
		return f.Return(lua.LNil)
	}
	return s.pushCaptures(f, 1)
}

func stringGmatch(f vm.Frame) int {
	s, from := newSearch(f, false), 0
	return f.Return(vm.Func(func(f vm.Frame) int {
		if !s.find(f, from) {
			return 0
		}
		from = s.resume()
		return s.pushCaptures(f, 1)
	}).Value(f.Arg(1), f.Arg(2)))
}

func stringGsub(f vm.Frame) int {
	s, replacement := newSearch(f, true), f.Arg(3)
	limit := f.OptInt(4, len(s.Subject)+1)
	if s.anchored {
		limit = min(limit, 1)
	}
	if kind := replacement.Type(); !lua.LVCanConvToString(replacement) && kind != lua.LTFunction && kind != lua.LTTable {
		f.ArgError(3, "string/function/table expected")
	}
	out := f.NewBuffer()
	count, copied := 0, 0
	for from := 0; count < limit && s.find(f, from); from = s.resume() {
		out.WriteString(s.Subject[copied:s.start])
		s.replace(f, out, replacement)
		count, copied = count+1, s.end
	}
	out.WriteString(s.Subject[copied:])
	return f.Return(out.Seal(), vm.Int(count))
}

// replace writes what stands for the latest match.
func (s *search) replace(f vm.Frame, out *vm.Buffer, replacement lua.LValue) {
	var value lua.LValue
	switch replacement.Type() {
	case lua.LTTable:
		value = f.Index(replacement, s.capture(f, 0))
	case lua.LTFunction:
		args := make([]lua.LValue, max(len(s.Captures()), 1))
		for i := range args {
			args[i] = s.capture(f, i)
		}
		value = f.Call(replacement, args...)
	default:
		template, _ := vm.ToString(replacement)
		s.expand(f, out, template)
		return
	}
	text, ok := vm.ToString(value)
	if lua.LVIsFalse(value) {
		text = s.Subject[s.start:s.end]
	} else if !ok {
		f.Errorf("invalid replacement value (a %s)", value.Type())
	}
	out.WriteString(text)
}

func (s *search) expand(f vm.Frame, out *vm.Buffer, template string) {
	for {
		f.Spend(1)
		text, rest, found := strings.Cut(template, "%")
		out.WriteString(text)
		switch {
		case !found:
			return
		case rest == "":
			out.WriteString("\x00")
			return
		case rest[0] == '0':
			text = s.Subject[s.start:s.end]
		case '1' <= rest[0] && rest[0] <= '9':
			text, _ = vm.ToString(s.capture(f, int(rest[0]-'1')))
		default:
			text = rest[:1]
		}
		out.WriteString(text)
		template = rest[1:]
	}
}
