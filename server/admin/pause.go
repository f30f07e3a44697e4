package admin

import (
	"sync"
	"sync/atomic"
	"time"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
)

// pause is the state of CLIENT PAUSE.
type pause struct {
	mu      sync.Mutex
	current atomic.Pointer[pausePeriod]
}

// pausePeriod never changes; a second CLIENT PAUSE replaces it.
type pausePeriod struct {
	all   bool // reads are held too
	until time.Time
	over  chan struct{}
}

func (a *Admin) pauseCommands() []command.Spec {
	return []command.Spec{
		clientSpec("pause", -3, command.Admin, a.pauseClients, "Holds all commands, or only writes, for some milliseconds."),
		clientSpec("unpause", 2, command.Admin, a.unpauseClients, "Ends a pause."),
	}
}

func (a *Admin) pauseClients(c *command.Call) error {
	if len(c.Args) > 4 {
		return c.SubcommandError()
	}
	all := len(c.Args) == 3 || command.Is(c.Args[3], "all")
	if !all && !command.Is(c.Args[3], "write") {
		return command.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	until, err := command.MillisTimeout(c.Args[2], time.Now().UnixMilli())
	if err != nil {
		return err
	}
	a.pause.begin(a.Store, &pausePeriod{all, time.UnixMilli(until), make(chan struct{})})
	c.Reply.OK()
	return nil
}

func (a *Admin) unpauseClients(c *command.Call) error {
	a.pause.end(a.Store)
	c.Reply.OK()
	return nil
}

// begin starts a pause, which is never weaker or shorter than one under way.
func (p *pause) begin(store *engine.Store, next *pausePeriod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.current.Load(); old != nil {
		if next.all = next.all || old.all; old.until.After(next.until) {
			next.until = old.until
		}
	}
	p.replace(store, next)
	time.AfterFunc(time.Until(next.until), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.current.Load() == next {
			p.replace(store, nil)
		}
	})
}

func (p *pause) end(store *engine.Store) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replace(store, nil)
}

func (p *pause) replace(store *engine.Store, next *pausePeriod) {
	store.SetFrozen(next != nil)
	if old := p.current.Swap(next); old != nil {
		close(old.over)
	}
}

// GuardPause holds a command for as long as a pause concerns it. Rights and the
// server's role may change meanwhile, so it then asks every guard again, itself too.
func (a *Admin) GuardPause(c *command.Call) error {
	period := a.pause.current.Load()
	if period == nil || c.Txn != nil || !period.all && !mayWrite(c) {
		return nil
	}
	if err := c.Pause(period.over); err != nil {
		return err
	}
	return dispatch.Readmit(c)
}

func mayWrite(c *command.Call) bool {
	const writing = command.Write | command.MayWrite
	switch c.Spec.Name {
	case "exec":
		return dispatch.Queued(c)&writing != 0
	case "publish", "spublish", "pfcount":
		return true
	}
	return c.Spec.Is(writing) && !c.Client.Has(client.InMulti)
}
