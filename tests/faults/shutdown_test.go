package faults

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
)

// A write waits for room in the log, or else for room in the memtables, which cannot be flushed.
func TestWriteThatWaitsForSpaceHoldsUpNoShutdown(t *testing.T) {
	for _, files := range []string{"*.log", "*.sst"} {
		t.Run(files, func(t *testing.T) {
			t.Parallel()
			var full atomic.Bool
			var refusals, acknowledged atomic.Int64
			disk, stopped := vfs.NewCrashableMem(), make(chan error, 1)
			var stop sync.Once
			s := embedded.MustStart(t, engine.Options{
				FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
					if match, _ := path.Match(files, path.Base(op.Path)); match && op.Kind == errorfs.OpFileWrite && full.Load() {
						refusals.Add(1)
						return syscall.ENOSPC
					}
					return nil
				})),
				Fatal: func(err error) {
					stop.Do(func() { stopped <- err })
					select {} // as good as an exit
				},
			})
			c := s.Connect(t)
			full.Store(true)
			go func() {
				for value := strings.Repeat("v", 30_000); ; acknowledged.Add(1) {
					if _, err := c.Conn.Must("SET", fmt.Sprint("key", acknowledged.Load()), value); err != nil {
						return
					}
				}
			}()
			servers.Eventually(t, "the writer waits", func() bool {
				before, seen := acknowledged.Load(), refusals.Load()
				servers.Eventually(t, "the disk refuses again", func() bool { return refusals.Load() > seen+1 })
				return acknowledged.Load() == before
			})
			go func() { // on a slow machine, the writer may only have seemed to wait
				err := s.Stop()
				stop.Do(func() { stopped <- err })
			}()
			if err := <-stopped; err != nil && !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
				t.Errorf("the server stopped with: %v", err)
			}

			last := acknowledged.Load() - 1
			restarted := embedded.MustStart(t, engine.Options{FS: disk.CrashClone(vfs.CrashCloneCfg{})})
			if last >= 0 {
				restarted.Connect(t).Expect("1", "EXISTS", fmt.Sprint("key", last))
			}
			restarted.Finish(t)
		})
	}
}
