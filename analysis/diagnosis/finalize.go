package diagnosis

import (
	"slices"

	"unhang/internal/rankset"
	"unhang/session"
)

// earlyFinalize explains those of the needs that ranks in MPI_Finalize would have to meet.
func (j *job) earlyFinalize(needs []*need) []Finding {
	finalizers := j.ranksThatAre(finalizing)
	needs = needsOn(needs, finalizers)
	if len(needs) == 0 {
		return nil
	}
	waiters, awaited := waitersOf(needs), awaitedBy(needs).Intersect(finalizers)
	failure, misses := j.failureInOutput(), j.nearMisses(needs)
	var d *draft
	if departed := j.among(awaited, j.hasDeparted); failure == nil && !departed.Empty() {
		d = j.newDraft(KindEarlyFinalize, departed)
		d.sayDeparture(departed)
		d.say("So %s in MPI_Finalize while %s.", pick(d.Suspects, "it is", "they are"), j.clauses(needs, 2))
		d.placeFinalizers(d.Suspects)
		d.told = waiters
	} else if failure == nil && convincing(misses, needs) {
		d = j.messageMismatch(misses)
		d.detail("%s.", j.finalizerClause(awaited))
	} else {
		d = j.newDraft(KindEarlyFinalize, awaited)
		after := ""
		if failure != nil {
			after = ", after " + failure.describe()
			d.place(failure.frame, awaited)
		} else if finalizers.Len() > len(j.ranks)/2 {
			d.Suspects = blameAmongFew(waiters, awaited, needs)
			d.placeNeeds(needs)
		}
		d.say("%s%s.", j.finalizerClause(awaited), after)
		d.say("%s still needed: %s.", pick(awaited, "It is", "They are"), j.clauses(needs, 2))
		d.placeFinalizers(awaited)
		d.told = waiters
	}
	d.Proven = j.isProven(waiters)
	d.placeNeeds(needs)
	d.addMisses(misses)
	d.addLocks(needs)
	d.addRaceHint(needs)
	if collectives := withReason(needs, notEntered); len(collectives) > 0 {
		d.addLastAgreed(collectives[0].round)
	}
	d.addErrorOutput()
	d.addBystanders()
	d.addDoubt(waiters)
	return []Finding{d.Finding}
}

// blameAmongFew is for a job that most ranks have finished, where those that still wait are the odd ones.
func blameAmongFew(waiters, awaited rankset.Set, needs []*need) rankset.Set {
	if awaited.Len() > waiters.Len() || !slices.ContainsFunc(needs, not((*need).vague)) {
		return waiters
	}
	return waiters.Union(awaited)
}

func (j *job) finalizerClause(ranks rankset.Set) string {
	r := j.ranks[ranks.First()]
	call, _ := r.finalizeCall()
	name := withSite(callFinalize.String(), j.site(call.Site))
	if r.Finalized {
		return subject(ranks, "has", "have") + " already called " + name
	}
	return subject(ranks, "is", "are") + " already in " + name
}

func (d *draft) placeFinalizers(ranks rankset.Set) {
	for _, alike := range groupBy(d.job.each(ranks), func(r *rank) session.SiteID { return r.lastCall().Site }) {
		d.place(d.job.site(alike[0].lastCall().Site), numbersOf(alike))
	}
}
