// Package glob matches byte strings against the patterns of Redis's KEYS,
// SCAN, PSUBSCRIBE, CONFIG GET and ACL rules.
//
// A star matches any run of bytes, a question mark any one byte, and [a-c_] or
// [^a-c_] one byte inside or outside a class. A backslash makes the next byte
// literal. Every pattern is valid: an unclosed class ends with the pattern, and
// a final backslash stands for itself.
//
// The stars cut a pattern into segments of fixed width. The first is tied to
// the start of the subject and the last to its end, and taking the leftmost
// place for each one between them is never wrong, so nothing backtracks. Only
// an inner segment with a wildcard, a class or an escape can cost more than
// linear time: at worst its length times the subject's.
package glob

import "bytes"

// maxStars is the number of separate stars, not counting a final one, beyond
// which Redis lets a pattern match nothing.
const maxStars = 1000

// Match reports whether pattern matches the whole of s. As in Redis's KEYS and
// SCAN, the empty subject is matched only by the empty pattern and a lone star.
func Match(pattern, s []byte) bool {
	return matcher{}.match(pattern, s)
}

// MatchFold is Match with ASCII letters compared regardless of case.
func MatchFold(pattern, s []byte) bool {
	return matcher{foldCase: true}.match(pattern, s)
}

// LiteralPrefix returns the bytes with which every match of pattern begins, and
// whether they are its only match. The prefix is a part of pattern unless it
// had escapes to remove.
func LiteralPrefix(pattern []byte) (prefix []byte, whole bool) {
	n := literalLen(pattern)
	prefix, pattern = pattern[:n:n], pattern[n:]
	for len(pattern) > 0 {
		switch {
		case pattern[0] == '\\' && len(pattern) > 1:
			pattern = pattern[1:]
		case pattern[0] == '*', pattern[0] == '?', pattern[0] == '[':
			return prefix, false
		}
		prefix, pattern = append(prefix, pattern[0]), pattern[1:]
	}
	return prefix, true
}

// literalLen counts the leading bytes of pattern that have no special meaning.
func literalLen(pattern []byte) int {
	for i, c := range pattern {
		if c == '*' || c == '?' || c == '[' || c == '\\' {
			return i
		}
	}
	return len(pattern)
}

type matcher struct{ foldCase bool }

func (m matcher) match(pattern, s []byte) bool {
	if len(s) == 0 {
		return len(pattern) == 0 || string(pattern) == "*"
	}
	pattern, s, ok := m.consume(pattern, s)
	if !ok || len(pattern) == 0 {
		return ok && len(s) == 0
	}
	for range maxStars {
		pattern = bytes.TrimLeft(pattern, "*")
		segment, width := m.firstSegment(pattern)
		pattern = pattern[len(segment):]
		if len(pattern) == 0 {
			return width <= len(s) && m.startsWith(segment, s[len(s)-width:])
		}
		at := m.index(segment, width, s)
		if at < 0 {
			return false
		}
		s = s[at+width:]
	}
	return len(bytes.TrimLeft(pattern, "*")) == 0
}

// firstSegment returns pattern up to its first star, and how many bytes that matches.
func (m matcher) firstSegment(pattern []byte) (segment []byte, width int) {
	end := 0
	for end < len(pattern) && pattern[end] != '*' {
		size, _ := m.element(pattern[end:], 0)
		end += size
		width++
	}
	return pattern[:end], width
}

// index returns the first offset in s at which segment matches, or -1.
func (m matcher) index(segment []byte, width int, s []byte) int {
	if !m.foldCase && literalLen(segment) == len(segment) {
		return bytes.Index(s, segment)
	}
	for at := 0; at+width <= len(s); at++ {
		if m.startsWith(segment, s[at:]) {
			return at
		}
	}
	return -1
}

func (m matcher) startsWith(segment, s []byte) bool {
	_, _, ok := m.consume(segment, s)
	return ok
}

// consume matches the first segment of pattern against the start of s, and
// returns what is left of both.
func (m matcher) consume(pattern, s []byte) (patternLeft, sLeft []byte, ok bool) {
	for len(pattern) > 0 && pattern[0] != '*' {
		if len(s) == 0 {
			return nil, nil, false
		}
		size, ok := m.element(pattern, s[0])
		if !ok {
			return nil, nil, false
		}
		pattern, s = pattern[size:], s[1:]
	}
	return pattern, s, true
}

// element tests c against the first element of pattern, which is not a star,
// and returns the length of that element.
func (m matcher) element(pattern []byte, c byte) (size int, ok bool) {
	switch {
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return m.class(pattern, c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, m.fold(pattern[1]) == m.fold(c)
	default:
		return 1, m.fold(pattern[0]) == m.fold(c)
	}
}

func (m matcher) class(pattern []byte, c byte) (size int, ok bool) {
	rest, negated := bytes.CutPrefix(pattern[1:], []byte("^"))
	for len(rest) > 0 && rest[0] != ']' {
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			// Redis does not fold the case of an escaped member.
			ok = ok || rest[1] == c
			rest = rest[2:]
		case len(rest) > 2 && rest[1] == '-':
			ok = ok || m.between(rest[0], rest[2], c)
			rest = rest[3:]
		default:
			ok = ok || m.fold(rest[0]) == m.fold(c)
			rest = rest[1:]
		}
	}
	return min(len(pattern)-len(rest)+1, len(pattern)), ok != negated
}

// between orders bytes as signed values, as Redis does on x86-64.
func (m matcher) between(lo, hi, c byte) bool {
	if int8(lo) > int8(hi) {
		lo, hi = hi, lo
	}
	return int8(m.fold(lo)) <= int8(m.fold(c)) && int8(m.fold(c)) <= int8(m.fold(hi))
}

func (m matcher) fold(c byte) byte {
	if m.foldCase && 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
