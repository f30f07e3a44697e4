package cases

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// Runner runs cases in one mode, one after another, on servers that it starts.
type Runner struct {
	Program    servers.Program
	Mode       *Mode
	SkipEvents bool

	shared *servers.Server
}

// Close stops the runner's server.
func (r *Runner) Close() {
	if r.shared != nil {
		r.shared.Close()
		r.shared = nil
	}
}

func (r *Runner) run(f *File, c *Case) (_ []outcome, err error) {
	if c.needsOwnServer() {
		r.Close()
		defer r.Close()
	}
	if r.shared == nil {
		if r.shared, err = r.Program.With("--appendfsync", "no", "--enable-debug-command", "local").Start(); err != nil {
			return nil, err
		}
	}
	s := &session{
		Case: c, mode: r.Mode, server: r.shared, listens: !c.noEvents && !r.SkipEvents,
		conns: map[string]*wire.Conn{}, variables: map[string]string{},
	}
	outcomes, err := s.run()
	if err != nil {
		err = fmt.Errorf("%s: %w\nserver log:\n%s", r.locate(f, c.Steps[len(outcomes)]), err, r.shared.Log())
		r.Close()
	}
	return outcomes, err
}

func (r *Runner) locate(f *File, s *Step) string {
	return fmt.Sprintf("%s:%d (%s): %.200s", f.Path, s.Line, r.Mode.Name, s.Source)
}

// Replay runs a case and returns an error for each step that did not go as recorded.
func (r *Runner) Replay(f *File, c *Case) error {
	return r.replay(f, c, func(*Step) bool { return true })
}

// Verify is Replay for the server that the case was recorded from: it passes over deliberate differences.
func (r *Runner) Verify(f *File, c *Case) error {
	return r.replay(f, c, func(s *Step) bool { return !s.differs })
}

// replay runs a case again if it differed after a stall, which may have let a deadline pass too early.
func (r *Runner) replay(f *File, c *Case, compared func(*Step) bool) error {
	for attemptsLeft := 9; ; attemptsLeft-- {
		outcomes, err := r.run(f, c)
		differences := r.compare(f, c, outcomes, compared)
		stalled := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.late })
		if err != nil || differences == nil || !stalled || attemptsLeft == 0 {
			return errors.Join(differences, err)
		}
	}
}

func (r *Runner) compare(f *File, c *Case, outcomes []outcome, compared func(*Step) bool) error {
	var errs []error
	for i, got := range outcomes {
		s := c.Steps[i]
		if !compared(s) {
			continue
		}
		if want := c.wantReply(s, r.Mode); want.Kind == 0 && got.reply.Kind != 0 {
			errs = append(errs, fmt.Errorf("%s: no reply is recorded", r.locate(f, s)))
		} else if !c.replyMatches(s, r.Mode, got.reply) {
			errs = append(errs, fmt.Errorf("%s\n   got %.2000s\n  want %s", r.locate(f, s), s.rule.Normalize(got.reply), want))
		}
		if want := s.wantEvents(r.Mode); !r.SkipEvents && got.events != want {
			errs = append(errs, fmt.Errorf("%s\n   got events %s\n  want events %s", r.locate(f, s), got.events, want))
		}
	}
	return errors.Join(errs...)
}

// Record runs every case in every mode on the program, and makes the outcomes the file's expectations.
func (f *File) Record(program servers.Program) error {
	outcomes := make([]map[*Case][]outcome, len(Modes))
	for i := range outcomes {
		outcomes[i] = map[*Case][]outcome{}
	}
	if err := f.eachRun(program, func(r *Runner, mode int, c *Case) (err error) {
		outcomes[mode][c], err = r.run(f, c)
		return err
	}); err != nil {
		return err
	}
	for _, c := range f.Cases {
		for i, s := range c.Steps {
			if s.differs {
				continue
			}
			before := maps.Clone(s.replies)
			clear(s.replies)
			clear(s.events)
			for m, mode := range Modes {
				if c.RunsIn(mode) {
					c.expect(s, mode, outcomes[m][c][i], before[mode.Name])
				}
			}
		}
	}
	return nil
}

// expect writes down as much of an outcome as the parent mode does not imply.
func (c *Case) expect(s *Step, mode *Mode, got outcome, before wire.Value) {
	if !c.replyMatches(s, mode, got.reply) {
		// An earlier recording that is still within tolerance stays, so that files change only with cause.
		reply := c.canonical(s, mode, got.reply)
		if (wire.Rule{Within: s.rule.Within}).Match(before, reply) {
			reply = before
		}
		s.replies[mode.Name] = reply
	}
	if got.events != s.wantEvents(mode) {
		s.events[mode.Name] = got.events
	}
}

// Verify replays the file on the program that it was recorded from, to find replies that vary.
func (f *File) Verify(program servers.Program) error {
	return f.eachRun(program, func(r *Runner, _ int, c *Case) error { return r.Verify(f, c) })
}

// eachRun calls do for each case in each of its modes. Modes run side by side, so their sleeps overlap.
func (f *File) eachRun(program servers.Program, do func(r *Runner, mode int, c *Case) error) error {
	errs := make([]error, len(Modes))
	var group sync.WaitGroup
	for i, mode := range Modes {
		group.Go(func() {
			r := &Runner{Program: program, Mode: mode}
			defer r.Close()
			for _, c := range f.Cases {
				if c.RunsIn(mode) {
					errs[i] = errors.Join(errs[i], do(r, i, c))
				}
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}
