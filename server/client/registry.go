package client

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cairn/engine"
	"cairn/server/poll"
	"cairn/server/resp"
)

// ErrTooMany says that maxclients has been reached.
var ErrTooMany = errors.New("max number of clients reached")

// Limits bound what clients may make the server hold.
type Limits struct {
	Clients        int
	Input          resp.Limits
	Normal, PubSub OutputLimit
	// SharedBacklogBytes is how much unsent output all clients together may have
	// before those that are not reading are made to wait.
	SharedBacklogBytes int64
}

// OutputLimit drops a client whose backlog reaches HardBytes, or stays at
// SoftBytes for SoftFor. Zero is no limit.
type OutputLimit struct {
	HardBytes, SoftBytes int64
	SoftFor              time.Duration
}

// Stats counts connections.
type Stats struct {
	Accepted, Rejected      atomic.Int64
	InputDrops, OutputDrops atomic.Int64
}

// Registry is the set of connected clients.
type Registry struct {
	Stats Stats

	store   *engine.Store
	log     *slog.Logger
	limits  atomic.Pointer[Limits]
	lastID  atomic.Int64
	backlog atomic.Int64
	loops   []poll.Loop

	mu                        sync.Mutex
	clients                   map[int64]*Client
	pastBytesIn, pastBytesOut int64
}

// NewRegistry returns an empty registry, whose clients' replies wait for store.
func NewRegistry(store *engine.Store, log *slog.Logger) *Registry {
	r := &Registry{store: store, log: log, loops: make([]poll.Loop, engine.Cores()), clients: map[int64]*Client{}}
	r.SetLimits(Limits{})
	return r
}

// SetLimits changes the limits, for connected clients too.
func (r *Registry) SetLimits(limits Limits) { r.limits.Store(&limits) }

// Internal returns a client with no connection, which is not listed.
func (r *Registry) Internal() *Client { return r.newClient(nil) }

func (r *Registry) newClient(conn net.Conn) *Client {
	c := &Client{ID: r.lastID.Add(1), Created: time.Now(), Conn: conn, registry: r}
	if c.socket = poll.Adopt(conn); c.socket != nil {
		c.Conn = c.socket
	}
	c.Touch()
	c.User.Store("default")
	c.out.init(c)
	return c
}

// Add makes a client of conn, or returns ErrTooMany.
func (r *Registry) Add(conn net.Conn) (*Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.clients) >= r.limits.Load().Clients {
		r.Stats.Rejected.Add(1)
		return nil, ErrTooMany
	}
	c := r.newClient(conn)
	r.clients[c.ID] = c
	r.Stats.Accepted.Add(1)
	return c, nil
}

// Remove sends what is still queued for c, closes it and forgets it.
func (r *Registry) Remove(c *Client) {
	c.Set(Closing, true)
	c.out.finish()
	c.Kill()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.clients, c.ID)
	r.pastBytesIn += c.BytesIn.Load()
	r.pastBytesOut += c.BytesOut.Load()
}

// Traffic returns the bytes received from and sent to all clients, past and present.
func (r *Registry) Traffic() (in, out int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in, out = r.pastBytesIn, r.pastBytesOut
	for _, c := range r.clients {
		in, out = in+c.BytesIn.Load(), out+c.BytesOut.Load()
	}
	return in, out
}

// Find returns the client with the given ID, or nil.
func (r *Registry) Find(id int64) *Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.clients[id]; c != nil && !c.out.isClosed() {
		return c
	}
	return nil
}

// All returns the connected clients, oldest first.
func (r *Registry) All() []*Client {
	r.mu.Lock()
	all := slices.Collect(maps.Values(r.clients))
	r.mu.Unlock()
	all = slices.DeleteFunc(all, func(c *Client) bool { return c.out.isClosed() })
	slices.SortFunc(all, func(a, b *Client) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

func (r *Registry) drop(c *Client, counter *atomic.Int64, reason string) {
	counter.Add(1)
	r.log.Warn("Dropping a client", "id", c.ID, "address", c.Addr(), "reason", reason)
	c.Kill()
}
