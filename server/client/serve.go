package client

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"cairn/server/resp"
)

const (
	maxRequestsAtOnce = 256
	// longRun is a time in which a client that shares its connection sends more.
	longRun = 200 * time.Microsecond

	// A quick step earns a client one credit. It joins a loop with fullCredit, and
	// leaves with none, so pipelines and slow commands are spread over all the cores.
	quickStep     = 25 * time.Microsecond
	quickRequests = 4
	fullCredit    = 24
	// Any other step costs credit. Outside a loop it costs little, because there
	// it has often only waited for a core.
	costOutside, costInLoop = 1, 6

	// quickSync is the longest sync that a loop waits for itself.
	quickSync = 500 * time.Microsecond
)

// input is the state of [Client.Serve].
type input struct {
	resp.Framer
	run     func([]resp.Request)
	lastRun time.Duration
	credit  int
	err     error
}

// Serve passes the whole requests that arrive to run, and sends the replies, until
// the client is Closing or its input fails. The requests are valid during the call.
// The calls do not overlap, but may come from any goroutine.
func (c *Client) Serve(run func([]resp.Request)) error {
	for c.in.run = run; !c.ended(); {
		// If more may have come, work on it while these replies wait for the disk.
		more := c.in.Saturated() || c.in.lastRun > longRun
		if c.out.flush(!more || c.out.durable()); c.in.credit < fullCredit || !c.visitLoop() {
			c.step(costOutside)
		}
	}
	return c.in.err
}

func (c *Client) ended() bool { return c.in.err != nil || c.Has(Closing) }

// step reads once, and runs what has arrived.
func (c *Client) step(costIfSlow int) {
	defer c.Contain()
	c.in.Limits = c.inputLimits()
	if err := c.read(); errors.Is(err, os.ErrDeadlineExceeded) && !c.setParked(false, time.Time{}) { // Rest's doing
		c.in.Release()
		c.QueryCapacity.Store(0)
		return
	} else if err != nil {
		c.in.err = err
		return
	}
	start := time.Since(c.Created)
	requests := c.runArrived()
	c.in.lastRun = time.Since(c.Created) - start
	if requests == 0 { // it has read a piece of a large one
		c.Touch()
	}
	if c.in.lastRun < quickStep && requests > 0 && requests <= quickRequests {
		c.in.credit = min(c.in.credit+1, fullCredit)
	} else {
		c.in.credit = max(c.in.credit-costIfSlow, 0)
	}
}

// Contain makes a panic end only this client. It must be deferred.
func (c *Client) Contain() {
	if cause := recover(); cause != nil {
		c.LogPanic(cause)
		c.Set(Closing, true)
	}
}

// LogPanic records a panic that has just been recovered from, with its stack.
func (c *Client) LogPanic(cause any) {
	c.registry.log.Error("A command panicked", "client", c.ID, "panic", cause, "stack", string(debug.Stack()))
}

// runArrived runs the whole requests, up to any protocol error, and counts them.
func (c *Client) runArrived() (count int) {
	for !c.ended() {
		atOnce := maxRequestsAtOnce
		if c.in.Limits = c.inputLimits(); c.in.Limits.Unauthenticated {
			atOnce = 1 // it may be the AUTH that lifts the limits
		}
		var requests []resp.Request
		if requests, c.in.err = c.in.Next(atOnce); len(requests) == 0 {
			break
		}
		c.in.run(requests)
		count += len(requests)
	}
	return count
}

func (c *Client) inputLimits() resp.Limits {
	limits := c.registry.limits.Load().Input
	limits.Unauthenticated = c.Has(Unauthenticated)
	return limits
}

// visitLoop lets a loop take the client's steps, and reports whether one has.
func (c *Client) visitLoop() bool {
	defer func() { c.in.credit = 0 }()
	// One thread is left to the goroutines, which a busy loop does not make way for.
	loops := min(len(c.registry.loops), runtime.GOMAXPROCS(0)-1)
	if c.IsLocal() {
		loops = (loops + 1) / 2 // the peer needs as much of this machine as its commands do
	}
	return c.socket != nil && loops > 0 && c.socket.Visit(&c.registry.loops[c.ID%int64(loops)], (*guest)(c))
}

// ExpectDelay is called by a running command that may be about to wait, so that
// no other client waits with it.
func (c *Client) ExpectDelay() {
	if c.in.credit = 0; c.socket != nil {
		c.socket.Leave()
	}
}

// guest is a client as a loop sees it.
type guest Client

// Step implements [poll.Guest].
func (g *guest) Step() (unfinished bool) {
	c := (*Client)(g)
	switch c.step(costInLoop); {
	case c.ended() || c.in.credit == 0:
		c.socket.Leave()
	case c.out.durable():
		c.out.flush(true)
	default:
		return true
	}
	return false
}

// Finish implements [poll.Guest].
func (g *guest) Finish() {
	c := (*Client)(g)
	c.out.flush(c.out.durable() || c.registry.store.SyncTime() < quickSync)
	c.Wake() // it may have left the loop, and be waiting for its backlog to shrink
}
