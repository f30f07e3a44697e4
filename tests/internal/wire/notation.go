package wire

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	words = map[Kind]string{NilBulk: "nil", NilArray: "nilarray", Null: "null", Closed: "closed"}
	// prefixes introduce the scalars other than integers and bulk strings.
	prefixes = map[Kind]string{
		Status: "+", Error: "-", Double: ",", Boolean: "#", BigNumber: "(", Verbatim: "=", Digest: "sha256:",
	}
	brackets = map[Kind][2]string{
		Array: {"[", "]"}, Map: {"{", "}"}, Set: {"~[", "]"}, Push: {">[", "]"}, Attribute: {"|{", "}"},
	}

	plainText = regexp.MustCompile(`^[\w.+/:*-]+$`)
	integer   = regexp.MustCompile(`^-?\d+`)
)

// String writes v on one line, in the notation that tests/README.md describes.
func (v Value) String() string {
	switch {
	case v.IsAggregate():
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.String()
		}
		return brackets[v.Kind][0] + strings.Join(items, " ") + brackets[v.Kind][1]
	case v.Kind == Integer:
		return v.Text
	case v.Kind == Bulk:
		return Quote(v.Text)
	case v.Kind == Error:
		return "-" + Quote(v.Text)
	case words[v.Kind] != "":
		return words[v.Kind]
	default:
		return prefixes[v.Kind] + Word(v.Text)
	}
}

// Parse is the inverse of [Value.String].
func Parse(text string) (Value, error) {
	v, rest, err := parseValue(strings.TrimSpace(text))
	if err == nil && rest != "" {
		err = fmt.Errorf("unexpected %q after the reply", rest)
	}
	return v, err
}

func parseValue(text string) (v Value, rest string, err error) {
	if digits := integer.FindString(text); digits != "" {
		return Value{Kind: Integer, Text: digits}, text[len(digits):], nil
	}
	for kind, pair := range brackets {
		if rest, ok := strings.CutPrefix(text, pair[0]); ok {
			return parseItems(kind, rest, pair[1])
		}
	}
	for kind, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			v.Kind = kind
			v.Text, rest, err = cutText(rest)
			return v, rest, err
		}
	}
	word, rest, err := cutText(text)
	if strings.HasPrefix(text, `"`) {
		return Value{Kind: Bulk, Text: word}, rest, err
	}
	for kind, name := range words {
		if word == name {
			return Value{Kind: kind}, rest, nil
		}
	}
	return v, "", fmt.Errorf("no reply at %q", text)
}

func parseItems(kind Kind, text, closer string) (Value, string, error) {
	v := Value{Kind: kind}
	for {
		text = strings.TrimLeft(text, " ")
		if rest, ok := strings.CutPrefix(text, closer); ok {
			return v, rest, nil
		}
		item, rest, err := parseValue(text)
		if err != nil {
			return v, "", err
		}
		v.Items, text = append(v.Items, item), rest
	}
}

func cutText(text string) (word, rest string, err error) {
	if strings.HasPrefix(text, `"`) {
		return CutQuoted(text)
	}
	end := strings.IndexAny(text+" ", " ]}")
	return text[:end], text[end:], nil
}

const escapeLetters, escapedBytes = "nrtba", "\n\r\t\b\a"

// Quote writes any bytes as printable ASCII in double quotes, as redis-cli reads them.
func Quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		switch i := strings.IndexByte(escapedBytes, c); {
		case i >= 0:
			quoted = append(quoted, '\\', escapeLetters[i])
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// Word is [Quote] for text that needs quotes, and the text itself otherwise.
func Word(text string) string {
	if plainText.MatchString(text) {
		return text
	}
	return Quote(text)
}

// CutQuoted reads the single- or double-quoted string at the start of text by redis-cli's rules.
func CutQuoted(text string) (unquoted, rest string, err error) {
	quote := text[0]
	var out []byte
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == quote {
			return string(out), text[i+1:], nil
		}
		if c == '\\' && i+1 < len(text) && (quote == '"' || text[i+1] == quote) {
			i++
			c = text[i]
			if letter := strings.IndexByte(escapeLetters, c); letter >= 0 {
				c = escapedBytes[letter]
			} else if c == 'x' && i+2 < len(text) {
				if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
					c, i = byte(n), i+2
				}
			}
		}
		out = append(out, c)
	}
	return "", "", errors.New("unbalanced quotes")
}
