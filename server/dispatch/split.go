package dispatch

import "cairn/server/command"

// Split makes c the first command of its transaction, by committing the earlier
// ones and running it again if it is not. From then on it holds up none of their
// replies, and if it aborts the transaction, that is its answer.
func Split(c *command.Call) {
	if !c.Host.(*session).first {
		c.Txn.Abort(errSplit)
	}
}
