package judge

import (
	"fmt"
	"slices"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/session"
	"unhang/watchdog"
)

// A job can move and get nowhere. Healthy jobs show the same signs, so the judge only asks for a look, and the diagnosis decides.

// Suspicion is what a Look is to check.
type Suspicion struct {
	session.Stagnation
	// Evidence is what the waiting of ranks must show, where only output moves. The longer that lasts, the less is needed.
	Evidence diagnosis.Evidence
}

const (
	// leastStagnation is how long a sign must have lasted, and longStagnation is when it needs less evidence.
	leastStagnation = 10 * time.Second
	longStagnation  = time.Minute
)

// outputWatch follows the time since the last communication, through which the job may go on writing.
type outputWatch struct {
	communication *watchdog.Watchdog
	verdict       watchdog.Verdict
	wroteAt       time.Time
	nextLook      time.Duration // into this silence

	// As of the last observation.
	progress, written uint64
}

// observe takes from the watchdog's own silence which time does not count.
func (w *outputWatch) observe(f Facts, s *silence) {
	if f.Ranks.Progress > w.progress {
		w.communication.Progress(f.Now)
		w.nextLook = 0
	}
	if s.excused || !f.Ranks.Active || s.suspension.active() {
		w.communication.Excuse(f.Now)
	}
	written := f.Output + f.Ranks.Writes + f.Ranks.Growth.Changes
	if written > w.written {
		w.wroteAt = f.Now
	}
	w.progress, w.written = f.Ranks.Progress, written
	w.verdict = w.communication.Check(f.Ranks.At)
}

// suspect returns false unless a look is due.
func (w *outputWatch) suspect(f Facts, timeout time.Duration) (diagnosis.Evidence, bool) {
	const farOutside, shortest = 4, 5 * time.Second
	silence := w.verdict.Silence
	soon := max(leastStagnation, farOutside*w.verdict.Usual)
	late := max(longStagnation, soon, timeout)
	if timeout > 0 {
		soon = min(soon, max(timeout, shortest))
	}
	stillWrites := f.Now.Sub(w.wroteAt) < silence/2
	if silence < max(soon, w.nextLook) || !stillWrites || !slices.ContainsFunc(f.Ranks.Ranks, waitsForOthers) {
		return 0, false
	}
	if silence < late {
		if f.Ranks.Any(protocol.Computing) {
			return 0, false
		}
		w.nextLook = min(2*silence, late)
		return diagnosis.ClearStandstill, true
	}
	w.nextLook = 2 * silence
	if repeatsItself(f.Printed(f.Now.Add(-silence/2), f.Now)) {
		return diagnosis.AnyWait, true
	}
	return diagnosis.Standstill, true
}

func waitsForOthers(rank protocol.Rank) bool { return rank.Phase.Waits() }

// loopWatch paces the looks at one endless loop.
type loopWatch struct {
	looks    int
	nextLook time.Duration // into the loop
	// countsOn is true if the output has shown that the job advances.
	countsOn bool
}

// suspect returns false unless a look is due.
func (w *loopWatch) suspect(f Facts) bool {
	// What the job printed just before the loop may be the loop's first round by the agent's clock.
	const clockError = 20 * time.Millisecond
	loops := f.Ranks.Loops
	if loops.Ranks == 0 {
		*w = loopWatch{}
	}
	if loops.Lasted < max(leastStagnation, w.nextLook) {
		return false
	}
	if w.looks == 0 {
		began := f.Started.Add(loops.Began)
		w.countsOn = countsOn(f.Printed(f.Started, began.Add(-clockError)), f.Printed(began.Add(loops.Lasted/2), f.Now))
	}
	w.looks++
	w.nextLook = 2 * loops.Lasted
	return !w.countsOn || loops.NotANumber
}

// watchStagnation asks for a look at a job that may only look alive.
func (j *Judge) watchStagnation(f Facts) Decision {
	if j.stagnation != nil || j.warned || !f.Recorded || f.AgentsAreLate() || anyStopped(f) {
		return Decision{}
	}
	if evidence, due := j.output.suspect(f, j.rules.Timeout); due {
		silence := j.output.verdict.Silence
		return Decision{
			Action:    Look,
			Cause:     fmt.Sprintf("the job still writes, but has completed no communication for %s; it runs on", seconds(silence)),
			Suspicion: Suspicion{session.Stagnation{Sign: session.OnlyOutput, Since: f.Ranks.At.Sub(f.Started) - silence}, evidence},
		}
	}
	if j.loop.suspect(f) {
		return Decision{
			Action:    Look,
			Cause:     fmt.Sprintf("the job has been in one loop for %s, which may never end; it runs on", seconds(f.Ranks.Loops.Lasted)),
			Suspicion: Suspicion{Stagnation: session.Stagnation{Sign: session.EndlessLoop, Since: f.Ranks.Loops.Began}},
		}
	}
	return Decision{}
}

// Confirm says that a Look has found what was suspected, and that the user has been warned.
func (j *Judge) Confirm(suspicion Suspicion) { j.stagnation = &suspicion.Stagnation }

// Stagnation is the one that was confirmed, or nil once the job has got past it.
func (j *Judge) Stagnation() *session.Stagnation { return j.stagnation }

// followStagnation ends one only on new communication. Ranks and agents that are being killed bring none.
func (j *Judge) followStagnation(f Facts) {
	communicated := f.Ranks.Progress > j.output.progress && f.Ranks.Absent.Empty()
	if j.stagnation != nil && communicated && (j.stagnation.Sign == session.OnlyOutput || f.Ranks.Loops.Ranks == 0) {
		j.stagnation = nil
	}
	j.output.observe(f, &j.silence)
}
