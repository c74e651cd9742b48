package agent

import (
	"syscall"
	"testing"
	"time"

	"unhang/internal/journal"
	"unhang/rempi"
	"unhang/session"
)

func TestADyingRankIsKeptUntilItsOwnHostHasSampledIt(t *testing.T) {
	dying := &rank{shared: new(rempi.Shared)}
	j := &job{dying: []*rank{dying}, samplesDeath: true}
	if j.releaseDying(); dying.shared.Sampled.Load() != 0 {
		t.Error("the rank was let go before its stack was taken")
	}
	j.kept.Final = true
	if j.releaseDying(); dying.shared.Sampled.Load() == 0 {
		t.Error("the rank still waits")
	}
}

func TestRanksThatEndAfterTheNewsOfSIGTERMHaveNotCrashed(t *testing.T) {
	for name, c := range map[string]struct {
		terminatedAt time.Duration
		signal       syscall.Signal
		want         session.Outcome
	}{
		"after SIGTERM":         {terminatedAt: time.Millisecond, want: session.Interrupted},
		"without SIGTERM":       {want: session.Crashed},
		"of a fault of its own": {terminatedAt: time.Millisecond, signal: syscall.SIGSEGV, want: session.Crashed},
	} {
		j := &job{agent: &agent{clock: newClock(time.Now())}, ranks: map[int]*rank{}, terminatedAt: c.terminatedAt}
		j.tracker = journal.NewTracker(session.State{}, session.Definitions{}.Comm)
		j.add(&rank{removed: true, seen: session.Process{Recorded: true, Gone: true, Signal: int(c.signal)}}, 0)
		if got := j.lastPart(session.Running).Outcome; got != c.want {
			t.Errorf("%s: the outcome is %s", name, got)
		}
	}
}
