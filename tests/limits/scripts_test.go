package limits

import (
	"fmt"
	"strings"
	"testing"

	"cairn/encoding/rdb"
)

func withConstants(n int) string {
	var source strings.Builder
	source.WriteString("return #{")
	for i := range n {
		fmt.Fprintf(&source, "%d,", i)
	}
	return source.String() + "}"
}

func TestScriptSource(t *testing.T) {
	comment := func(size int) string { return "return 1 --" + strings.Repeat("x", size-len("return 1 --")) }
	tokens := func(n int) string { return strings.Repeat("do end ", n/2-1) + "return 1" }
	moves := func(n int) string { return "local a,b=1,1 " + strings.Repeat("a=b ", n) + "return a" }
	calls := func(n int) string {
		return fmt.Sprintf("local function f(n) if n==0 then return 0 end return 1+f(n-1) end return f(%d)", n)
	}
	for _, test := range []struct{ reason, within, result, beyond string }{
		{"longer than 16777216 bytes", comment(16 * MiB), "1", comment(16*MiB + 1)},
		{"more than 500000 tokens", tokens(499_998), "1", tokens(500_002)},
		{"constant table overflow", withConstants(1000), "1000", withConstants(32_769)},
		{"too complex", moves(10_000), "1", moves(131_072)},
		{"stack overflow", calls(19_900), "19900", calls(20_001)},
	} {
		t.Run(test.reason, func(t *testing.T) {
			c := start(t, usualCap).Connect(t)
			expectRefusal(t, c, test.reason, []string{"EVAL", test.beyond, "0"})
			c.Expect(test.result, "EVAL", test.within, "0")
		})
	}
}

func TestScriptMemory(t *testing.T) {
	for budget, limit := range map[string]int{"64mb": 64 * MiB, "400mb": 100 * MiB} {
		c := start(t, usualCap, "--maxmemory", budget).Connect(t)
		allocate := func(size int) []string { return []string{"EVAL", "return #('x'):rep(ARGV[1])", "0", fmt.Sprint(size)} }
		expectRefusal(t, c, "not enough memory", allocate(limit+1))
		c.Expect(fmt.Sprint(limit-MiB), allocate(limit-MiB)...)
	}
}

func library(n, padding int) string {
	return fmt.Sprintf("#!lua name=l%d\nredis.register_function('f%[1]d',function() return %[1]d end) --%s", n, strings.Repeat("x", padding))
}

// restoreLibraries returns a command that adds libraries with the numbers in [from, to).
func restoreLibraries(from, to, padding int) []string {
	return []string{"FUNCTION", "RESTORE", string(rdb.DumpLibraries(func(yield func([]byte) bool) {
		for n := from; n < to && yield([]byte(library(n, padding))); n++ {
		}
	}))}
}

func TestFunctionLibraries(t *testing.T) {
	for _, test := range []struct {
		reason        string
		most, padding int
		memoryCap     int64
	}{
		{"at most 1000 function libraries", 1000, 0, usualCap},
		{"at most 32 MiB together", 15, 2*MiB + 4*KiB, 2 * usualCap},
	} {
		t.Run(test.reason, func(t *testing.T) {
			c := start(t, test.memoryCap).Connect(t)
			expectRefusal(t, c, test.reason, restoreLibraries(0, test.most+1, test.padding))
			c.Expect("[]", "FUNCTION", "LIST")
			c.Call(restoreLibraries(0, test.most, test.padding)...)
			expectRefusal(t, c, test.reason, []string{"FUNCTION", "LOAD", library(test.most, test.padding)})
			expectRefusal(t, c, test.reason, restoreLibraries(test.most, test.most+1, test.padding))
			expectRefusal(t, c, "not found", []string{"FCALL", fmt.Sprint("f", test.most), "0"})
			c.Expect("7", "FCALL", "f7", "0")
		})
	}
}
