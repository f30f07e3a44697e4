// Package admin holds the commands about connections and about the server
// itself, with the statistics behind them.
package admin

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"slices"
	"time"

	"cairn/config"
	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
	"cairn/server/info"
	"cairn/server/pubsub"
)

// RedisVersion is the version of Redis that Cairn answers as. Clients choose
// their features by it.
const RedisVersion = "8.8.0"

const (
	anytime = command.Loading | command.Stale
	pure    = command.NoTxn | command.Repeatable
)

// Admin is what these commands look at and act on.
type Admin struct {
	Config     *config.Live
	Log        *slog.Logger
	Store      *engine.Store
	Clients    *client.Registry
	Dispatcher *dispatch.Dispatcher
	Hub        *pubsub.Hub
	Info       *info.Registry
	Version    string
	// Shutdown asks the server to stop, and does not wait.
	Shutdown func()
	// HasUser reports whether access control knows a user.
	HasUser func(name string) bool

	started time.Time
	runID   string
	stats   commandStats
	rates   rates
	slowlog slowlog
	latency latencyMonitor
	monitor monitor
	pause   pause
	jobs    maintenance

	storeMetrics func(*info.Section) engine.Metrics
}

// Install adds the commands, hooks and INFO sections.
func (a *Admin) Install() {
	a.started, a.runID = time.Now(), newRunID()
	d := a.Dispatcher
	d.Table.Add("connection", slices.Concat(a.connectionCommands(), a.clientCommands(), a.pauseCommands()))
	d.Table.Add("generic", a.waitCommands())
	d.Table.Add("cluster", clusterCommands())
	d.Table.Add("server", slices.Concat(a.introspectionCommands(), a.infoCommands(), a.slowlogCommands(), a.latencyCommands(),
		a.monitorCommands(), a.memoryCommands(), a.controlCommands(), a.maintenanceCommands(), a.debugCommands()))
	d.Guards = append(d.Guards, a.guardDebug, guardMonitor)
	d.Starting = append(d.Starting, a.monitor.starting)
	d.Finished = append(d.Finished, a.monitor.finished)
	d.Answered = append(d.Answered, a.noteSlow)
	d.Tally = append(d.Tally, a.stats.tally)
	d.Reset = append(d.Reset, a.monitor.leave)
	a.addInfoSections()
	a.Config.OnChange(a.applyBudgets)
}

func (a *Admin) applyBudgets(old, next *config.Config) error {
	if old.MaxMemory != next.MaxMemory {
		a.Log.Warn("The new maxmemory takes effect at the next start, if it is kept with CONFIG REWRITE")
	}
	a.Store.SetReserve(next.DiskReserve)
	return nil
}

// Run does the background work until ctx ends.
func (a *Admin) Run(ctx context.Context) {
	defer a.pause.end(a.Store)
	defer a.jobs.stop()
	for tick := time.Tick(rateInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			a.sampleRates()
		}
	}
}

func newRunID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
