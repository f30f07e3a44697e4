// Package words splits a line into arguments by the quoting rules that Redis
// applies to inline commands, configuration files and ACL files.
package words

import (
	"encoding/hex"
	"errors"
	"strings"
)

// ErrUnbalancedQuotes reports a quote that is never closed, or a closing quote
// that is followed by anything but white space.
var ErrUnbalancedQuotes = errors.New("unbalanced quotes")

// The control characters that have a one-letter escape, and their letters.
const (
	controls       = "\n\r\t\b\a"
	controlLetters = "nrtba"
)

// Split returns the words of line, which ends at its first NUL if it has one.
//
// White space separates words. Double quotes allow the escapes \xHH, \n, \r,
// \t, \b and \a, and a backslash before any other byte stands for that byte.
// Single quotes allow only \'. A quote may open in mid-word but must end it.
//
// The words share one new buffer and do not alias line.
func Split(line []byte) ([][]byte, error) {
	s := scanner{line: line, out: make([]byte, 0, len(line))}
	var words [][]byte
	for {
		for isSpace(s.peek(0)) {
			s.pos++
		}
		if s.peek(0) == 0 {
			return words, nil
		}
		start := len(s.out)
		if err := s.word(); err != nil {
			return nil, err
		}
		words = append(words, s.out[start:len(s.out):len(s.out)])
	}
}

// SplitString is Split for strings.
func SplitString(line string) ([]string, error) {
	split, err := Split([]byte(line))
	var words []string
	for _, word := range split {
		words = append(words, string(word))
	}
	return words, err
}

// Quote returns word in double quotes and printable ASCII, in a form that Split
// reads back as that one word.
func Quote(word string) string {
	out := append(make([]byte, 0, len(word)+2), '"')
	for _, b := range []byte(word) {
		switch i := strings.IndexByte(controls, b); {
		case b == '\\' || b == '"':
			out = append(out, '\\', b)
		case i >= 0:
			out = append(out, '\\', controlLetters[i])
		case b < ' ' || b > '~':
			out = hex.AppendEncode(append(out, `\x`...), []byte{b})
		default:
			out = append(out, b)
		}
	}
	return string(append(out, '"'))
}

// Join is the inverse of SplitString. It quotes only the words that need it.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			word = Quote(word)
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }

// scanner decodes line from pos onwards into out.
type scanner struct {
	line, out []byte
	pos       int
}

// peek returns the byte that is ahead places after pos, or NUL past the end.
func (s *scanner) peek(ahead int) byte {
	if s.pos+ahead >= len(s.line) {
		return 0
	}
	return s.line[s.pos+ahead]
}

// emit outputs b in place of the next width bytes.
func (s *scanner) emit(b byte, width int) {
	s.out = append(s.out, b)
	s.pos += width
}

func (s *scanner) word() error {
	for {
		switch b := s.peek(0); b {
		case 0, ' ', '\t', '\n', '\r':
			return nil
		case '"', '\'':
			s.pos++
			return s.quoted(b)
		default:
			s.emit(b, 1)
		}
	}
}

func (s *scanner) quoted(quote byte) error {
	for {
		switch b, next := s.peek(0), s.peek(1); {
		case b == 0, b == quote && next != 0 && !isSpace(next):
			return ErrUnbalancedQuotes
		case b == quote:
			s.pos++
			return nil
		case b == '\\' && next == quote:
			s.emit(quote, 2)
		case b == '\\' && quote == '"' && next != 0:
			s.escape(next)
		default:
			s.emit(b, 1)
		}
	}
}

// escape decodes a backslash that is followed by letter.
func (s *scanner) escape(letter byte) {
	if letter == 'x' {
		var b [1]byte
		if _, err := hex.Decode(b[:], []byte{s.peek(2), s.peek(3)}); err == nil {
			s.emit(b[0], 4)
			return
		}
	}
	if i := strings.IndexByte(controlLetters, letter); i >= 0 {
		letter = controls[i]
	}
	s.emit(letter, 2)
}
