package power

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
)

// An import builds its store beside the old one, if there is one, and swaps them.
func TestImportSwapsDirectoriesAtOnce(t *testing.T) {
	building, swapping := moment{"building a store beside the old one", 25}, moment{"swapping the directories of an import", 1}
	eachSeed(t, 10, building, func(o *outages, _ uint64) {
		disk := vfs.NewCrashableMem()
		o.recovery.oneIn = 60
		before := `[0 0 0]`
		// The stores tell themselves apart by the size of the hash "old".
		for fields := 1; fields <= 3; fields++ {
			states := []string{before, fmt.Sprintf(`[1 %d 0]`, fields)}
			judge := func(states []string) verdict {
				return func(s *embedded.Server) error { return holdsOneOf(s, states) }
			}
			var built atomic.Bool
			o.promised = func() verdict { return judge(states) }
			o.during = func(errorfs.Op) moment { return map[bool]moment{false: building, true: swapping}[built.Load()] }
			err := engine.Rebuild(engine.Options{FS: o.watch(disk), Dir: embedded.Dir, MemoryBytes: 32 << 20, Idle: true}, func(beside engine.Options) error {
				defer built.Store(true)
				return buildStore(beside, fields)
			})
			for i := 0; i < 3 && err == nil; i++ {
				err = o.cut(swapping, disk, judge(states[1:]))
			}
			if err != nil {
				t.Fatal(err)
			}
			if names, _ := disk.List(""); !slices.Equal(names, []string{embedded.Dir}) {
				t.Fatalf("the import left %s", strings.Join(names, ", "))
			}
			before = states[1]
		}
	})
}

func buildStore(options engine.Options, fields int) error {
	store, err := engine.Open(options)
	if err != nil {
		return err
	}
	for _, fields := range []int{largeFields, fields} { // the first is never to be seen
		ticket, updateErr := store.Update(engine.Alone, nil, func(txn *engine.Txn) error {
			txn.Key(0, []byte("old")).Set(hashOf(txn, fields, 100))
			return nil
		})
		store.Await(ticket)
		err = errors.Join(err, updateErr)
	}
	return errors.Join(err, store.Close())
}
