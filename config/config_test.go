package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cairn.conf")
	if err := os.WriteFile(path, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, args ...string) *Config {
	t.Helper()
	c, err := Load(args)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantValues(t *testing.T, c *Config, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got, ok := c.Get(name); !ok || got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
}

func TestEveryValueReadsBack(t *testing.T) {
	names := Names()
	if len(slices.Compact(slices.Clone(names))) != len(names) {
		t.Error("a name is in the table twice")
	}
	c := mustLoad(t)
	for _, name := range names {
		value, _ := c.Get(name)
		wantValues(t, mustLoad(t, "--"+name, value), map[string]string{name: value})
	}
}

func TestFileSyntax(t *testing.T) {
	included := writeFile(t, "timeout 7\nport 1\n")
	c := mustLoad(t, writeFile(t, "\ufeff# it's a comment\r\ninclude "+filepath.Dir(included)+"/*.conf\r\n"+
		"\tPORT\t7000\r\nMaxMemory 2GB\rrequirepass \"a b\\x21\"\nsave 900 1\nsave 300 10\nSlaveOf ::1 6380\n"+
		"client-output-buffer-limit pubsub 1k 1kb 5\nnotify-keyspace-events EKA\nuser bob on >pw\n"))
	wantValues(t, c, map[string]string{
		"port": "7000", "timeout": "7", "maxmemory": "2147483648", "requirepass": "a b!", "save": "900 1 300 10",
		"replicaof": "::1 6380", "notify-keyspace-events": "AKE",
		"client-output-buffer-limit": "normal 0 0 0 slave 268435456 67108864 60 pubsub 1000 1024 5",
	})
	if c.Timeout != 7*time.Second || c.ReplicaOf != "[::1]:6380" || len(c.Users) != 1 || !slices.Equal(c.Inert(), []string{"save"}) {
		t.Errorf("loaded %+v", c)
	}
}

func TestFileOnStandardInput(t *testing.T) {
	file, err := os.Open(writeFile(t, "port 1\ntimeout 2\n"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = file
	c := mustLoad(t, "-", "--port", "3")
	wantValues(t, c, map[string]string{"port": "3", "timeout": "2"})
	if err := NewLive(c).Rewrite(Accounts{}); !errors.Is(err, ErrNoFile) {
		t.Errorf("a rewrite gave %v", err)
	}
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	t.Setenv("CAIRN_TCP_KEEPALIVE", "2")
	t.Setenv("CAIRN_LUA_TIME_LIMIT", "2")
	t.Setenv("CAIRN_PORT", "2")
	t.Setenv("CAIRN_REQUIREPASS", "")
	c := mustLoad(t, writeFile(t, "port 1\ntcp-keepalive 1\nrequirepass kept\nsave 1 1\nuser a\n"),
		"--port=3", "--save", "--bind", "*", "-::*", "--masterauth", "--dashes", "--user", "b on", "--dir", "/data", "--logfile", "log")
	wantValues(t, c, map[string]string{"port": "3", "tcp-keepalive": "2", "busy-reply-threshold": "2", "requirepass": "kept", "save": "", "bind": "* -::*", "masterauth": "--dashes"})
	if len(c.Users) != 2 || len(c.Users[1].Args) != 2 || c.LogFile != "/data/log" {
		t.Errorf("users %v, log file %s", c.Users, c.LogFile)
	}
}

// Container files often put a flag and its values in one argument.
func TestFlagWithItsValuesIsReadLikeALine(t *testing.T) {
	c := mustLoad(t, writeFile(t, "save 1 1"), `--save ""`, `--requirepass "a b"`, "--replicaof host 1", `--masterauth="c d"`)
	wantValues(t, c, map[string]string{"save": "", "requirepass": "a b", "replicaof": "host 1", "masterauth": `"c d"`})
	if _, err := Load([]string{`--requirepass "hunter2`}); err == nil || !strings.HasPrefix(err.Error(), "--requirepass: unbalanced") {
		t.Errorf("error %v", err)
	}
}

func TestKubernetesServiceLinkIsNoSetting(t *testing.T) {
	t.Setenv("CAIRN_PORT", "tcp://10.0.0.1:6379")
	wantValues(t, mustLoad(t, writeFile(t, "port 7000")), map[string]string{"port": "7000"})
}

func TestRestrictionsFromVariablesAndFlagsAddUp(t *testing.T) {
	t.Setenv("CAIRN_USER", "default off")
	t.Setenv("CAIRN_RENAME_COMMAND", `flushall ""`)
	if c := mustLoad(t, "--user", "bob on", "--rename-command", "debug", ""); len(c.Users) != 2 || len(c.Renames) != 2 {
		t.Errorf("users %v, renames %v", c.Users, c.Renames)
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for content, want := range map[string]string{
		"port 1\nprot 2":           ":2: prot: unknown setting",
		"\n\nport 70000":           ":3: port: argument must be between 0 and 65535",
		"maxmemory 1.5gb":          ":1: maxmemory: argument must be a memory value",
		"maxmemory 99999999999gb":  ":1: maxmemory: argument must be between",
		"requirepass hunter2 more": ":1: requirepass: wrong number of arguments",
		"requirepass=hunter2":      ":1: requirepass: unknown setting",
		"requirepass 'hunter2":     ":1: unbalanced quotes",
		"requirepass":              ":1: requirepass: a value is needed",
		"# a\x00\nport 1":          ":1: the line has a NUL",
		"cluster-enabled yes":      ":1: cluster-enabled: cluster mode is not supported",
		"include /no/such.conf":    ":1: include: open /no/such.conf",
	} {
		_, err := Load([]string{writeFile(t, content)})
		if err == nil || !strings.Contains(err.Error(), "cairn.conf"+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: error %v, want %s", content, err, want)
		}
	}
}

func TestIncludeCycle(t *testing.T) {
	path := writeFile(t, "include cairn.conf")
	t.Chdir(filepath.Dir(path))
	if _, err := Load([]string{path}); err == nil || !strings.Contains(err.Error(), "includes itself") {
		t.Errorf("error %v", err)
	}
}

func TestRelativePathsStartFromTheLatestDir(t *testing.T) {
	t.Chdir(t.TempDir())
	data, _ := filepath.Abs("data[1]")
	if err := os.CopyFS(data, fstest.MapFS{
		"stock.conf":    {Data: []byte("dir ./\ntimeout 7")},
		"conf.d/a.conf": {Data: []byte("maxclients 8")},
	}); err != nil {
		t.Fatal(err)
	}
	path := writeFile(t, "dir data[1]\ninclude stock.conf\ninclude conf.d/*.conf\n")
	want := map[string]string{"dir": data, "timeout": "7", "maxclients": "8"}
	wantValues(t, mustLoad(t, path), want)

	want["dir"], _ = filepath.Abs("other")
	moved := mustLoad(t, path, "--dir", "other")
	wantValues(t, moved, want)
	if err := NewLive(moved).Rewrite(Accounts{}); err != nil {
		t.Fatal(err)
	}
	wantValues(t, mustLoad(t, path), want)
}

func TestDurability(t *testing.T) {
	for args, want := range map[string]Fsync{
		"":                                       FsyncAlways,
		"--appendfsync everysec":                 FsyncEverySec,
		"--appendonly no --appendfsync everysec": FsyncAlways,
		"--appendonly yes --appendfsync no":      FsyncNo,
	} {
		if got := mustLoad(t, strings.Fields(args)...).Durability(); got != want {
			t.Errorf("%q gives %s, want %s", args, got, want)
		}
	}
}

func TestSetIsAllOrNothing(t *testing.T) {
	live := NewLive(Default())
	applied, errRefused := 0, errors.New("refused")
	live.OnChange(func(_, next *Config) error { applied = next.MaxClients; return nil })
	live.OnChange(func(_, next *Config) error {
		if next.MaxClients == 13 {
			return errRefused
		}
		return nil
	})
	if err := live.Set(Change{"maxclients", "5"}); err != nil {
		t.Fatal(err)
	}
	before := live.Load()
	if err := live.Set(Change{"maxclients", "6"}, Change{"timeout", "x"}); err == nil {
		t.Error("a bad value was accepted")
	}
	if err := live.Set(Change{"timeout", "1"}, Change{"maxclients", "13"}); !errors.Is(err, errRefused) {
		t.Errorf("error %v, want the hook's", err)
	}
	if live.Load() != before || before.MaxClients != 5 || before.Timeout != 0 || applied != 5 {
		t.Errorf("a refused change left a trace: applied %d, %+v", applied, live.Load())
	}
}

func TestClientsCannotMovePaths(t *testing.T) {
	live := NewLive(mustLoad(t, "--enable-protected-configs", "local", "--tls-cert-file", "a.crt"))
	for _, test := range []struct {
		local   bool
		change  Change
		allowed bool
	}{
		{false, Change{"dbfilename", "x"}, false},
		{false, Change{"backup-dir", "x"}, false},
		{false, Change{"backup-dir", live.Load().values["backup-dir"].text}, true},
		{false, Change{"port", "6379"}, true},
		{true, Change{"port", "6380"}, false},
		{false, Change{"tls-cert-file", "b.crt"}, false},
		{false, Change{"tls-cert-file", "a.crt"}, true},
		{true, Change{"dbfilename", "x"}, true},
		{true, Change{"dbfilename", "../x"}, false},
		{true, Change{"dir", "x"}, false},
		{true, Change{"logfile", "x"}, false},
	} {
		if err := live.SetByClient(test.local, test.change); (err == nil) != test.allowed {
			t.Errorf("%+v: error %v", test, err)
		}
	}
}

func TestRewrite(t *testing.T) {
	t.Setenv("CAIRN_MASTERAUTH", "kept out of the file")
	include := "include " + writeFile(t, "timeout 9\n") + "\n"
	path := writeFile(t, "# top\ntimeout 1\n"+include+"maxmemory 1gb\nlua-time-limit 1\n# users\nuser old on\n")
	live := NewLive(mustLoad(t, path, "--port", "7000"))
	if err := live.Set(Change{"timeout", "2"}, Change{"busy-reply-threshold", "3"}, Change{"requirepass", "a\nb"}); err != nil {
		t.Fatal(err)
	}
	want := "# top\n" + include + "maxmemory 1gb\nbusy-reply-threshold 3\n# users\nuser new on\n\n" +
		rewriteHeading + "\nport 7000\ntimeout 2\nrequirepass \"a\\nb\"\n"
	for range 2 {
		if err := live.Rewrite(Accounts{Users: [][]string{{"new", "on"}}}); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Fatalf("the file is\n%s\nwant\n%s", got, want)
		}
	}
	wantValues(t, mustLoad(t, path), map[string]string{"timeout": "2", "requirepass": "a\nb"})
}

// FuzzValuesSurviveRewrite checks that whatever CONFIG SET accepts, a rewritten file gives back.
func FuzzValuesSurviveRewrite(f *testing.F) {
	names := Names()
	for name, value := range map[string]string{"requirepass": "# \"\xff", "save": "1  2", "notify-keyspace-events": "nKA", "maxmemory": "1K", "oom-score-adj-values": " ", "shutdown-on-sigint": "now  force"} {
		f.Add(uint(slices.Index(names, name)), value)
	}
	f.Fuzz(func(t *testing.T, index uint, value string) {
		name, path := names[index%uint(len(names))], writeFile(t, "")
		live := NewLive(mustLoad(t, path))
		if live.Set(Change{name, value}) != nil {
			return
		}
		if err := live.Rewrite(Accounts{}); err != nil {
			t.Fatal(err)
		}
		want, _ := live.Load().Get(name)
		wantValues(t, mustLoad(t, path), map[string]string{name: want})
	})
}
