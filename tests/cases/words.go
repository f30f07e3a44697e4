package cases

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"cairn/tests/internal/wire"
)

// arrow separates a command from its reply.
const arrow = "=>"

var (
	rangeOpener = regexp.MustCompile(`^\[(\d+)\.\.(\d+)$`)
	variable    = regexp.MustCompile(`^\$\{(\w+)\}$`)
	counter     = regexp.MustCompile(`#+`)
)

// word is an argument as written. Quoting turns off ranges, counters and variables.
type word struct {
	text   string
	quoted bool
}

// splitWords splits a line at spaces and returns what remains from the arrow on.
func splitWords(text string) (words []word, reply string, err error) {
	for {
		text = strings.TrimLeft(text, " ")
		bare, rest, _ := strings.Cut(text, " ")
		switch {
		case text == "" || bare == arrow:
			return words, text, nil
		case text[0] == '"' || text[0] == '\'':
			var unquoted string
			if unquoted, text, err = cutRepeated(text); err != nil {
				return nil, "", err
			}
			words = append(words, word{unquoted, true})
		default:
			words, text = append(words, word{text: bare}), rest
		}
	}
}

// cutRepeated reads a quoted string and the `*count` that may follow it.
func cutRepeated(text string) (unquoted, rest string, err error) {
	if unquoted, rest, err = wire.CutQuoted(text); err != nil {
		return "", "", err
	}
	suffix := rest[:strings.IndexAny(rest+" ", " ]")]
	if suffix == "" {
		return unquoted, rest, nil
	}
	count, err := strconv.ParseUint(strings.TrimPrefix(suffix, "*"), 10, 31)
	if err != nil || suffix[0] != '*' {
		return "", "", fmt.Errorf("unexpected %q after a closing quote", suffix)
	}
	return strings.Repeat(unquoted, int(count)), rest[len(suffix):], nil
}

// expand turns words into arguments, unrolling ranges and filling in variables.
func expand(words []word, variables map[string]string) ([]string, error) {
	var args []string
	for len(words) > 0 {
		w := words[0]
		words = words[1:]
		if w.quoted {
			args = append(args, w.text)
		} else if bounds := rangeOpener.FindStringSubmatch(w.text); bounds != nil {
			body, rest, err := cutRangeBody(words)
			if err != nil {
				return nil, err
			}
			first, _ := strconv.Atoi(bounds[1])
			last, _ := strconv.Atoi(bounds[2])
			for n := first; n <= last; n++ {
				for _, w := range numbered(body, n) {
					args = append(args, w.text)
				}
			}
			words = rest
		} else if name := variable.FindStringSubmatch(w.text); name != nil {
			value, ok := variables[name[1]]
			if !ok {
				return nil, fmt.Errorf("nothing was saved as %s", name[1])
			}
			args = append(args, value)
		} else {
			args = append(args, w.text)
		}
	}
	return args, nil
}

func cutRangeBody(words []word) (body, rest []word, err error) {
	for i, w := range words {
		if last, closes := strings.CutSuffix(w.text, "]"); closes && !w.quoted {
			if last != "" {
				body = append(body, word{text: last})
			}
			return body, words[i+1:], nil
		}
		body = append(body, w)
	}
	return nil, nil, errors.New("a range has no closing ]")
}

// numbered replaces each run of # with n, padded with zeros to the length of the run.
func numbered(words []word, n int) []word {
	out := make([]word, len(words))
	for i, w := range words {
		if !w.quoted {
			w.text = counter.ReplaceAllStringFunc(w.text, func(run string) string {
				return fmt.Sprintf("%0*d", len(run), n)
			})
		}
		out[i] = w
	}
	return out
}
