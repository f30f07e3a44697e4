// Package access tests who may connect and what they may do, as the
// configuration file, the ACL file and TLS decide it.
package access

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
)

const (
	noAuth    = `-"NOAUTH Authentication required."`
	wrongPass = `-"WRONGPASS invalid username-password pair or user is disabled."`
	noKey     = `-"NOPERM No permissions to access a key"`
)

func TestMain(m *testing.M) { servers.Main(m) }

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	servers.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	servers.Must(t, err)
	return string(content)
}

// startWithFile runs Cairn on a configuration file, whose path it returns.
func startWithFile(t *testing.T, content string) (*servers.Server, string) {
	path := writeFile(t, filepath.Join(t.TempDir(), "cairn.conf"), content)
	// The file has to come before the flags that the program is launched with.
	launcher := writeFile(t, path+".sh", fmt.Sprintf("#!/bin/sh\nexec %q %q \"$@\"\n", servers.Cairn(t).Path, path))
	servers.Must(t, os.Chmod(launcher, 0o700))
	return servers.Program{Path: launcher}.Run(t), path
}

func TestRestrictionsThatCannotHoldStopTheStart(t *testing.T) {
	cairn := servers.Cairn(t).Path
	for content, want := range map[string]string{
		"user a on >hunter2 +nope":                    "cairn.conf:1: user: rule 3: Unknown command",
		"user a on hunter2":                           "cairn.conf:1: user: rule 2: Syntax error",
		"user a on\nuser a off":                       "cairn.conf:2: user: Duplicate user 'a'",
		"user a on\naclfile users.acl":                "aclfile",
		"aclfile missing.acl":                         "missing.acl: no such file",
		"requirepass hunter2\nuser default on >other": "requirepass",
		"rename-command nope x":                       "cairn.conf:1: rename-command",
		"rename-command get set":                      "cairn.conf:1: rename-command",
		"tls-port 1":                                  "tls-cert-file",
	} {
		dir := t.TempDir()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		path := writeFile(t, filepath.Join(dir, "cairn.conf"), content)
		out, err := exec.CommandContext(ctx, cairn, path, "--port", "0", "--unixsocket", "s", "--dir", dir).CombinedOutput()
		cancel()
		if err == nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "hunter2") {
			t.Errorf("%q: %v, want %q in\n%s", content, err, want, out)
		}
	}
}

func TestRequirePassHoldsBesideDeclaredUsers(t *testing.T) {
	aclFile := writeFile(t, filepath.Join(t.TempDir(), "users.acl"), "user app on >pw +@all\n")
	for _, content := range []string{"", "user default on nopass ~* +@all", "aclfile " + aclFile} {
		s, _ := startWithFile(t, "requirepass hunter2\n"+content)
		c := s.Connect(t)
		c.Expect(noAuth, "GET", "k")
		c.Expect(wrongPass, "AUTH", "hunter3")
		c.Expect("+OK", "AUTH", "hunter2")
		c.Expect("nil", "GET", "k")
		if strings.Contains(s.Log(), "hunter") {
			t.Errorf("a password is in the log:\n%s", s.Log())
		}
	}
}

func TestRequestsAreSmallBeforeAuth(t *testing.T) {
	s, _ := startWithFile(t, "requirepass pw")
	for request, want := range map[string]string{"*11\r\n": "multibulk", "*1\r\n$16385\r\n": "bulk"} {
		c := s.Connect(t)
		servers.Must(t, c.SendRaw(request))
		c.Expect(`-"ERR Protocol error: unauthenticated ` + want + ` length"`)
	}
	c := s.Connect(t)
	servers.Must(t, c.Send([]string{"AUTH", "pw"}, []string{"SET", "k", strings.Repeat("v", 20000)}))
	c.Expect("+OK")
	c.Expect("+OK")
}

func TestRenameCommand(t *testing.T) {
	s, _ := startWithFile(t, "rename-command FLUSHALL \"\"\nrename-command get Fetch\nrename-command config secret\nrename-command ARSET \"\"")
	c := s.Connect(t)
	c.Expect("nil", "FETCH", "k")
	c.Expect(`["timeout" "0"]`, "SECRET", "GET", "timeout")
	for _, gone := range [][]string{{"FLUSHALL"}, {"GET", "k"}, {"CONFIG", "GET", "timeout"}} {
		if _, err := c.Must(gone...); err == nil || !strings.Contains(err.Error(), "unknown command") {
			t.Errorf("%v: error %v", gone, err)
		}
	}
	c.Call("ACL", "SETUSER", "default", "-get")
	c.Expect(`-"NOPERM User default has no permissions to run the 'get' command"`, "FETCH", "k")
}

func TestRewriteKeepsUsersAndPasswords(t *testing.T) {
	s, path := startWithFile(t, "# mine\nrequirepass old\n")
	c := s.Connect(t)
	c.Call("AUTH", "old")
	c.Call("ACL", "SETUSER", "default", "resetpass", ">new")
	c.Call("ACL", "SETUSER", "app", "on", ">pw", `~it's"*`, "+get", "(+set ~b)")
	c.Call("CONFIG", "SET", "timeout", "77")
	users := c.Call("ACL", "LIST").String()
	c.Call("CONFIG", "REWRITE")
	servers.Must(t, s.Restart())

	c = s.Connect(t)
	c.Expect(wrongPass, "AUTH", "old")
	c.Call("AUTH", "new")
	c.Expect(users, "ACL", "LIST")
	c.Expect(`["timeout" "77"]`, "CONFIG", "GET", "timeout")
	if content := readFile(t, path); !strings.HasPrefix(content, "# mine\n") {
		t.Errorf("the comment is gone:\n%s", content)
	}
}

func TestACLFile(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "users.acl"), "\ufeff# users\r\nuser a on >pw ~a +@all\r\nuser b on >it's\"odd ~b +@all\r\n")
	s, _ := startWithFile(t, "aclfile "+path)
	admin, a, b := s.Connect(t), s.Connect(t), s.Connect(t)
	a.Call("AUTH", "a", "pw")
	b.Call("AUTH", "b", `it's"odd`)

	writeFile(t, path, "user a on >pw ~other +@all\nuser c +nope\n")
	if _, err := admin.Must("ACL", "LOAD"); err == nil || !strings.Contains(err.Error(), "users.acl:2") {
		t.Errorf("loading a bad file: %v", err)
	}
	a.Expect("nil", "GET", "a")
	b.Expect("nil", "GET", "b")

	writeFile(t, path, "user a on >pw ~other +@all\n")
	admin.Call("ACL", "LOAD")
	a.Expect(noKey, "GET", "a")
	b.Expect("closed")

	admin.Call("ACL", "SETUSER", "d", "on", ">pw", `%R~"d`, "&d", "+@read", "(+set ~e)")
	users := admin.Call("ACL", "LIST").String()
	admin.Call("ACL", "SAVE")
	servers.Must(t, s.Restart())
	s.Connect(t).Expect(users, "ACL", "LIST")
}

func TestLogGroupsRefusals(t *testing.T) {
	s, _ := startWithFile(t, "user a on >pw ~a +get\nacllog-max-len 2")
	c := s.Connect(t)
	c.Expect(wrongPass, "AUTH", "a", "hunter2")
	c.Call("AUTH", "a", "pw")
	for _, key := range []string{"x", "y", "x"} {
		c.Expect(noKey, "GET", key)
	}
	var got []string
	for _, entry := range s.Connect(t).Call("ACL", "LOG").Items {
		got = append(got, strings.Join(entry.Strings()[:10], " "))
	}
	want := "count 2 reason key context toplevel object x username a, count 1 reason key context toplevel object y username a"
	if strings.Join(got, ", ") != want {
		t.Errorf("the log is %q, want %q", got, want)
	}
}
