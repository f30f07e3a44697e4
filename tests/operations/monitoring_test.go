package operations

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// startWithMetrics also returns a function that gets a page of the HTTP listener.
func startWithMetrics(t *testing.T) (*servers.Server, func(path string) string) {
	t.Helper()
	port, err := servers.FreePort()
	servers.Must(t, err)
	address := "127.0.0.1:" + port
	return start(t, "--metrics-address", address), func(path string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
		servers.Must(t, err)
		response, err := http.DefaultClient.Do(request)
		servers.Must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if servers.Must(t, err); response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s: %s", path, response.Status, body)
		}
		return string(body)
	}
}

func TestMetricsAndHealth(t *testing.T) {
	server, get := startWithMetrics(t)
	c := server.Connect(t)
	c.Call("SET", "a", "1", "EX", "1000")
	c.Call("SET", "b", "x")
	c.Call("GET", "missing")
	c.Expect(`-"ERR value is not an integer or out of range"`, "INCR", "b")
	c.Call("PING") // the command before it has been counted by now
	page := get("/metrics")
	for _, line := range []string{
		`cairn_keys{db="0"} 2`, `cairn_expiring_keys{db="0"} 1`, `cairn_keyspace_misses_total 1`, `cairn_disk_full 0`,
		`cairn_command_duration_seconds_count{command="set"} 2`, `cairn_command_failures_total{command="incr"} 1`,
	} {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("/metrics lacks %s", line)
		}
	}
	if got := get("/healthz"); got != "ok\n" {
		t.Errorf("/healthz says %q", got)
	}
	servers.Must(t, server.Stop())
}

func TestAlertsAndDashboardNameRealMetrics(t *testing.T) {
	_, get := startWithMetrics(t)
	page := get("/metrics")
	for _, path := range []string{"../../deploy/alerts.yaml", "../../deploy/dashboard.json"} {
		text, err := os.ReadFile(path)
		servers.Must(t, err)
		names := regexp.MustCompile(`\b(cairn|process|go)_\w+`).FindAllString(string(text), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", path)
		}
		for _, name := range names {
			if !strings.Contains(page, "\n"+name+" ") && !strings.Contains(page, "\n"+name+"{") {
				t.Errorf("%s names %s, which is not served", path, name)
			}
		}
	}
}

func TestNoPasswordIsShown(t *testing.T) {
	const secret = "hunter2"
	server := start(t, "--requirepass", secret, "--loglevel", "debug", "--slowlog-log-slower-than", "0")
	c, monitor := server.Connect(t), server.Connect(t)
	monitor.Call("AUTH", secret)
	monitor.Call("MONITOR")
	_, err := c.Pipeline(
		[]string{"AUTH", secret + "-mistyped"},
		[]string{"AUTH", "default", secret},
		[]string{"HELLO", "2", "AUTH", "default", secret, "SETNAME", "app"},
		[]string{"ACL", "SETUSER", "alice", "on", ">" + secret},
		[]string{"ACL", "SETUSER", "alice", secret},
		[]string{"ACL", "DRYRUN", "alice", "AUTH", secret},
		[]string{"CONFIG", "SET", "timeout", "0", "MasterAuth", secret, "requirepass", secret},
		[]string{"CONFIG", "SET", "user", "bob >" + secret},
		[]string{"CONFIG", "SET", "tls-key-file-pass", secret},
		[]string{"MIGRATE", "127.0.0.1", "1", "missing", "0", "10", "AUTH", secret},
		[]string{"MIGRATE", "127.0.0.1", "1", "", "0", "10", "AUTH2", "alice", secret, "KEYS", "missing"},
		[]string{"MULTI"}, []string{"AUTH", secret}, []string{"EXEC"},
		[]string{"ECHO", "the end"},
	)
	servers.Must(t, err)
	var shown string
	for !strings.Contains(shown, "the end") {
		line, err := monitor.Receive()
		if servers.Must(t, err); line.Kind != wire.Status {
			t.Fatalf("MONITOR gave %s", line)
		}
		shown += line.Text + "\n"
	}
	slow := c.Call("SLOWLOG", "GET", "-1").String()
	if !strings.Contains(shown, `"AUTH" "(redacted)"`) || !strings.Contains(slow, `"MasterAuth" "(redacted)"`) {
		t.Errorf("the commands are missing:\n%s\n%s", shown, slow)
	}
	for where, text := range map[string]string{
		"MONITOR": shown, "SLOWLOG": slow, "the log": server.Log(), "ACL LOG": c.Call("ACL", "LOG").String(), "INFO": c.Call("INFO", "everything").Text,
	} {
		if strings.Contains(text, secret) {
			t.Errorf("%s shows the password:\n%s", where, text)
		}
	}
}

func TestSlowCommandIsRecorded(t *testing.T) {
	c := start(t, "--enable-debug-command", "local", "--slowlog-log-slower-than", "200000", "--latency-monitor-threshold", "200").Connect(t)
	c.Call("CLIENT", "SETNAME", "sleeper")
	c.Call("DEBUG", "SLEEP", "0.2")
	if entry := c.Call("SLOWLOG", "GET", "1").Items[0].Items; entry[2].Int() < 200_000 || entry[3].String() != `["DEBUG" "SLEEP" "0.2"]` || entry[5].Text != "sleeper" {
		t.Errorf("SLOWLOG has %s", entry)
	}
	if spikes := c.Call("LATENCY", "HISTORY", "command").Items; len(spikes) == 0 || spikes[len(spikes)-1].Items[1].Int() < 200 {
		t.Errorf("LATENCY has %s", spikes)
	}
}

func TestErrorsOfScriptsAreCountedOnce(t *testing.T) {
	c := start(t).Connect(t)
	_, err := c.Pipeline([]string{"SET", "s", "x"},
		[]string{"EVAL", "return redis.call('LPOP', 's')", "0"}, []string{"EVAL", "return redis.pcall('LPOP', 's')", "0"})
	servers.Must(t, err)
	if got, err := c.Info("errorstats", "errorstat_WRONGTYPE"); got != "count=2" {
		t.Errorf("got %q, %v", got, err)
	}
}

// redis-cli --stat takes the first place where a name occurs, even as part of a longer one.
func TestInfoSuitsRedisCLI(t *testing.T) {
	text := start(t).Connect(t).Call("INFO").Text
	for _, name := range []string{"used_memory", "connected_clients", "blocked_clients", "total_commands_processed", "total_connections_received", "loading"} {
		if _, rest, _ := strings.Cut(text, name); !strings.HasPrefix(rest, ":") {
			t.Errorf("%s first occurs before %.20q", name, rest)
		}
	}
}
