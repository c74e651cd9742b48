package diagnosis

import (
	"cmp"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/trail"
)

// These hold only while no cause is found.
const (
	allMatches        = "Everything matches, yet nothing moves: "
	suspectTheLibrary = " Suspect the MPI library or the network."
)

// stalls reports the calls that need nothing more from any rank and still do not return.
func (j *job) stalls() []Finding {
	needs := where(j.tellingNeeds(j.ranksThatAre(waiting)), func(n *need) bool { return n.likely == nil })
	if len(needs) == 0 {
		return nil
	}
	d := j.newDraft(KindStalled, waitersOf(needs))
	all := func(holds func(*need) bool) bool { return !slices.ContainsFunc(needs, not(holds)) }
	switch {
	case all(func(n *need) bool { return n.operation.Call.Is(mpi.OnFile) }):
		d.say("%s, and no rank is missing. Suspect the file system.", j.clauses(needs, 2))
	case all(func(n *need) bool { return n.reason == underWay }):
		d.say("%s%s.%s", allMatches, j.clauses(needs, 2), suspectTheLibrary)
		d.guess("Try another transport, such as `--mca btl self,tcp` for Open MPI or UCX_TLS=tcp. A very large transfer may only need a longer timeout.")
		if slices.ContainsFunc(needs, j.hasUncheckedCounts) {
			d.guess("The counts that are given per rank could not be compared: check that senders and receivers agree on them.")
		}
	case slices.ContainsFunc(needs, j.reachesOtherJob):
		d.say("%s, which depends on another job. Look at that one.", j.clauses(needs, 2))
	default:
		d.say("%s, and what is lacking there is not recorded.", j.clauses(needs, 2))
	}
	d.placeNeeds(needs)
	d.told = d.Suspects
	d.addBystanders()
	return []Finding{d.Finding}
}

func (j *job) hasUncheckedCounts(n *need) bool {
	isChecked := func(b trail.Balance) bool { return b.Site == n.operation.Site && !b.Unknown }
	return n.operation.Call.Is(mpi.OwnSize) && !slices.ContainsFunc(j.Summary.Balances[n.wait.rank], isChecked)
}

func (j *job) reachesOtherJob(n *need) bool {
	c := j.comm(n.operation.Comm)
	return n.operation.Peer == journal.PeerOutside || c != nil && c.anyMember == nil || n.operation.Call.Is(mpi.JoinsJobs)
}

// whoWaits says what ranks wait for, and blames none.
func (j *job) whoWaits() []Finding {
	d := j.newDraft(KindWaiting, rankset.Set{})
	if !j.anyRecorded() {
		d.describeStacks()
		return d.ifSaid()
	}
	needs := j.tellingNeeds(j.ranksThatAre(waiting))
	if len(needs) == 0 {
		return nil
	}
	longest := slices.MinFunc(needs, func(a, b *need) int { return cmp.Compare(a.wait.Time, b.wait.Time) })
	d.say("For up to %s, %s.", duration(j.since(longest.wait.Time)), j.clauses(needs, 2))
	if awaited := j.outsiders(awaitedBy(needs).Intersect(j.ranksThatAre(outside))); len(awaited) > 0 {
		cause := j.outsider(awaited[0])
		d.say("%s", cause.Summary)
		d.Sites, d.Places, d.Details = cause.Sites, cause.Places, cause.Details
	}
	d.placeNeeds(needs)
	d.addWaits(needs)
	d.addMisses(where(j.nearMisses(needs), func(m miss) bool { return m.flaw <= otherComm }))
	return d.ifSaid()
}

func (d *draft) ifSaid() []Finding {
	if d.Summary == "" {
		return nil
	}
	return []Finding{d.Finding}
}
