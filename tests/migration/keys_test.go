package migration

import (
	"context"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/redcon"

	"cairn/tests/internal/servers"
)

func TestDumpAndRestoreInBothDirections(t *testing.T) {
	redis := servers.LiveRedis(t).With("--sanitize-dump-payload", "yes")
	from := filled(t, redis, newTraffic(5))
	v := latest
	v.functions = false
	want := v.read(t, from)
	for _, to := range []*servers.Server{servers.Cairn(t).Run(t), redis.Run(t)} {
		source, target := from.Connect(t), to.Connect(t)
		for db := range 16 {
			source.Call("SELECT", strconv.Itoa(db))
			target.Call("SELECT", strconv.Itoa(db))
			for _, key := range source.Call("KEYS", "*").Strings() {
				deadline := strconv.FormatInt(max(source.Call("PEXPIRETIME", key).Int(), 0), 10)
				target.Call("RESTORE", key, deadline, source.Call("DUMP", key).Text, "ABSTTL")
			}
		}
		v.expect(t, to, want)
		from = to
	}
}

func TestMigrate(t *testing.T) {
	redis, cairn := servers.LiveRedis(t), servers.Cairn(t)
	for _, pair := range [][2]servers.Program{{cairn, redis}, {redis, cairn}} {
		target := pair[1].With("--requirepass", "secret").Run(t)
		from, to := pair[0].Run(t).Connect(t), target.Connect(t)
		host, port := hostPort(target)
		migrate := func(want, key string, options ...string) {
			t.Helper()
			from.Expect(want, append([]string{"MIGRATE", host, port, key, "2", "60000"}, options...)...)
		}
		to.Call("AUTH", "secret")
		to.Call("SELECT", "2")
		to.Call("SET", "taken", "theirs")
		from.Call("SET", "taken", "ours")
		from.Call("SET", "timed", "v", "EX", "1000")
		from.Call("RPUSH", "list", "a", "b")

		migrate(`-"ERR Target instance replied with error: WRONGPASS invalid username-password pair or user is disabled."`,
			"list", "AUTH", "wrong")
		migrate("+OK", "timed", "COPY", "AUTH2", "default", "secret")
		if ttl := to.Call("TTL", "timed").Int(); ttl < 900 || ttl > 1000 {
			t.Errorf("TTL is %d", ttl)
		}
		migrate(`-"ERR Target instance replied with error: BUSYKEY Target key name already exists."`,
			"", "AUTH", "secret", "KEYS", "taken", "absent", "list")
		from.Expect("2", "EXISTS", "taken", "timed", "list")
		to.Expect(`["a" "b"]`, "LRANGE", "list", "0", "-1")
		migrate("+OK", "", "REPLACE", "AUTH", "secret", "KEYS", "taken", "timed")
		to.Expect(`"ours"`, "GET", "taken")
		from.Expect("0", "DBSIZE")
	}
}

// stallingTarget answers every command with OK. After so many answers it closes
// reached, and waits for resume.
func stallingTarget(t *testing.T, answers int, resume <-chan struct{}) (port string, reached <-chan struct{}) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	servers.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	stalled := make(chan struct{})
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for commands := redcon.NewReader(conn); ; answers-- {
			if _, err := commands.ReadCommand(); err != nil {
				return
			}
			if answers == 0 {
				close(stalled)
				<-resume
			}
			_, _ = conn.Write([]byte("+OK\r\n")) // the next read tells of a failure
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, stalled
}

func TestMigrateLocksOnlyWhileAKeyIsInTwoPlaces(t *testing.T) {
	for name, c := range map[string]struct {
		answers int
		option  string
		locks   bool
	}{
		"a target that never answers": {0, "REPLACE", false},
		"a copy":                      {1, "COPY", false},
		"a move":                      {1, "REPLACE", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := servers.Cairn(t).Run(t)
			mover, other := s.Connect(t), s.Connect(t)
			other.Call("SET", "k", "1")
			// stall reports whether the target got as far as stalling before the MIGRATE timed out.
			stall := func(timeout time.Duration) bool {
				port, reached := stallingTarget(t, c.answers, t.Context().Done())
				ended := make(chan struct{})
				go func() {
					_, _ = mover.Must("MIGRATE", "127.0.0.1", port, "k", "0", strconv.FormatInt(timeout.Milliseconds(), 10), c.option)
					close(ended)
				}()
				select {
				case <-reached:
					return true
				case <-ended:
					return false
				}
			}
			timeout := map[bool]time.Duration{true: 500 * time.Millisecond, false: time.Hour}[c.locks]
			var started time.Time
			servers.Eventually(t, "the target stalls", func() bool {
				started = time.Now()
				return stall(timeout)
			})
			other.Expect("2", "INCR", "k")
			if c.locks && time.Since(started) < timeout {
				t.Error("the key was written while the target may have had it")
			}
			other.Expect("+OK", "FLUSHALL") // it waits for every lock
		})
	}
}

func TestMigrateHeedsWhatChangedWhileItConnected(t *testing.T) {
	// begin changes the server while a MIGRATE waits for its target's first reply.
	begin := func(t *testing.T, change ...string) (mover, other servers.Client) {
		s := servers.Cairn(t).Run(t)
		mover, other = s.Connect(t), s.Connect(t)
		other.Call("SET", "k", "1")
		connected, resume := context.WithCancel(t.Context())
		defer resume()
		port, reached := stallingTarget(t, 0, connected.Done())
		servers.Must(t, mover.Send([]string{"MIGRATE", "127.0.0.1", port, "k", "0", "3600000"}))
		<-reached
		other.Expect("+OK", change...)
		return mover, other
	}
	expectReply := func(t *testing.T, mover servers.Client, want string) {
		t.Helper()
		if reply, err := mover.Receive(); err != nil || !strings.HasPrefix(reply.Text, want) {
			t.Errorf("MIGRATE gave %v, %v; want %s", reply, err, want)
		}
	}
	t.Run("a pause", func(t *testing.T) {
		mover, other := begin(t, "CLIENT", "PAUSE", "3600000", "WRITE")
		servers.Eventually(t, "MIGRATE is held", func() bool { return other.Figure("blocked_clients") == 1 })
		other.Expect("1", "EXISTS", "k")
		other.Call("CLIENT", "UNPAUSE")
		expectReply(t, mover, "OK")
		other.Expect("0", "EXISTS", "k")
	})
	silentSource, _ := stallingTarget(t, 0, t.Context().Done())
	for refusal, change := range map[string][]string{
		"READONLY": {"REPLICAOF", "127.0.0.1", silentSource},
		"NOPERM":   {"ACL", "SETUSER", "default", "-migrate"},
	} {
		t.Run(refusal, func(t *testing.T) {
			mover, other := begin(t, change...)
			expectReply(t, mover, refusal)
			other.Expect("1", "EXISTS", "k")
		})
	}
}
