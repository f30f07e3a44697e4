package engine

import "testing"

func TestWritersWaitOnlyWhileTheyOutrunTheSweeper(t *testing.T) {
	var a arrears
	if wait := a.filed(1 << 20); wait != 0 {
		t.Errorf("with the sweeper idle, a writer waits %v", wait)
	}
	for range 100 {
		a.swept(sweepEntries)
		if wait := a.filed(sweepEntries); wait != 0 {
			t.Fatalf("at the sweeper's own pace, a writer waits %v", wait)
		}
	}
	a.filed(forgivenEntries)
	if first, second := a.filed(10), a.filed(10); first == 0 || second <= first {
		t.Errorf("ahead of the sweeper, a writer waits %v and then %v", first, second)
	}
	if wait := a.filed(0); wait != 0 {
		t.Errorf("a writer without deadlines waits %v", wait)
	}
	a.swept(sweepEntries - 1)
	if wait := a.filed(1 << 20); wait != 0 {
		t.Errorf("after the sweeper has caught up, a writer waits %v", wait)
	}
}
