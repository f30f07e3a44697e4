package server

import (
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"
)

func TestHeapLimitFollowsLiveMemoryPastTheBudget(t *testing.T) {
	const budget = 32 << 20
	var watching sync.WaitGroup
	before := debug.SetMemoryLimit(budget)
	t.Cleanup(func() {
		watching.Wait()
		debug.SetMemoryLimit(before)
	})
	watching.Go(func() { leaveRoomForGarbage(t.Context(), budget) })
	awaitLimit := func(least, most int64) {
		t.Helper()
		for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
			if limit := debug.SetMemoryLimit(-1); least <= limit && limit <= most {
				return
			} else if time.Since(start) > time.Minute {
				t.Fatalf("the limit is %d, want %d to %d", limit, least, most)
			}
		}
	}

	held := make([]byte, 2*budget)
	runtime.GC()
	awaitLimit(2*budget+budget/4, 3*budget)
	runtime.KeepAlive(held)
	awaitLimit(budget, budget)
}
