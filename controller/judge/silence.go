package judge

import (
	"time"

	"unhang/watchdog"
)

// outsideMPIPatience is the least silence that counts as a hang while no MPI
// job is under way: loading and launching can be slow, and show no sign of life.
const outsideMPIPatience = 30 * time.Second

// silence measures how long the job has been silent by its own fault.
type silence struct {
	watchdog *watchdog.Watchdog
	verdict  watchdog.Verdict

	// As of the last observation.
	progress, writes, output, growth uint64
	statusAt                         time.Time
	agentBusy, active, excused       bool

	outage     outage
	suspension suspension
}

func (s *silence) observe(f Facts, rules Rules, hung bool) (notice string) {
	s.noteSignsOfLife(f, rules)
	s.outage.follow(f)
	s.excused = s.isExcused(f, hung)
	if s.excused {
		s.watchdog.Excuse(f.Now)
	}
	s.agentBusy = f.Ranks.Busy
	s.active = f.Ranks.Active

	// Of the time since the last status, nothing is known.
	known := f.Now
	if f.Recorded && !hung {
		known = f.Ranks.At
	}
	if !hung {
		var lost time.Duration
		lost, notice = s.suspension.follow(f, known)
		s.watchdog.Pause(lost, known)
	}
	wasHealthy := s.verdict.State == watchdog.Healthy
	s.verdict = s.watchdog.Check(known)
	if wasHealthy && f.Ranks.Growth.Unchecked {
		s.verdict.State = watchdog.Healthy // until the files have been checked
	}
	if outsideMPI := f.Recorded && !f.Ranks.Unrecorded && !f.Ranks.Active; outsideMPI && !f.Ranks.Startup.Deserted() {
		s.verdict = withLeastLimit(s.verdict, outsideMPIPatience)
	}
	return notice
}

func (s *silence) noteSignsOfLife(f Facts, rules Rules) {
	s.noteSteadyProgress(f)
	if growth := f.Ranks.Growth; growth.Changes != s.growth && growth.Changes > 0 {
		s.watchdog.Grew(f.Ranks.At.Add(-growth.Ago), rules.OutputIsWriting)
	}
	printed := f.Output != s.output
	if printed || f.Ranks.Progress != s.progress {
		s.watchdog.Progress(f.Now)
	}
	if printed && rules.OutputIsWriting || f.Ranks.Writes != s.writes {
		s.watchdog.Wrote(f.Now)
	}
	s.output = f.Output
	s.progress = f.Ranks.Progress
	s.writes = f.Ranks.Writes
	s.growth = f.Ranks.Growth.Changes
	s.statusAt = f.Ranks.At
}

// noteSteadyProgress spreads the progress of a job that keeps moving over the time between two statuses.
// So its rhythm is learned as soon, however seldom the agents are asked.
func (s *silence) noteSteadyProgress(f Facts) {
	const beat = 100 * time.Millisecond
	keepsMoving := s.verdict.Silence < beat && f.Ranks.Progress > s.progress && f.Ranks.At.Sub(s.statusAt) < 2*f.Interval
	if !keepsMoving {
		return
	}
	at := s.statusAt.Add(beat)
	for left := f.Ranks.Progress - s.progress; left > 1 && at.Before(f.Ranks.At); left-- {
		s.watchdog.Progress(at)
		at = at.Add(beat)
	}
}

// isExcused is true when the time up to now is not the job's fault, and the countdowns start again.
func (s *silence) isExcused(f Facts, hung bool) bool {
	waitedForAgent := f.Ranks.Busy || s.agentBusy
	justBegan := f.Ranks.Active && !s.active
	unheard := f.AgentsAreLate() || s.outage.lingers(f.Now)
	return f.Excused || f.OutputBlocked || anyStopped(f) || waitedForAgent || justBegan || unheard && !hung
}

func withLeastLimit(verdict watchdog.Verdict, limit time.Duration) watchdog.Verdict {
	if verdict.Limit >= limit {
		return verdict
	}
	verdict.Limit = limit
	verdict.Remaining = max(0, limit-verdict.Silence)
	if verdict.Remaining > 0 {
		verdict.State = watchdog.Healthy
	}
	return verdict
}

// outage is a time in which agents did not answer, as when a link is cut.
type outage struct {
	since time.Time // zero while they answer
	// MPI's connections may take twice as long as the outage to retry.
	overAt time.Time
}

func (o *outage) follow(f Facts) {
	const longestRetry = 2 * time.Minute
	silent := f.AgentsAreLate() || !f.Ranks.Absent.Empty()
	switch {
	case silent && o.since.IsZero():
		o.since = f.HeardAt
	case !silent && !o.since.IsZero():
		o.overAt = f.Now.Add(min(2*f.Now.Sub(o.since), longestRetry))
		o.since = time.Time{}
	}
}

func (o *outage) lingers(now time.Time) bool { return now.Before(o.overAt) }

// suspension is time in which the job could not run, which is no silence.
type suspension struct {
	countedUpTo time.Time
	since       time.Time // zero while the job can run
	told        bool
}

func (s *suspension) active() bool { return !s.since.IsZero() }

// follow returns how much of the time since its last call does not count.
func (s *suspension) follow(f Facts, now time.Time) (lost time.Duration, notice string) {
	const usualStep, worthTelling = 650 * time.Millisecond, 5 * time.Second
	step := now.Sub(s.countedUpTo)
	if s.countedUpTo.IsZero() || step < 0 {
		step = 0
	}
	s.countedUpTo = now
	if f.Ranks.Suspended.Empty() && !f.ProcessSuspended {
		*s = suspension{countedUpTo: now}
		// In a long step unhang did not run, and perhaps neither did the job.
		return max(0, step-max(usualStep, 2*f.Interval)), ""
	}
	if !s.active() {
		s.since = now
	}
	if s.told || now.Sub(s.since) <= worthTelling {
		return step, ""
	}
	s.told = true
	what := "the job"
	if !f.Ranks.Suspended.Empty() {
		what = f.Ranks.Suspended.Phrase()
	}
	return step, "a signal, a debugger or the scheduler has suspended " + what + "; until that ends, no time counts toward a hang"
}
