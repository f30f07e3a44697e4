package words

import (
	"errors"
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		"":                     nil,
		" \t\r\n":              nil,
		"set  k\tv\r\n":        {"set", "k", "v"},
		`"a b" '' ""`:          {"a b", "", ""},
		`"\x41\xzz\n\q\"\\"`:   {"Axzz\nq\"\\"},
		`'it\'s \n "x"'`:       {`it's \n "x"`},
		`pre"fix 1" back\nope`: {"prefix 1", `back\nope`},
		"\va\vb":               {"a\vb"},
		"a\x00b":               {"a"},
	} {
		if got, err := SplitString(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("SplitString(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestSplitRefusesUnbalancedQuotes(t *testing.T) {
	for _, line := range []string{`"a`, `'a`, `"a"b`, `'a''b'`, `"a\"`, `"a\`, "\"a\x00\""} {
		if _, err := SplitString(line); !errors.Is(err, ErrUnbalancedQuotes) {
			t.Errorf("SplitString(%q): error %v, want %v", line, err, ErrUnbalancedQuotes)
		}
	}
}

func FuzzJoinRoundTrips(f *testing.F) {
	f.Add(`set "a\x00b" 'c d' e\f`)
	f.Add("\xff\v\"'\n")
	f.Fuzz(func(t *testing.T, line string) {
		want, _ := SplitString(line)
		want = append(want, line)
		if got, err := SplitString(Join(want)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q came back as %q, %v", want, got, err)
		}
	})
}
