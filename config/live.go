package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Live holds the settings of a running server.
type Live struct {
	current atomic.Pointer[Config]

	mu    sync.Mutex // orders changes and rewrites, and guards hooks
	hooks []func(old, next *Config) error
}

// NewLive returns a Live that starts with c, which must not change afterwards.
func NewLive(c *Config) *Live {
	live := new(Live)
	live.current.Store(c)
	return live
}

// Load returns the current settings. It costs one atomic load.
func (l *Live) Load() *Config { return l.current.Load() }

// OnChange adds a hook that puts a change into effect, before Load shows it.
// If a hook refuses, those before it are called again with their arguments
// swapped, to undo the change. A hook must not call the methods of l, Load aside.
func (l *Live) OnChange(hook func(old, next *Config) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hooks = append(l.hooks, hook)
}

// Change is a new value for a setting.
type Change struct{ Name, Value string }

// ErrUnknown is the cause of a ChangeError for a name that CONFIG does not know.
var ErrUnknown = errors.New("unknown setting")

// ChangeError says which change was refused, and why.
type ChangeError struct {
	Name string
	Err  error
}

func (e *ChangeError) Error() string { return fmt.Sprintf("%s: %v", e.Name, e.Err) }
func (e *ChangeError) Unwrap() error { return e.Err }

// Set makes all of the changes or none, on behalf of the server itself, which
// may change any setting. Its error is a *ChangeError.
func (l *Live) Set(changes ...Change) error {
	return l.change(changes, func(setting, Change) error { return nil })
}

// SetByClient is Set on behalf of a client, which cannot change a setting that
// is fixed at start-up, nor a path unless enable-protected-configs lets it.
func (l *Live) SetByClient(local bool, changes ...Change) error {
	return l.change(changes, func(s setting, change Change) error {
		c := l.Load()
		switch {
		case s.is(restated) && change.Value == c.values[s.name].text:
		case s.is(protected) && !c.EnableProtectedConfigs.Allows(local):
			return errors.New("can't set protected config")
		case s.is(fixed):
			return errors.New("can't set immutable config")
		}
		return nil
	})
}

func (l *Live) change(changes []Change, permit func(setting, Change) error) error {
	if len(changes) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.Load()
	next := old.next()
	table := next.settings()

	// As in Redis, every name is checked before any value.
	targets := make([]setting, 0, 1)
	for i, change := range changes {
		s, ok := find(table, change.Name)
		if !ok || s.is(repeated) {
			return &ChangeError{change.Name, ErrUnknown}
		}
		if err := permit(s, change); err != nil {
			return &ChangeError{change.Name, err}
		}
		if slices.ContainsFunc(changes[:i], func(c Change) bool { return strings.EqualFold(c.Name, change.Name) }) {
			return &ChangeError{change.Name, errors.New("duplicate parameter")}
		}
		targets = append(targets, s)
	}
	for i, s := range targets {
		if err := next.assign(s, changes[i].Value, fromCommand); err != nil {
			return &ChangeError{strings.ToLower(changes[i].Name), err}
		}
	}
	err := next.resolvePaths()
	if err == nil {
		err = l.runHooks(old, next)
	}
	if err != nil {
		return &ChangeError{targets[0].name, err}
	}
	l.current.Store(next)
	return nil
}

func (l *Live) runHooks(old, next *Config) error {
	for i, hook := range l.hooks {
		if err := hook(old, next); err != nil {
			for _, undo := range slices.Backward(l.hooks[:i]) {
				err = errors.Join(err, undo(next, old))
			}
			return err
		}
	}
	return nil
}
