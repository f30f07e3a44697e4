package power

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/wire"
)

// The steps of the other tests are too slow for the loop that serves quick
// clients, and it has its own way of waiting for a sync.
func TestClientsOfTheSharedLoop(t *testing.T) {
	const counters, bursts, burstLength = 2, 40, 4
	quick := moment{"quick commands in the shared loop", 20}
	eachSeed(t, 5, quick, func(o *outages, _ uint64) {
		known := &told{steps: make([]int, counters)}
		o.promised = func() verdict {
			least, _ := known.soFar()
			return countsAtLeast(least)
		}
		disk := vfs.NewCrashableMem()
		s := embedded.MustStart(t, engine.Options{FS: o.watch(disk), Idle: true})
		defer s.Finish(t)
		commands := []string{"INCR", "GET"}
		var clients []*wire.Conn
		for range counters * len(commands) {
			clients = append(clients, s.Connect(t).Conn)
		}
		for range bursts {
			if err := wire.EnterLoop(clients...); err != nil {
				t.Fatal(err)
			}
			var burst errgroup.Group
			for i, conn := range clients {
				burst.Go(func() error {
					for range burstLength {
						count, err := conn.Must(commands[i/counters], strconv.Itoa(i%counters))
						if err != nil {
							return err
						}
						known.step(i%counters, int(count.Int()))
					}
					return nil
				})
			}
			err := burst.Wait()
			// A server that never synced would give no operation to cut at.
			o.mu.Lock()
			err = errors.Join(err, o.cut(quick, disk, o.promised()))
			if o.mu.Unlock(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func countsAtLeast(least []int) verdict {
	return func(s *embedded.Server) error {
		conn, err := wire.Dial(s.Addr, 2)
		if err != nil {
			return err
		}
		defer conn.Close()
		for counter, known := range least {
			if count, err := conn.Must("GET", strconv.Itoa(counter)); err != nil {
				return err
			} else if count.Int() < int64(known) {
				return fmt.Errorf("counter %d is back at %d, but a client knew of %d", counter, count.Int(), known)
			}
		}
		return nil
	}
}
