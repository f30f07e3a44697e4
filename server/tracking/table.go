// Package tracking tells clients that cache keys when those keys change. It is
// the server's half of CLIENT TRACKING.
package tracking

import (
	"bytes"
	"sync"
	"sync/atomic"

	"cairn/engine"
	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/info"
	"cairn/server/resp"
)

// Table remembers who may have cached which key. As in Redis, a key is its name
// alone, whatever the database. When the table is full it invalidates keys that
// have not changed, which is always safe.
type Table struct {
	clients  *client.Registry
	maxBytes int64
	// tracking is len(trackers), for writers to check without the lock.
	tracking atomic.Int64

	mu       sync.Mutex
	maxKeys  int
	trackers map[int64]*tracker
	// readers holds client IDs, so that one who leaves need not be searched for.
	readers  map[string]map[int64]struct{}
	items    int
	bytes    int64
	prefixes map[string]map[*tracker]struct{}
}

// tracker is one client's options.
type tracker struct {
	client                           *client.Client
	redirect                         int64
	broadcast, optIn, optOut, noLoop bool
	prefixes                         []string
}

// About what the table spends on a key beyond its name, and on each reader.
const (
	keyOverheadBytes = 200
	readerBytes      = 16
)

// New returns an empty table that will stay within maxBytes.
func New(clients *client.Registry, maxBytes int64) *Table {
	return &Table{
		clients: clients, maxBytes: maxBytes, trackers: map[int64]*tracker{},
		readers: map[string]map[int64]struct{}{}, prefixes: map[string]map[*tracker]struct{}{},
	}
}

// SetMaxKeys bounds the number of keys as well. Zero does not.
func (t *Table) SetMaxKeys(keys int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.maxKeys = keys
	t.shrink()
}

// Info adds the table's size to INFO.
func (t *Table) Info(section *info.Section) {
	t.mu.Lock()
	defer t.mu.Unlock()
	section.Field("tracking_total_keys", len(t.readers))
	section.Field("tracking_total_items", t.items)
	section.Field("tracking_total_prefixes", len(t.prefixes))
}

// Read remembers the keys of a command, if its transaction commits.
func (t *Table) Read(c *command.Call) {
	if c.Client.Has(client.TrackingBroadcast) || c.Spec.Group == "scripting" { // a script's own reads count
		return
	}
	var names []string
	for _, ref := range c.Spec.AppendKeys(nil, c.Args) {
		names = append(names, string(c.Args[ref.Index]))
	}
	id, chosen := c.Client.ID, c.Client.Has(client.CachingChosen)
	c.AfterCommit(func(engine.Ticket) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if r := t.trackers[id]; r == nil || r.optIn && !chosen || r.optOut && chosen {
			return
		}
		for _, name := range names {
			t.remember(name, id)
		}
		t.shrink()
	})
}

func (t *Table) remember(name string, id int64) {
	if t.readers[name] == nil {
		t.readers[name] = map[int64]struct{}{}
		t.bytes += int64(len(name) + keyOverheadBytes)
	}
	if _, known := t.readers[name][id]; !known {
		t.readers[name][id] = struct{}{}
		t.items++
		t.bytes += readerBytes
	}
}

func (t *Table) full() bool {
	return t.bytes > t.maxBytes || t.maxKeys != 0 && len(t.readers) > t.maxKeys
}

func (t *Table) shrink() {
	if !t.full() {
		return
	}
	for name := range t.readers {
		if t.forget([]byte(name), nil, 0); !t.full() {
			return
		}
	}
}

// forget invalidates one key for all who have read it.
func (t *Table) forget(name []byte, by *client.Client, ticket engine.Ticket) {
	readers := t.readers[string(name)]
	if readers == nil {
		return
	}
	for id := range readers {
		if r := t.trackers[id]; r != nil && !r.broadcast && (!r.noLoop || r.client != by) {
			t.send(r, [][]byte{name}, ticket)
		}
	}
	delete(t.readers, string(name))
	t.items -= len(readers)
	t.bytes -= int64(len(name) + keyOverheadBytes + len(readers)*readerBytes)
}

// Invalidate tells clients about the changes in a committed journal.
func (t *Table) Invalidate(by *client.Client, journal []engine.Change, ticket engine.Ticket) {
	if t.tracking.Load() == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range journal {
		switch change := &journal[i]; {
		case change.Kind == engine.Modified:
			t.forget(change.Key, by, ticket)
		case change.Kind == engine.Swapped && i > 0 && journal[i-1].Kind == engine.Swapped:
		case change.Kind == engine.Flushed || change.Kind == engine.Swapped:
			t.forgetAll()
			for _, r := range t.trackers {
				t.send(r, nil, ticket)
			}
		}
	}
	for prefix, trackers := range t.prefixes {
		names := modifiedUnder(journal, []byte(prefix))
		for r := range trackers {
			if len(names) > 0 && (!r.noLoop || r.client != by) {
				t.send(r, names, ticket)
			}
		}
	}
}

func (t *Table) forgetAll() {
	t.readers, t.items, t.bytes = map[string]map[int64]struct{}{}, 0, 0
}

func modifiedUnder(journal []engine.Change, prefix []byte) (names [][]byte) {
	seen := map[string]bool{}
	for i := range journal {
		if change := &journal[i]; change.Kind == engine.Modified && bytes.HasPrefix(change.Key, prefix) && !seen[string(change.Key)] {
			seen[string(change.Key)] = true
			names = append(names, change.Key)
		}
	}
	return names
}

// send queues an invalidation of names, or of everything if there are none.
func (t *Table) send(r *tracker, names [][]byte, ticket engine.Ticket) {
	to := r.client
	if r.redirect != 0 {
		// A client that has been told OK to QUIT may still be listed.
		if to = t.clients.Find(r.redirect); to == nil || to.Has(client.Closing) {
			r.reportBrokenRedirect()
			return
		}
	}
	w, state := resp.Writer{RESP3: to.Has(client.RESP3)}, client.RESP3
	switch {
	case w.RESP3:
		w.Push(2)
		w.Text("invalidate")
	case r.redirect != 0 && to.Has(client.Subscribed):
		state = client.Subscribed
		w.Array(3)
		w.Text("message")
		w.Text("__redis__:invalidate")
	default:
		return // RESP2 has no way to tell it
	}
	if names == nil {
		w.Null()
	} else {
		w.Array(len(names))
	}
	for _, name := range names {
		w.Bulk(name)
	}
	to.PushWhile(state, w.Bytes(), ticket)
}

func (r *tracker) reportBrokenRedirect() {
	r.client.Set(client.TrackingRedirectBroken, true)
	if w := (resp.Writer{RESP3: true}); r.client.Has(client.RESP3) {
		w.Push(2)
		w.Text("tracking-redir-broken")
		w.Int(r.redirect)
		r.client.Push(w.Bytes(), 0)
	}
}

// Stop ends a client's tracking.
func (t *Table) Stop(c *client.Client) {
	if !c.Has(client.Tracking) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.trackers[c.ID]
	for _, prefix := range r.prefixes {
		if delete(t.prefixes[prefix], r); len(t.prefixes[prefix]) == 0 {
			delete(t.prefixes, prefix)
		}
	}
	delete(t.trackers, c.ID)
	if t.tracking.Add(-1) == 0 {
		t.forgetAll()
	}
	c.Set(client.Tracking|client.TrackingBroadcast|client.TrackingRedirectBroken|client.CachingChosen, false)
	c.Redirect.Store(0)
}
