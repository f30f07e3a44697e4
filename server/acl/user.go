package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"

	"cairn/server/command"
)

// user is one version of a user's passwords and permissions. It does not change
// once it is in use: a change makes a new one, so checks take no lock.
type user struct {
	enabled      bool
	noPassword   bool
	skipSanitize bool // only kept and shown: Cairn checks every payload
	passwords    []digest
	// selectors holds the user's own permissions, then those in parentheses.
	selectors []selector
	// unrestricted says that every request is allowed.
	unrestricted bool
}

// digest is a password's SHA-256, which is all that Redis's ACL files keep of it.
type digest [sha256.Size]byte

func (u *user) clone() *user {
	clone := *u
	clone.passwords, clone.selectors = slices.Clone(u.passwords), slices.Clone(u.selectors)
	clone.selectors[0] = u.selectors[0].clone()
	return &clone
}

// open reports whether the user needs no AUTH, if it is the default user.
func (u *user) open() bool { return u.enabled && u.noPassword }

func (u *user) hasPassword(password []byte) bool {
	given := sha256.Sum256(password)
	return slices.ContainsFunc(u.passwords, func(d digest) bool { return subtle.ConstantTimeCompare(d[:], given[:]) == 1 })
}

// check allows a request if any selector does. Otherwise it reports the refusal
// of the selector that came closest.
func (u *user) check(spec *command.Spec, args [][]byte) (closest refusal) {
	for i := range u.selectors {
		r := u.selectors[i].check(spec, args)
		if r.reason == allowed {
			return r
		}
		if r.reason > closest.reason || r.reason == closest.reason && r.arg > closest.arg {
			closest = r
		}
	}
	return closest
}

func (u *user) allowsChannel(channel []byte, isPattern bool) bool {
	return slices.ContainsFunc(u.selectors, func(s selector) bool { return s.allowsChannel(channel, isPattern) })
}

func (u *user) flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPassword {
		flags = append(flags, "nopass")
	}
	if u.skipSanitize {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

func (u *user) digests(prefix string) (texts []string) {
	for _, d := range u.passwords {
		texts = append(texts, prefix+hex.EncodeToString(d[:]))
	}
	return texts
}

// rules returns the rules that make u of a new user.
func (u *user) rules() []string {
	rules := slices.Concat(u.flags(), u.digests("#"), u.selectors[0].rules())
	for _, s := range u.selectors[1:] {
		rules = append(rules, "("+join(s.rules())+")")
	}
	return rules
}
