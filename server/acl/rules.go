package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cairn/server/command"
)

var (
	errSyntax         = errors.New("Syntax error")
	errUnknownCommand = errors.New("Unknown command or category name in ACL")
	errFirstArg       = errors.New("Allowing first-arg of a subcommand is not supported")
	errNoSuchPassword = errors.New("The password you are trying to remove from the user does not exist")
	errBadDigest      = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errUnmatched      = errors.New("Unmatched parenthesis in acl selector")
	errAfterAllKeys   = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns")
	errAfterAllChannels = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels")
)

// ruleError is a fault in one rule. Its text, which reaches logs, gives the
// rule's place and not the rule, because that may hold a password.
type ruleError struct {
	index int
	rule  string
	cause error
}

func (e *ruleError) Error() string { return fmt.Sprintf("rule %d: %v", e.index+1, e.cause) }

// editor applies rules in Redis's ACL language.
type editor struct {
	specs []*command.Spec
	// byName has the commands' own names, which rename-command does not change.
	byName map[string]*command.Spec
	// allChannels is acl-pubsub-default.
	allChannels func() bool
}

func newEditor(specs []*command.Spec, allChannels func() bool) *editor {
	e := &editor{specs: specs, byName: map[string]*command.Spec{}, allChannels: allChannels}
	for _, spec := range specs {
		e.byName[spec.Name] = spec
	}
	return e
}

func (e *editor) newSelector() selector { return selector{allChannels: e.allChannels()} }
func (e *editor) newUser() *user        { return &user{selectors: []selector{e.newSelector()}} }

// edit returns what rules make of base, which it leaves as it is. A nil base is
// a new user. Its error is a *ruleError.
func (e *editor) edit(base *user, rules ...string) (*user, error) {
	u := e.newUser()
	if base != nil {
		u = base.clone()
	}
	for i := 0; i < len(rules); i++ {
		first, rule := i, rules[i]
		if strings.HasPrefix(rule, "(") { // a selector may span several words
			length := slices.IndexFunc(rules[i:], func(word string) bool { return strings.HasSuffix(word, ")") })
			if length < 0 {
				return nil, &ruleError{first, rule, errUnmatched}
			}
			i += length
			rule = join(rules[first : i+1])
		}
		if err := e.applyToUser(u, rule); err != nil {
			return nil, &ruleError{first, rule, err}
		}
	}
	own := &u.selectors[0]
	own.compile(e.specs)
	u.unrestricted = own.allKeys && own.allChannels && !slices.Contains(own.allowed, false)
	return u, nil
}

// mustEdit is edit for rules that cannot be wrong.
func (e *editor) mustEdit(base *user, rules ...string) *user {
	u, err := e.edit(base, rules...)
	if err != nil {
		panic(err)
	}
	return u
}

func (e *editor) applyToUser(u *user, rule string) error {
	switch word := strings.ToLower(rule); {
	case word == "":
	case word == "on", word == "off":
		u.enabled = word == "on"
	case word == "sanitize-payload", word == "skip-sanitize-payload":
		u.skipSanitize = word == "skip-sanitize-payload"
	case word == "nopass", word == "resetpass":
		u.noPassword, u.passwords = word == "nopass", nil
	case word == "clearselectors":
		u.selectors = u.selectors[:1]
	case word == "reset":
		*u = *e.newUser()
	case strings.ContainsAny(rule[:1], "><#!"):
		return changePassword(u, rule[0], rule[1:])
	case rule[0] == '(':
		s := e.newSelector()
		for word := range strings.FieldsFuncSeq(rule[1:len(rule)-1], isSpace) {
			if err := e.applyToSelector(&s, word); err != nil {
				return err
			}
		}
		s.compile(e.specs)
		u.selectors = append(u.selectors, s)
	default:
		return e.applyToSelector(&u.selectors[0], rule)
	}
	return nil
}

// changePassword adds (> and #) or removes (< and !) a password, which is in
// clear after > and <, and a digest otherwise.
func changePassword(u *user, sign byte, text string) error {
	d := digest(sha256.Sum256([]byte(text)))
	if sign == '#' || sign == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(d) || text != strings.ToLower(text) {
			return errBadDigest
		}
		d = digest(decoded)
	}
	switch i, add := slices.Index(u.passwords, d), sign == '>' || sign == '#'; {
	case add && i < 0:
		u.passwords, u.noPassword = append(u.passwords, d), false
	case !add && i < 0:
		return errNoSuchPassword
	case !add:
		u.passwords = slices.Delete(u.passwords, i, i+1)
	}
	return nil
}

func (e *editor) applyToSelector(s *selector, rule string) error {
	switch word := strings.ToLower(rule); word {
	case "allkeys", "~*", "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case "allchannels", "&*", "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case "allcommands", "+@all":
		s.allCommands, s.commands = true, nil
	case "nocommands", "-@all":
		s.allCommands, s.commands = false, nil
	default:
		switch rule[0] {
		case '~':
			return addKeyPattern(s, "RW", rule[1:])
		case '%':
			letters, pattern, _ := strings.Cut(rule[1:], "~")
			return addKeyPattern(s, letters, pattern)
		case '&':
			return addChannel(s, rule[1:])
		case '+', '-':
			return e.addCommandRule(s, rule[0] == '+', word[1:])
		}
		return errSyntax
	}
	return nil
}

var accessByLetters = map[string]access{"R": read, "W": write, "RW": read | write, "WR": read | write}

func addKeyPattern(s *selector, letters, pattern string) error {
	granted := accessByLetters[strings.ToUpper(letters)]
	switch i := slices.IndexFunc(s.keys, func(p keyPattern) bool { return string(p.glob) == pattern }); {
	case s.allKeys:
		return errAfterAllKeys
	case granted == 0 || hasSpace(pattern):
		return errSyntax
	case i >= 0:
		s.keys[i].access |= granted
	default:
		s.keys = append(s.keys, keyPattern{[]byte(pattern), granted})
	}
	return nil
}

func addChannel(s *selector, pattern string) error {
	switch {
	case s.allChannels:
		return errAfterAllChannels
	case hasSpace(pattern):
		return errSyntax
	case !slices.ContainsFunc(s.channels, func(granted []byte) bool { return string(granted) == pattern }):
		s.channels = append(s.channels, []byte(pattern))
	}
	return nil
}

// addCommandRule appends a rule, and drops the earlier ones for the same name
// and its subcommands, which it overrides.
func (e *editor) addCommandRule(s *selector, allow bool, name string) error {
	rule := commandRule{allow: allow, text: name, spec: e.byName[name]}
	if category, isCategory := strings.CutPrefix(name, "@"); isCategory {
		rule.category = categoryNamed(category)
	}
	if bar := strings.LastIndexByte(name, '|'); rule.spec == nil && allow && bar >= 0 {
		switch spec := e.byName[name[:bar]]; {
		case spec == nil || len(spec.Subcommands) > 0:
		case spec.Parent != nil:
			return errFirstArg
		case bar == len(name)-1:
			return errSyntax
		default:
			rule.spec, rule.firstArg = spec, []byte(name[bar+1:])
		}
	}
	if rule.spec == nil && rule.category == 0 && !command.OnlyInRedis(name) {
		return errUnknownCommand
	}
	s.commands = append(slices.DeleteFunc(s.commands, func(earlier commandRule) bool {
		return earlier.text == name || strings.HasPrefix(earlier.text, name+"|")
	}), rule)
	return nil
}

// categoryNamed returns the category with a lower-case name, or zero.
func categoryNamed(name string) command.Category {
	if i := slices.Index(command.CategoryNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

func isSpace(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }

// hasSpace reports whether text could not stand as one word of an ACL file.
func hasSpace(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r == 0 || isSpace(r) })
}
