package acl

import (
	"slices"
	"sync"
	"time"

	"cairn/server/client"
	"cairn/server/info"
	"cairn/server/resp"
)

// reason is why something was refused. Of a request's reasons, a later one
// means that it came closer to being allowed.
type reason uint8

const (
	allowed reason = iota
	badCommand
	badKey
	badChannel
	badPassword
	badCertificate
	reasonCount
)

func (r reason) String() string {
	return [reasonCount]string{"", "command", "key", "channel", "auth", "tls-cert"}[r]
}

// event is what refusals must share to be counted in one entry.
type event struct {
	reason                reason
	context, object, user string
}

type entry struct {
	event
	id, count        int64
	client           string
	created, updated time.Time
}

const (
	// A refusal joins an entry if that is among the latest and was updated lately.
	groupingEntries = 10
	groupingTime    = time.Minute
	// maxObjectBytes bounds what a refused client can make the log hold.
	maxObjectBytes = 4096
)

func excerpt(object []byte) string { return string(object[:min(len(object), maxObjectBytes)]) }

// refusalLog is ACL LOG, and the counts that INFO shows.
type refusalLog struct {
	mu      sync.Mutex
	entries []entry // oldest first
	nextID  int64
	counts  [reasonCount]int64
}

func (ac *Control) record(c *client.Client, e event) {
	ac.refusals.add(e, ac.Describe(c), time.Now(), ac.Config.Load().ACLLogMaxLen)
}

func (l *refusalLog) add(e event, client string, now time.Time, maxLen int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[e.reason]++
	latest := entry{event: e, id: l.nextID, created: now}
	for i := len(l.entries) - 1; i >= max(0, len(l.entries)-groupingEntries); i-- {
		if l.entries[i].event == e && now.Sub(l.entries[i].updated) <= groupingTime {
			latest = l.entries[i]
			l.entries = slices.Delete(l.entries, i, i+1)
			break
		}
	}
	if latest.count == 0 {
		l.nextID++
	}
	latest.count, latest.client, latest.updated = latest.count+1, client, now
	l.entries = append(l.entries, latest)
	l.entries = l.entries[max(0, len(l.entries)-maxLen):]
}

// latest returns up to n entries, newest first.
func (l *refusalLog) latest(n int) []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(l.entries[len(l.entries)-min(n, len(l.entries)):])
	slices.Reverse(entries)
	return entries
}

func (l *refusalLog) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

func (l *refusalLog) resetCounts() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.counts[:])
}

func (l *refusalLog) report(s *info.Section) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Field("acl_access_denied_auth", l.counts[badPassword])
	s.Field("acl_access_denied_cmd", l.counts[badCommand])
	s.Field("acl_access_denied_key", l.counts[badKey])
	s.Field("acl_access_denied_channel", l.counts[badChannel])
	s.Field("acl_access_denied_tls_cert", l.counts[badCertificate])
}

func (e *entry) write(w *resp.Writer, now time.Time) {
	text := func(name, value string) { w.Text(name); w.Text(value) }
	number := func(name string, value int64) { w.Text(name); w.Int(value) }
	w.Map(10)
	number("count", e.count)
	text("reason", e.reason.String())
	text("context", e.context)
	text("object", e.object)
	text("username", e.user)
	w.Text("age-seconds")
	w.Float(float64(now.Sub(e.updated).Milliseconds()) / 1000)
	text("client-info", e.client)
	number("entry-id", e.id)
	number("timestamp-created", e.created.UnixMilli())
	number("timestamp-last-updated", e.updated.UnixMilli())
}
