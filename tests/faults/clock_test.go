package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
	"cairn/tests/internal/servers"
	"cairn/tests/internal/wire"
)

// startWithClock serves a store whose sweeper runs only when it is called.
func startWithClock(t *testing.T) (*embedded.Server, *embedded.Clock) {
	clock := new(embedded.Clock)
	return embedded.MustStart(t, engine.Options{FS: vfs.NewMem(), Clock: clock.Now, Idle: true}), clock
}

func TestWhatHasExpiredStaysExpired(t *testing.T) {
	const withKey, withField = "PEXPIRE h 100", "HPEXPIRE h 100 FIELDS 1 timed"
	for _, c := range []struct{ expire, look, seen string }{
		{withKey, "EXISTS h", "0"},
		{withKey, "PTTL h", "-2"},
		{withKey, "HGET h timed", "nil"},
		{withKey, "KEYS *", "[]"},
		{withKey, "SCAN 0", `["0" []]`},
		{withKey, "RANDOMKEY", "nil"},
		{withField, "HGET h timed", "nil"},
		{withField, "HLEN h", "1"},
		{withField, "HKEYS h", `["kept"]`},
		{withField, "HPTTL h FIELDS 1 timed", "[-2]"},
	} {
		t.Run(c.expire+", "+c.look, func(t *testing.T) {
			s, clock := startWithClock(t)
			defer s.Finish(t)
			conn := s.Connect(t)
			pipeline(t, conn, wire.Words("HSET h timed 1 kept 2"), wire.Words("%s", c.expire))
			clock.Advance(time.Second)
			conn.Expect(c.seen, wire.Words("%s", c.look)...)
			clock.Advance(-time.Hour)
			conn.Expect(c.seen, wire.Words("%s", c.look)...)

			// A new deadline counts from the clock, and lies before the old one.
			conn.Call("SET", "new", "v", "PX", "500")
			conn.Expect(fmt.Sprint(clock.Now().UnixMilli()+500), "PEXPIRETIME", "new")
			conn.Expect("nil", "HGET", "h", "timed")
			clock.Advance(501 * time.Millisecond)
			conn.Expect("nil", "GET", "new")
		})
	}
}

func TestStepBackOverABacklog(t *testing.T) {
	const count = 5000 // more than one round of the sweeper takes
	s, clock := startWithClock(t)
	defer s.Finish(t)
	c, load := s.Connect(t), [][]string{wire.Words("HSET h kept v")}
	for i := range count {
		load = append(load, wire.Words("SET key%d v PX 100", i), wire.Words("HSETEX h PX 100 FIELDS 1 f%d v", i))
	}
	pipeline(t, c, load...)
	clock.Advance(time.Second)
	c.Expect("1", "HLEN", "h")

	// During a pause nothing may be removed, and readers are not held up.
	c.Call("CLIENT", "PAUSE", "600000", "WRITE")
	clock.Advance(-time.Hour)
	pipeline(t, c, wire.Words("MULTI"), wire.Words("KEYS *"), wire.Words("EXEC"))
	c.Expect(`["h"]`, "KEYS", "*")
	c.Expect(fmt.Sprint(count+1), "DBSIZE")
	c.Call("CLIENT", "UNPAUSE")

	writers := make([]servers.Client, 4)
	for i := range writers {
		writers[i] = s.Connect(t)
		if err := writers[i].Send(wire.Words("HSETEX h PX 500 FIELDS 1 new%d v", i)); err != nil {
			t.Fatal(err)
		}
	}
	c.Expect("nil", "HGET", "h", fmt.Sprint("f", count-1))
	for i, w := range writers {
		w.Expect("1")
		w.Expect("[500]", wire.Words("HPTTL h FIELDS 1 new%d", i)...)
	}
	c.Expect(fmt.Sprint(1+len(writers)), "HLEN", "h")
	c.Expect("1", "DBSIZE")
}

func TestNothingReturnsWhileClientsRaceTheClock(t *testing.T) {
	var clock embedded.Clock
	s := embedded.MustStart(t, engine.Options{FS: vfs.NewMem(), Clock: clock.Now})
	defer s.Finish(t)
	var clients sync.WaitGroup
	for client := range 4 {
		c, random := s.Connect(t), rand.New(rand.NewPCG(newRandom().Uint64(), uint64(client)))
		clients.Go(func() {
			var live []string
			for i := range 300 {
				field := fmt.Sprint("f", i)
				live = append(live, field)
				if _, err := c.Must(wire.Words("HSETEX h%d PX %d FIELDS 1 %s v", client, 1+random.IntN(3000), field)...); err != nil {
					t.Error(err)
					return
				}
				for range 2 {
					clock.Advance(time.Duration(random.IntN(2001)-1000) * time.Millisecond)
					reply, err := c.Must(wire.Words("HKEYS h%d", client)...)
					if err != nil || slices.ContainsFunc(reply.Strings(), func(f string) bool { return !slices.Contains(live, f) }) {
						t.Errorf("fields %v became %v, error %v", live, reply, err)
						return
					}
					live = reply.Strings()
				}
			}
		})
	}
	clients.Wait()
}

func TestJumpingClockStrandsNothing(t *testing.T) {
	s, clock := startWithClock(t)
	defer s.Finish(t)
	c, random, deadlines := s.Connect(t), newRandom(), map[int]int64{}
	for range 500 {
		key, life := random.IntN(50), 1+random.Int64N(5000)
		c.Call(wire.Words([]string{"SET key%d v PX %d", "HSETEX key%d PX %d FIELDS 1 f v"}[key%2], key, life)...)
		deadlines[key] = clock.Now().UnixMilli() + life
		clock.Advance(time.Duration(random.IntN(2001)-1000) * time.Millisecond)
		if err := s.Store.Sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		for key, deadline := range deadlines {
			if deadline < clock.Now().UnixMilli() {
				delete(deadlines, key)
			}
		}
		c.Expect(fmt.Sprint(len(deadlines)), "DBSIZE") // which counts what is stored, expired or not
	}
}

func TestOnlyMuchExpiryCompactsTheStore(t *testing.T) {
	var clock embedded.Clock
	s := embedded.MustStart(t, engine.Options{FS: vfs.NewMem(), Clock: clock.Now})
	defer s.Finish(t)
	c, value := s.Connect(t), noise(newRandom(), 20_000)
	for i := range 1250 {
		c.Call(wire.Words("SET key%d %s EX %d", i, value, []int{10, 100, 100, 100, 100}[i%5])...)
	}
	c.Call("COMPACT")
	await := func(what string, done func(engine.Metrics) bool) {
		for limit := time.Now().Add(time.Minute); !done(s.Store.Metrics()); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("%s did not happen: %+v", what, s.Store.Metrics())
			}
		}
	}

	const fifth = 250 * 20_000
	clock.Advance(20 * time.Second)
	await("the first expiry", func(m engine.Metrics) bool { return m.DeadBytes >= fifth })
	time.Sleep(2500 * time.Millisecond) // two looks by the vacuum
	if dead := s.Store.Metrics().DeadBytes; dead < fifth {
		t.Errorf("a fifth of the data expired, and the store was compacted: %d bytes are dead", dead)
	}
	clock.Advance(time.Hour)
	// A compaction in mid-expiry may leave too little dead for another.
	await("the compaction", func(m engine.Metrics) bool { return m.DeadBytes < fifth && s.Store.TotalKeys() == 0 })
}
