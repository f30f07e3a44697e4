package syntax

import (
	"fmt"
	"strconv"
	"strings"
)

// A token's kind is one of these, or the text of its keyword or operator.
const (
	kindName   = "<name>"
	kindNumber = "<number>"
	kindString = "<string>"
	kindEOF    = "<eof>"
)

// maxTokens bounds a chunk's syntax tree, which takes hundreds of bytes for each.
const maxTokens = 500_000

var keywords = map[string]bool{
	"and": true, "break": true, "do": true, "else": true, "elseif": true, "end": true,
	"false": true, "for": true, "function": true, "if": true, "in": true, "local": true,
	"nil": true, "not": true, "or": true, "repeat": true, "return": true, "then": true,
	"true": true, "until": true, "while": true,
}

var longOperators = []string{"...", "..", "==", "~=", "<=", ">="}

type token struct {
	kind  string
	text  string // as error messages quote it
	value string // of a string or a number
}

// A lexer is a position in the source. Copying it allows looking ahead.
type lexer struct {
	source string
	offset int
	line   int
	tokens int
}

func (l *lexer) fail(message, near string) {
	panic(&Error{Line: l.line, Message: fmt.Sprintf("%s near '%s'", message, near)})
}

func (l *lexer) rest() string { return l.source[l.offset:] }

// newline consumes one line break, in any of its four spellings.
func (l *lexer) newline() bool {
	rest := l.rest()
	switch {
	case strings.HasPrefix(rest, "\r\n"), strings.HasPrefix(rest, "\n\r"):
		l.offset += 2
	case strings.HasPrefix(rest, "\n"), strings.HasPrefix(rest, "\r"):
		l.offset++
	default:
		return false
	}
	l.line++
	return true
}

func (l *lexer) skipSpace() {
	for l.offset < len(l.source) {
		switch {
		case l.newline():
		case strings.IndexByte(Spaces, l.source[l.offset]) >= 0:
			l.offset++
		case strings.HasPrefix(l.rest(), "--"):
			l.offset += 2
			if _, ok := l.longBracket("comment"); !ok {
				l.offset = span(l.source, l.offset, func(c byte) bool { return c != '\n' && c != '\r' })
			}
		default:
			return
		}
	}
}

func (l *lexer) scan() token {
	l.skipSpace()
	if l.tokens++; l.tokens > maxTokens {
		panic(&Error{Line: l.line, Message: fmt.Sprintf("chunk has more than %d tokens", maxTokens)})
	}
	start, rest := l.offset, l.rest()
	if rest == "" {
		return token{kind: kindEOF, text: kindEOF}
	}
	switch c := rest[0]; {
	case isLetter(c):
		l.offset = span(l.source, start, isNameByte)
		word := l.source[start:l.offset]
		if keywords[word] {
			return token{kind: word, text: word}
		}
		return token{kind: kindName, text: word}
	case isDigit(c), c == '.' && len(rest) > 1 && isDigit(rest[1]):
		return l.number()
	case c == '"', c == '\'':
		return l.quoted(c)
	case c == '[':
		if value, ok := l.longBracket("string"); ok {
			return token{kind: kindString, text: l.source[start:l.offset], value: value}
		}
		if end := span(rest, 1, isEquals); end > 1 {
			l.fail("invalid long string delimiter", rest[:end])
		}
	case c < ' ' || c == 0x7f:
		l.offset++
		return token{kind: rest[:1], text: fmt.Sprintf("char(%d)", c)}
	}
	operator := rest[:1]
	for _, long := range longOperators {
		if strings.HasPrefix(rest, long) {
			operator = long
			break
		}
	}
	l.offset += len(operator)
	return token{kind: operator, text: operator}
}

func isEquals(c byte) bool { return c == '=' }

func (l *lexer) number() token {
	rest := l.rest()
	end := span(rest, 0, func(c byte) bool { return isDigit(c) || c == '.' })
	if end+1 < len(rest) && rest[end]|0x20 == 'e' && (rest[end+1] == '+' || rest[end+1] == '-') {
		end += 2
	}
	text := rest[:span(rest, end, isNameByte)]
	l.offset += len(text)
	n, ok := ParseNumber(text)
	if !ok {
		l.fail("malformed number", text)
	}
	// The compiler parses the value again, and misreads every form but this.
	return token{kind: kindNumber, text: text, value: strconv.FormatFloat(n, 'e', -1, 64)}
}

func (l *lexer) quoted(quote byte) token {
	text := []byte{quote}
	for l.offset++; l.offset < len(l.source); {
		c := l.source[l.offset]
		l.offset++
		switch c {
		case quote:
			whole := string(append(text, quote))
			return token{kind: kindString, text: whole, value: whole[1:len(text)]}
		case '\n', '\r':
			l.fail("unfinished string", string(text))
		case '\\':
			text = l.escape(text)
		default:
			text = append(text, c)
		}
	}
	l.fail("unfinished string", kindEOF)
	return token{}
}

// escape appends to text what follows a backslash.
func (l *lexer) escape(text []byte) []byte {
	rest := l.rest()
	if rest == "" {
		return text
	}
	if l.newline() {
		return append(text, '\n')
	}
	if digits := span(rest[:min(3, len(rest))], 0, isDigit); digits > 0 {
		code, err := strconv.ParseUint(rest[:digits], 10, 8)
		if err != nil {
			l.fail("escape sequence too large", string(text))
		}
		l.offset += digits
		return append(text, byte(code))
	}
	l.offset++
	if i := strings.IndexByte("abfnrtv", rest[0]); i >= 0 {
		return append(text, "\a\b\f\n\r\t\v"[i])
	}
	return append(text, rest[0])
}

// longBracket reads [==[ ... ]==] if it starts here.
func (l *lexer) longBracket(what string) (string, bool) {
	rest := l.rest()
	end := span(rest, 1, isEquals)
	if end >= len(rest) || rest[0] != '[' || rest[end] != '[' {
		return "", false
	}
	closer := "]" + rest[1:end] + "]"
	l.offset += end + 1
	l.newline()
	var text []byte
	for !strings.HasPrefix(l.rest(), closer) {
		switch {
		case l.offset == len(l.source):
			l.fail("unfinished long "+what, kindEOF)
		case closer == "]]" && strings.HasPrefix(l.rest(), "[["):
			l.fail("nesting of [[...]] is deprecated", "[")
		case l.newline():
			text = append(text, '\n')
		default:
			text = append(text, l.source[l.offset])
			l.offset++
		}
	}
	l.offset += len(closer)
	return string(text), true
}
