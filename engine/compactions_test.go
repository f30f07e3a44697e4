package engine

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestStartLeavesCompactionForLater(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := openSmall(t, disk)
	s.compactions.open.Store(false)
	for i := range l0CompactSublevels {
		must(t, s.db.Flush())
		swap(t, s, "key", strings.Repeat("x", i+1))
	}
	must(t, s.Sync())
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	must(t, s.Close())

	var tables atomic.Int64
	opened, compacting := make(chan struct{}), make(chan struct{})
	s = openSmall(t, errorfs.Wrap(crashed, errorfs.InjectorFunc(func(op errorfs.Op) error {
		// The first table is that of the replayed log.
		if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst") && tables.Add(1) == 2 {
			select {
			case <-opened:
			case <-time.After(20 * time.Second):
				t.Error("the start waits for a compaction")
			}
			close(compacting)
		}
		return nil
	})))
	close(opened)
	select {
	case <-compacting:
	case <-time.After(time.Minute):
		t.Error("no compaction followed the start")
	}
	must(t, s.Close())
}
