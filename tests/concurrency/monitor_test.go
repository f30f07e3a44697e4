package concurrency

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"cairn/tests/internal/servers"
)

// A line that came after RESET's reply would be taken for the next command's.
// The monitors see one another's commands.
func TestNoMonitorLineFollowsReset(t *testing.T) {
	server := servers.Cairn(t).Run(t)
	var monitors errgroup.Group
	for range 16 {
		c := server.Connect(t)
		monitors.Go(func() error {
			for range 500 {
				reply, err := c.Do("MONITOR")
				if err == nil {
					err = c.Send([]string{"RESET"})
				}
				for err == nil && reply.Text != "RESET" {
					reply, err = c.Receive()
				}
				if err == nil {
					reply, err = c.Do("PING")
				}
				if err != nil {
					return err
				}
				if reply.Text != "PONG" {
					return fmt.Errorf("PING was answered with %s", reply)
				}
			}
			return nil
		})
	}
	servers.Must(t, monitors.Wait())
}
