package glob

import (
	"bytes"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	long := strings.Repeat("a", 100_000)
	for _, tc := range []struct {
		pattern, s  string
		exact, fold bool
	}{
		{"", "", true, true},
		{"*", "", true, true},
		{"**", "", false, false},
		{"a**", "a", true, true},
		{"h?llo", "hEllo", true, true},
		{"h*o", "HELLO", false, true},
		{"*ab*ab", "abab", true, true},
		{"*ab*ab", "ab", false, false},
		{"[c-a]", "b", true, true},
		{"[a-c]", "B", false, true},
		{"[^a]", "a", false, false},
		{"[*]", "*", true, true},
		{"[]", "]", false, false},
		{"[^", "x", true, true},
		{"[ab", "b", true, true},
		{"[a-]", "^", true, true},
		{`[\]]`, "]", true, true},
		{`[\a]`, "A", false, false},
		{"[a-\xff]", "\x01", true, true},
		{`\*`, "a", false, false},
		{`a\`, `a\`, true, true},
		{strings.Repeat("a*", 50) + "b", long, false, false},
		{strings.Repeat("*?", maxStars) + "*", long, true, true},
		{strings.Repeat("*?", maxStars+1), long, false, false},
	} {
		pattern, s := []byte(tc.pattern), []byte(tc.s)
		if exact, fold := Match(pattern, s), MatchFold(pattern, s); exact != tc.exact || fold != tc.fold {
			t.Errorf("%.20q on %.20q: Match %v, MatchFold %v; want %v, %v", pattern, s, exact, fold, tc.exact, tc.fold)
		}
	}
}

func TestLiteralPrefix(t *testing.T) {
	for _, tc := range []struct {
		pattern, prefix string
		whole           bool
	}{
		{"", "", true},
		{"cart:*", "cart:", false},
		{"a[b]", "a", false},
		{`a\*b?`, "a*b", false},
		{`a\[b\`, `a[b\`, true},
	} {
		pattern := []byte(tc.pattern)
		if prefix, whole := LiteralPrefix(pattern); string(prefix) != tc.prefix || whole != tc.whole || string(pattern) != tc.pattern {
			t.Errorf("LiteralPrefix(%q) = %q, %v, leaving %q", tc.pattern, prefix, whole, pattern)
		}
	}
}

// backtrack tries every length for every star.
func backtrack(pattern, s []byte) bool {
	switch {
	case len(pattern) == 0:
		return len(s) == 0
	case pattern[0] == '*':
		return backtrack(pattern[1:], s) || len(s) > 0 && backtrack(pattern, s[1:])
	case len(s) == 0:
		return false
	}
	size, ok := matcher{}.element(pattern, s[0])
	return ok && backtrack(pattern[size:], s[1:])
}

func FuzzMatch(f *testing.F) {
	f.Add([]byte(`a*[^b-d]?*\*c`), []byte("axyz*c"))
	f.Add([]byte("*ab*b"), []byte("aabab"))
	f.Fuzz(func(t *testing.T, pattern, s []byte) {
		if len(s) == 0 || len(pattern)+len(s) > 24 {
			t.Skip()
		}
		matched := Match(pattern, s)
		if matched != backtrack(pattern, s) {
			t.Fatalf("Match(%q, %q) = %v", pattern, s, matched)
		}
		prefix, whole := LiteralPrefix(pattern)
		if matched && !bytes.HasPrefix(s, prefix) || whole && matched != bytes.Equal(s, prefix) {
			t.Fatalf("LiteralPrefix(%q) = %q, %v, but Match(%q) = %v", pattern, prefix, whole, s, matched)
		}
	})
}
