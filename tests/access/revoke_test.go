package access

import (
	"strings"
	"testing"

	"cairn/tests/internal/servers"
)

// A subscription is admitted when it arrives, but made only after the commands
// before it. A function that holds their key keeps that gap open.
func TestRevocationOvertakesASubscription(t *testing.T) {
	s, _ := startWithFile(t, "busy-reply-threshold 0")
	admin, holder := s.Connect(t), s.Connect(t)
	admin.Call("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('spin', function() while true do end end)")
	for _, subscribe := range []string{"SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"} {
		admin.Call("ACL", "SETUSER", "app", "on", ">pw", "~*", "&news", "+@all")
		c := s.Connect(t)
		c.Call("AUTH", "app", "pw")
		servers.Must(t, holder.Send([]string{"FCALL", "spin", "1", "k"}))
		await(t, admin, "duration_ms", "FUNCTION", "STATS")
		servers.Must(t, c.Send([]string{"GET", "k"}, []string{subscribe, "news"}))
		await(t, admin, "cmd=get", "CLIENT", "LIST")

		admin.Call("ACL", "SETUSER", "app", "resetchannels")
		admin.Call("FUNCTION", "KILL")
		_, err := holder.Receive()
		servers.Must(t, err)
		c.Expect("nil")
		c.Expect(`-"NOPERM No permissions to access a channel"`)
		admin.Expect("0", "PUBLISH", "news", "secret")
		admin.Expect("0", "SPUBLISH", "news", "secret")
		c.Call("PING")
	}
}

// await repeats a command until its reply contains text.
func await(t *testing.T, c servers.Client, text string, command ...string) {
	t.Helper()
	servers.Eventually(t, "a reply shows "+text, func() bool { return strings.Contains(c.Call(command...).String(), text) })
}
