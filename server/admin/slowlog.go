package admin

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"cairn/engine"
	"cairn/server/command"
)

// slowlog holds the latest slow commands, oldest first.
type slowlog struct {
	mu      sync.Mutex
	entries []slowEntry
	nextID  int64
}

type slowEntry struct {
	id            int64
	at            time.Time
	elapsed       time.Duration
	args          []string
	address, name string
}

func (a *Admin) slowlogCommands() []command.Spec {
	const flags = command.Admin | anytime | command.NoTxn
	return []command.Spec{
		{Name: "slowlog|get", Arity: -2, Flags: flags, Run: a.slowlogGet, Summary: "Returns the latest slow commands."},
		{Name: "slowlog|len", Arity: 2, Flags: flags, Run: a.slowlogLen, Summary: "Counts the entries of the slow log."},
		{Name: "slowlog|reset", Arity: 2, Flags: flags, Run: a.slowlogReset, Summary: "Empties the slow log."},
	}
}

// noteSlow feeds the slow log and the latency monitor.
func (a *Admin) noteSlow(c *command.Call, elapsed time.Duration) {
	cfg := a.Config.Load()
	if limit := cfg.LatencyMonitorThreshold; limit > 0 && elapsed >= limit {
		a.latency.add(map[bool]string{false: "command", true: "fast-command"}[c.Spec.Is(command.Fast)], elapsed)
	}
	if cfg.SlowlogSlowerThan < 0 || elapsed < cfg.SlowlogSlowerThan || c.Spec.Is(command.SkipSlowlog) {
		return
	}
	entry := slowEntry{at: time.Now(), elapsed: elapsed, address: c.Client.Addr(), name: c.Client.Name.Load()}
	args := withoutSecrets(c)
	for i, arg := range args {
		if i == cfg.SlowlogMaxArgs-1 && len(args) > cfg.SlowlogMaxArgs {
			entry.args = append(entry.args, fmt.Sprintf("... (%d more arguments)", len(args)-i))
			break
		}
		if over := len(arg) - cfg.SlowlogMaxStringLen; over > 0 {
			arg = fmt.Appendf(nil, "%s... (%d more bytes)", arg[:cfg.SlowlogMaxStringLen], over)
		}
		entry.args = append(entry.args, string(arg))
	}
	c.AfterCommit(func(engine.Ticket) {
		log := &a.slowlog
		log.mu.Lock()
		defer log.mu.Unlock()
		entry.id = log.nextID
		log.nextID++
		log.entries = append(log.entries, entry)
		log.entries = log.entries[max(len(log.entries)-a.Config.Load().SlowlogMaxLen, 0):]
	})
}

func (l *slowlog) newestFirst() []slowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(l.entries)
	slices.Reverse(entries)
	return entries
}

func (a *Admin) slowlogGet(c *command.Call) (err error) {
	count := int64(10)
	if len(c.Args) > 3 {
		return c.SubcommandError()
	} else if len(c.Args) == 3 {
		if count, err = command.IntAtLeast(c.Args[2], -1, command.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	entries, w := a.slowlog.newestFirst(), c.Reply
	if count >= 0 {
		entries = entries[:min(count, int64(len(entries)))]
	}
	w.Array(len(entries))
	for _, entry := range entries {
		w.Array(6)
		w.Int(entry.id)
		w.Int(entry.at.Unix())
		w.Int(entry.elapsed.Microseconds())
		w.Texts(entry.args...)
		w.Text(entry.address)
		w.Text(entry.name)
	}
	return nil
}

func (a *Admin) slowlogLen(c *command.Call) error {
	c.Reply.Count(len(a.slowlog.newestFirst()))
	return nil
}

func (a *Admin) slowlogReset(c *command.Call) error {
	a.slowlog.mu.Lock()
	defer a.slowlog.mu.Unlock()
	a.slowlog.entries = nil
	c.Reply.OK()
	return nil
}
