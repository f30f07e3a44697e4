package config

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// FuzzFile holds that a file is either refused with its name, or gives settings that a rewrite keeps.
func FuzzFile(f *testing.F) {
	sample, err := os.ReadFile("../deploy/cairn.conf")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	for _, content := range []string{
		"PORT 7000\r\n# note\rbind 127.0.0.1 -::1\nmaxmemory 1gb\ntimeout 5\nsave 1 2\nsave \"\"",
		"\xef\xbb\xbfrequirepass \"a\\x41\\n\"\nuser app on '>b c' ~*\nrename-command KEYS \"\"\n",
		"client-output-buffer-limit pubsub 1mb 1k 5\nnotify-keyspace-events KEA\nslaveof localhost 1\nunixsocketperm 700\n",
		"port 1\nno-such-setting 1\n",
		"\xff\xfep\x00o\x00r\x00t\x00 \x001\x00",
		"latency-tracking-info-percentiles 50 99.9\nappendfsync no\ndbfilename 'a\n",
	} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		path := writeFile(t, content)
		directives, _ := readDirectives(path)
		if slices.ContainsFunc(directives, Directive.isInclude) {
			t.Skip("it would read files outside the test")
		}
		c, err := Load([]string{path})
		if err != nil {
			if !strings.Contains(err.Error(), path+":") {
				t.Fatalf("the error does not say where the fault is: %v", err)
			}
			return
		}
		want := map[string]string{}
		for _, name := range Names() {
			want[name], _ = c.Get(name)
		}
		want["timeout"] = "77"
		live := NewLive(c)
		if err := live.Set(Change{"timeout", "77"}); err != nil {
			t.Fatal(err)
		}
		if err := live.Rewrite(Accounts{}); err != nil {
			t.Fatal(err)
		}
		wantValues(t, mustLoad(t, path), want)
	})
}
