package vm

import "sync/atomic"

// freeBytes is what a script may hold however full the Pool is.
const freeBytes = 256 << 10

// A Pool is the memory that the scripts running at once share. Together they
// may hold what one of them may. Its zero value is empty.
type Pool struct{ claimed atomic.Int64 }

// A share is what the running script has claimed from its Pool. Claims are made
// only at checks, so short scripts never touch the Pool.
type share struct {
	reachable int // at the last walk, plus what has been reserved since
	borrowed  int
}

// Borrow declares how many bytes Go code now holds for the running script. They
// count in the Pool, but not against the script's own limit.
func (s *State) Borrow(bytes int) {
	if !s.claim(s.reachable, bytes) {
		s.Crowded()
	}
}

// claim replaces the script's share, and reports whether the Pool has room.
func (s *State) claim(reachable, borrowed int) bool {
	own := reachable + borrowed
	growth := own - s.reachable - s.borrowed
	s.share = share{reachable, borrowed}
	if s.Pool == nil || own == 0 && growth == 0 {
		return true
	}
	all := int(s.Pool.claimed.Add(int64(growth)))
	return all <= max(s.MemoryLimit, own) || own <= freeBytes
}
