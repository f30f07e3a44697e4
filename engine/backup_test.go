package engine

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/encoding"
)

// watchedDisk calls watch before each operation, and fails those for which it gives an error.
func watchedDisk(watch func(errorfs.Op) error) vfs.FS {
	return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(watch))
}

func onBackupLog(op errorfs.Op, kind errorfs.OpKind) bool {
	return op.Kind == kind && strings.HasPrefix(op.Path, "backup.partial") && strings.HasSuffix(op.Path, ".log")
}

// expectInBackup audits the backup, and checks one key's body.
func expectInBackup(t *testing.T, disk vfs.FS, name, body string) {
	t.Helper()
	s, err := Open(Options{Dir: "backup", FS: disk, MemoryBytes: 32 << 20, Idle: true})
	if err != nil {
		t.Fatal(err)
	}
	must(t, s.Audit(t.Context(), nil))
	if got := swap(t, s, name, ""); got != body {
		t.Errorf("in the backup, %s holds %.16q", name, got)
	}
	must(t, s.Close())
}

// loadKey gives a new Loader a key with so many rows.
func loadKey(t *testing.T, s *Store, rows int) *Loader {
	t.Helper()
	l, err := s.NewLoader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	must(t, l.Add(0, []byte("loaded"), 0, func(txn *Txn) (*Value, error) {
		v := txn.NewValue(encoding.String)
		putRows(v, rows)
		return v, nil
	}))
	return l
}

// A log's file is longer than the log, so its copy can pass the end and then be overtaken.
func TestBackupIsSoundThoughWritesOvertakeItsCopyOfTheLog(t *testing.T) {
	var s *Store
	write := func(letter string) {
		for i := range 80 {
			swap(t, s, fmt.Sprint(i), strings.Repeat(letter, 1000))
			must(t, s.Sync())
		}
	}
	var blocks int
	disk := watchedDisk(func(op errorfs.Op) error {
		if onBackupLog(op, errorfs.OpFileWrite) {
			if blocks++; blocks == 3 {
				write("b")
			}
		}
		return nil
	})
	s = openSmall(t, disk)
	write("a")
	swap(t, s, "key", "kept")
	must(t, s.Backup("backup"))
	must(t, s.Close())
	expectInBackup(t, disk, "key", "kept")
}

func TestBackupFromBeforeAnIngestionLacksItsPublication(t *testing.T) {
	var s *Store
	var backup sync.WaitGroup
	var start, pause sync.Once
	copying, published := make(chan struct{}), make(chan struct{})
	disk := watchedDisk(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpen && strings.HasSuffix(op.Path, "loading/0.sst") {
			start.Do(func() {
				backup.Go(func() { must(t, s.Backup("backup")) })
				<-copying
			})
		} else if op.Kind == errorfs.OpCreate && strings.HasPrefix(op.Path, "backup.partial/OPTIONS") {
			pause.Do(func() { close(copying) })
			<-published
		}
		return nil
	})
	s = openSmall(t, disk)
	swap(t, s, "old", "kept")
	l := loadKey(t, s, 0)
	must(t, errors.Join(l.Publish(func(*Txn) error { return nil }), l.Close()))
	close(published)
	backup.Wait()
	must(t, s.Close())
	expectInBackup(t, disk, "old", "kept")
}

func TestBackupOnAFullDiskFailsAndSparesTheBallast(t *testing.T) {
	var attempts atomic.Int64
	s := openSmall(t, watchedDisk(func(op errorfs.Op) error {
		if onBackupLog(op, errorfs.OpFileWrite) && attempts.Add(1) <= 3 {
			return syscall.ENOSPC
		}
		return nil
	}))
	must(t, s.space.grow())
	swap(t, s, "key", "value")
	if err := s.Backup("backup"); !errors.Is(err, syscall.ENOSPC) || s.space.ballastBytes() == 0 {
		t.Errorf("got %v after %d attempts, with %d bytes of ballast left", err, attempts.Load(), s.space.ballastBytes())
	}
	must(t, s.Close())
}

func TestBackupOutlastsAPowerCut(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := openSmall(t, disk)
	must(t, s.Backup("backups/name/data"))
	if held, err := holdsStore(disk.CrashClone(vfs.CrashCloneCfg{}), "backups/name/data"); !held {
		t.Errorf("the backup is gone: %v", err)
	}
	must(t, s.Close())
}

func TestBackupThatIsRefusedOrCutShortLeavesNothing(t *testing.T) {
	for name, hinder := range map[string]func(*Store){
		"full disk": func(s *Store) { s.pressure.full.Store(true) },
		"shutdown":  (*Store).Hurry,
	} {
		disk := vfs.NewMem()
		s := openSmall(t, disk)
		hinder(s)
		err := s.Backup("backups/name/data")
		if left, _ := disk.List("backups"); err == nil || len(left) > 0 {
			t.Errorf("%s: the backup gave %v, and left %q", name, err, left)
		}
		must(t, s.Close())
	}
}

func TestLoadLeavesNoCountsOfAnEmptyDatabase(t *testing.T) {
	s := openSmall(t, vfs.NewMem())
	swap(t, s, "key", "value")
	swap(t, s, "key", "")
	l := loadKey(t, s, 0)
	must(t, errors.Join(l.Publish(func(*Txn) error { return nil }), l.Close(), s.Reclaim(t.Context())))
	if counts, err := readCounts(s.db); len(counts) != 1 || err != nil {
		t.Errorf("the stored counts are %v: %v", counts, err)
	}
	must(t, s.Close())
}
