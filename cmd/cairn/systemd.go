package main

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// serviceManager reports to systemd. Outside a Type=notify unit it does nothing.
type serviceManager struct{ log *slog.Logger }

func (m serviceManager) notify(states ...string) {
	for i, state := range states {
		states[i] = oneLine.Replace(state)
	}
	if _, err := daemon.SdNotify(false, strings.Join(states, "\n")); err != nil {
		m.log.Warn("Could not notify systemd", "error", err)
	}
}

// supervise reports the server ready, then feeds the watchdog for as long as
// healthy succeeds, so that systemd restarts a server that is stuck. It reports
// the server stopping when ctx ends or finish is called.
func (m serviceManager) supervise(ctx context.Context, status string, healthy func() error) (finish func()) {
	m.notify(daemon.SdNotifyReady, "STATUS="+status)

	var checks <-chan time.Time
	if timeout, err := daemon.SdWatchdogEnabled(false); err != nil {
		m.log.Warn("Could not read the watchdog's settings", "error", err)
	} else {
		checks = time.Tick(timeout / 4) // nil if there is no watchdog
	}

	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() {
		for {
			select {
			case <-ctx.Done():
				m.notify(daemon.SdNotifyStopping, "STATUS=Stopping")
				return
			case <-checks:
				if err := healthy(); err != nil {
					m.notify("STATUS=Unhealthy: " + err.Error())
				} else {
					m.notify(daemon.SdNotifyWatchdog, "STATUS="+status)
				}
			}
		}
	})
	return func() {
		cancel()
		done.Wait()
	}
}
