// Package scripts tests what a recorded case cannot: scripts that run away or
// run at the same time, and random programs.
package scripts

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

func TestMain(m *testing.M) { servers.Main(m) }

func start(t *testing.T) *servers.Server {
	return servers.Cairn(t).With("--busy-reply-threshold", "30", "--maxmemory", "64mb").Run(t)
}

func send(t *testing.T, c servers.Client, commands ...[]string) {
	t.Helper()
	if err := c.Send(commands...); err != nil {
		t.Fatal(err)
	}
}

func expectNext(t *testing.T, c servers.Client, part string) {
	t.Helper()
	if got, err := c.Receive(); err != nil || !strings.Contains(got.String(), part) {
		t.Fatalf("got %.300s, %v; want %s in it", got, err, part)
	}
}

// ask returns a reply, which may be an error.
func ask(t *testing.T, c servers.Client, args ...string) wire.Value {
	t.Helper()
	reply, err := c.Do(args...)
	if err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return reply
}

func awaitBusy(t *testing.T, c servers.Client) {
	t.Helper()
	servers.Eventually(t, "the server is busy", func() bool { return strings.Contains(ask(t, c, "PING").String(), "BUSY") })
}

func TestKill(t *testing.T) {
	server := start(t)
	runner, other := server.Connect(t), server.Connect(t)
	for _, source := range []string{
		`while true do pcall(function() while true do end end) end`,
		`while true do redis.pcall('GET','k') end`,
		`('a'):rep(40):find(('a*'):rep(40)..'b')`,
		`redis.call('SET','k','undone') while true do end`,
		`local t={} for i=1,99 do t={t,t} end return t`,
	} {
		other.Call("DEL", "n")
		send(t, runner, []string{"INCR", "n"}, []string{"EVAL", source, "0"}, []string{"INCR", "n"})
		awaitBusy(t, other)
		other.Expect(`-"BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."`, "FUNCTION", "KILL")
		other.Expect(`+OK`, "SCRIPT", "KILL")
		expectNext(t, runner, "1")
		expectNext(t, runner, "ERR Script killed by user with SCRIPT KILL...")
		expectNext(t, runner, "2")
		other.Expect(`nil`, "GET", "k")
	}
}

func TestKillFunction(t *testing.T) {
	server := start(t)
	runner, other := server.Connect(t), server.Connect(t)
	runner.Expect(`"l"`, "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f',function(_,args) while args[1] do end return 1 end)")
	send(t, runner, []string{"FCALL", "f", "0", "spin"})
	awaitBusy(t, other)
	send(t, other, []string{"FUNCTION", "STATS"}, []string{"SCRIPT", "KILL"}, []string{"FUNCTION", "KILL"})
	expectNext(t, other, `["name" "f" "command" ["FCALL" "f" "0" "spin"] "duration_ms"`)
	expectNext(t, other, "only call FUNCTION KILL")
	expectNext(t, other, "+OK")
	expectNext(t, runner, "Script killed")
	runner.Expect(`1`, "FCALL", "f", "0")
}

func TestInterruptedScriptLeavesNothing(t *testing.T) {
	for name, end := range map[string]func(*servers.Server) error{
		"stop":  (*servers.Server).Stop,
		"crash": func(s *servers.Server) error { s.Kill(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			send(t, server.Connect(t), []string{"EVAL", `for i=1,1000 do redis.call('SET',i,i) end while true do end`, "0"})
			awaitBusy(t, server.Connect(t))
			if err := end(server); err != nil {
				t.Fatal(err)
			}
			if err := server.Launch(); err != nil {
				t.Fatal(err)
			}
			server.Connect(t).Expect(`0`, "DBSIZE")
		})
	}
}

func TestRunawayScriptsEndInAnError(t *testing.T) {
	c := start(t).Connect(t)
	for source, want := range map[string]string{
		`local s='x' while true do s=s..s end`: "not enough memory",
		`redis.call('SET','big',('x'):rep(1e6)) local t={} while true do t[#t+1]=redis.call('GET','big') end`: "not enough memory",
		`local s,t=('x'):rep(1e6),{} for i=1,7000 do t[i]=s end redis.call('DEL',unpack(t))`:                  "not enough memory",
		`redis.call('SADD','s',('x'):rep(1e4)) return {pcall(redis.call,'SRANDMEMBER','s',-1e6)}`:             "over its memory limit",
		`local t={} t[1]=t return t`: "reached lua stack limit",
	} {
		send(t, c, []string{"EVAL", source, "0"})
		expectNext(t, c, want)
		c.Expect(`+PONG`, "PING")
	}
}

func TestLargeScriptsTakeTurns(t *testing.T) {
	server := servers.Cairn(t).With("--maxmemory", "64mb").Run(t)
	var running sync.WaitGroup
	for id := range 6 {
		c := server.Connect(t)
		running.Go(func() {
			c.Expect(`1`, "EVAL", `local n,s=redis.call('INCR',KEYS[1]),('x'):rep(4e7) for i=1,1e6 do end return n`, "1", fmt.Sprint("k", id))
		})
	}
	running.Wait()
}

func TestLibraryLocalsAreBounded(t *testing.T) {
	c := servers.Cairn(t).With("--maxmemory", "64mb").Run(t).Connect(t)
	c.Expect(`"l"`, "FUNCTION", "LOAD", "#!lua name=l\nlocal t={} redis.register_function('f',function() t[#t+1]=('x'):rep(2e5) return #t end)")
	if info := c.Call("INFO", "memory").String(); !regexp.MustCompile(`used_memory_vm_functions:[1-9]`).MatchString(info) {
		t.Errorf("INFO does not count the library: %s", info)
	}
	for calls := 0; !strings.Contains(ask(t, c, "FCALL", "f", "0").String(), "not enough memory"); calls++ {
		if calls == 600 {
			t.Fatal("the library holds twice its limit")
		}
	}
	c.Expect(`1`, "FCALL", "f", "0")
}

// The scripts fight over keys that they do not declare, so many are dropped
// half way and run again, from inside pcall and a coroutine.
func TestUndeclaredKeysAreIsolated(t *testing.T) {
	const (
		clients, rounds = 8, 150
		transfer        = `
			redis.call('INCR',KEYS[1])
			local a,b=ARGV[1],ARGV[2]
			assert(pcall(function() redis.call('SET',a,(redis.call('GET',a) or 0)-1) end))
			for i=1,2000 do end
			assert(coroutine.resume(coroutine.create(function() redis.call('SET',b,(redis.call('GET',b) or 0)+1) end)))
			local sum=0
			for i=0,3 do sum=sum+(redis.pcall('GET','account:'..i) or 0) end
			return sum`
	)
	server := servers.Cairn(t).Run(t)
	var running sync.WaitGroup
	for id := range clients {
		c, own := server.Connect(t), fmt.Sprint("count:", id)
		running.Go(func() {
			for i := range rounds {
				c.Expect(`0`, "EVAL", transfer, "1", own, fmt.Sprint("account:", (id+i)%4), fmt.Sprint("account:", (id*i)%4))
			}
			c.Expect(strconv.Quote(strconv.Itoa(rounds)), "GET", own)
		})
	}
	running.Wait()
}

func TestScriptsOnOtherKeysDoNotWait(t *testing.T) {
	server := servers.Cairn(t).With("--busy-reply-threshold", "0").Run(t)
	runner, other := server.Connect(t), server.Connect(t)
	runner.Expect(`"l"`, "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f',function(keys,args) while args[1] do end return redis.call('INCR',keys[1]) end)")
	send(t, runner, []string{"FCALL", "f", "0", "spin"})
	servers.Eventually(t, "the function runs", func() bool { return strings.Contains(other.Call("FUNCTION", "STATS").String(), "spin") })
	other.Expect(`1`, "FCALL", "f", "1", "k")
	other.Expect(`2`, "EVAL", "return redis.call('INCR',KEYS[1])", "1", "k")
	other.Expect(`+OK`, "FUNCTION", "KILL")
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := start(t).Connect(t)
	digest := func(source string) string {
		return strings.Trim(c.Call("EVAL", "return redis.sha1hex(ARGV[1])", "0", source).String(), `"`)
	}
	used, unused, loaded := digest("return 'used'"), digest("return 'unused'"), digest("return 'loaded'")
	c.Call("SCRIPT", "LOAD", "return 'loaded'")
	c.Call("EVAL", "return 'used'", "0")
	c.Call("EVAL", "return 'unused'", "0")
	for i := range 600 {
		c.Call("EVAL", fmt.Sprint("return ", i), "0")
		c.Expect(`"used"`, "EVALSHA", used, "0")
	}
	c.Expect(`[1 0 1]`, "SCRIPT", "EXISTS", used, unused, loaded)
}
