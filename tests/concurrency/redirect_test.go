package concurrency

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"cairn/tests/internal/servers"
)

// Anywhere else, a client that speaks RESP2 would take a message for a reply.
func TestRedirectedInvalidationsComeOnlyWhileSubscribed(t *testing.T) {
	server := servers.Cairn(t).With("--appendfsync", "no").Run(t)
	c, writer := server.Connect(t), server.Connect(t)
	writer.Expect("+OK", "CLIENT", "TRACKING", "ON", "BCAST", "REDIRECT", c.Call("CLIENT", "ID").Text)
	var done atomic.Bool
	var writing sync.WaitGroup
	defer writing.Wait()
	defer done.Store(true)
	writing.Go(func() {
		for !done.Load() {
			if _, err := writer.Pipeline(slices.Repeat([][]string{{"INCR", "n"}, {"CLIENT", "GETREDIR"}}, 50)...); err != nil {
				t.Error(err)
				return
			}
		}
	})
	// Repeats of the name lengthen the time between subscribing and confirming.
	const channel, repeats = "__redis__:invalidate", 20_000
	subscribe := append([]string{"SUBSCRIBE"}, slices.Repeat([]string{channel}, repeats)...)
	for range 5 {
		servers.Must(t, c.Send(subscribe, []string{"UNSUBSCRIBE"}, []string{"PING"}))
		for range repeats {
			c.Expect(`["subscribe" "` + channel + `" 1]`)
		}
		for kind := ""; kind != "unsubscribe"; {
			reply, err := c.Receive()
			servers.Must(t, err)
			kind = reply.Items[0].Text
		}
		if c.Expect("+PONG"); t.Failed() {
			return
		}
	}
}
