package dispatch

import "cairn/server/command"

// Readmit asks the guards again about a plain call that has waited since they let
// it in. A pause may have begun meanwhile, or rights or the server's role changed.
func Readmit(c *command.Call) error { return c.Host.(*session).admit(c) }
