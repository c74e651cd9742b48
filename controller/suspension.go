package controller

import (
	"slices"
	"time"

	"unhang/controller/agent"
	"unhang/internal/process"
)

// suspension follows the time in which the job could not run, which is no silence.
type suspension struct {
	countedUpTo time.Time
	since       time.Time // zero while the job can run
	told        bool

	// Those of the job's processes that no agent looks after.
	processes           []process.Process
	listAgainAt         time.Time
	checkedAt           time.Time
	anyProcessSuspended bool
}

func (s *suspension) active() bool { return !s.since.IsZero() }

// discountSuspension holds the watchdog for the time up to now in which the job, or unhang itself, could not run.
func (r *Run) discountSuspension(now time.Time) {
	const usualStep, worthTelling = 650 * time.Millisecond, 5 * time.Second
	s := &r.watch.suspension
	step := now.Sub(s.countedUpTo)
	if step <= 0 {
		return
	}
	first := s.countedUpTo.IsZero()
	s.countedUpTo = now
	if r.status.Suspended.Empty() && !r.hasSuspendedProcess(now) {
		s.since = time.Time{}
		s.told = false
		if unseen := step - max(usualStep, 2*r.statusInterval()); unseen > 0 && !first {
			r.watchdog.Pause(unseen, now)
		}
		return
	}
	r.watchdog.Pause(step, now)
	if !s.active() {
		s.since = now
	}
	if !s.told && now.Sub(s.since) > worthTelling {
		s.told = true
		what := "the job"
		if ranks := r.status.Suspended; !ranks.Empty() {
			what = ranks.Phrase()
		}
		r.notify("a signal, a debugger or the scheduler has suspended " + what + "; until that ends, no time counts toward a hang")
	}
}

// hasSuspendedProcess looks at launchers and at ranks without an agent, and only in a silence.
func (r *Run) hasSuspendedProcess(now time.Time) bool {
	s := &r.watch.suspension
	if r.watchdog.Check(now).Silence < agent.SuspensionCheck {
		return false
	}
	if now.Sub(s.checkedAt) < agent.SuspensionCheck {
		return s.anyProcessSuspended
	}
	s.checkedAt = now
	if now.After(s.listAgainAt) {
		// A login node has thousands of processes.
		const oneIn, often = 500, 2 * time.Second
		began := time.Now()
		s.processes = slices.DeleteFunc(process.Descendants(r.job.process.PID), func(p process.Process) bool {
			_, isRank := p.LaunchedAs()
			return !isLauncher(p) && (!isRank || r.status.Active)
		})
		s.processes = append(s.processes, r.job.process)
		s.listAgainAt = now.Add(max(often, oneIn*time.Since(began)))
	}
	s.anyProcessSuspended = slices.ContainsFunc(s.processes, process.Process.Suspended)
	return s.anyProcessSuspended
}
