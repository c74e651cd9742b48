package smm

import (
	"unhang/internal/mpi"
)

// Schedule is what the kernel says of a rank's main thread. It is all zero where that is not known.
type Schedule struct {
	Ran, Queued int64 // on a core, and waiting for one
	// Dormant is at least how long the thread slept or was stopped inside calls that wait, in which libraries spin.
	Dormant int64
}

// look is the sums at the last call of Scheduled.
type look struct{ time, awake, outside int64 }

// Scheduled takes the kernel's totals for the rank's main thread. Call it about once a second.
func (l *Learner) Scheduled(now, ran, queued int64) {
	main := l.threads[0]
	if main == nil || main.last.to.site == nil || main.last.to.site.Call.Kind() == mpi.End {
		return
	}
	seen := look{time: now, awake: ran + queued}
	for _, e := range l.edges {
		if e.settle(); !e.from.spins() {
			seen.outside += e.Total
		}
	}
	if !main.last.to.spins() {
		seen.outside += now - main.since
	}
	// Sleep beyond all the time outside such calls was inside them. Polls hide some time outside, and threads add to it.
	if before := l.looked; before.time > 0 && !l.polled && !l.partial && len(l.threads) == 1 {
		l.schedule.Dormant += max(0, (seen.time-before.time)-(seen.awake-before.awake)-(seen.outside-before.outside))
	}
	l.schedule.Ran, l.schedule.Queued, l.looked, l.polled = ran, queued, seen, false
}

func (s *state) spins() bool { return s.inCall && Spins(s.site.Call) }

// Spins reports whether a call waits for messages only, and not for files or the launcher.
func Spins(call mpi.Call) bool {
	switch call.Kind() {
	case mpi.Send, mpi.Receive, mpi.Probe, mpi.MatchedProbe, mpi.MatchedReceive, mpi.Compound, mpi.WaitsForAll, mpi.WaitsForAny:
		return true
	}
	managesComm := call.Is(mpi.MakesComm) || call.Is(mpi.JoinsJobs) || call.Is(mpi.Frees) && !call.Is(mpi.OnWindow)
	return call.Kind() == mpi.Collective && !call.Is(mpi.OnFile) && !managesComm
}
