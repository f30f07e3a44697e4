package snapshot

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"cairn/config"
	"cairn/encoding/rdb"
	"cairn/engine"
	"cairn/server/command"
	"cairn/server/info"
)

const errBusy command.Error = "ERR Background save already in progress"

// Saver serves the commands that write snapshots. It saves one at a time.
type Saver struct {
	ctx    context.Context
	export Export
	config *config.Live
	log    *slog.Logger

	// requests carries a BGSAVE to Run, which closes what it receives once the
	// moment is fixed.
	requests          chan chan struct{}
	keysDone, keysAll atomic.Int64

	mu             sync.Mutex
	since          time.Time // when the current save began; zero if there is none
	lastSaved      time.Time
	lastSeconds    int64
	failures       int // since the last success
	saves          int
	changesCovered int64
}

// NewSaver returns a Saver whose work is cut short when ctx ends.
func NewSaver(ctx context.Context, store *engine.Store, live *config.Live, log *slog.Logger) *Saver {
	return &Saver{
		ctx: ctx, export: Export{Store: store, Limit: rdb.VersionLatest}, config: live, log: log,
		requests: make(chan chan struct{}, 1), lastSaved: time.Now(), lastSeconds: -1,
	}
}

// Commands returns the Saver's commands.
func (s *Saver) Commands() []command.Spec {
	const flags = command.Admin | command.NoScript | command.NoTxn
	const saving = flags | command.NoAsyncLoading
	return []command.Spec{
		{Name: "save", Arity: 1, Flags: saving | command.NoMulti, Run: s.saveNow,
			Summary: "Writes all data to an RDB file, holding up no other client."},
		{Name: "bgsave", Arity: -1, Flags: saving, Run: s.saveInBackground,
			Summary: "Starts writing all data to an RDB file."},
		{Name: "lastsave", Arity: 1, Flags: command.Loading | command.Stale | command.Fast | command.NoTxn | command.Repeatable,
			Categories: command.CatAdmin | command.CatDangerous, Run: s.lastSave,
			Summary: "Returns when the last RDB file was completed, or else when the server started."},
		{Name: "sync", Arity: 1, Flags: saving | command.NoMulti, Run: s.sync,
			Summary: "Sends all data as an RDB file and hangs up, for redis-cli --rdb."},
		{Name: "psync", Arity: -3, Flags: saving | command.NoMulti, Run: psync,
			Summary: "Fails, because no server can follow this one."},
		{Name: "replconf", Arity: -1, Flags: flags | command.Loading | command.Stale | command.AllowBusy, Run: replconf,
			Summary: "Sets options for SYNC."},
	}
}

// Run does the saves that BGSAVE asks for, until ctx ends.
func (s *Saver) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case fixed := <-s.requests:
			release := sync.OnceFunc(func() { close(fixed) })
			_ = s.save(release) // it is logged, and INFO shows it
			release()
		}
	}
}

// claim makes the caller the one who saves next.
func (s *Saver) claim() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.since.IsZero() {
		return errBusy
	}
	s.since = time.Now()
	s.saves++
	return nil
}

func (s *Saver) save(momentFixed func()) error {
	cfg, export := s.config.Load(), s.export
	path, changes := filepath.Join(cfg.Dir, cfg.DBFilename), export.Store.Stats().Changes.Load()
	export.Progress = func() { s.keysDone.Add(1) }
	export.Began = func(keys int64) {
		s.keysAll.Store(keys)
		momentFixed()
	}
	version, err := export.ToFile(s.ctx, path)
	s.keysDone.Store(0)
	s.keysAll.Store(0)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSeconds, s.since = int64(time.Since(s.since).Seconds()), time.Time{}
	if err != nil {
		s.failures++
		s.log.Error("could not save", "file", path, "cause", err)
		return err
	}
	s.failures, s.lastSaved, s.changesCovered = 0, time.Now(), changes
	s.log.Info("saved", "file", path, "rdb_version", version)
	return nil
}

func (s *Saver) saveNow(c *command.Call) error {
	if err := s.claim(); err != nil {
		return err
	}
	c.Reply.OK()
	return s.save(func() {})
}

func (s *Saver) saveInBackground(c *command.Call) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !command.Is(c.Args[1], "schedule") {
		return command.ErrSyntax
	}
	fixed := make(chan struct{})
	if c.Txn != nil { // the snapshot has to wait for this transaction's locks
		c.AfterCommit(func(engine.Ticket) {
			if s.claim() == nil {
				s.requests <- fixed
			}
		})
		c.Reply.Status("Background saving scheduled")
		return s.idle()
	}
	if err := s.claim(); err != nil {
		return err
	}
	s.requests <- fixed
	select { // the file holds nothing that is written after the reply
	case <-fixed:
	case <-s.ctx.Done():
	}
	c.Reply.Status("Background saving started")
	return nil
}

func (s *Saver) idle() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.since.IsZero() {
		return errBusy
	}
	return nil
}

func (s *Saver) lastSave(c *command.Call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Reply.Int(s.lastSaved.Unix())
	return nil
}

// Describe adds the Saver's fields to INFO persistence.
func (s *Saver) Describe(section *info.Section) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status, seconds := "ok", int64(-1)
	if s.failures > 0 {
		status = "err"
	}
	if !s.since.IsZero() {
		seconds = int64(time.Since(s.since).Seconds())
	}
	section.Field("current_save_keys_processed", s.keysDone.Load())
	section.Field("current_save_keys_total", s.keysAll.Load())
	section.Field("rdb_changes_since_last_save", max(s.export.Store.Stats().Changes.Load()-s.changesCovered, 0))
	section.Field("rdb_bgsave_in_progress", !s.since.IsZero())
	section.Field("rdb_last_save_time", s.lastSaved.Unix())
	section.Field("rdb_last_bgsave_status", status)
	section.Field("rdb_last_bgsave_time_sec", s.lastSeconds)
	section.Field("rdb_current_bgsave_time_sec", seconds)
	section.Field("rdb_saves", s.saves)
	section.Field("rdb_saves_consecutive_failures", s.failures)
}
