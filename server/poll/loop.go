// Package poll serves many connections from one goroutine for as long as their
// work is quick.
//
// For a command of a few microseconds, most of the cost of a goroutine for each
// connection is the read that finds nothing, and threads that are woken to share
// the work and then compete for the cores. A loop has neither. It also runs all
// the commands that have arrived before it waits for the disk, so one sync serves
// them all.
//
// A guest may still do anything, and take any time. Then it keeps the goroutine
// that it is running on, and the loop moves to a new one.
package poll

import (
	"sync"
	"time"
)

// Guest is the work of a connection that is in a loop.
type Guest interface {
	// Step is called when there is input, and reads once. It reports whether it
	// has left something for Finish.
	Step() (unfinished bool)
	// Finish is called once the loop's other guests have had their steps. By then
	// the connection may have left, so it must be safe for concurrent use.
	Finish()
}

const (
	// stepsPerTurn is the count of steps from which a turn takes in no more members.
	// It looks for as many at once, so fewer than twice that precede a Finish.
	stepsPerTurn = 128
	// patience is how long the steps of a turn, or its finishing, may take
	// before the loop goes on without the guest that is running.
	patience = 2 * time.Millisecond
	// linger is how long a loop without members keeps its goroutine.
	linger = time.Second
)

// Loop is a set of connections that one goroutine serves. The zero value is
// ready, and one without members holds nothing.
type Loop struct {
	// mu is held by the runner, except while it sleeps or a guest runs.
	mu      sync.Mutex
	poller  *poller
	members map[int]member // by descriptor
	runner  *runner

	// The turn, which outlasts its runners, or guests that keep leaving would keep it from ending.
	found      events
	ready      []event // those of found that have not had their step
	steps      int
	unfinished []Guest
}

type member struct {
	conn  *Conn
	guest Guest
}

// runner is a goroutine's term of serving a loop.
type runner struct {
	*Loop
	watchdog *time.Timer
	busy     bool  // in a turn
	stepping *Conn // whose guest is running
	suspect  bool  // it follows one that stalled, and has not yet ended a turn
}

func (l *Loop) add(fd int, m member) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runner == nil {
		if l.poller, err = newPoller(); err != nil {
			return err
		}
		l.members = map[int]member{}
		go l.appoint().run()
	}
	if err = l.poller.add(fd); err == nil {
		l.members[fd] = m
	}
	return err
}

func (l *Loop) remove(fd int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.members[fd].conn == l.runner.stepping {
		go l.appoint().run()
	}
	l.poller.remove(fd)
	delete(l.members, fd)
}

// appoint makes a new runner. The old one ends when its guest returns.
func (l *Loop) appoint() *runner {
	l.runner = &runner{Loop: l}
	return l.runner
}

func (r *runner) replaced() bool { return r.runner != r }

func (r *runner) run() {
	r.watchdog = time.AfterFunc(patience, r.relieve)
	defer r.watchdog.Stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.replaced() {
		if len(r.ready)+len(r.unfinished) == 0 && !r.look() {
			r.sleep()
		}
		if len(r.members)+len(r.unfinished) == 0 {
			r.poller.close()
			r.poller, r.members, r.runner, r.ready = nil, nil, nil, nil
			return
		}
		r.turn()
	}
}

// look makes ready the members that have input, and reports whether there are any.
func (l *Loop) look() bool {
	l.ready = l.poller.ready(&l.found)
	return len(l.ready) > 0
}

// sleep is look with a wait. A runner is never replaced in its sleep.
func (r *runner) sleep() {
	r.watchdog.Stop()
	r.mu.Unlock()
	ready := r.poller.wait(&r.found, linger)
	r.mu.Lock()
	r.ready = ready
}

// turn steps the members that are ready, and those that become so before it
// is time to finish.
func (r *runner) turn() {
	r.busy = true
	r.watchdog.Reset(patience)
	for len(r.ready) > 0 || len(r.unfinished) > 0 && r.steps < stepsPerTurn && r.look() {
		fd := descriptor(r.ready[0])
		r.ready, r.steps = r.ready[1:], r.steps+1
		if r.step(fd); r.replaced() {
			return
		}
	}
	r.steps = 0
	r.finish()
	r.busy, r.suspect = false, false
}

func (r *runner) step(fd int) {
	m, present := r.members[fd]
	if !present {
		return
	}
	r.stepping = m.conn
	m.conn.serving.Lock()
	r.mu.Unlock()
	unfinished := m.guest.Step()
	r.mu.Lock()
	if r.stepping = nil; unfinished && !r.replaced() {
		r.unfinished = append(r.unfinished, m.guest)
	}
	m.conn.serving.Unlock()
}

func (r *runner) finish() {
	guests := r.unfinished
	if len(guests) == 0 {
		return
	}
	r.unfinished = make([]Guest, 0, len(guests))
	r.watchdog.Reset(patience)
	r.mu.Unlock()
	defer r.mu.Lock()
	for _, guest := range guests {
		guest.Finish()
	}
}

// relieve takes the loop from a runner that has stalled. After two stalls in a
// row the cause is probably one that all would meet, such as a held lock, so every
// member with input leaves rather than stall the loop in its turn.
func (r *runner) relieve() {
	r.mu.Lock()
	if r.replaced() || !r.busy {
		r.mu.Unlock()
		return
	}
	next, stalled, again := r.appoint(), r.stepping, r.suspect
	next.suspect = true
	r.mu.Unlock()
	if stalled != nil {
		stalled.Leave()
	}
	for again && next.evictReady() {
	}
	next.run()
}

// evictReady reports whether it has found any member with input.
func (r *runner) evictReady() bool {
	var evicted []*Conn
	r.mu.Lock()
	r.look()
	for _, e := range r.ready {
		evicted = append(evicted, r.members[descriptor(e)].conn)
	}
	r.mu.Unlock()
	for _, conn := range evicted {
		conn.Leave()
	}
	return len(evicted) > 0
}
