package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/engine"
	"cairn/tests/internal/embedded"
)

func TestWhatHasExpiredStaysExpired(t *testing.T) {
	const withKey, withField = "PEXPIRE h 100", "HPEXPIRE h 100 FIELDS 1 timed"
	for _, c := range []struct {
		expire, look, seen string
		// onlyHides says that the command leaves the removal to the sweeper.
		onlyHides bool
	}{
		{withKey, "EXISTS h", "0", false},
		{withKey, "PTTL h", "-2", false},
		{withKey, "HGET h timed", "nil", false},
		{withKey, "KEYS *", "[]", true},
		{withKey, "SCAN 0", `["0" []]`, true},
		{withKey, "RANDOMKEY", "nil", true},
		{withField, "HGET h timed", "nil", true},
		{withField, "HKEYS h", `["kept"]`, true},
		{withField, "HPTTL h FIELDS 1 timed", "[-2]", true},
	} {
		t.Run(c.expire+", "+c.look, func(t *testing.T) {
			var clock embedded.Clock
			s := embedded.MustStart(t, engine.Options{FS: vfs.NewMem(), Clock: clock.Now, Idle: true})
			defer s.Finish(t)
			conn := s.Connect(t)
			pipeline(t, conn, words("HSET h timed 1 kept 2"), words("%s", c.expire))
			clock.Advance(time.Second)
			conn.Expect(c.seen, words("%s", c.look)...)
			if c.onlyHides {
				if err := s.Store.Sweep(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			clock.Advance(-time.Hour)
			conn.Expect("nil", "HGET", "h", "timed")
		})
	}
}

func TestJumpingClockStrandsNothing(t *testing.T) {
	var clock embedded.Clock
	s := embedded.MustStart(t, engine.Options{FS: vfs.NewMem(), Clock: clock.Now, Idle: true})
	defer s.Finish(t)
	c, random, deadlines := s.Connect(t), newRandom(), map[int]int64{}
	for range 500 {
		key, life := random.IntN(50), 1+random.Int64N(5000)
		c.Call(words([]string{"SET key%d v PX %d", "HSETEX key%d PX %d FIELDS 1 f v"}[key%2], key, life)...)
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
		c.Call(words("SET key%d %s EX %d", i, value, []int{10, 100, 100, 100, 100}[i%5])...)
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
	await("the compaction", func(m engine.Metrics) bool { return m.DeadBytes == 0 })
	c.Expect("0", "DBSIZE")
}
