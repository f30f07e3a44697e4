package wire

import "testing"

func mustParse(t *testing.T, text string) Value {
	t.Helper()
	v, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// A rule that matched too much would make the other tests pass in silence.
func TestRuleMatch(t *testing.T) {
	for _, test := range []struct {
		mark, a, b string
		want       bool
	}{
		{"", `nil`, `nilarray`, false},
		{"", `1`, `"1"`, false},
		{"", `"1.0"`, `"1"`, false},
		{"", `[1 2]`, `[2 1]`, false},
		{"@unordered", `[1 2]`, `[2 1]`, true},
		{"@unordered", `[1 1 2]`, `[1 2 2]`, false},
		{"@unordered", `[1]`, `~[1]`, false},
		{"@unordered", `["0" ["a" "b"]]`, `["0" ["b" "a"]]`, true},
		{"@pairs", `["a" "1" "b" "2"]`, `["b" "2" "a" "1"]`, true},
		{"@pairs", `["a" "1" "b" "2"]`, `["a" "2" "b" "1"]`, false},
		{"@pairs", `[["a" ,1] ["b" ,2]]`, `[["b" ,2] ["a" ,1]]`, true},
		{"@deep", `{"a" [1 2] "b" []}`, `{"b" [] "a" [2 1]}`, true},
		{"@within=5", `[100 ,1.5]`, `[96 ,2]`, true},
		{"@within=5", `100`, `94`, false},
		{"@within=5", `-1`, `-2`, false},
		{"@shape", `["a" 1]`, `["b" 2]`, true},
		{"@shape", `["a"]`, `["a" "b"]`, false},
		{"@kind", `["a"]`, `[]`, true},
		{"@kind", `-"ERR a"`, `-"ERR b"`, false},
	} {
		var rule Rule
		if err := rule.ParseMark(test.mark); err != nil && test.mark != "" {
			t.Fatal(err)
		}
		if got := rule.Match(mustParse(t, test.a), mustParse(t, test.b)); got != test.want {
			t.Errorf("%s %s and %s: match is %v", test.mark, test.a, test.b, got)
		}
	}
}

func FuzzNotation(f *testing.F) {
	f.Add(`[+OK -"ERR no" -3 "\x00\xff\"\\\n" nil nilarray null ,-inf #t (12 ="txt:a" {"a" ~[]} >[] closed sha256:ab/1]`)
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := Parse(text); err == nil && !mustParse(t, v.String()).Equal(v) {
			t.Errorf("%s does not read back as itself", v)
		}
		if got := mustParse(t, Quote(text)); got.Text != text {
			t.Errorf("%q reads back as %q", text, got.Text)
		}
	})
}
