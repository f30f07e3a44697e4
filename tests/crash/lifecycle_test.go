package crash

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
)

func TestSIGTERMExitsCleanlyWhateverClientsAreDoing(t *testing.T) {
	server := servers.Cairn(t).Run(t)
	c := server.Connect(t)
	c.Call("SET", "large", strings.Repeat("x", 1<<20))
	for _, request := range []string{
		"",
		"BLPOP queue 0\r\n",
		"SUBSCRIBE news\r\n",
		"MULTI\r\nSET unfinished 1\r\n",
		"*3\r\n$3\r\nSET\r\n$10\r\nunfinished\r\n$100\r\nhalf",
		strings.Repeat("GET large\r\n", 64), // and reads none of the replies
	} {
		client := server.Connect(t)
		client.Call("PING")
		if err := client.SendRaw(request); err != nil {
			t.Fatal(err)
		}
	}
	c.Call("SET", "last", "write")

	if err := server.Stop(); err != nil {
		t.Fatalf("after SIGTERM: %v", err)
	}
	if err := server.Launch(); err != nil {
		t.Fatal(err)
	}
	server.Connect(t).Expect(`["write" nil]`, "MGET", "last", "unfinished")
}

func TestSecondProcessIsRefused(t *testing.T) {
	cairn := servers.Cairn(t)
	server := cairn.Run(t)
	c := server.Connect(t)
	c.Call("SET", "owner", "first")

	port, err := servers.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, cairn.Path, "--port", port, "--dir", server.Dir).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
		t.Errorf("the second process ended with %v, want exit status 1", err)
	}
	if text := string(output); !strings.Contains(text, server.Dir) || !strings.Contains(text, "another") {
		t.Errorf("the refusal should name the directory and say that another process has it:\n%s", output)
	}

	c.Call("APPEND", "owner", " still")
	if err := server.Restart(); err != nil {
		t.Fatal(err)
	}
	server.Connect(t).Expect(`"first still"`, "GET", "owner")
}
