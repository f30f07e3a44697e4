package admin

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"cairn/server/command"
	"cairn/server/info"
)

// maintenance is the state of compactions and backups that clients ask for.
type maintenance struct {
	backingUp sync.Mutex // two backups of one name would share a directory

	mu            sync.Mutex
	cancel        context.CancelFunc // of the running compaction
	compacted     chan struct{}      // closed when that ends
	compactionErr error
	stopped       bool
	lastBackup    time.Time
	backupErr     error
}

func (a *Admin) maintenanceCommands() []command.Spec {
	const flags = command.Admin | command.NoScript | command.NoTxn
	return []command.Spec{
		{Name: "bgrewriteaof", Arity: 1, Flags: flags | command.NoAsyncLoading, Run: a.compactInBackground, Summary: "Starts what COMPACT does, and does not wait."},
		{Name: "compact", Arity: 1, Flags: flags | command.NoMulti, Run: a.compact, Summary: "Rewrites the store without its dead data."},
		{Name: "backup", Arity: -1, Flags: flags | command.NoMulti, Run: a.backup, Summary: "Saves a consistent copy of the store in backup-dir, and returns its path."},
	}
}

// startCompaction returns a channel that is closed when the compaction ends.
func (a *Admin) startCompaction() (done <-chan struct{}, started bool) {
	m := &a.jobs
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cancel != nil {
		return m.compacted, false
	}
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(context.Background())
	if m.compacted = make(chan struct{}); m.stopped {
		m.cancel()
	}
	go func() {
		err := ctx.Err()
		if err == nil {
			err = a.Store.Compact(ctx)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.cancel()
		m.cancel, m.compactionErr = nil, err
		close(m.compacted)
	}()
	return m.compacted, true
}

// stop ends any compaction, and keeps another from touching the store.
func (m *maintenance) stop() {
	m.mu.Lock()
	cancel, done := m.cancel, m.compacted
	m.stopped = true
	m.mu.Unlock()
	if cancel != nil {
		cancel()
		<-done
	}
}

func (a *Admin) compactInBackground(c *command.Call) error {
	if _, started := a.startCompaction(); !started {
		return command.Error("ERR Background append only file rewriting already in progress")
	}
	c.Reply.Status("Background append only file rewriting started")
	return nil
}

func (a *Admin) compact(c *command.Call) error {
	done, _ := a.startCompaction()
	if err := c.Pause(done); err != nil {
		return err
	}
	a.jobs.mu.Lock()
	defer a.jobs.mu.Unlock()
	c.Reply.OK()
	return a.jobs.compactionErr
}

// backup takes a name and never a path, so that a client cannot write elsewhere.
func (a *Admin) backup(c *command.Call) error {
	name := time.Now().UTC().Format("20060102T150405.000Z")
	if len(c.Args) > 2 {
		return c.Spec.ArityError()
	} else if len(c.Args) == 2 {
		if name = string(c.Args[1]); !printable(c.Args[1]) || !filepath.IsLocal(name) || name != filepath.Base(name) || name[0] == '.' {
			return command.Error("ERR a backup's name must be a plain file name")
		}
	}
	cfg := a.Config.Load()
	path := filepath.Join(cfg.BackupDir, name)
	a.jobs.backingUp.Lock()
	defer a.jobs.backingUp.Unlock()
	err := a.Store.Backup(filepath.Join(path, filepath.Base(cfg.StoreDir())))
	a.jobs.mu.Lock()
	defer a.jobs.mu.Unlock()
	if a.jobs.backupErr = err; err != nil {
		a.Log.Warn("Could not make a backup", "path", path, "cause", err)
		return err
	}
	a.jobs.lastBackup = time.Now()
	a.Log.Info("Made a backup", "path", path)
	c.Reply.Text(path)
	return nil
}

func (m *maintenance) info(s *info.Section) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.Field("aof_rewrite_in_progress", m.cancel != nil)
	s.Field("aof_rewrite_scheduled", false)
	s.Field("aof_last_bgrewrite_status", status(m.compactionErr))
	s.Field("backup_last_status", status(m.backupErr))
	s.Field("backup_last_time", max(m.lastBackup.Unix(), 0))
}
