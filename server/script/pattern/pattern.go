// Package pattern matches Lua's string patterns.
package pattern

import (
	"errors"
	"strings"
)

const (
	maxCaptures = 32
	// maxDepth bounds the choices that a match can go back to. Each repeated
	// or optional item and each parenthesis makes at most one.
	maxDepth = 5000
	// stepsPerReport is how much work is done between calls of Spend.
	stepsPerReport = 1024
	noMatch        = -1
)

// Specials are the bytes without which a pattern is plain text.
const Specials = "^$*+?.([%-"

// ErrCaptureIndex is the error for a reference to a capture that is not there.
var ErrCaptureIndex = errors.New("invalid capture index")

// A Capture is a part of the subject or, if IsPosition, just its Start.
type Capture struct {
	Start, End int
	IsPosition bool
	open       bool
}

// A Matcher tries one pattern on one subject. A leading ^ has no meaning to it:
// anchoring is up to the caller, who chooses where to try.
type Matcher struct {
	Subject, Pattern string
	// Spend is told of the steps taken now and then, as a match can take
	// exponential time. It may panic to stop the match.
	Spend func(steps int)

	captures []Capture
	steps    int
	depth    int
	err      error
}

// Captures returns those of the last match, until the next.
func (m *Matcher) Captures() []Capture { return m.captures }

// Find returns the first match that starts between from and last inclusive. As
// in Lua, a mistake in the pattern is reported only when the match reaches it.
func (m *Matcher) Find(from, last int) (start, end int, found bool, err error) {
	for start = from; start <= last && m.err == nil; start++ {
		m.captures = m.captures[:0]
		if end = m.match(start, 0); end == noMatch {
			continue
		}
		for _, capture := range m.captures {
			if capture.open {
				return 0, 0, false, errors.New("unfinished capture")
			}
		}
		return start, end, true, nil
	}
	return 0, 0, false, m.err
}

func (m *Matcher) fail(err error) int {
	m.err = err
	return noMatch
}

func (m *Matcher) step(n int) {
	if m.steps += n; m.steps >= stepsPerReport {
		m.Spend(m.steps)
		m.steps = 0
	}
}

// try matches the rest of the pattern as a choice that may be undone.
func (m *Matcher) try(s, p int) int {
	if m.depth == maxDepth {
		return m.fail(errors.New("pattern too complex"))
	}
	m.depth++
	end := m.match(s, p)
	m.depth--
	return end
}

// match returns where Pattern[p:] ends if it matches at Subject[s:].
func (m *Matcher) match(s, p int) int {
	for m.step(1); s != noMatch && m.err == nil; m.step(1) {
		rest := m.Pattern[p:]
		switch {
		case rest == "":
			return s
		case rest[0] == '(':
			return m.openCapture(s, p)
		case rest[0] == ')':
			return m.closeCapture(s, p)
		case rest == "$":
			if s != len(m.Subject) {
				return noMatch
			}
			return s
		case strings.HasPrefix(rest, "%b"):
			s, p = m.balanced(s, rest[2:]), p+4
		case strings.HasPrefix(rest, "%f"):
			s, p = m.frontier(s, p+2)
		case len(rest) > 1 && rest[0] == '%' && '0' <= rest[1] && rest[1] <= '9':
			s, p = m.repeated(s, int(rest[1])-'1'), p+2
		default:
			var done bool
			if s, p, done = m.item(s, p); done {
				return s
			}
		}
	}
	return noMatch
}

// item matches one class with its quantifier. If that took trying the rest of
// the pattern too, it is done.
func (m *Matcher) item(s, p int) (end, next int, done bool) {
	class := m.class(p)
	if class == "" {
		return noMatch, 0, true
	}
	next = p + len(class)
	least, most, lazy := 0, len(m.Subject)-s, false
	switch quantifier := m.Pattern[next:min(next+1, len(m.Pattern))]; quantifier {
	case "*":
	case "+":
		least = 1
	case "?":
		most = min(most, 1)
	case "-":
		lazy = true
	default:
		if !m.accepts(class, s) {
			return noMatch, 0, true
		}
		return s + 1, next, false
	}
	if next++; lazy {
		for end = m.try(s, next); end == noMatch && m.err == nil && m.accepts(class, s); end = m.try(s, next) {
			s++
		}
		return end, 0, true
	}
	count := 0
	for count < most && m.accepts(class, s+count) {
		count++
	}
	for ; count > least && m.err == nil; count-- {
		if end = m.try(s+count, next); end != noMatch {
			return end, 0, true
		}
	}
	if count < least {
		return noMatch, 0, true
	}
	return s + least, next, false
}

func (m *Matcher) accepts(class string, s int) bool {
	m.step(len(class))
	return s < len(m.Subject) && inClass(class, m.Subject[s])
}

// class returns the single-byte class at Pattern[p:], or "" if it is malformed.
func (m *Matcher) class(p int) string {
	rest := m.Pattern[p:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			m.fail(errors.New("malformed pattern (ends with '%')"))
			return ""
		}
		return rest[:2]
	case '[':
		first := len(rest) - len(strings.TrimPrefix(rest[1:], "^"))
		for i := first; i < len(rest); i++ {
			if rest[i] == '%' {
				i++
			} else if rest[i] == ']' && i > first {
				return rest[:i+1]
			}
		}
		m.fail(errors.New("malformed pattern (missing ']')"))
		return ""
	}
	return rest[:1]
}

func (m *Matcher) openCapture(s, p int) int {
	count := len(m.captures)
	if count == maxCaptures {
		return m.fail(errors.New("too many captures"))
	}
	isPosition := strings.HasPrefix(m.Pattern[p:], "()")
	if isPosition {
		p++
	}
	m.captures = append(m.captures, Capture{Start: s, End: s, IsPosition: isPosition, open: !isPosition})
	end := m.try(s, p+1)
	if end == noMatch {
		m.captures = m.captures[:count]
	}
	return end
}

func (m *Matcher) closeCapture(s, p int) int {
	for i := len(m.captures) - 1; i >= 0; i-- {
		if m.captures[i].open {
			m.captures[i].End, m.captures[i].open = s, false
			end := m.try(s, p+1)
			m.captures[i].open = end == noMatch
			return end
		}
	}
	return m.fail(errors.New("invalid pattern capture"))
}

// repeated matches the text of an earlier capture again.
func (m *Matcher) repeated(s, index int) int {
	if index < 0 || index >= len(m.captures) || m.captures[index].open {
		return m.fail(ErrCaptureIndex)
	}
	capture := m.captures[index]
	text := m.Subject[capture.Start:capture.End]
	m.step(len(text) / 16)
	if capture.IsPosition || !strings.HasPrefix(m.Subject[s:], text) {
		return noMatch
	}
	return s + len(text)
}

// balanced matches %bxy, given the pattern from x on.
func (m *Matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		return m.fail(errors.New("unbalanced pattern"))
	}
	if s == len(m.Subject) || m.Subject[s] != pair[0] {
		return noMatch
	}
	for i, open := s+1, 1; i < len(m.Subject); i++ {
		m.step(1)
		switch m.Subject[i] {
		case pair[1]:
			if open--; open == 0 {
				return i + 1
			}
		case pair[0]:
			open++
		}
	}
	return noMatch
}

// frontier matches %f[set]. The subject counts as lying between zero bytes.
func (m *Matcher) frontier(s, p int) (end, next int) {
	if !strings.HasPrefix(m.Pattern[p:], "[") {
		return m.fail(errors.New("missing '[' after '%f' in pattern")), 0
	}
	set := m.class(p)
	var before, after byte
	if s > 0 {
		before = m.Subject[s-1]
	}
	if s < len(m.Subject) {
		after = m.Subject[s]
	}
	m.step(len(set))
	if set == "" || inClass(set, before) || !inClass(set, after) {
		return noMatch, 0
	}
	return s, p + len(set)
}
