package ttlindex

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"cairn/encoding"
)

// Writers file entries behind the sweeper as well as ahead of it, as they do
// when the clock has stepped back, and some sweeps fail.
func TestEveryEntryIsSweptOnce(t *testing.T) {
	db, err := pebble.Open("", &pebble.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const writers, each, end = 3, 2000, 1000
	index := New(db)
	var writing sync.WaitGroup
	var finished atomic.Int32
	for writer := range uint64(writers) {
		writing.Go(func() {
			defer finished.Add(1)
			random := rand.New(rand.NewPCG(writer, 0))
			for i := range each {
				entry := Entry{At: 1 + random.Int64N(end-1), Generation: 1, Name: fmt.Appendf(nil, "%d:%d", writer, i)}
				if err := db.Set(entry.Append(nil), nil, pebble.NoSync); err != nil {
					t.Error(err)
				}
				index.Committed(entry.At)
			}
		})
	}
	defer writing.Wait()

	random, refusal, swept := rand.New(rand.NewPCG(writers, 0)), errors.New("refused"), 0
	for more := true; more; {
		now, last := encoding.Millis(end), finished.Load() == writers
		if !last {
			now = random.Int64N(end)
		}
		n, err := index.Sweep(now, 50, func(due []Entry) (err error) {
			if random.IntN(5) == 0 {
				return refusal
			}
			for _, entry := range due {
				if entry.At >= now {
					t.Errorf("at %d, the sweep was given an entry for %d", now, entry.At)
				}
				err = errors.Join(err, db.Delete(entry.Append(nil), pebble.NoSync))
			}
			return err
		})
		if err != nil && !errors.Is(err, refusal) {
			t.Fatal(err)
		}
		swept, more = swept+n, !last || n > 0 || err != nil
	}
	if swept != writers*each {
		t.Errorf("swept %d entries of %d", swept, writers*each)
	}
}

func TestFloorKeepsAReportMadeDuringARead(t *testing.T) {
	at := func(n encoding.ID) []byte { return encoding.PrefixGarbage.Append(nil, n) }
	floor := NewFloor(encoding.PrefixGarbage)
	floor.Start()
	floor.Lower(7)
	floor.Lower(9)
	floor.Advance(at(20))
	if got := floor.Start(); !slices.Equal(got, at(7)) {
		t.Errorf("the floor is at %x, past a row that the reader may have missed", got)
	}
	floor.Advance(at(20))
	if got := floor.Start(); !slices.Equal(got, at(20)) {
		t.Errorf("the floor is at %x, among rows that are gone", got)
	}
}

type loggedBatch struct{ log string }

func (b *loggedBatch) File(e Entry)   { b.log += fmt.Sprint("+", e.At) }
func (b *loggedBatch) Unfile(e Entry) { b.log += fmt.Sprint("-", e.At) }

func TestRefile(t *testing.T) {
	const now = 10
	for _, c := range []struct {
		filed, next, want encoding.Millis
		writes            string
	}{
		{0, 0, 0, ""}, {0, 20, 20, "+20"}, {20, 0, 0, "-20"}, {20, 20, 20, ""},
		{20, 30, 20, ""}, {20, 15, 15, "-20+15"}, {5, 30, 30, "-5+30"},
	} {
		var batch loggedBatch
		if got := Refile(&batch, Entry{At: c.filed}, c.next, now); got != c.want || batch.log != c.writes {
			t.Errorf("%+v: filed under %d, after %q", c, got, batch.log)
		}
	}
}
