package power

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/wire"
)

func TestMixedWork(t *testing.T) {
	eachSeed(t, 20, moment{"all types, with expiry, reclaiming and compaction", 8}, scenario{writers: 3, steps: mixedSteps, chores: true}.run)
}

func TestValuesThatSpill(t *testing.T) {
	sc := scenario{writers: 1, steps: largeSteps, storing: moment{"inside a large STORE command or COPY", 12}}
	eachSeed(t, 5, moment{"filling and deleting large values", 100}, sc.run)
}

func TestEverysecKeepsAPrefix(t *testing.T) {
	eachSeed(t, 10, moment{"all types, under everysec", 4}, scenario{writers: 2, steps: mixedSteps, durability: engine.SyncEverySecond}.run)
}

func TestRecoveryIsCutShort(t *testing.T) {
	eachSeed(t, 15, moment{"all types, with expiry, reclaiming and compaction", 80}, func(o *outages, seed uint64) {
		o.recovery.oneIn = 5
		scenario{writers: 2, steps: mixedSteps, chores: true}.run(o, seed)
	})
}

// scenario is writers that each work in a database of their own. So whatever
// their interleaving, each database must be as it was after one of its steps.
type scenario struct {
	writers    int
	steps      func(random *rand.Rand, db int) []step
	durability engine.Durability
	// chores adds constant expiry, reclaiming and compaction.
	chores bool
	// storing, if it has a name, is the moment of a step that stores a result.
	storing moment
}

// expiringDB holds the keys that the chores let expire.
const expiringDB = 15

// told is what clients have learned from replies, messages and events.
type told struct {
	mu      sync.Mutex
	steps   []int // by database
	expired []string
}

func (k *told) step(db, n int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.steps[db] = max(k.steps[db], n)
}

func (k *told) soFar() (steps []int, expired []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.steps), slices.Clone(k.expired)
}

func (sc scenario) run(o *outages, seed uint64) {
	t := o.t
	steps, states := sc.rehearse(t, seed)
	known := &told{steps: make([]int, sc.writers)}
	o.promised = func() verdict {
		least, expired := known.soFar()
		if sc.durability != engine.SyncAlways {
			clear(least)
		}
		return func(s *embedded.Server) error { return judge(s, states, least, expired) }
	}
	var storing atomic.Bool
	if usual := o.during; sc.storing.name != "" {
		o.during = func(op errorfs.Op) moment {
			if storing.Load() {
				return sc.storing
			}
			return usual(op)
		}
	}
	var clock embedded.Clock
	s := embedded.MustStart(t, engine.Options{FS: o.watch(vfs.NewCrashableMem()), Clock: clock.Now, Durability: sc.durability, Idle: true})

	var writing, watching sync.WaitGroup
	done := make(chan struct{})
	repeat := func(job func(round int) error) {
		watching.Go(func() {
			for round := 0; ; round++ {
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
				}
				if err := job(round); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	listener := s.Connect(t)
	listener.Call("SUBSCRIBE", "steps", fmt.Sprintf("__keyevent@%d__:expired", expiringDB))
	watching.Go(func() { known.listen(listener.Conn) })
	for db := range sc.writers {
		writer, reader := s.Connect(t), s.Connect(t)
		writer.Call("SELECT", strconv.Itoa(db))
		reader.Call("SELECT", strconv.Itoa(db))
		writing.Go(func() {
			for i, commands := range steps[db] {
				storing.Store(commands.stores())
				if _, err := writer.Pipeline(commands...); err != nil {
					t.Error(err)
					return
				}
				known.step(db, i+1)
			}
		})
		repeat(func(int) error {
			n, err := reader.Must("GET", "step")
			known.step(db, int(n.Int()))
			return err
		})
	}
	repeat(func(int) error { return s.Store.Reclaim(t.Context()) })
	if sc.chores {
		conn := s.Connect(t)
		conn.Call("SELECT", strconv.Itoa(expiringDB))
		repeat(func(round int) error {
			_, err := conn.Pipeline(wire.Words("SET key%d v PX 15", round), wire.Words("HSETEX hash PX 25 FIELDS 1 field%d v", round))
			clock.Advance(10 * time.Millisecond)
			if round%12 == 5 {
				err = errors.Join(err, s.Store.Compact(t.Context()))
			}
			return errors.Join(err, s.Store.Sweep(t.Context()))
		})
	}
	writing.Wait()
	close(done)
	_ = listener.Close()
	watching.Wait()
	s.Finish(t)
}

func (k *told) listen(conn *wire.Conn) {
	for {
		message, err := conn.Receive()
		if err != nil || len(message.Items) != 3 {
			return
		}
		var db, n int
		if text := message.Items[2].Text; strings.HasPrefix(text, "key") {
			k.mu.Lock()
			k.expired = append(k.expired, text)
			k.mu.Unlock()
		} else if _, err := fmt.Sscanf(text, "%d:%d", &db, &n); err == nil {
			k.step(db, n)
		}
	}
}

// rehearse runs each writer's steps undisturbed, and returns them with the
// state of its database before the first and after each.
func (sc scenario) rehearse(t *testing.T, seed uint64) (steps [][]step, states [][]digest) {
	s := embedded.MustStart(t, engine.Options{FS: vfs.NewMem()})
	defer s.Finish(t)
	conn := s.Connect(t)
	states = make([][]digest, sc.writers)
	for db := range sc.writers {
		steps = append(steps, sc.steps(rand.New(rand.NewPCG(seed, uint64(db+1))), db))
		for _, commands := range append([]step{nil}, steps[db]...) {
			replies, err := conn.Pipeline(commands...)
			state, readErr := digestOf(conn.Conn, db)
			if err := errors.Join(err, readErr); err != nil {
				t.Fatal(err)
			}
			if len(replies) > 1 && replies[len(replies)-1].Kind != wire.Array {
				t.Fatalf("a transaction was refused: %v", replies)
			}
			states[db] = append(states[db], state)
		}
	}
	return steps, states
}

// judge runs with the clock back at its start, so a key whose removal was lost
// would be seen again.
func judge(s *embedded.Server, states [][]digest, least []int, expired []string) error {
	conn, err := wire.Dial(s.Addr, 2)
	if err != nil {
		return err
	}
	defer conn.Close()
	for db := range states {
		switch state, err := digestOf(conn, db); {
		case err != nil:
			return err
		case !slices.Contains(states[db], state):
			return fmt.Errorf("database %d is as it never was between two steps", db)
		case !slices.Contains(states[db][least[db]:], state):
			return fmt.Errorf("database %d is back at step %d, but a client knew of step %d", db, slices.Index(states[db], state), least[db])
		}
	}
	replies, err := conn.Pipeline(wire.Words("SELECT %d", expiringDB), append(wire.Words("EXISTS none"), expired...))
	if err == nil && replies[1].String() != "0" {
		return fmt.Errorf("%s keys are back that were announced as expired", replies[1])
	}
	return err
}
