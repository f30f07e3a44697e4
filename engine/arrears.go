package engine

import (
	"sync/atomic"
	"time"
)

// arrears keeps clients from filing deadlines faster than the sweeper removes
// them, which would fill the disk with expired keys. The sweeper is one
// goroutine among any number, so it cannot win by speed alone.
type arrears struct {
	behind atomic.Bool
	// entries is how many more were filed than swept since the sweeper fell behind.
	entries atomic.Int64
}

const (
	// forgivenEntries lets the sweeper work in rounds without slowing anybody.
	forgivenEntries = 4 * sweepEntries
	// delayPerEntry is the wait for each entry filed, for each one in arrears.
	delayPerEntry  = 4 * time.Nanosecond
	maxFilingDelay = time.Second
)

// swept records a round of the sweeper. One that was not full has caught up.
func (a *arrears) swept(n int) {
	if a.behind.Store(n == sweepEntries); n < sweepEntries || a.entries.Add(int64(-n)) < 0 {
		a.entries.Store(0)
	}
}

// filed records n new entries, and returns how long their writer must wait.
func (a *arrears) filed(n int64) time.Duration {
	if n == 0 || !a.behind.Load() {
		return 0
	}
	excess := max(a.entries.Add(n)-forgivenEntries, 0)
	return min(time.Duration(n*excess)*delayPerEntry, maxFilingDelay)
}
