package server

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// gcPercent is high because the heap is small and the memory limit bounds it.
const gcPercent = 400

// limitHeap holds the Go runtime to its share of the budget.
func (s *Server) limitHeap() {
	budget := s.store.Budget().HeapBytes
	debug.SetMemoryLimit(budget)
	debug.SetGCPercent(gcPercent)
	s.jobs = append(s.jobs, func(ctx context.Context) { leaveRoomForGarbage(ctx, budget) })
}

// leaveRoomForGarbage raises the limit for as long as live memory alone nearly fills
// it, as that of a thousand busy clients can. The collector would otherwise run
// without a break, take half of the cores, and free next to nothing.
func leaveRoomForGarbage(ctx context.Context, budget int64) {
	look, recount := time.Tick(50*time.Millisecond), time.Tick(time.Second)
	for limit := budget; ; {
		select {
		case <-ctx.Done():
			return
		case <-recount:
			if limit > budget {
				runtime.GC() // or nothing would show that the need has passed
			}
		case <-look:
			if next := max(budget, liveBytes()+budget/4); next != limit {
				limit = next
				debug.SetMemoryLimit(limit)
			}
		}
	}
}

// liveBytes returns the memory that the last collection could not free.
func liveBytes() (total int64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/metadata/other:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples {
		total += int64(sample.Value.Uint64())
	}
	return total
}
