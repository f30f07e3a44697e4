package blocking_test

import (
	"regexp"
	"testing"
)

func TestBlockedCommandIsCountedWhenAnswered(t *testing.T) {
	s := newScene(t)
	times := regexp.MustCompile(`usec=.*usec_per_call=[^,]*,`)
	expect := func(command, want string) {
		t.Helper()
		got, _ := s.Info("commandstats", "cmdstat_"+command) // there is no line before the first call
		if got = times.ReplaceAllString(got, ""); got != want {
			t.Errorf("%s has %q, want %q", command, got, want)
		}
	}

	waiter := s.block("BLPOP q 0")
	expect("blpop", "")
	s.Call("RPUSH", "q", "a")
	waiter.Expect(`["q" "a"]`)
	expect("blpop", "calls=1,rejected_calls=0,failed_calls=0")

	s.Expect("nilarray", "BRPOP", "q", "0.001")
	expect("brpop", "calls=1,rejected_calls=0,failed_calls=0")

	waiter = s.block("BLMOVE q text LEFT LEFT 0")
	s.Call("SET", "text", "v")
	s.Call("RPUSH", "q", "a")
	waiter.Expect(`-"WRONGTYPE Operation against a key holding the wrong kind of value"`)
	expect("blmove", "calls=1,rejected_calls=0,failed_calls=1")

	waiter = s.block("BZPOPMIN z 0")
	s.Call("ACL", "SETUSER", "default", "-bzpopmin")
	s.Call("ZADD", "z", "1", "a")
	waiter.Expect(`-"NOPERM User default has no permissions to run the 'bzpopmin' command"`)
	expect("bzpopmin", "calls=0,rejected_calls=1,failed_calls=0")
}
