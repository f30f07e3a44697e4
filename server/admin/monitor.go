package admin

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cairn/encoding/words"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
)

// monitor is the set of clients that have sent MONITOR.
type monitor struct {
	mu      sync.Mutex
	clients atomic.Pointer[[]*client.Client] // nil if there are none
}

func (a *Admin) monitorCommands() []command.Spec {
	return []command.Spec{{
		Name: "monitor", Arity: 1, Flags: command.Admin | command.NoScript | anytime | command.NoTxn, Run: a.monitor.join,
		Summary: "Shows every command as it is committed.",
	}}
}

func (m *monitor) join(c *command.Call) error {
	if c.Origin != command.FromClient {
		return command.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	if joining := c.Client; !joining.Has(client.Monitor) {
		m.mu.Lock()
		defer m.mu.Unlock()
		joining.Set(client.Monitor, true)
		joining.Reply([]byte("+OK\r\n"), 0) // now, so that no line precedes it
		clients := append(m.others(joining), joining)
		m.clients.Store(&clients)
	}
	return nil
}

func (m *monitor) leave(c *client.Client) {
	if !c.Has(client.Monitor) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	c.Set(client.Monitor, false)
	if clients := m.others(c); len(clients) > 0 {
		m.clients.Store(&clients)
	} else {
		m.clients.Store(nil)
	}
}

func (m *monitor) others(c *client.Client) []*client.Client {
	if clients := m.clients.Load(); clients != nil {
		return slices.DeleteFunc(slices.Clone(*clients), func(other *client.Client) bool { return other == c })
	}
	return nil
}

func guardMonitor(c *command.Call) error {
	if c.Client.Has(client.Monitor) && c.Spec.Is(command.Write|command.ReadOnly|command.MayWrite) {
		return command.Error("ERR Replica can't interact with the keyspace")
	}
	return nil
}

// starting shows a script before the commands that it calls.
func (m *monitor) starting(c *command.Call) {
	if m.clients.Load() != nil && c.Spec.Is(command.SkipMonitor) {
		m.show(c)
	}
}

func (m *monitor) finished(c *command.Call) {
	if m.clients.Load() != nil && !c.Spec.Is(command.SkipMonitor|command.Admin) {
		m.show(c)
	}
}

func (m *monitor) show(c *command.Call) {
	source, now := c.Client.Addr(), time.Now()
	if c.Origin == command.FromScript {
		source = "lua"
	}
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, c.DB, source)
	for _, arg := range withoutSecrets(c) {
		line = append(append(line, ' '), words.Quote(string(arg))...)
	}
	if line = append(line, '\r', '\n'); c.Txn != nil {
		line = c.Txn.Keep(line)
	}
	c.AfterCommit(func(ticket engine.Ticket) {
		for _, watcher := range m.others(nil) {
			watcher.PushWhile(client.Monitor, line, ticket)
		}
	})
}
