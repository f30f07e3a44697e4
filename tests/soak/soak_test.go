// Package soak keeps a mixed load on data of a constant size, and checks that what the server
// uses stays level.
package soak

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"cairn/tests/internal/servers"
)

var (
	duration = flag.Duration("duration", 3*time.Second, "how long the load lasts; from two minutes on, trends are judged too")
	budgetMB = flag.Int64("maxmemory", 128, "the server's memory budget, in MiB")
	ratio    = flag.Float64("ratio", 0.05, "the size of the data, as a multiple of the memory budget")
	rate     = flag.Int("rate", 0, "most commands a second; 0 is as many as the server takes")
)

const (
	MiB     = 1 << 20
	clients = 8
)

func TestMain(m *testing.M) { servers.Main(m) }

func TestResourcesStayLevel(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	server := servers.Cairn(t).With("--maxmemory", fmt.Sprint(*budgetMB*MiB), "--notify-keyspace-events", "KEA").Run(t)
	c, dataMB := server.Connect(t), *ratio*float64(*budgetMB)
	l := &load{slots: 1 + int(dataMB*MiB/slotBytes), lifetime: min(*duration/6, 10*time.Second)}
	fill(t, server, l.slots)
	servers.Eventually(t, "the clients that filled the store have gone", func() bool { return c.Figure("connected_clients") == 1 })
	before := heldAtRest(t, server, c)
	t.Logf("%.0f MiB of data in %s keys, with a budget of %d MiB", dataMB, c.Call("DBSIZE").Text, *budgetMB)

	gauges := []*gauge{
		{name: "resident memory (MiB)", read: func() int64 { return c.Figure("used_memory_rss") / MiB }, ceiling: *budgetMB * 5 / 4, jitter: 2},
		// The docs say to allow twice the data. Logs and the ballast come on top, and follow the budget.
		{name: "disk (MiB)", read: func() int64 { return diskBytes(server.Dir) / MiB }, ceiling: int64(2*dataMB) + 2**budgetMB, jitter: *budgetMB / 2},
		{name: "file descriptors", read: func() int64 { all, _ := descriptors(t, server); return all }, ceiling: 200 + int64(2*dataMB), jitter: 50},
		{name: "goroutines", read: func() int64 { return c.Figure("goroutines") }, ceiling: before.goroutines + clients + 100, jitter: 5},
	}
	run(t, l, server, gauges)
	t.Logf("%d commands in %v; %d keys and %d fields expired", l.sent.Load(), *duration, c.Figure("expired_keys"), c.Figure("expired_subkeys"))
	for _, g := range gauges {
		g.judge(t, *duration >= 2*time.Minute)
	}

	// A leak too slow to show under load still shows at rest.
	servers.Eventually(t, "all that has expired is gone", func() bool { return c.Call("DBSIZE").Int() == int64(l.slots*keysInSlot+sharedKeys) })
	servers.Eventually(t, fmt.Sprintf("the server holds no more than its first %+v", before), func() bool {
		now := heldAtRest(t, server, c)
		return now.goroutines <= before.goroutines && now.descriptors <= before.descriptors
	})

	server.StopAndAudit(t)
}

func fill(t *testing.T, server *servers.Server, slots int) {
	var group errgroup.Group
	for first := range clients {
		worker := server.Connect(t)
		defer worker.Close()
		group.Go(func() (err error) {
			for s := first; s < slots && err == nil; s += clients {
				err = worker.MustAll(slot(s).fill()...)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// run keeps up the load for the length of the test, and samples the gauges meanwhile.
func run(t *testing.T, l *load, server *servers.Server, gauges []*gauge) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	for range clients {
		worker := server.Connect(t)
		defer worker.Close() // an idle client would keep its shared loop running
		group.Go(func() error { return l.work(ctx, worker.Conn, *rate) })
	}
	group.Go(func() error { return l.visit(ctx, server.Addr) })

	samples := max(20, int(duration.Seconds()))
	tick := time.Tick(*duration / time.Duration(samples))
	for n := 0; n < samples && ctx.Err() == nil; n++ {
		<-tick
		for _, g := range gauges {
			g.samples = append(g.samples, g.read())
		}
	}
	stop()
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}
