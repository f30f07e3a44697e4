package engine

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestFailedLookIsNotTakenForAMissingStore(t *testing.T) {
	disk := vfs.NewMem()
	s := openSmall(t, disk)
	swap(t, s, "key", "imported")
	must(t, s.Close())
	must(t, disk.Rename("store", "store"+wholeSuffix)) // as after a crash in the swap

	failing := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpStat {
			return errorfs.ErrInjected
		}
		return nil
	}))
	if err := SettleRebuild(Options{Dir: "store", FS: failing}); !errors.Is(err, errorfs.ErrInjected) {
		t.Errorf("settling on a failing disk gave %v", err)
	}

	must(t, SettleRebuild(Options{Dir: "store", FS: disk}))
	s = openSmall(t, disk)
	if old := swap(t, s, "key", ""); old != "imported" {
		t.Errorf("the key holds %q", old)
	}
	must(t, s.Close())
}
