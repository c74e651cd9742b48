package diagnosis

import (
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/trail"
	"unhang/internal/words"
)

// These causes are ways to misuse communicators.

// concurrentCollectives finds two threads that were in collectives on one communicator at once. MPI may pair those either way.
func (j *job) concurrentCollectives(Finding) *draft {
	overlaps := j.allUses(trail.Overlapped)
	if len(overlaps) == 0 {
		return nil
	}
	u := overlaps[0]
	d := j.newDraft(KindConcurrentCollectives, ranksOfUses(overlaps))
	d.Proven = true
	calls := "both in " + j.callAt(u.Shape())
	if j.line(u.Beside) != j.line(u.Site) {
		calls = "one in " + j.callAt(u.Shape()) + ", the other" + at(j.site(u.Beside))
	}
	d.say("Two threads of %s were in collectives on %s at the same time, %s.", d.Suspects.Phrase(), j.Definitions.CommName(u.Comm), calls)
	d.say("MPI forbids that, as it cannot tell which calls belong together.")
	d.detail("Give each thread a communicator of its own, and duplicate those before the threads start.")
	d.place(j.site(u.Site), d.Suspects)
	d.place(j.site(u.Beside), d.Suspects)
	return d
}

// leakedComms finds the site whose communicators have used up the library's, so that a call which makes one failed.
func (j *job) leakedComms(symptom Finding) *draft {
	const many = 500 // no library has fewer than about 2,000
	makesOne := func(r *rank) bool {
		hasFailed := func(u rankUse) bool { return u.Kind == trail.Failed && needsNewComm(u.Call) }
		return needsNewComm(r.lastCall().Call) || slices.ContainsFunc(j.usesOf(r.number), hasFailed)
	}
	leaks := where(j.allUses(trail.Unfreed), func(u rankUse) bool { return u.Count >= many })
	isLibrarysEnd := j.diedInMPI(symptom) || symptom.Kind == KindStalled || len(j.allUses(trail.Failed)) > 0
	if len(leaks) == 0 || !isLibrarysEnd || j.among(ranksOfUses(leaks), makesOne).Empty() {
		return nil
	}
	slices.SortStableFunc(leaks, func(a, b rankUse) int { return int(b.Count - a.Count) })
	d := j.newDraft(KindCommLeak, ranksOfUses(leaks))
	for i, alike := range first(groupBy(leaks, func(u rankUse) string { return j.line(u.Site) }), mostLines) {
		tell := d.detail
		if i == 0 {
			tell = d.say
		}
		tell("%s never freed %s from %s.", ranksOfUses(alike).Phrase(), words.Count(alike[0].Count, "communicator"), j.callAt(alike[0].Shape()))
		d.place(j.site(alike[0].Site), ranksOfUses(alike))
	}
	d.say("The library has probably run out of them.")
	d.detail("Call MPI_Comm_free on each, or make it once before the loop.")
	return d
}

// needsNewComm is also true for windows and files, each of which has a communicator inside.
func needsNewComm(call mpi.Call) bool {
	return call.Is(mpi.MakesComm) || call.Kind() == mpi.Collective && call.Is(mpi.OnWindow|mpi.OnFile)
}
