package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"unhang/internal/process"
	"unhang/internal/rankset"
	"unhang/stat"
)

// outsiders groups ranks that do the same in the same function, the smallest group first.
func (j *job) outsiders(ranks rankset.Set) [][]*rank {
	type key struct {
		doing    doing
		function string
		action   string
		calling  bool
	}
	groups := groupBy(j.each(ranks), func(r *rank) key {
		if j.keepsCalling(r) {
			return key{calling: true}
		}
		a := r.activity()
		return key{a.doing, a.frame.Function, a.awaited.Action, false}
	})
	slices.SortStableFunc(groups, func(a, b []*rank) int {
		return cmp.Or(trueFirst(a[0].activity().doing == stopped, b[0].activity().doing == stopped),
			trueFirst(j.keepsCalling(b[0]), j.keepsCalling(a[0])), cmp.Compare(len(a), len(b)))
	})
	return first(groups, mostFindings)
}

// keepsCalling reports whether the rank is in a loop of MPI calls that return.
func (j *job) keepsCalling(r *rank) bool {
	const longestPause = 400 * time.Millisecond
	return len(r.Recent) > 1 && j.since(r.lastCall().Time) < longestPause && j.since(r.Recent[len(r.Recent)-2].Time) < 2*longestPause &&
		r.activity().doing != stopped
}

// awaitedOutsiders reports the ranks that others wait for and that do not wait themselves.
func (j *job) awaitedOutsiders() (findings []Finding) {
	needs := where(j.tellingNeeds(j.ranksThatAre(waiting)), func(n *need) bool { return n.reason != disagreement })
	absent := j.ranksThatAre(outside)
	awaited := awaitedBy(where(needs, not((*need).vague))).Intersect(absent)
	if awaited.Empty() {
		awaited = awaitedBy(needs).Intersect(absent)
	}
	for _, alike := range j.outsiders(awaited) {
		ranks := numbersOf(alike)
		direct := needsOn(needs, ranks)
		d := j.outsider(alike)
		if locked := withReason(direct, lockHeld); len(locked) > 0 {
			d.Kind = KindLockHeld
			d.say("%s a lock for which %s.", pick(ranks, "It holds", "They hold"), j.clauses(locked, 1))
			d.addLocks(locked)
		} else {
			d.say("Because of %s, %s.", pick(ranks, "it", "them"), j.clauses(direct, 2))
		}
		d.placeNeeds(direct)
		if len(withReason(direct, underWay)) > 0 {
			d.detail("The operations match, but MPI may need both sides to be in some call to move the data.")
		}
		d.addMisses(where(j.nearMisses(direct), func(m miss) bool { return m.flaw <= otherComm }))
		d.told = waitersOf(direct)
		d.addBystanders()
		findings = append(findings, d.Finding)
	}
	return findings
}

// unawaitedOutsiders is for a hang in which no call lacks a rank.
func (j *job) unawaitedOutsiders() (findings []Finding) {
	finalizers := j.ranksThatAre(finalizing)
	for _, alike := range j.outsiders(j.ranksThatAre(outside)) {
		d := j.outsider(alike)
		if !finalizers.Empty() {
			d.say("%s.", j.finalizerClause(finalizers))
		} else if j.ranksThatAre(waiting).Empty() {
			d.say("No rank is blocked in MPI.")
		}
		d.detail("If the job is only slow, give it a longer timeout.")
		findings = append(findings, d.Finding)
	}
	if len(findings) == 0 && finalizers.Len() == len(j.ranks) {
		return []Finding{j.neverExits()}
	}
	return findings
}

// outsider begins a finding with what some ranks are doing.
func (j *job) outsider(alike []*rank) *draft {
	r, ranks := alike[0], numbersOf(alike)
	d := j.newDraft(KindOutsideMPI, ranks)
	a, last := r.activity(), r.lastCall()
	switch {
	case j.keepsCalling(r):
		d.say("%s calling MPI in a loop, last %s.", subject(ranks, "keeps", "keep"), j.operationAt(last.Shape))
		for _, call := range slices.Backward(r.Recent) {
			d.place(j.site(call.Site), ranks)
		}
	case a.doing == unseen && !r.process.Recorded:
		d.say("Nothing is known of %s, which %s not recorded.", ranks.Phrase(), pick(ranks, "is", "are"))
	case a.doing == unseen && last.Call != 0:
		d.say("%s been outside MPI since %s.", subject(ranks, "has", "have"), j.callAt(last.Shape))
	case a.doing == computing:
		d.MayBeSlow = true
		d.say("%s %s, so the job may only be slow.", ranks.Phrase(), a.phrase(len(alike) == 1))
	default:
		d.say("%s %s.", ranks.Phrase(), a.phrase(len(alike) == 1))
	}
	d.addAwaited(alike)
	d.placeActivities(alike)
	d.addStack(r)
	if !j.keepsCalling(r) && last.Call != 0 {
		d.detail("The last MPI call of rank %d was %s, begun %s ago.", r.number, j.operationAt(last.Shape), duration(j.since(last.Time)))
	}
	if len(d.Sites) == 0 {
		d.place(j.site(last.Site), ranks)
	}
	if len(r.samples) > 0 && r.samples[len(r.samples)-1].Problem != "" {
		d.detail("Rank %d could not be sampled: %s.", r.number, r.samples[len(r.samples)-1].Problem)
	}
	if a.doing == stopped && r.process.PID != 0 {
		d.detail("`kill -CONT %d` lets rank %d go on.", r.process.PID, r.number)
	}
	return d
}

// addAwaited is for ranks whose first has been described.
func (d *draft) addAwaited(ranks []*rank) {
	groups := groupBy(ranks, func(r *rank) string { return objectOf(r.activity().awaited) })
	for _, alike := range first(groups, mostLines) {
		if len(groups) > 1 {
			d.detail("%s %s.", subject(numbersOf(alike), "waits", "wait"), objectOf(alike[0].activity().awaited))
		}
	}
	switch awaited := ranks[0].activity().awaited; {
	case awaited.Object == process.StandardInput:
		d.detail("The program may lack an input file. A launcher passes standard input to rank 0 only; with `< /dev/null` the read ends at once.")
	case awaited.Action == "open":
		d.detail("Opening a named pipe waits until its other end is opened. For any other file, suspect the file system.")
	}
}

// placeActivities adds every line at which the ranks were seen, since a loop has several.
func (d *draft) placeActivities(ranks []*rank) {
	type sighting struct {
		frame stat.Frame
		rank  int
	}
	var sightings []sighting
	for _, r := range ranks {
		earlier := *r
		for ; len(earlier.samples) > 0; earlier.samples = earlier.samples[:len(earlier.samples)-1] {
			sightings = append(sightings, sighting{earlier.activity().frame, r.number})
		}
	}
	for _, alike := range groupBy(sightings, func(s sighting) string { return s.frame.Site() }) {
		d.place(alike[0].frame, ranksOf(alike, func(s sighting) int { return s.rank }))
	}
}

// busyThreads reports threads that are at work in ranks that wait for each other, and so may be what they wait for.
func (j *job) busyThreads(knot rankset.Set) []Finding {
	busy := j.among(knot, func(r *rank) bool { _, found := r.busyThread(); return found })
	if busy.Empty() {
		return nil
	}
	a, _ := j.ranks[busy.First()].busyThread()
	needs := j.tellingNeeds(knot)
	d := j.newDraft(KindOutsideMPI, busy)
	d.MayBeSlow = a.doing == computing
	d.say("A thread of %s %s.", busy.Phrase(), a.phrase(true))
	d.say("Only it can end the waiting of the others: %s.", j.clauses(needs, 2))
	d.place(a.frame, busy)
	d.placeNeeds(needs)
	d.addStack(j.ranks[busy.First()])
	return []Finding{d.Finding}
}

// neverExits is for a job whose ranks have all called MPI_Finalize.
func (j *job) neverExits() Finding {
	alive := j.ranksWhere(func(r *rank) bool { return !r.process.Gone })
	working := j.among(alive, func(r *rank) bool { return r.Finalized || r.activity().doing > inMPI })
	if !working.Empty() {
		d := j.outsider(j.outsiders(working)[0])
		d.say("All ranks have called MPI_Finalize.")
		return d.Finding
	}
	d := j.newDraft(KindStalled, alive)
	d.say("All ranks have called MPI_Finalize, yet the job does not end.")
	d.placeFinalizers(alive)
	for _, q := range first(where(j.mail.queues, (*queue).unreceived), mostLines) {
		d.detail("A message that is never received can keep MPI_Finalize from returning: %s.", j.describeQueue(q))
		d.place(j.site(q.Last.Site), j.setOf(q.From))
	}
	d.detail("Otherwise suspect the MPI library or its launcher.")
	return d.Finding
}
