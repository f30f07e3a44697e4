package power

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/wire"
)

// Records after a hole claim that it was synced. That only shows in a log of
// several blocks, which is longer than the mixed work leaves unsynced.
func TestEverysecSurvivesAHoleInALongLog(t *testing.T) {
	const writes = 150
	eachSeed(t, 1, func(o *outages, _ uint64) {
		disk := vfs.NewCrashableMem()
		s := embedded.MustStart(t, engine.Options{FS: disk, Durability: engine.SyncEverySecond, Idle: true})
		defer s.Finish(t)
		c, keys := s.Connect(t), words("EXISTS none")
		for i := range writes {
			c.Call(words("SET key%d %01000d", i, i)...)
			keys = append(keys, fmt.Sprint("key", i))
		}
		holdsPrefix := func(s *embedded.Server) error {
			conn, err := wire.Dial(s.Addr, 2)
			if err != nil {
				return err
			}
			defer conn.Close()
			size, err := conn.Must("DBSIZE")
			if err != nil {
				return err
			}
			found, err := conn.Must(keys[:2+size.Int()]...)
			if err == nil && !found.Equal(size) {
				return fmt.Errorf("of the %s keys that were kept, only %s are among the first", size, found)
			}
			return err
		}
		for range 15 {
			if err := o.cut(disk, holdsPrefix, true); err != nil {
				t.Fatal(err)
			}
		}
	})
}
