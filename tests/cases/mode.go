package cases

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"cairn/tests/internal/wire"
)

// wrapper is the way that a command reaches the server.
type wrapper int

const (
	direct wrapper = iota
	inMulti
	inScript
)

// Mode is one way of running a case. A file holds a mode's reply only where it cannot be
// derived from the reply in the parent mode.
type Mode struct {
	Name     string
	protocol int
	wrapper  wrapper
	parent   *Mode
}

var (
	resp2 = &Mode{"resp2", 2, direct, nil}
	resp3 = &Mode{"resp3", 3, direct, resp2}

	// Modes lists every mode, each after its parent.
	Modes = []*Mode{
		resp2, resp3,
		{"multi2", 2, inMulti, resp2}, {"multi3", 3, inMulti, resp3},
		{"lua2", 2, inScript, resp2}, {"lua3", 3, inScript, resp3},
	}
)

var (
	// conversational commands change how a connection answers, so none of its commands is wrapped.
	conversational = strings.Fields(`multi exec discard watch unwatch subscribe psubscribe ssubscribe unsubscribe
		punsubscribe sunsubscribe monitor hello auth reset quit client sync psync replconf !read !raw`)
	// notInScripts are refused by redis.call, except SELECT, whose effect would end with the script.
	notInScripts = strings.Fields(`select eval evalsha eval_ro evalsha_ro fcall fcall_ro script function acl config
		debug save bgsave bgrewriteaof shutdown replicaof slaveof failover role latency module`)
	// lasting commands see or leave state that FLUSHALL does not clear.
	lasting = strings.Fields(`config acl script function debug slowlog latency shutdown replicaof slaveof !restart`)
)

func (s *Step) isOneOf(names []string) bool {
	name, _ := s.Command()
	return slices.Contains(names, name)
}

// wrapperFor returns how the step is sent in the mode.
func (c *Case) wrapperFor(s *Step, mode *Mode) wrapper {
	converses := slices.ContainsFunc(c.Steps, func(other *Step) bool {
		return other.conn == s.conn && (other.send || other.isOneOf(conversational))
	})
	isDirective := strings.HasPrefix(s.words[0].text, "!")
	if c.plain || converses || isDirective || mode.wrapper == inScript && s.isOneOf(notInScripts) {
		return direct
	}
	return mode.wrapper
}

// RunsIn reports whether the mode would send anything that its parent does not.
func (c *Case) RunsIn(mode *Mode) bool {
	return mode.wrapper == direct ||
		slices.ContainsFunc(c.Steps, func(s *Step) bool { return c.wrapperFor(s, mode) != direct })
}

func (s *Step) sleeps() bool { return s.words[0].text == "!sleep" }

func (c *Case) sleeps() bool { return slices.ContainsFunc(c.Steps, (*Step).sleeps) }

func (c *Case) needsOwnServer() bool {
	return slices.ContainsFunc(c.Steps, func(s *Step) bool {
		name, subcommand := s.Command()
		return s.isOneOf(lasting) || name == "client" && subcommand == "pause"
	})
}

// wantReply returns the reply expected of a step, or the zero Value if none is recorded.
func (c *Case) wantReply(s *Step, mode *Mode) wire.Value {
	if reply, ok := s.replies[mode.Name]; ok || mode.parent == nil {
		return reply
	}
	reply, scripted := c.wantReply(s, mode.parent), c.wrapperFor(s, mode) == inScript
	if scripted && reply.Kind == wire.Error && strings.HasPrefix(reply.Text, "ERR wrong number of arguments for") {
		reply.Text = "ERR Wrong number of args calling Redis command from script"
	}
	return reply.Transform(func(v wire.Value) wire.Value {
		if v.IsNil() && mode.protocol == 3 {
			v.Kind = wire.Null
		} else if v.IsNil() && scripted {
			v.Kind = wire.NilBulk
		}
		// In a RESP3 script a null becomes Lua's nil, which ends an array.
		if end := slices.IndexFunc(v.Items, wire.Value.IsNil); end >= 0 && scripted && mode.protocol == 3 && v.Kind == wire.Array {
			v.Items = v.Items[:end]
		}
		return v
	})
}

func (s *Step) wantEvents(mode *Mode) string {
	if events, ok := s.events[mode.Name]; ok {
		return events
	}
	if mode.parent == nil {
		return noEvents
	}
	return s.wantEvents(mode.parent)
}

// Replies longer than this are compared by digest, so that the files stay readable.
const longestReply = 1500

// canonical returns a reply in the form in which it is recorded and compared.
func (c *Case) canonical(s *Step, mode *Mode, reply wire.Value) wire.Value {
	if reply.Kind == wire.Digest || reply.Kind == 0 {
		return reply
	}
	if c.wrapperFor(s, mode) == inScript {
		// Maps and sets pass through Lua tables, which keep no order.
		reply = reply.Transform(func(v wire.Value) wire.Value {
			if v.Kind == wire.Map || v.Kind == wire.Set {
				return v.Sorted()
			}
			return v
		})
	}
	reply = s.rule.Normalize(reply)
	if text := reply.String(); len(text) > longestReply && s.rule.Within == 0 {
		return wire.Value{Kind: wire.Digest, Text: digest(text)}
	}
	return reply
}

func digest(text string) string {
	return fmt.Sprintf("%.8x/%d", sha256.Sum256([]byte(text)), len(text))
}

func (c *Case) replyMatches(s *Step, mode *Mode, got wire.Value) bool {
	return wire.Rule{Within: s.rule.Within}.Match(c.canonical(s, mode, c.wantReply(s, mode)), c.canonical(s, mode, got))
}
