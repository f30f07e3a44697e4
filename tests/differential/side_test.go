package differential

import (
	"slices"
	"testing"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// side is one of the two servers of a run.
type side struct {
	t        *testing.T
	server   *servers.Server
	protocol int
	conn     *wire.Conn
	listener *wire.Listener
}

func newSide(t *testing.T, program servers.Program, protocol int) *side {
	s := &side{t: t, server: program.Run(t), protocol: protocol}
	s.connect()
	return s
}

func (s *side) connect() {
	conn, err := wire.Dial(s.server.Addr, s.protocol)
	servers.Must(s.t, err)
	s.conn = conn
	s.t.Cleanup(func() { _ = conn.Close() })
	if *compareEvents {
		listener, err := wire.Listen(s.server.Addr)
		servers.Must(s.t, err)
		s.listener = listener
		s.t.Cleanup(func() { _ = listener.Close() })
	}
}

func (s *side) restart() {
	servers.Must(s.t, s.server.Restart())
	s.connect()
}

func (s *side) pipeline(commands []command) []wire.Value {
	all := make([][]string, len(commands))
	for i, c := range commands {
		all[i] = c.args
	}
	replies, err := s.conn.Pipeline(all...)
	if err != nil {
		s.t.Fatalf("%.1000s: %v", commands, err)
	}
	return replies
}

func (s *side) events() []wire.Event {
	if s.listener == nil {
		return nil
	}
	events, err := s.listener.Drain()
	servers.Must(s.t, err)
	return events
}

// scan follows a cursor to its end and returns all that it found, in a canonical order.
// Redis may return an item twice, and Cairn may not.
func (s *side) scan(c command, mayRepeat bool) wire.Value {
	args, at := slices.Clone(c.args), slices.Index(c.args, "CURSOR")
	width := 1
	if c.rule.Order == wire.Pairs {
		width = 2
	}
	found, seen := wire.Value{Kind: wire.Array}, map[string]bool{}
	for args[at] = "0"; ; {
		page, err := s.conn.Do(args...)
		servers.Must(s.t, err)
		if len(page.Items) != 2 {
			return page
		}
		for item := range slices.Chunk(page.Items[1].Items, width) {
			if !mayRepeat || !seen[item[0].Text] {
				found.Items = append(found.Items, item...)
			}
			seen[item[0].Text] = true
		}
		if args[at] = page.Items[0].Text; args[at] == "0" {
			return wire.Rule{Order: max(c.rule.Order, wire.Unordered)}.Normalize(found)
		}
	}
}
