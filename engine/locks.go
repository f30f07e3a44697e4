package engine

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
)

// Mode is how much a transaction excludes.
type Mode uint8

// The modes, from weakest to strongest. Any mode is correct for any work: a
// transaction that needs more than it holds fails with [ErrConflict].
const (
	// Shared lets others read the same keys.
	Shared Mode = iota
	// Exclusive keeps others away from the same keys.
	Exclusive
	// Alone keeps every other transaction out of the store.
	Alone
)

// ErrConflict says that a transaction needs locks that it could not take. The
// caller calls [Txn.Restart] and does the work again.
var ErrConflict = errors.New("the transaction needs more locks")

const (
	stripeCount = 1 << 14
	// conflictsBeforeAlone lets a transaction learn its undeclared keys over a
	// few attempts before it stops the world.
	conflictsBeforeAlone = 3
)

// stripe is the lock of all the names that hash to it, in every database.
type stripe struct {
	mu sync.RWMutex
	// written covers the last commit made under this lock.
	written Ticket
}

// lockSet is what a transaction holds, or wants to.
type lockSet struct {
	mode, nextMode Mode
	locked         bool
	sweeping       bool // for the sweeper, which cannot wait for itself
	conflicts      int
	stripes        []uint16
	held           int // how many of stripes are locked
	member         [stripeCount / 64]uint64
}

func (l *lockSet) add(index uint16) (added bool) {
	word, bit := &l.member[index/64], uint64(1)<<(index%64)
	if *word&bit != 0 {
		return false
	}
	*word |= bit
	l.stripes = append(l.stripes, index)
	return true
}

// manyStripes is how many are quicker to read off their bits than to sort.
const manyStripes = 32

func (l *lockSet) sort() {
	if len(l.stripes) < manyStripes {
		slices.Sort(l.stripes)
		return
	}
	l.stripes = l.stripes[:0]
	for i, word := range &l.member {
		for ; word != 0; word &= word - 1 {
			l.stripes = append(l.stripes, uint16(64*i+bits.TrailingZeros64(word)))
		}
	}
}

func (l *lockSet) reset() {
	for _, index := range l.stripes {
		l.member[index/64] = 0
	}
	l.stripes, l.conflicts, l.sweeping = l.stripes[:0], 0, false
	l.mode, l.nextMode = Shared, Shared
}

func (s *Store) stripeOf(name []byte) uint16 { return uint16(s.seed.Hash(name) >> 32 % stripeCount) }

// Declare names a key that the transaction will use. It comes before Lock,
// and name must not change until End.
func (t *Txn) Declare(name []byte) {
	t.locks.add(t.store.stripeOf(name))
	t.declared = append(t.declared, name)
}

// Lock waits for the declared keys, and fixes the transaction's time.
func (t *Txn) Lock(mode Mode) {
	s, l := t.store, &t.locks
	l.mode, l.locked = max(mode, l.nextMode), true
	if l.mode == Alone {
		s.gate.Lock()
		t.ticket = s.Barrier()
	} else {
		s.gate.RLock()
		t.ticket = s.aloneTicket
		l.sort()
		for _, index := range l.stripes {
			stripe := &s.stripes[index]
			if l.mode == Shared {
				stripe.mu.RLock()
			} else {
				stripe.mu.Lock()
			}
			t.ticket = max(t.ticket, stripe.written)
		}
		l.held = len(l.stripes)
	}
	now, held := s.tick()
	if held && l.mode != Shared && !l.sweeping && s.awaitsSweep() {
		t.unlock()
		s.catchUp()
		t.Lock(mode)
		return
	}
	t.now, t.databases, t.limits = now, *s.databases.Load(), s.limits.Load()
	t.classes, t.keepsExpired = Class(s.classes.Load()), s.keepsExpired()
}

// Hold makes sure that the transaction has the lock of name. Looking up a key
// does this by itself.
func (t *Txn) Hold(name []byte) {
	l := &t.locks
	if l.mode == Alone || t.snapshot != nil {
		return
	}
	index := t.store.stripeOf(name)
	if !l.add(index) {
		return
	}
	// Waiting here, out of order, could deadlock.
	stripe := &t.store.stripes[index]
	if l.mode == Shared && !stripe.mu.TryRLock() || l.mode == Exclusive && !stripe.mu.TryLock() {
		t.conflict(l.mode)
	}
	l.held++
	t.ticket = max(t.ticket, stripe.written)
	t.closeProbe() // it predates the lock
	t.lastLockAt = t.store.latest.Load()
	t.meet(0)
}

// meet notes a deadline, if it is not zero. Until the transaction took its last
// lock, others could use that key at a later time than the transaction's own. If
// a deadline fell in between, they may have seen expired what it takes to be live.
func (t *Txn) meet(deadline Millis) {
	if deadline != 0 && (t.soonest == 0 || deadline < t.soonest) {
		t.soonest = deadline
	}
	if t.soonest != 0 && max(t.soonest, t.now) < t.lastLockAt && t.snapshot == nil && !t.obedient {
		t.conflict(t.locks.mode)
	}
}

// Require makes sure that the transaction runs in at least the given mode.
func (t *Txn) Require(mode Mode) {
	if t.locks.mode < mode && t.snapshot == nil {
		t.conflict(mode)
	}
}

func (t *Txn) conflict(need Mode) {
	l := &t.locks
	if l.conflicts++; l.conflicts >= conflictsBeforeAlone {
		need = Alone
	}
	l.nextMode = need
	t.store.stats.Conflicts.Add(1)
	t.Abort(ErrConflict)
}

// markWritten makes later holders of the same locks wait for ticket.
func (t *Txn) markWritten(ticket Ticket) {
	if t.locks.mode == Alone {
		t.store.aloneTicket = ticket
	}
	if t.locks.mode == Exclusive {
		for _, index := range t.locks.stripes[:t.locks.held] {
			t.store.stripes[index].written = ticket
		}
	}
}

func (t *Txn) unlock() {
	s, l := t.store, &t.locks
	if !l.locked {
		return
	}
	for _, index := range l.stripes[:l.held] {
		if l.mode == Shared {
			s.stripes[index].mu.RUnlock()
		} else {
			s.stripes[index].mu.Unlock()
		}
	}
	if l.mode == Alone {
		s.gate.Unlock()
	} else {
		s.gate.RUnlock()
	}
	l.held, l.locked = 0, false
}
