package acl

import (
	"bytes"
	"slices"
	"strings"

	"cairn/encoding/glob"
	"cairn/server/command"
)

// selector is one set of permissions. It allows a request only if it allows the
// command, every key and every channel.
type selector struct {
	// allKeys and allChannels replace their lists.
	allKeys, allChannels bool
	keys                 []keyPattern
	channels             [][]byte

	// Each of commands overrides allCommands and the rules before it.
	allCommands bool
	commands    []commandRule
	// allowed, by Spec.Index, and firstArgs are what compile makes of those.
	allowed   []bool
	firstArgs []commandRule
}

type keyPattern struct {
	glob   []byte
	access access
}

// access is a set of ways to use a key.
type access uint8

const (
	read access = 1 << iota
	write
)

// commandRule allows or denies a category, a command with its subcommands, or
// (allowing only) a command with a given first argument.
type commandRule struct {
	allow    bool
	text     string // the rule without its sign
	category command.Category
	spec     *command.Spec
	firstArg []byte
}

func (r *commandRule) covers(spec *command.Spec) bool {
	return r.category&spec.Categories != 0 || r.spec != nil && (r.spec == spec || r.spec == spec.Parent)
}

func (s selector) clone() selector {
	s.keys, s.channels, s.commands = slices.Clone(s.keys), slices.Clone(s.channels), slices.Clone(s.commands)
	return s
}

// compile turns the command rules into a table, so a check costs one lookup.
func (s *selector) compile(specs []*command.Spec) {
	s.allowed, s.firstArgs = slices.Repeat([]bool{s.allCommands}, len(specs)), nil
	for _, rule := range s.commands {
		if rule.firstArg != nil {
			s.firstArgs = append(s.firstArgs, rule)
			continue
		}
		for _, spec := range specs {
			if rule.covers(spec) {
				s.allowed[spec.Index] = rule.allow
			}
		}
		s.firstArgs = slices.DeleteFunc(s.firstArgs, func(earlier commandRule) bool { return rule.covers(earlier.spec) })
	}
}

// refusal says why a request is not allowed. The zero value allows it.
type refusal struct {
	reason reason
	arg    int // the index of the key or channel
}

func (s *selector) check(spec *command.Spec, args [][]byte) refusal {
	if !s.allowsCommand(spec, args) {
		return refusal{reason: badCommand}
	}
	if !s.allKeys {
		var room [8]command.KeyRef
		for _, key := range spec.AppendKeys(room[:0], args) {
			if !s.allowsKey(args[key.Index], accessOf(key.Flags)) {
				return refusal{badKey, key.Index}
			}
		}
	}
	if !s.allChannels && spec.Is(command.PubSub) {
		channels, arePatterns := channelsOf(spec, args)
		for i, channel := range channels {
			if !s.allowsChannel(channel, arePatterns) {
				return refusal{badChannel, 1 + i}
			}
		}
	}
	return refusal{}
}

func (s *selector) allowsCommand(spec *command.Spec, args [][]byte) bool {
	return s.allowed[spec.Index] || spec.Is(command.NoAuth) ||
		len(args) > 1 && slices.ContainsFunc(s.firstArgs, func(r commandRule) bool {
			return r.spec == spec && bytes.EqualFold(r.firstArg, args[1])
		})
}

func accessOf(flags command.KeyFlags) (needed access) {
	if flags&command.Access != 0 {
		needed |= read
	}
	if flags&(command.Insert|command.Update|command.Delete) != 0 {
		needed |= write
	}
	return needed
}

func (s *selector) allowsKey(key []byte, needed access) bool {
	return slices.ContainsFunc(s.keys, func(p keyPattern) bool { return p.access&needed == needed && glob.Match(p.glob, key) })
}

func (s *selector) readsEveryKey() bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(p keyPattern) bool { return p.access&read != 0 && string(p.glob) == "*" })
}

// channelsOf returns the channels that a request needs, which start at args[1].
// Leaving a channel needs no permission.
func channelsOf(spec *command.Spec, args [][]byte) (channels [][]byte, arePatterns bool) {
	switch spec.Name {
	case "publish", "spublish":
		return args[1:2], false
	case "subscribe", "ssubscribe", "psubscribe":
		return args[1:], spec.Name == "psubscribe"
	}
	return nil, false
}

// allowsChannel lets a pattern through only if it was granted word for word,
// since a pattern that matches a grant may cover more than the grant does.
func (s *selector) allowsChannel(channel []byte, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(granted []byte) bool {
		if isPattern {
			return bytes.Equal(granted, channel)
		}
		return glob.Match(granted, channel)
	})
}

var accessPrefixes = map[access]string{read: "%R~", write: "%W~", read | write: "~"}

func (s *selector) keyRules() (rules []string) {
	// Listed beside others, ~* would make those after it an error when read back.
	if s.allKeys || slices.ContainsFunc(s.keys, func(p keyPattern) bool { return p.access == read|write && string(p.glob) == "*" }) {
		return []string{"~*"}
	}
	for _, p := range s.keys {
		rules = append(rules, accessPrefixes[p.access]+string(p.glob))
	}
	return rules
}

func (s *selector) channelRules() (rules []string) {
	if s.allChannels {
		return []string{"&*"}
	}
	for _, channel := range s.channels {
		rules = append(rules, "&"+string(channel))
	}
	return rules
}

var signs = map[bool]string{true: "+", false: "-"}

func (s *selector) commandRules() []string {
	rules := []string{signs[s.allCommands] + "@all"}
	for _, rule := range s.commands {
		rules = append(rules, signs[rule.allow]+rule.text)
	}
	return rules
}

// rules returns rules that build s, whatever acl-pubsub-default says.
func (s *selector) rules() []string {
	rules := s.keyRules()
	if !s.allChannels {
		rules = append(rules, "resetchannels")
	}
	return slices.Concat(rules, s.channelRules(), s.commandRules())
}

func join(words []string) string { return strings.Join(words, " ") }
