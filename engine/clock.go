package engine

// A deadline that has passed stays passed, although what it governs may only be
// hidden until the sweeper comes by. So when the clock steps back, transactions
// are held at the latest time that any has had. Readers go on at that time.
// Writers, whose new deadlines must count from the clock, first help to remove
// what was due by then. After that nothing can come back, and the hold ends.

// tick returns the time for a transaction, and whether that is held ahead of the
// clock. The caller holds the gate or the sweeper, so that no hold ends meanwhile.
func (s *Store) tick() (now Millis, held bool) {
	latest := s.latest.Load() // first, or a later reading by another would pass for a step
	now = s.Now()
	if now < latest {
		if !s.following.Load() {
			return latest, true
		}
		s.latest.Store(now) // the source's clock decides what has expired
	}
	for latest < now && !s.latest.CompareAndSwap(latest, now) {
		latest = s.latest.Load()
	}
	return now, false
}

// awaitsSweep reports whether writers have to wait for a hold to end. They do
// not while nothing may be removed, because then nothing may be written either.
func (s *Store) awaitsSweep() bool {
	return s.latest.Load() > s.Now() && !s.keepsExpired() && !s.options.ReadOnly
}

// catchUp sweeps until the hold ends, or the clock has made up for its step.
func (s *Store) catchUp() {
	for s.awaitsSweep() {
		if _, err := s.sweeper.round(); err != nil {
			// One damaged record must not stop every write.
			s.log.Error("Could not remove all that had expired before the clock stepped back", "cause", err)
			s.latest.Store(0)
		}
	}
}
