package script

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cairn/server/command"
	"cairn/server/dispatch"
)

// slowAfter is how long a script runs before it is watched, unless it would be
// busy sooner. Shorter ones never touch what scripts share.
const slowAfter = 20 * time.Millisecond

var errKilled = errors.New("Script killed by user with SCRIPT KILL...")

// A slowRun is a running script as other clients see it.
type slowRun struct {
	*header
	command []string
	started time.Time
	killed  atomic.Bool
	overdue chan struct{} // closed when it starts to make the server busy
	done    chan struct{}
}

func (r *slowRun) isOverdue() bool {
	select {
	case <-r.overdue:
		return true
	default:
		return false
	}
}

// slowRuns are the scripts that have been running for long.
type slowRuns struct {
	mu   sync.Mutex
	runs []*slowRun // oldest first; replaced, never changed in place
	// busy is one of runs that is overdue, or nil if none is.
	busy atomic.Pointer[slowRun]
}

func (s *slowRuns) list() []*slowRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs
}

func (s *slowRuns) add(run *slowRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(slices.Clip(s.runs), run)
}

func (s *slowRuns) markOverdue(run *slowRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy.Store(run)
	close(run.overdue)
}

func (s *slowRuns) remove(run *slowRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = slices.DeleteFunc(slices.Clone(s.runs), func(other *slowRun) bool { return other == run })
	var busy *slowRun
	if i := slices.IndexFunc(s.runs, (*slowRun).isOverdue); i >= 0 {
		busy = s.runs[i]
	}
	s.busy.Store(busy)
	close(run.done)
}

// poll is called now and then while a script runs, and says whether to end it.
func (in *interpreter) poll() error {
	s, elapsed := in.service, time.Since(in.started)
	busyAfter := s.settings.Load().BusyAfter
	overdue := busyAfter > 0 && elapsed >= busyAfter
	if elapsed < slowAfter && !overdue {
		return nil
	}
	if in.slow == nil {
		in.watch()
	}
	if overdue && !in.slow.isOverdue() {
		s.log.Warn("a script is keeping the server busy", "script", in.name, "elapsed", elapsed, "remedy", in.kind+" KILL")
		s.slow.markOverdue(in.slow)
	}
	if s.stopping.Err() != nil {
		in.caller.Txn.Abort(command.Error("ERR the server is stopping; the script had no effect"))
	}
	if in.slow.killed.Load() {
		return errKilled
	}
	return nil
}

func (in *interpreter) watch() {
	dispatch.Split(in.caller) // or killing it would only make it run again
	in.slow = &slowRun{header: in.header, started: in.started, overdue: make(chan struct{}), done: make(chan struct{})}
	if in.kind == function {
		for _, arg := range in.caller.Args {
			in.slow.command = append(in.slow.command, string(arg))
		}
	}
	in.service.slow.add(in.slow)
}

func (k kind) busyError() error {
	return command.Error(fmt.Sprintf("BUSY Redis is busy running a script. You can only call %s KILL or SHUTDOWN NOSAVE.", k))
}

// Guard refuses new commands while a script is overdue. They might not need its
// keys, but one that did would wait with no word of why.
func (s *Service) Guard(c *command.Call) error {
	if run := s.slow.busy.Load(); run != nil && c.Txn == nil && !c.Spec.Is(command.AllowBusy) {
		return run.kind.busyError()
	}
	return nil
}

// killer returns the handler that ends the overdue scripts of a kind. As in
// Redis, a script that finishes in time is never killed: the command waits to see.
func (s *Service) killer(target kind) command.Handler {
	return func(c *command.Call) error {
		var refusal error = command.Error("NOTBUSY No scripts in execution right now.")
		var killed []*slowRun
		for _, run := range s.slow.list() {
			if s.settings.Load().BusyAfter > 0 {
				select {
				case <-run.done:
					continue
				case <-run.overdue:
				}
			}
			if run.kind != target {
				refusal = run.kind.busyError()
				continue
			}
			run.killed.Store(true)
			killed = append(killed, run)
		}
		if len(killed) == 0 {
			return refusal
		}
		for _, run := range killed {
			<-run.done
		}
		c.Reply.OK()
		return nil
	}
}
