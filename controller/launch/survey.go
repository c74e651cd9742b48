package launch

import (
	"slices"
	"syscall"
	"time"

	"unhang/internal/process"
)

// Survey looks at those of the job's processes that no agent reports on.
type Survey struct {
	job *Job
	// working has the launchers that were there when ranks last began.
	working []process.Process
	// innermost leaves out those that enclose another, as salloc does, and rightly outlive its ranks.
	innermost []process.Process
	// spent has those whose ranks have ended. One that stays hangs itself.
	spent   []process.Process
	spentAt time.Time // zero while ranks run

	watched     []process.Process
	listAgainAt time.Time
	checkedAt   time.Time
	suspended   bool
}

// NewSurvey returns one that has seen nothing yet.
func NewSurvey(job *Job) *Survey { return &Survey{job: job} }

func (s *Survey) family() []process.Process {
	return append(process.Descendants(s.job.Process.PID), s.job.Process)
}

// RanksBegan notes the launchers that are at work. By the time that their ranks have ended, a script may have started its next.
func (s *Survey) RanksBegan() {
	s.spentAt = time.Time{}
	s.working = slices.DeleteFunc(s.family(), func(p process.Process) bool { return !IsLauncher(p) })
	s.innermost = slices.DeleteFunc(slices.Clone(s.working), func(p process.Process) bool {
		return len(s.working) > 1 && slices.ContainsFunc(process.Descendants(p.PID), IsLauncher)
	})
}

// RanksEnded notes that those launchers have done their work.
func (s *Survey) RanksEnded() {
	s.spent, s.spentAt = s.working, time.Now()
}

// Lingering returns for how long a launcher has outlived its ranks, or 0 if none does.
func (s *Survey) Lingering() time.Duration {
	if s.spentAt.IsZero() {
		return 0
	}
	s.innermost = slices.DeleteFunc(s.innermost, func(p process.Process) bool { return !p.Alive() })
	if len(s.innermost) == 0 {
		return 0
	}
	return time.Since(s.spentAt)
}

// KillLingering kills the launchers that have outlived their ranks, and reports whether a script is left to go on.
// If the launched process is one of them, it kills nothing.
func (s *Survey) KillLingering() (scriptGoesOn bool) {
	if s.Lingering() == 0 {
		return true
	}
	if slices.ContainsFunc(s.innermost, s.job.Process.Is) {
		return false
	}
	for _, launcher := range s.innermost {
		for _, p := range append([]process.Process{launcher}, process.Descendants(launcher.PID)...) {
			p.Signal(syscall.SIGKILL) // one that hangs so ignores SIGTERM
		}
	}
	return true
}

// LaunchesElsewhere reports whether a launcher is at work and has no rank on this host.
// Its ranks may run on others, or wait in a queue.
func (s *Survey) LaunchesElsewhere() bool {
	found := false
	for _, p := range s.job.members() {
		if _, isRank := p.LaunchedAs(); isRank {
			return false
		}
		if IsLauncher(p) && !slices.ContainsFunc(s.spent, p.Is) {
			found = true
		}
	}
	return found
}

// Suspended reports whether the launched process or a launcher is kept from running, or with withRanks a rank.
func (s *Survey) Suspended(withRanks bool) bool {
	now := time.Now()
	if now.Sub(s.checkedAt) < process.SuspensionCheck {
		return s.suspended
	}
	s.checkedAt = now
	if now.After(s.listAgainAt) {
		s.watched = slices.DeleteFunc(s.family(), func(p process.Process) bool {
			_, isRank := p.LaunchedAs()
			matters := p.Is(s.job.Process) || IsLauncher(p) || isRank && withRanks
			return !matters
		})
		// A login node has thousands of processes, so listing them gets a small share of the time.
		const oneIn, often = 500, 2 * time.Second
		s.listAgainAt = now.Add(max(often, oneIn*time.Since(now)))
	}
	s.suspended = slices.ContainsFunc(s.watched, process.Process.Suspended)
	return s.suspended
}
