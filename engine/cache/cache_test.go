package cache

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
)

type heap struct{}

func (heap) Clone(b []byte) []byte { return bytes.Clone(b) }

func newCache(t *testing.T, size int) *Cache {
	c, err := New(size)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// The cache may forget anything, but what it returns is the last thing put.
// Each goroutine has keys of its own, as it would under their locks.
func TestCacheAgreesWithAModel(t *testing.T) {
	noise := make([]byte, 128<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, size := range []int{0, 32 << 20} {
		c := newCache(t, size)
		var workers sync.WaitGroup
		for worker := range uint64(3) {
			workers.Go(func() {
				random, model := rand.New(rand.NewPCG(worker, 0)), map[string]Row{}
				for step := range 100_000 {
					key := fmt.Appendf(nil, "%d:%d", worker, random.IntN(1<<random.IntN(15)))
					if random.IntN(2) == 0 {
						value := noise[random.IntN(1000):][:random.IntN(1<<random.IntN(17)+1)]
						row := Row{Value: value, Exists: len(value) > 0 || step%2 == 0, Patches: uint8(step)}
						if c.Put(key, row) && !model[string(key)].Exists {
							t.Errorf("size %d, step %d: %s did not exist", size, step, key)
							return
						}
						model[string(key)] = row
						continue
					}
					want, put := model[string(key)]
					if got, found := c.Get(key, heap{}); found && (!put || got.Exists != want.Exists || got.Patches != want.Patches || !bytes.Equal(got.Value, want.Value)) {
						t.Errorf("size %d, step %d: %s is not what was last put", size, step, key)
						return
					}
				}
			})
		}
		workers.Wait()
		if stats := c.Stats(); stats.Hits == 0 || stats.Misses == 0 || stats.UsedBytes > stats.CapacityBytes {
			t.Errorf("size %d: %+v", size, stats)
		}
	}
}

func TestRowThatIsReadOutlivesThoseThatAreNot(t *testing.T) {
	c, row := newCache(t, 4<<20), Row{Value: make([]byte, 500), Exists: true}
	c.Put([]byte("hot"), row)
	c.Put([]byte("cold"), row)
	for i := range 50_000 {
		c.Put(fmt.Append(nil, i), row)
		if _, found := c.Get([]byte("hot"), heap{}); !found {
			t.Fatalf("it was evicted by row %d", i)
		}
	}
	if _, found := c.Get([]byte("cold"), heap{}); found {
		t.Error("nothing was evicted")
	}
}

func TestShardsFollowTheCoresAsFarAsTheSizeAllows(t *testing.T) {
	for _, c := range []struct{ size, cores, want int }{
		{0, 64, 64}, {8 << 30, 2, 64}, {8 << 30, 32, 1024}, {200 << 20, 32, 256}, {64 << 30, 512, 4096},
	} {
		if got := shardsFor(c.size, c.cores); got != c.want {
			t.Errorf("%d bytes on %d cores have %d shards, want %d", c.size, c.cores, got, c.want)
		}
	}
}

func TestFilterHoldsWhatWasAddedAndLittleElse(t *testing.T) {
	const keys = 10_000
	f, passed := NewHeapFilter(4*keys), 0
	for i := range keys {
		f.Add(fmt.Append(nil, i))
	}
	for i := range keys {
		if !f.MayHold(fmt.Append(nil, i)) {
			t.Fatalf("%d was added, and is not held", i)
		}
		if f.MayHold(fmt.Append(nil, keys+i)) {
			passed++
		}
	}
	if passed > keys/100 {
		t.Errorf("%d of %d absent keys pass", passed, keys)
	}
}
