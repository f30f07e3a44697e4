package replica

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"cairn/engine"
	"cairn/server/command"
	"cairn/server/info"
)

// phase is the state of the link, as ROLE names it.
type phase string

const (
	waiting    phase = "connect"
	connecting phase = "connecting"
	copying    phase = "sync"
	streaming  phase = "connected"
)

// source is the server being followed, from one REPLICAOF to the next.
type source struct {
	address string
	ctx     context.Context
	cancel  context.CancelFunc

	mu      sync.Mutex
	current status
}

type status struct {
	phase  phase
	link   *link         // while copying or streaming
	frame  snapshotFrame // while copying
	id     string
	offset int64 // applied, and durable once ticket is
	ticket engine.Ticket

	failure   string
	stopped   bool
	downSince time.Time // zero if the link has never been up
}

func newSource(address string) *source {
	s := &source{address: address, current: status{phase: waiting}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *source) status() status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

func (s *source) update(change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.current)
}

// fail records the end of a link.
func (s *source) fail(cause error, stopped bool) {
	s.update(func(st *status) {
		if st.phase == streaming {
			st.downSince = time.Now()
		}
		st.phase, st.link, st.failure, st.stopped = waiting, nil, cause.Error(), stopped
	})
}

func (s *source) hostPort() (host string, port int) {
	host, digits, _ := net.SplitHostPort(s.address)
	port, _ = strconv.Atoi(digits)
	return host, port
}

func (r *Replica) role(c *command.Call) error {
	s := r.source.Load()
	if s == nil {
		c.Reply.Array(3)
		c.Reply.Text("master")
		c.Reply.Int(0)
		c.Reply.Array(0)
		return nil
	}
	host, port := s.hostPort()
	st := s.status()
	if st.phase != streaming {
		st.offset = -1
	}
	c.Reply.Array(5)
	c.Reply.Text("slave")
	c.Reply.Text(host)
	c.Reply.Count(port)
	c.Reply.Text(string(st.phase))
	c.Reply.Int(st.offset)
	return nil
}

// Describe writes INFO replication.
func (r *Replica) Describe(section *info.Section) {
	var st status
	if s := r.source.Load(); s == nil {
		section.Field("role", "master")
	} else {
		st = s.status()
		host, port := s.hostPort()
		section.Field("role", "slave")
		section.Field("master_host", host)
		section.Field("master_port", port)
		st.describe(section)
		section.Field("slave_priority", 0) // Sentinel must never promote it, for nothing can follow it
		section.Field("slave_read_only", r.Config.Load().ReplicaReadOnly)
	}
	section.Field("connected_slaves", 0)
	section.Field("master_failover_state", "no-failover")
	section.Field("master_replid", cmp.Or(st.id, r.ownID))
	section.Field("master_replid2", strings.Repeat("00", replicationIDBytes))
	section.Field("master_repl_offset", st.offset)
	section.Field("second_repl_offset", -1)
	section.Field("repl_backlog_active", 0)
}

func (st status) describe(section *info.Section) {
	link, silence, down := "down", int64(-1), int64(-1)
	if st.link != nil {
		silence = time.Now().Unix() - st.link.lastHeard.Load()
	}
	if st.phase == streaming {
		link = "up"
	} else if !st.downSince.IsZero() {
		down = int64(time.Since(st.downSince).Seconds())
	}
	section.Field("master_link_status", link)
	section.Field("master_last_io_seconds_ago", silence)
	section.Field("master_sync_in_progress", st.phase == copying)
	section.Field("slave_read_repl_offset", st.offset)
	section.Field("slave_repl_offset", st.offset)
	if st.phase == copying {
		read := st.link.received.Load() - st.frame.start
		section.Field("master_sync_total_bytes", st.frame.size)
		section.Field("master_sync_read_bytes", read)
		if st.frame.size > 0 {
			section.Field("master_sync_left_bytes", max(st.frame.size-read, 0))
			section.Field("master_sync_perc", min(100, 100*float64(read)/float64(st.frame.size)))
		}
	}
	if st.phase != streaming {
		section.Field("master_link_down_since_seconds", down)
		section.Field("master_link_stopped", st.stopped)
		section.Field("master_link_error", st.failure)
	}
}
