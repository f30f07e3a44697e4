package operations

import (
	"slices"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// Clients route by COMMAND INFO, and ACL rules depend on what it shows.
func TestCommandsAreDescribedAsRedisDescribesThem(t *testing.T) {
	redis, cairn := servers.LiveRedis(t).Run(t).Connect(t), start(t).Connect(t)
	var own []string
	for _, name := range cairn.Call("COMMAND", "LIST").Strings() {
		want, got := redis.Call("COMMAND", "INFO", name).Items[0], cairn.Call("COMMAND", "INFO", name).Items[0]
		if want.IsNil() {
			own = append(own, name)
			continue
		}
		switch name {
		case "debug", "cluster": // only one of the two servers has subcommands for it
			continue
		case "restore-asking": // Redis adds a flag for clusters
			continue
		}
		for at, part := range map[int]string{1: "arity", 2: "flags", 3: "first key", 4: "last key", 5: "key step", 6: "categories", 8: "key specs"} {
			if want, got := withoutNotes(want.Items[at]), got.Items[at]; !got.Equal(want) {
				t.Errorf("%s: %s\n got %s\nwant %s", name, part, got, want)
			}
		}
	}
	own = slices.DeleteFunc(own, func(name string) bool { return strings.HasPrefix(name, "debug|") })
	if slices.Sort(own); !slices.Equal(own, []string{"backup", "compact"}) {
		t.Errorf("commands that Redis lacks: %q", own)
	}
}

// withoutNotes drops the prose from key specifications.
func withoutNotes(v wire.Value) wire.Value {
	return v.Transform(func(v wire.Value) wire.Value {
		if len(v.Items) > 2 && v.Items[0].Text == "notes" {
			v.Items = v.Items[2:]
		}
		return v
	})
}

func TestPanicCommitsNothing(t *testing.T) {
	server := start(t, "--enable-debug-command", "local")
	c := server.Connect(t)
	replies, err := c.Pipeline([]string{"SET", "before", "1"},
		[]string{"MULTI"}, []string{"SET", "inside", "1"}, []string{"DEBUG", "PANIC"}, []string{"EXEC"}, []string{"SET", "after", "1"})
	servers.Must(t, err)
	if exec := replies[4]; exec.Kind != wire.Error || !strings.Contains(exec.Text, "no effect") {
		t.Errorf("EXEC gave %s", exec)
	}
	c.Expect(`["1" nil "1"]`, "MGET", "before", "inside", "after")
	servers.Must(t, server.Restart())
	server.Connect(t).Expect(`["1" nil "1"]`, "MGET", "before", "inside", "after")
	if !strings.Contains(server.Log(), "DEBUG PANIC") {
		t.Error("the log does not tell of the panic")
	}
}

func TestDebugIsOffByDefault(t *testing.T) {
	reply, err := start(t).Connect(t).Do("DEBUG", "SLEEP", "0")
	if servers.Must(t, err); !strings.HasPrefix(reply.Text, "ERR DEBUG command not allowed") {
		t.Errorf("got %s", reply)
	}
}

func TestShutdownKeepsTheData(t *testing.T) {
	server := start(t)
	c := server.Connect(t)
	c.Call("SET", "k", "v")
	c.Expect("closed", "SHUTDOWN", "NOSAVE")
	servers.Eventually(t, "the server exits", func() bool { return !server.Running() })
	servers.Must(t, server.Launch())
	server.Connect(t).Expect(`"v"`, "GET", "k")
}

// A failover pauses writes, changes who may write, and ends the pause.
func TestPausedCommandIsCheckedAgain(t *testing.T) {
	server := start(t)
	c, writer := server.Connect(t), server.Connect(t)
	c.Call("CLIENT", "PAUSE", "60000", "WRITE")
	servers.Must(t, writer.Send([]string{"SET", "k", "v"}))
	servers.Eventually(t, "the write is held", func() bool { return c.Figure("blocked_clients") == 1 })
	c.Call("ACL", "SETUSER", "default", "-set")
	c.Call("CLIENT", "UNPAUSE")
	writer.Expect(`-"NOPERM User default has no permissions to run the 'set' command"`)
}
