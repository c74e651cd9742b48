package diagnosis

import (
	"slices"
	"time"

	"unhang/internal/mpi"
	"unhang/session"
)

// Evidence is what the waiting of ranks must show in a job in which only output moves.
type Evidence uint8

// The degrees of evidence. A stagnation that the user has been warned of needs no more than the first.
const (
	AnyWait         Evidence = iota
	Standstill               // ranks wait for each other
	ClearStandstill          // and none of them polls in a way that healthy jobs do
)

// Stagnates reports whether the findings bear out the Stagnation of their Input.
func Stagnates(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.IsStagnation })
}

// stagnatesBy reports whether the moment lies in a stagnation with this sign.
func (j *job) stagnatesBy(sign session.Sign) bool {
	return j.Stagnation != nil && j.Stagnation.Sign == sign && j.since(j.Stagnation.Since) > 0
}

// onlyOutputMoves explains, as it would a hang, a job that writes and no longer communicates.
func (j *job) onlyOutputMoves() []Finding {
	if !j.stagnatesBy(session.OnlyOutput) || !slices.ContainsFunc(j.ranks, j.hasWaitedThroughout) {
		return nil
	}
	standstills := j.standstills()
	if j.Evidence >= Standstill && (len(standstills) == 0 || j.stuckRankComputes()) {
		return nil
	}
	findings := j.withCause(slices.Concat(standstills, j.awaitedOutsiders()))
	if len(findings) == 0 {
		findings = j.withCause(j.stalls())
	}
	if len(findings) == 0 || j.Evidence == ClearStandstill && !j.isClear(findings[0]) {
		return nil
	}
	d := j.redraft(findings[0])
	d.Summary = "Only output still moves. " + d.Summary
	d.detail("No rank has completed communication for %s.", duration(j.since(j.Stagnation.Since)))
	d.IsStagnation = true
	findings[0] = d.Finding
	return findings
}

func (j *job) standstills() []Finding {
	return slices.Concat(j.mismatches(j.blockingMismatch), j.deadEnds())
}

// hasWaitedThroughout tells a job that has got past its stagnation with nobody left to note that.
func (j *job) hasWaitedThroughout(r *rank) bool {
	const clockError = 2 * time.Second
	return r.process.Recorded && (r.posture == waiting && slices.ContainsFunc(r.waits, polls) || r.lastCall().Time < j.Stagnation.Since+clockError)
}

func polls(w *wait) bool { return w.Polling }

// stuckRankComputes is true if a rank that polls only does so beside its work.
func (j *job) stuckRankComputes() bool {
	return slices.ContainsFunc(j.each(j.stuck()), func(r *rank) bool {
		_, hasBusyThread := r.busyThread()
		return hasBusyThread || r.computesThroughout()
	})
}

func (r *rank) computesThroughout() bool {
	earlier := *r
	for ; len(earlier.samples) > 0; earlier.samples = earlier.samples[:len(earlier.samples)-1] {
		if !slices.ContainsFunc(earlier.activities(), func(a activity) bool { return a.doing == computing }) {
			return false
		}
	}
	return len(r.samples) > 0
}

// isClear is false if ranks may just check now and then for a message that need never come, such as one to stop.
func (j *job) isClear(f Finding) bool {
	if f.Proven || f.IsLapse || f.Kind == KindMessageMismatch || f.Kind == KindCollectiveMismatch {
		return true
	}
	stuck := j.each(j.stuck())
	mayOnlyCheck := func(r *rank) bool { return slices.ContainsFunc(r.waits, polls) && r.activity().doing != inMPI }
	probes := func(r *rank) bool {
		return mayOnlyCheck(r) && slices.ContainsFunc(r.waits, func(w *wait) bool { return w.Call.Kind() != mpi.WaitsForAll || w.needs[0].vague() })
	}
	return !slices.ContainsFunc(stuck, probes) && slices.ContainsFunc(stuck, not(mayOnlyCheck))
}
