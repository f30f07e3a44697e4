package migration

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"cairn/tests/internal/servers"
)

const readOnly = `-"READONLY You can't write against a read only replica."`

func asSource(program servers.Program) servers.Program {
	return program.With("--repl-diskless-sync-delay", "0", "--repl-backlog-size", "64mb")
}

func follow(t *testing.T, replica, source *servers.Server) {
	t.Helper()
	host, port := hostPort(source)
	replica.Connect(t).Expect("+OK", "REPLICAOF", host, port)
}

// caughtUp returns once the source counts n replicas as having all that it has.
func caughtUp(t *testing.T, source servers.Client, n int) {
	t.Helper()
	// The second write comes after the replicas are online, so that their offsets mean something.
	for range 2 {
		source.Call("INCR", "writes")
		servers.Eventually(t, "the replicas have caught up", func() bool { return source.Call("WAIT", strconv.Itoa(n), "1000").Int() == int64(n) })
	}
}

func TestFollowAndCutOver(t *testing.T) {
	withEachPeer(t, func(t *testing.T, p peer, program servers.Program) {
		for i, diskless := range []string{"yes", "no"} {
			tr := newTraffic(uint64(10 + i))
			tr.avoid = p.misreplayed
			source := filled(t, asSource(program).With("--repl-diskless-sync", diskless), tr)
			c := source.Connect(t)
			s := filled(t, servers.Cairn(t), newTraffic(6))
			follow(t, s, source)
			tr.send(t, c, 500) // while the snapshot is on its way
			caughtUp(t, c, 1)
			tr.send(t, c, 2000)
			c.Call("SWAPDB", "0", "3")
			tr.send(t, c, 500)
			caughtUp(t, c, 1)

			v := p.view.logged().without("iids-duplicates", "entries-read", "lag") // Redis's own replicas differ in these
			if p.name == "redis-6.2" {                                             // it sends times to live, not deadlines
				v.deadlineSlack = 30_000
			}
			want := v.read(t, source)
			v.expect(t, s, want)

			r := s.Connect(t)
			r.Expect(readOnly, "SET", "k", "v")
			r.Expect("+OK", "REPLICAOF", "NO", "ONE")
			c.Call("FLUSHALL")
			s.StopAndAudit(t)
			servers.Must(t, s.Launch())
			v.expect(t, s, want)
			s.Connect(t).Expect("+OK", "SET", "k", "v")
		}
	})
}

func TestResumesWithoutApplyingTwice(t *testing.T) {
	source := asSource(servers.LiveRedis(t)).Run(t)
	c, s := source.Connect(t), servers.Cairn(t).Run(t)
	c.Call("SELECT", "5")
	follow(t, s, source)
	caughtUp(t, c, 1)

	var burst [][]string
	for range 2000 {
		burst = append(burst, []string{"MULTI"}, []string{"INCR", "a"}, []string{"RPUSH", "b", "x"}, []string{"EXEC"})
	}
	for round := range 6 {
		_, err := c.Pipeline(burst...)
		servers.Must(t, err)
		if round%2 == 0 {
			s.Kill()
			servers.Must(t, s.Launch())
		} else {
			c.Call("CLIENT", "KILL", "TYPE", "replica")
		}
	}
	caughtUp(t, c, 1)
	latest.expect(t, s, latest.read(t, source))
	if n := c.Figure("sync_full"); n != 1 {
		t.Errorf("%d full copies", n)
	}
}

func TestSourceDecidesExpiry(t *testing.T) {
	source := asSource(servers.LiveRedis(t)).With("--enable-debug-command", "local").Run(t)
	c, s := source.Connect(t), servers.Cairn(t).Run(t)
	follow(t, s, source)
	caughtUp(t, c, 1)
	c.Call("DEBUG", "SET-ACTIVE-EXPIRE", "0")

	// Cairn hears of these only when their first deadlines have passed.
	s.Kill()
	c.Call("MULTI")
	c.Call("SET", "saved", "1", "PX", "50")
	c.Call("HSETEX", "hash", "PX", "50", "FIELDS", "1", "f", "1")
	c.Call("SET", "overdue", "1", "PX", "50")
	c.Call("INCR", "saved")
	c.Call("PERSIST", "saved")
	c.Call("HINCRBY", "hash", "f", "1")
	c.Call("HPERSIST", "hash", "FIELDS", "1", "f")
	c.Call("EXEC")
	time.Sleep(100 * time.Millisecond)
	servers.Must(t, s.Launch())
	caughtUp(t, c, 1)

	r := s.Connect(t)
	r.Expect(`["2" nil]`, "MGET", "saved", "overdue")
	r.Expect(`"2"`, "HGET", "hash", "f")
	time.Sleep(300 * time.Millisecond)
	r.Expect("4", "DBSIZE")
	r.Call("REPLICAOF", "NO", "ONE")
	servers.Eventually(t, "the overdue key is swept", func() bool { return r.Call("DBSIZE").Int() == 3 })
}

func TestStopsAtWhatItCannotApply(t *testing.T) {
	source := asSource(servers.LiveRedis(t)).Run(t)
	c, s := source.Connect(t), servers.Cairn(t).Run(t)
	r := s.Connect(t)
	stoppedBy := func(cause string) {
		t.Helper()
		servers.Eventually(t, "it reports "+cause, func() bool { return strings.Contains(r.Call("INFO", "replication").Text, cause) })
		if status := info(t, r, "replication", "master_link_status"); status != "down" || !strings.Contains(s.Log(), cause) {
			t.Fatalf("the link is %s", status)
		}
	}

	r.Call("SET", "old", "1")
	c.Call("ARSET", "slots", "0", "x")
	follow(t, s, source)
	stoppedBy("slots")
	r.Expect(`["old"]`, "KEYS", "*")

	c.Call("DEL", "slots")
	follow(t, s, source)
	caughtUp(t, c, 1)
	_, err := c.Pipeline([]string{"SET", "before", "1"}, []string{"ARSET", "slots", "0", "x"}, []string{"SET", "after", "1"})
	servers.Must(t, err)
	stoppedBy("ARSET")
	r.Expect(`[nil "1" nil]`, "MGET", "old", "before", "after")
}

func TestLogsInToTheSource(t *testing.T) {
	source := asSource(servers.LiveRedis(t)).Run(t)
	c := source.Connect(t)
	c.Call("ACL", "SETUSER", "copier", "on", ">secret", "+psync", "+replconf", "+ping")
	c.Call("CONFIG", "SET", "requirepass", "other")
	host, port := hostPort(source)
	s := servers.Cairn(t).With("--replicaof", host, port, "--masteruser", "copier", "--masterauth", "wrong").Run(t)
	r := s.Connect(t)
	servers.Eventually(t, "the refusal is reported", func() bool { return strings.Contains(r.Call("INFO", "replication").Text, "WRONGPASS") })
	r.Call("CONFIG", "SET", "masterauth", "secret")
	caughtUp(t, c, 1)
	if role := r.Call("ROLE").Strings(); strings.Join(role[:4], " ") != "slave "+host+" "+port+" connected" {
		t.Errorf("ROLE is %q", role)
	}

	// The settings still name the source, and a restart must not undo the cut-over.
	r.Call("REPLICAOF", "NO", "ONE")
	r.Call("SET", "new", "1")
	servers.Must(t, s.Restart())
	s.Connect(t).Expect("2", "INCR", "new")
}

func TestWaitingPopDoesNotTakeTheSourcesData(t *testing.T) {
	source := asSource(servers.LiveRedis(t)).Run(t)
	c, s := source.Connect(t), servers.Cairn(t).Run(t)
	r, popper := s.Connect(t), s.Connect(t)
	servers.Must(t, popper.Send([]string{"BLPOP", "queue", "0"}))
	servers.Eventually(t, "BLPOP blocks", func() bool { return r.Figure("blocked_clients") == 1 })
	follow(t, s, source)
	popper.Expect(`-"UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"`)
	c.Call("RPUSH", "queue", "job")
	caughtUp(t, c, 1)
	r.Expect(readOnly, "BLPOP", "queue", "0")
	if reply, _ := r.Do("EVAL", "return redis.call('lpop', 'queue')", "0"); !strings.HasPrefix(reply.Text, "READONLY") {
		t.Errorf("a script got %s", reply)
	}
	r.Expect("1", "LLEN", "queue")
}

func TestRoleAppliesToWhatIsPipelinedAfterIt(t *testing.T) {
	c := servers.Cairn(t).Run(t).Connect(t)
	port := scriptedSource(t, "-ERR not now\r\n")
	servers.Must(t, c.Send(
		[]string{"REPLICAOF", "127.0.0.1", port}, []string{"SET", "k", "lost"},
		[]string{"REPLICAOF", "NO", "ONE"}, []string{"SET", "k", "kept"},
	))
	for _, want := range []string{"+OK", readOnly, "+OK", "+OK"} {
		c.Expect(want)
	}

	c.Call("REPLICAOF", "127.0.0.1", port)
	c.Call("MULTI")
	c.Call("REPLICAOF", "NO", "ONE")
	c.Call("REPLICAOF", "127.0.0.1", port)
	c.Expect("[+OK +OK]", "EXEC")
	c.Expect(readOnly, "SET", "k", "lost")
}

func TestWriteHeldByAPauseIsJudgedByTheNewRole(t *testing.T) {
	s := servers.Cairn(t).Run(t)
	c, writer := s.Connect(t), s.Connect(t)
	c.Call("CLIENT", "PAUSE", "600000", "WRITE")
	servers.Must(t, writer.Send([]string{"SET", "k", "lost"}))
	servers.Eventually(t, "SET is held", func() bool { return c.Figure("blocked_clients") == 1 })
	c.Expect("+OK", "REPLICAOF", "127.0.0.1", scriptedSource(t, "-ERR not now\r\n"))
	c.Call("CLIENT", "UNPAUSE")
	writer.Expect(readOnly)
}

func TestPasswordStaysOutOfTheLog(t *testing.T) {
	source := servers.LiveRedis(t).With("--rename-command", "AUTH", "LOGIN").Run(t)
	s := servers.Cairn(t).With("--masterauth", "hunter2").Run(t)
	follow(t, s, source)
	servers.Eventually(t, "the refusal is reported", func() bool { return strings.Contains(s.Log(), "unknown command") })
	if told := s.Log() + s.Connect(t).Call("INFO", "replication").Text; strings.Contains(told, "hunter2") {
		t.Errorf("the password is in:\n%s", told)
	}
}
