// Package engine is Cairn's store: Redis keys on Pebble, read and written in
// transactions. It knows nothing of the protocol, and nothing above it knows
// Pebble. The logic of each Redis type lives in a subpackage and works on a
// [Value].
//
// # Transactions
//
// A [Txn] locks the keys it declares, collects its writes in memory, and
// commits them as one Pebble batch. It unlocks before the batch is synced, and
// hands its caller a [Ticket]: whatever the caller learned or changed may be
// revealed once [Store.Await] has returned for that ticket. So a hot key is
// never locked across an fsync, and all waiting callers share one.
//
// Locks are taken in this order: the store's gate, then key stripes in
// ascending order. A key that was not declared is only tried; if it is taken,
// the transaction fails with [ErrConflict] and is run again holding more.
//
// # Errors
//
// Reads and writes return no error. A failed read, a lock conflict or an
// oversized transaction unwinds the stack to [Txn.Run], which returns it, so
// that type logic can never take a failed read for a missing row. The errors
// that type logic does return are the client's, and must be raised before the
// command's first write, because a transaction has no savepoints.
//
// # Slices
//
// Slices returned by a transaction must not be modified, and are valid until it
// ends. Slices yielded by an iterator are valid for that step only. Everything
// passed in is copied.
package engine
