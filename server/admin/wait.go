package admin

import (
	"context"
	"errors"
	"time"

	"cairn/server/client"
	"cairn/server/command"
	"cairn/server/dispatch"
)

// endWait ends a client's wait for replicas, while it is in one.
var endWait = client.NewSlot[context.CancelCauseFunc]()

func (a *Admin) waitCommands() []command.Spec {
	const flags = command.Blocking | pure
	return []command.Spec{
		{Name: "wait", Arity: 3, Flags: flags, Categories: command.CatConnection, Run: wait, Summary: "Waits for replicas, of which Cairn has none."},
		{Name: "waitaof", Arity: 4, Flags: flags, Categories: command.CatConnection, Run: a.waitForDisk, Summary: "Waits until earlier writes are on disk."},
	}
}

func wait(c *command.Call) error {
	replicas, err := command.Int(c.Args[1])
	if err == nil {
		err = waitForReplicas(c, replicas, c.Args[2])
	}
	c.Reply.Int(0)
	return err
}

func (a *Admin) waitForDisk(c *command.Call) error {
	if _, err := command.IntBetween(c.Args[1], 0, 1); err != nil {
		return err
	}
	replicas, err := command.IntAtLeast(c.Args[2], 0, command.ErrNotPositive)
	if err == nil {
		err = waitForReplicas(c, replicas, c.Args[3])
	}
	if err == nil {
		err = a.Store.Sync()
	}
	c.Reply.Array(2)
	c.Reply.Int(1)
	c.Reply.Int(0)
	return err
}

// waitForReplicas waits out the timeout if any are asked for, as Redis would.
func waitForReplicas(c *command.Call, replicas int64, timeout []byte) error {
	deadline, err := command.MillisTimeout(timeout, time.Now().UnixMilli())
	if err != nil || replicas <= 0 || c.Origin != command.FromClient {
		return err
	}
	waiting, end := context.WithCancelCause(context.Background())
	defer end(nil)
	if deadline != 0 {
		defer time.AfterFunc(time.Until(time.UnixMilli(deadline)), func() { end(dispatch.ErrTimedOut) }).Stop()
	}
	endWait.Set(c.Client, &end)
	defer endWait.Set(c.Client, nil)
	if err := c.Pause(waiting.Done()); err != nil || errors.Is(context.Cause(waiting), dispatch.ErrTimedOut) {
		return err
	}
	return context.Cause(waiting)
}

// interrupt ends a client's blocking command or wait for replicas, and reports
// whether it was in one.
func interrupt(c *client.Client, cause error) bool {
	if end := endWait.Get(c); end != nil {
		(*end)(cause)
		return true
	}
	return dispatch.Interrupt(c, cause)
}
