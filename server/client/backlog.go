package client

import (
	"errors"
	"io"
	"os"
	"time"
)

// Pace comes between batches. It sends replies that have piled up, and holds the
// client back while it is not reading them and others have used up the memory
// that backlogs share.
func (c *Client) Pace() {
	r := c.registry
	if c.Backlog() >= segmentBytes/2 && c.out.durable() {
		c.out.flush(true)
	}
	// A backlog of its own replies must not get a client dropped as a slow subscriber.
	crowded := r.backlog.Load() > r.limits.Load().SharedBacklogBytes || c.Has(Subscribed|Monitor|Tracking)
	if crowded && c.Backlog() > ownBacklogBytes {
		c.drain(0)
	}
}

// Drain waits until the backlog is small. A client that accepts nothing for a
// minute is dropped.
func (c *Client) Drain() error {
	if c.drain(stallTimeout); c.out.isClosed() {
		return ErrClosed
	}
	return nil
}

func (c *Client) drain(timeout time.Duration) {
	c.Touch()
	for c.Backlog() > ownBacklogBytes && !c.out.isClosed() {
		var deadline time.Time
		if timeout != 0 {
			deadline = c.lastActive().Add(timeout)
		}
		switch err := c.Park(deadline, func() bool { return c.Backlog() <= ownBacklogBytes }); {
		case errors.Is(err, io.EOF):
			c.out.finish() // the peer has stopped sending, but may still read
		case errors.Is(err, os.ErrDeadlineExceeded):
			if time.Since(c.lastActive()) >= timeout {
				c.registry.drop(c, &c.registry.Stats.OutputDrops, "it stopped reading a large reply")
			}
		case err != nil:
			c.Kill()
		}
	}
}
