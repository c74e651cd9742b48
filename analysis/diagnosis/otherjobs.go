package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
)

// Jobs that have spawned or connected to each other hang and crash as one. The record does not say which rank of
// the other job a call names, so a wait that leads out of a job is taken to be for the others as a whole.

// withOtherJobs follows a finding that ends at the edge of its job into the next.
func (j *job) withOtherJobs(findings []Finding) []Finding {
	others := j.joinedJobs()
	if len(others) == 0 {
		return findings
	}
	if !j.endsAtEdge(findings) {
		d := j.redraft(findings[0])
		for _, other := range others {
			d.addEdgeOf(other, d.detail)
		}
		return slices.Concat([]Finding{d.Finding}, findings[1:])
	}
	for _, other := range others {
		if theirs := Diagnose(other.Input); !other.endsAtEdge(theirs) {
			return []Finding{j.causedIn(other, theirs[0])}
		}
	}
	if j.Moment.Outcome != session.Hung {
		return findings
	}
	return j.waitingForEachOther(others, findings)
}

func (j *job) joinedJobs() (joined []*job) {
	if outcome := j.Moment.Outcome; outcome != session.Hung && outcome != session.Crashed || len(j.Others) == 0 {
		return nil
	}
	for _, in := range j.Others {
		other := newJob(in)
		overlap := other.Moment.Time >= j.aliveSince() && j.Moment.Time >= other.aliveSince()
		if overlap && (j.reachesOut() || other.reachesOut()) {
			other.judgeRanks()
			joined = append(joined, other)
		}
	}
	return joined
}

// aliveSince is the earliest time that the moment tells of.
func (j *job) aliveSince() time.Duration {
	since := j.Moment.Time
	for _, r := range j.ranks {
		if len(r.Recent) > 0 {
			since = min(since, r.Recent[0].Time)
		}
	}
	return since
}

func (j *job) reachesOut() bool {
	for _, comm := range j.Definitions.Comms {
		if slices.Contains(comm.Members, journal.PeerOutside) || slices.Contains(comm.Remote, journal.PeerOutside) {
			return true
		}
	}
	return len(j.outwardNeeds()) > 0
}

func (j *job) outwardNeeds() []*need {
	return where(j.needsOf(j.ranksWhere(func(r *rank) bool { return r.posture != finalizing })), j.reachesOtherJob)
}

// endsAtEdge reports whether nothing within the job explains its end.
func (j *job) endsAtEdge(findings []Finding) bool {
	if len(findings) == 0 {
		return true
	}
	switch findings[0].Kind {
	case KindKilled:
		return !findings[0].Proven
	case KindStalled:
		return len(j.outwardNeeds()) > 0 || j.ranksThatAre(waiting).Empty()
	}
	return findings[0].Kind == KindWaiting
}

// causedIn retells another job's finding. Its ranks are not this job's, so none is a suspect.
func (j *job) causedIn(other *job, cause Finding) Finding {
	d := j.newDraft(cause.Kind, rankset.Set{})
	d.Proven, d.MayBeSlow, d.Details = cause.Proven, cause.MayBeSlow, slices.Clone(cause.Details)
	d.say("The cause lies in job %d. %s", other.Number, cause.Summary)
	for _, place := range cause.Places {
		d.place(place.Frame, rankset.Set{})
	}
	d.addEdgeOf(j, d.detail)
	d.detail("`unhang report --job %d` shows that job.", other.Number)
	return d.Finding
}

// waitingForEachOther begins with a job in which ranks are held up by those that wait for another, since their line is the user's.
func (j *job) waitingForEachOther(others []*job, findings []Finding) []Finding {
	all := slices.Concat([]*job{j}, others)
	slices.SortStableFunc(all, func(a, b *job) int {
		return cmp.Or(trueFirst(len(a.heldUpAtEdge()) > 0, len(b.heldUpAtEdge()) > 0), trueFirst(len(a.outwardNeeds()) > 0, len(b.outwardNeeds()) > 0))
	})
	if len(all[0].outwardNeeds()) == 0 {
		return findings
	}
	d := j.newDraft(KindDeadlock, waitersOf(j.outwardNeeds()))
	if held := all[0].heldUpAtEdge(); len(held) > 0 {
		d.addHeldUp(all[0], held)
	}
	for _, each := range first(all, mostLines) {
		d.addEdgeOf(each, d.say)
	}
	d.detail("Each job seems to wait for the other. Messages between jobs are not matched, so this is not proven.")
	return []Finding{d.Finding}
}

// heldUpAtEdge returns the needs on ranks that wait for another job.
func (j *job) heldUpAtEdge() []*need {
	inner := where(j.tellingNeeds(j.ranksThatAre(waiting)), not(j.reachesOtherJob))
	return needsOn(inner, waitersOf(j.outwardNeeds()))
}

func (d *draft) addHeldUp(in *job, held []*need) {
	missing := awaitedBy(held).Intersect(waitersOf(in.outwardNeeds()))
	if held[0].reason == notEntered {
		d.Kind = KindCollectiveMissing
	}
	if in == d.job {
		d.Suspects = missing
	}
	why := ""
	if in.among(missing, (*rank).isIdleWorker).Equal(missing) {
		why = ", which got no task"
		d.detail("A pool gives each task to one worker. A collective in a task needs as many tasks at once as there are workers.")
	}
	d.say("In job %d, %s for %s%s.", in.Number, in.clauses(held, 1), missing.Phrase(), why)
	d.placeIn(in, in.site(held[0].wait.Site), waitersOf(held))
}

// isIdleWorker knows a worker of mpi4py's pool that runs none of the user's code.
func (r *rank) isIdleWorker() bool {
	frames := r.activity().stack.Frames
	inPool := slices.ContainsFunc(frames, func(frame stat.Frame) bool { return strings.Contains(frame.File, "/mpi4py/futures/") })
	return inPool && !slices.ContainsFunc(frames, stat.Frame.Own)
}

// addEdgeOf tells what the ranks of a job do that deal with another.
func (d *draft) addEdgeOf(in *job, tell func(string, ...any)) {
	needs := where(in.outwardNeeds(), func(n *need) bool { return !in.ranks[n.wait.rank].isIdleWorker() })
	finalizers := in.ranksThatAre(finalizing)
	switch {
	case len(needs) > 0:
		waiters, frame := waitersOf(needs), in.site(needs[0].wait.Site)
		clause := in.clauses(needs, 1)
		if needs[0].operation.Peer != journal.PeerOutside {
			clause += ", which depends on another job"
		}
		// Where a library's thread does the waiting, the main thread has the user's line.
		if main := in.ranks[waiters.First()].activity(); !frame.Own() && main.frame.Own() || needs[0].wait.Thread != 0 && main.doing == onLock {
			frame = main.frame
			clause = fmt.Sprint(subject(waiters, "waits", "wait"), " for another job", at(frame))
		}
		tell("In job %d, %s.", in.Number, clause)
		d.placeIn(in, frame, waiters)
	case !finalizers.Empty():
		tell("In job %d, %s.", in.Number, in.finalizerClause(finalizers))
		d.placeIn(in, in.site(in.ranks[finalizers.First()].lastCall().Site), finalizers)
	}
}

func (d *draft) placeIn(in *job, frame stat.Frame, ranks rankset.Set) {
	if in != d.job {
		ranks = rankset.Set{}
	}
	d.place(frame, ranks)
}
