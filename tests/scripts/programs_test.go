package scripts

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the random programs")
	programs = flag.Int("programs", 500, "how many random programs of each kind to run")
)

// grammar gives the ways to expand each <symbol>. The first of each must lead
// to an end, for it is taken when the program has grown too deep.
var grammar = map[string][]string{
	"program": {`local out={}
		local function show(v) local k=type(v) return (k=='table' or k=='function') and k or v~=v and 'nan' or v==0 and '0' or tostring(v) end
		local function log(...) for i=1,select('#',...) do out[#out+1]=show((select(i,...))) end return ... end
		local function two(x) return x,2 end
		local t,later,u={10,20,k=3},{},4
		local function run(a,b,...) local c,d=nil,'5' <block> <block> log(a,b,c,d,u) end
		log(pcall(run,1,2,3,false))
		for i=1,#later do log(pcall(later[i])) end
		log(t[1],t[2],t[3],t.k)
		return table.concat(out,' ')`},
	"block": {"<stmt>;", "<stmt>; <stmt>;", "<stmt>; <stmt>; <stmt>;"},
	"stmt": {
		"log(<exprs>)", "log(<exprs>)", "<target>=<expr>", "<var>=<expr>", "<target>,<target>=<exprs>", "<var>,<var>,<var>=<exprs>",
		"local <var>", "local <var>=<expr>", "local <var>,<var>=<exprs>", "do <block> end",
		"if <expr> then <block> end", "if <expr> then <block> elseif <expr> then <block> else <block> end",
		"for <var>=1,<small> do <block> <exit> end", "for <var>,<var> in ipairs({<small>,<small>}) do <block> <exit> end",
		"for <var> in next,{<small>} do <block> end",
		"do local n=0 while (<expr> or 1) and n<2 do n=n+1 <block> <exit> end end", "do local n=0 repeat n=n+1 <block> until n>1 or <expr> end",
		"later[#later+1]=function(...) <var>=<expr> return <var>,<var> end", "later[#later+1]=function() return <var> end",
		"log(pcall(function(<var>,...) <block> return <exprs> end,<exprs>))", "log(coroutine.resume(coroutine.create(function(...) <block> end),<expr>))",
	},
	"exit":   {"", "if <expr> then break end", "do local <var>=<expr> later[#later+1]=function() return <var> end break end"},
	"target": {"<var>", "t.k", "t[<small>]", "t[1]"},
	"var":    {"a", "b", "c", "d", "u"},
	"small":  {"1", "2", "3"},
	"exprs":  {"<expr>", "<expr>,<expr>", "<expr>,<expr>,<expr>"},
	"number": {"<small>", "(tonumber(<var>) or 7)", "'8'", "(<number> <arith> <number>)", "(-<number>)", "0.5"},
	"arith":  {"+", "-", "*", "%"},
	"expr": {
		"<var>", "<var>", "<var>", "nil", "true", "false", "<small>", "'s'", "...", "(...)", "<target>", "<number>",
		"<expr> and <expr>", "<expr> or <expr>", "(<expr> and <expr>)", "(<expr> or <expr>)", "<expr> and <expr> or <expr>", "not <expr>", "not (<expr>)",
		"(<expr>==<expr>)", "(<expr>~=<expr>)", "(<number> <= <number>)", "(<number> > <number>)", "(show(<expr>)..<small> ..'')",
		"two(<exprs>)", "(two(<expr>))", "log(<expr>)", "select('#',<exprs>)", "({<exprs>})[<small>]", "({k=<expr>,[3]=<expr>,<expr>}).k",
		"(function(...) return <exprs> end)(<exprs>)", "('x'):rep(<small>)",
	},

	"match": {
		"return {('<text>'):find('<pattern>',<index>)}", "return {('<text>'):match('<pattern>')}", "return {('<text>'):gsub('<pattern>','<replacement>')}",
		"local o={} for a,b in ('<text>'):gmatch('<pattern>') do o[#o+1]={a,b} end return o",
	},
	"text":        {"<char>", "<char><text>", "<char><char><text>", "<text><text>"},
	"char":        {"a", "a", "b", "B", "1", " ", "(", ")", "-", "]", `\0`, `\200`},
	"index":       {"1", "2", "-2", "0", "99"},
	"replacement": {"x", "%0%1", "%2", "%%", ""},
	"pattern":     {"<item>", "<item><pattern>", "<item><pattern>", "(<pattern>)<item>", "<item>(<pattern>)", "^<pattern>", "<pattern>$"},
	"item":        {"<class>", "<class>*", "<class>+", "<class>-", "<class>?", "<class>*", "()", "%1", "%b()", "%f[%w]"},
	"class":       {"a", "b", ".", ".", "%a", "%W", "%s", "%p", "%z", "%(", "[ab]", "[^a]", "[a-z1]", "[]-]", "[%d%u-]", "<char>"},

	"format":    {"return string.format('%<flags><width><precision><verb>',<value>)", "return {tostring(<value>),redis.call('ECHO',<value>),cmsgpack.pack(<value>)}"},
	"flags":     {"", "", "-", "+", " ", "#", "0", "+0", "-#"},
	"width":     {"", "1", "8", "25"},
	"precision": {"", "", ".", ".1", ".5", ".17"},
	"verb":      {"d", "u", "x", "X", "o", "e", "f", "g", "G", "s"},
	"value":     {"0", "<digits>", "-<digits>", "<digits>/7", "-<digits>.5", "<digits>e<small>1", "<digits>e-<small>", "1/0", "2^<small>1", "10^-<small>"},
	"digits":    {"1", "99", "255<digits>", "1000<digits>", "<small><digits>"},
}

var symbol = regexp.MustCompile(`<[a-z]+>`)

func expand(random *rand.Rand, text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		choices := grammar[strings.Trim(name, "<>")]
		if random.IntN(8) < depth-2 && strings.Contains(fmt.Sprint(choices), "<") {
			choices = choices[:1]
		}
		return expand(random, choices[random.IntN(len(choices))], depth+1)
	})
}

// TestRandomPrograms looks for what the compiler or the library gets wrong.
func TestRandomPrograms(t *testing.T) {
	redis := servers.LiveRedis(t).Run(t).Connect(t)
	cairn := servers.Cairn(t).Run(t).Connect(t)
	for _, kind := range []string{"program", "match", "format"} {
		random := rand.New(rand.NewPCG(*seed, 0))
		for i, failures := 0, 0; i < *programs && failures < 3; i++ {
			source := expand(random, "<"+kind+">", 0)
			if got, want := ask(t, cairn, "EVAL", source, "0"), ask(t, redis, "EVAL", source, "0"); !got.Equal(want) {
				t.Errorf("%s\n got %s\nwant %s", source, got, want)
				failures++
			}
		}
	}
}
