package stdlib_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"

	"cairn/server/script/stdlib"
	"cairn/server/script/vm"
)

// What scripts compute is compared with Redis in tests/cases and tests/scripts.
// These tests are about what Redis does not promise: limits and isolation.

const memoryLimit = 8 << 20

var errKilled = errors.New("killed")

func run(tb testing.TB, s *vm.State, source string, args ...lua.LValue) (lua.LValue, error) {
	tb.Helper()
	program, err := vm.Compile("test", source)
	if err != nil {
		tb.Fatal(err)
	}
	return s.Run(s.Load(program), args...)
}

func expect(t *testing.T, s *vm.State, source, want string) {
	t.Helper()
	if got, err := run(t, s, source); err != nil || vm.Describe(got) != want {
		t.Errorf("%s gave %v, %v; want %s", source, got, err, want)
	}
}

// killAfter makes s abort scripts from its nth check on.
func killAfter(s *vm.State, n int) *vm.State {
	s.Interrupt = func() error {
		if n--; n <= 0 {
			return errKilled
		}
		return nil
	}
	return s
}

func TestEndlessWorkCanBeKilled(t *testing.T) {
	for _, source := range []string{
		`while true do end`,
		`repeat until false`,
		`for i=1,math.huge do end`,
		`local function f() return f() end f()`,
		`while true do pcall(function() while true do end end) end`,
		`local function spin() while true do end end while true do xpcall(spin,spin) end`,
		`while true do coroutine.resume(coroutine.create(function() while true do end end)) end`,
		`('a'):rep(40):find(('a*'):rep(40)..'b')`,
		`('('):rep(1e6):find('%b()')`,
		`('a'):rep(1e6):gsub('.-b','')`,
		`table.insert({},-2^52,1)`,
		`local t={} for i=1,15 do t={t,t,t,t,t,t,t,t} end cmsgpack.pack(t)`,
		`local t={} for i=1,99 do t={t,t} end cjson.encode(t)`,
		`load(function() return ' ' end)`,
	} {
		s := killAfter(stdlib.NewState(1<<30), 20)
		if _, err := run(t, s, "return pcall(function() local _;"+source+" end)"); !errors.Is(err, errKilled) {
			t.Errorf("%s: %v", source, err)
		}
		expect(t, s, `return 1+1`, "2")
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, source := range []string{
		`string.rep('x',2^40)`,
		`string.rep('xx',2^62)`,
		`local s='x' while true do s=s..s end`,
		`local t={} for i=1,1e12 do t[i]=i end`,
		`local t={} for i=1,1e12 do t[i*7]=i end`,
		`local t={} for i=1,1e12 do t['k'..i]=1 t['k'..i]=nil end`,
		`local t while true do t={t} end`,
		`local f while true do local g=f f=function() return g end end`,
		`local s,t=('x'):rep(1e5),{} for i=1,1e12 do t[i]=s..i end`,
		`local t={} for i=1,1e12 do t[i]=(('x'):rep(1e5)..i):gmatch('.') end`,
		`local t={} for i=1,1e12 do t[i]=coroutine.wrap(function() coroutine.yield() end) t[i]() end`,
		`local function f(...) return 1+f(('x'):rep(1e5),...) end f()`,
		`local s=('x'):rep(1e5) s:gsub('.',s)`,
		`local s,t=('x'):rep(1e5),{} for i=1,1e4 do t[i]=s end table.concat(t)`,
		`local s,t=('x'):rep(1e5),{} for i=1,1e4 do t[i]=s end cjson.encode(t)`,
		`cjson.decode('['..('{"a":1},'):rep(2e5)..'1]')`,
		`cmsgpack.unpack('\221\255\255\255\255'..('\144'):rep(2e6))`,
	} {
		s := stdlib.NewState(memoryLimit)
		if _, err := run(t, s, "return pcall(function() "+source+" end)"); !errors.Is(err, vm.ErrMemory) {
			t.Errorf("%s: %v", source, err)
		}
		expect(t, s, `return 1+1`, "2")
	}
}

// Each of these takes far more than the limit in few instructions, or in a place
// other than a table, and then ends.
func TestHiddenMemoryIsCharged(t *testing.T) {
	for _, source := range []string{
		`local s,t=('x'):rep(1e6),{} for i=1,20 do t[i]=select(2,pcall(assert,false,s)) end`,
		`local function f(...) local t={} for i=1,400 do t[i]={...} end end f(('x'):rep(7000):byte(1,-1))`,
		`for i=1,5e4 do cjson.new().encode_max_depth(5) end`,
		`for i=1,8 do coroutine.wrap(function()
			local n=0
			return setmetatable({},{__index=function(m) n=n+1 if n>9000 then coroutine.yield() end return (m.x) end}).x
		end)() end`,
	} {
		if _, err := run(t, stdlib.NewState(memoryLimit), source); !errors.Is(err, vm.ErrMemory) {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestScriptsShareAPool(t *testing.T) {
	var pool vm.Pool
	crowded := false
	outer, inner := stdlib.NewState(memoryLimit), stdlib.NewState(memoryLimit)
	outer.Pool, inner.Pool = &pool, &pool
	inner.Crowded = func() { crowded = true }
	const hold = `local s=('x'):rep(5e6) `
	check := func(source string, want bool) {
		t.Helper()
		crowded = false
		if expect(t, inner, source, "nil"); crowded != want {
			t.Errorf("%s: crowded is %v", source, crowded)
		}
	}
	if _, err := run(t, outer, hold+`local meanwhile=... meanwhile()`, vm.Func(func(vm.Frame) int {
		check(hold, true)
		check(`local t={} for i=1,2.8e5 do t[i]=i end`, true)
		check(`for i=1,50 do local s=('x'):rep(1e6) end`, false)
		return 0
	}).Value()); err != nil {
		t.Fatal(err)
	}
	check(hold, false)
}

func TestSyntaxTreesAreBounded(t *testing.T) {
	if _, err := vm.Compile("test", strings.Repeat("f()", 1e6)); err == nil || !strings.Contains(err.Error(), "tokens") {
		t.Errorf("got %v", err)
	}
}

func TestGarbageIsNotCharged(t *testing.T) {
	s := stdlib.NewState(memoryLimit)
	expect(t, s, `local s='' for i=1,2000 do s=s..('x'):rep(100) end return #s`, "200000")
	expect(t, s, `local s,t=('x'):rep(1e6),{} for i=1,1e4 do t[i]=s end for i=1,50 do t[1]=s..i end return #t`, "10000")
	expect(t, s, `local t={} for i=1,100 do t[i*600000]=i end return #t`, "0")
}

func TestRecursionEndsInAnError(t *testing.T) {
	for source, want := range map[string]string{
		`local function f() return 1+f() end f()`:                                       "stack overflow",
		`local function f(...) return 1+f(1,...) end f()`:                               "stack overflow",
		`local t=setmetatable({},{__index=function(t,k) return t[k]+1 end}) return t.x`: "stack overflow",
		`local function f() return (('x'):gsub('x',f)) end f()`:                         "stack overflow",
		`local function f() return coroutine.wrap(f)() end f()`:                         "C stack overflow",
		`string.find(('a'):rep(1e5),('a?'):rep(1e5))`:                                   "pattern too complex",
		`cmsgpack.unpack(('\145'):rep(1e6))`:                                            "stack overflow",
		`cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e6))`:                      "too many nested",
		`assert(loadstring('return 1'..('+1'):rep(1e4)))`:                               "too many syntax levels",
	} {
		if _, err := run(t, stdlib.NewState(1<<30), source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %.200v; want %s", source, err, want)
		}
	}
}

func TestForeignPanicsPassThrough(t *testing.T) {
	type unwind struct{}
	for _, source := range []string{
		`pcall(...)`,
		`xpcall(...,function() end)`,
		`xpcall(error,...)`,
		`local f=... coroutine.resume(coroutine.create(function() pcall(f) end))`,
		`pcall(table.sort,{1,2},...)`,
	} {
		t.Run(source, func(t *testing.T) {
			s := stdlib.NewState(memoryLimit)
			defer func() {
				if cause := recover(); cause != (unwind{}) {
					t.Errorf("recovered %v", cause)
				}
				expect(t, s, `return coroutine.running()==nil and select(2,pcall(coroutine.wrap(function() return 2 end)))`, "2")
			}()
			_, _ = run(t, s, source, vm.Func(func(vm.Frame) int { panic(unwind{}) }).Value())
		})
	}
}

func TestScriptsLeaveNothingBehind(t *testing.T) {
	s := stdlib.NewState(memoryLimit)
	goroutines := runtime.NumGoroutine()
	expect(t, s, `for i=1,50 do coroutine.wrap(function() coroutine.yield() end)() end`, "nil")
	if left := runtime.NumGoroutine() - goroutines; left > 0 {
		t.Errorf("%d coroutines are left", left)
	}
	expect(t, s, `cjson.encode_number_precision(2) return cjson.encode(1.234)`, "1.2")
	expect(t, s, `return cjson.encode(1.234)`, "1.234")
	expect(t, s, `math.randomseed(1) return math.random()`, "0.041630344484761")
	expect(t, s, `return math.random(100)==46 and math.random(5,1000)==836 and math.random(1e9)<1e6`, "false")
	expect(t, s, `
		local seen,writable={},0
		local function visit(t)
			if type(t)~='table' or seen[t] then return end
			seen[t]=true
			if pcall(rawset,t,'x',1) or pcall(setmetatable,t,nil) then writable=writable+1 end
			visit(getmetatable(t))
			for _,v in pairs(t) do visit(v) end
		end
		visit(_G) visit(getmetatable(''))
		return writable`, "0")
}

// fuzzScript feeds two strings to a script, which must end without a panic and
// without returning false.
func fuzzScript(f *testing.F, source string, seeds ...[2]string) {
	for _, seed := range seeds {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		s := killAfter(stdlib.NewState(memoryLimit), 100)
		if result, _ := run(t, s, "local a,b=... "+source, lua.LString(a), lua.LString(b)); result == lua.LFalse {
			t.Errorf("%s does not hold", source)
		}
	})
}

func FuzzSource(f *testing.F) {
	fuzzScript(f, `assert(loadstring(a))(b)`,
		[2]string{`local t={...,[2]=1,x=[[a]]} for k,v in next,t do t[k],v=v..'\65',-#t%2^3 end`, "x"},
		[2]string{`local function f(...) repeat if not a then break end until 0x1 end return f{}`, ""})
}

func FuzzPattern(f *testing.F) {
	fuzzScript(f, `a:find(b) a:gsub(b,b) for _ in a:gmatch(b) do end return a:gsub(b,'%0')==a`,
		[2]string{"f(a) bb", "%f[%a](.-)%b()%s*([^%d-])%2$"}, [2]string{"", "^()a?"})
}

func FuzzFormat(f *testing.F) {
	fuzzScript(f, `a:format(b,b,b) return loadstring(('return %q'):format(a))()==a`, [2]string{"%-5.2s %#010g %+x", "1.5"})
}

func FuzzJSON(f *testing.F) {
	fuzzScript(f, `if cjson.decode(cjson.encode(b))~=b then return false end
		local once=cjson.encode(cjson.decode(a)) return cjson.encode(cjson.decode(once))==once`,
		[2]string{`{"a":[1,-2.5e3,null,true,"\ud83d\ude00\n"]}`, "\x00/\xff"})
}

func FuzzMessagePack(f *testing.F) {
	fuzzScript(f, `if cmsgpack.unpack(cmsgpack.pack(b))~=b then return false end
		cmsgpack.pack(cmsgpack.unpack(a))`,
		[2]string{"\x93\xd1\xff\x00\x81\xa1k\xca\x3f\xc0\x00\x00\xc0", "text"})
}

func FuzzStruct(f *testing.F) {
	fuzzScript(f, `pcall(struct.size,a) struct.pack(a,struct.unpack(a,b))`, [2]string{">!4Bc0i3xsd", "\x01a\x00\x00123\x00s\x00\x00\x0012345678"})
}

func FuzzBit(f *testing.F) {
	fuzzScript(f, `bit.tohex(a,b) return bit.ror(bit.rol(a,b),b)==bit.tobit(a)`, [2]string{"0x12345678", "-7"})
}
