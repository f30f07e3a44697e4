package admin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"cairn/server/command"
)

// latencyMonitor keeps the worst delay of each recent second in which a command
// took latency-monitor-threshold or longer.
type latencyMonitor struct {
	mu     sync.Mutex
	events map[string]latencyEvent
}

type latencyEvent struct {
	spikes      []spike
	worstMillis int64
}

type spike struct{ unixSeconds, millis int64 }

const maxSpikes = 160

func (m *latencyMonitor) add(name string, elapsed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	event, now := m.events[name], spike{time.Now().Unix(), elapsed.Milliseconds()}
	spikes := event.spikes[max(len(event.spikes)-maxSpikes+1, 0):]
	if last := len(spikes) - 1; last >= 0 && spikes[last].unixSeconds == now.unixSeconds {
		now.millis, spikes = max(now.millis, spikes[last].millis), spikes[:last]
	}
	if m.events == nil {
		m.events = map[string]latencyEvent{}
	}
	m.events[name] = latencyEvent{append(slices.Clone(spikes), now), max(event.worstMillis, now.millis)}
}

func (m *latencyMonitor) all() map[string]latencyEvent {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.events)
}

func (a *Admin) latencyCommands() []command.Spec {
	const flags = command.Admin | command.NoScript | anytime | command.NoTxn
	m := &a.latency
	return []command.Spec{
		{Name: "latency|latest", Arity: 2, Flags: flags, Run: m.latest, Summary: "Returns the latest and worst spike of each event."},
		{Name: "latency|history", Arity: 3, Flags: flags, Run: m.history, Summary: "Returns an event's recent spikes."},
		{Name: "latency|graph", Arity: 3, Flags: flags, Run: m.graph, Summary: "Draws an event's recent spikes."},
		{Name: "latency|reset", Arity: -2, Flags: flags, Run: m.reset, Summary: "Forgets the spikes of some or all events."},
		{Name: "latency|doctor", Arity: 2, Flags: flags, Run: a.latencyDoctor, Summary: "Sums up the spikes in words."},
		{Name: "latency|histogram", Arity: -2, Flags: flags, Run: a.latencyHistogram, Summary: "Returns how long commands have taken."},
	}
}

func (m *latencyMonitor) latest(c *command.Call) error {
	events, w := m.all(), c.Reply
	w.Array(len(events))
	for _, name := range slices.Sorted(maps.Keys(events)) {
		last := events[name].spikes[len(events[name].spikes)-1]
		w.Array(4)
		w.Text(name)
		w.Int(last.unixSeconds)
		w.Int(last.millis)
		w.Int(events[name].worstMillis)
	}
	return nil
}

func (m *latencyMonitor) history(c *command.Call) error {
	spikes := m.all()[string(c.Args[2])].spikes
	c.Reply.Array(len(spikes))
	for _, s := range spikes {
		c.Reply.Array(2)
		c.Reply.Int(s.unixSeconds)
		c.Reply.Int(s.millis)
	}
	return nil
}

func (m *latencyMonitor) graph(c *command.Call) error {
	event, known := m.all()[string(c.Args[2])]
	if !known {
		return command.Errorf("No samples available for event '%s'", command.Excerpt(c.Args[2]))
	}
	text := fmt.Appendf(nil, "%s - all time high %d ms\n", c.Args[2], event.worstMillis)
	for _, s := range event.spikes {
		bar := strings.Repeat("#", int(1+59*s.millis/max(event.worstMillis, 1)))
		text = fmt.Appendf(text, "%6d s ago %6d ms %s\n", time.Now().Unix()-s.unixSeconds, s.millis, bar)
	}
	c.Reply.Verbatim("txt", text)
	return nil
}

func (m *latencyMonitor) reset(c *command.Call) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.events)
	if len(c.Args) == 2 {
		clear(m.events)
	}
	for _, name := range c.Args[2:] {
		delete(m.events, string(name))
	}
	c.Reply.Count(before - len(m.events))
	return nil
}

func (a *Admin) latencyDoctor(c *command.Call) error {
	events, text := a.latency.all(), []byte(nil)
	for _, name := range slices.Sorted(maps.Keys(events)) {
		text = fmt.Appendf(text, "%s: %d recent spikes, the worst ever %d ms. SLOWLOG GET names the commands.\n",
			name, len(events[name].spikes), events[name].worstMillis)
	}
	if a.Config.Load().LatencyMonitorThreshold == 0 {
		text = append(text, "The latency monitor is off. CONFIG SET latency-monitor-threshold <milliseconds> turns it on.\n"...)
	} else if text == nil {
		text = []byte("No command has reached latency-monitor-threshold.\n")
	}
	c.Reply.Verbatim("txt", text)
	return nil
}

func (a *Admin) latencyHistogram(c *command.Call) error {
	stats := slices.DeleteFunc(a.CommandStats(), func(s *CommandStats) bool {
		return s.Calls == 0 || len(c.Args) > 2 && !slices.ContainsFunc(c.Args[2:], func(name []byte) bool {
			return command.Is(name, s.Spec.Name) || s.Spec.Parent != nil && command.Is(name, s.Spec.Parent.Name)
		})
	})
	w := c.Reply
	w.Map(len(stats))
	for _, s := range stats {
		w.Text(s.Spec.Name)
		w.Map(2)
		w.Text("calls")
		w.Int(s.Calls)
		w.Text("histogram_usec")
		w.Counted(w.Map, func() (buckets int) {
			for limit, counted := time.Duration(1024), int64(0); counted < s.Calls; limit *= 2 {
				if calls := s.CallsWithin(limit); calls > counted {
					w.Int(limit.Microseconds())
					w.Int(calls)
					counted, buckets = calls, buckets+1
				}
			}
			return buckets
		})
	}
	return nil
}
