package diagnosis

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/trail"
	"unhang/internal/words"
)

// These causes are calls that a rank did make, and that did not do what it took them to.

// ignoredError finds a call that would have met a need, had it not failed.
func (j *job) ignoredError(symptom Finding) *draft {
	if !j.isStandstill(symptom) {
		return nil
	}
	failures := j.allUses(trail.Failed)
	for _, n := range j.needsOf(j.stuck()) {
		i := slices.IndexFunc(failures, func(u rankUse) bool { return j.explainsNeed(u, n, failures) })
		if i < 0 {
			continue
		}
		failed := failures[i]
		alike := where(failures, func(u rankUse) bool { return j.path(u.Site) == j.path(failed.Site) && u.Error == failed.Error })
		d := j.newDraft(KindIgnoredError, ranksOfUses(alike))
		d.say("%s went on after %s returned %s.", d.Suspects.Phrase(), j.callAt(failed.Shape()), failed.Error)
		d.say("Since the call did nothing, %s.", j.clause(party{n}))
		d.place(j.site(failed.Site), d.Suspects)
		d.placeNeeds([]*need{n})
		if failed.Call.Is(mpi.Buffered) {
			d.detail("The attached buffer must hold all messages that are under way, and MPI_BSEND_OVERHEAD for each.")
		}
		return d
	}
	return nil
}

func (j *job) explainsNeed(failed rankUse, n *need, failures []rankUse) bool {
	kind := failed.Call.Kind()
	switch n.reason {
	case noMessage, noReceive:
		isOtherHalf := (kind == mpi.Send) == (n.reason == noMessage) && kind != mpi.Collective || kind == mpi.Compound
		namesNoRank := failed.Peer == journal.PeerNone && failed.rank == n.peer() && failed.fitsEnvelope(n)
		return isOtherHalf && (failed.wouldMeet(n) || namesNoRank)
	case notEntered, disagreement:
		alike := where(failures, func(u rankUse) bool { return u.Call == failed.Call && u.Comm == failed.Comm })
		return kind == mpi.Collective && failed.Comm == n.operation.Comm && ranksOfUses(alike).Len() < n.round.members.ranks.Len()
	}
	return false
}

func (j *job) recentErrors(ranks rankset.Set) []rankUse {
	const shortly = 16 // operations
	return where(j.allUses(trail.Failed), func(u rankUse) bool { return ranks.Contains(u.rank) && u.Last+shortly >= j.ranks[u.rank].Operations })
}

// withRecentErrors adds the errors that a finding's suspects have just had, which may have sent them another way.
func (j *job) withRecentErrors(f Finding) Finding {
	recent := j.recentErrors(f.Suspects)
	d := j.redraft(f)
	for _, alike := range first(groupBy(recent, func(u rankUse) string { return j.line(u.Site) }), mostLines) {
		d.detail("Shortly before, %s got %s from %s.", ranksOfUses(alike).Phrase(), alike[0].Error, j.callAt(alike[0].Shape()))
		d.place(j.site(alike[0].Site), ranksOfUses(alike))
	}
	return d.Finding
}

// unstartedRequest finds a persistent request that would have met a need, had it been started.
func (j *job) unstartedRequest(Finding) *draft {
	unstarted := j.allUses(trail.Unstarted)
	for _, n := range slices.Concat(j.stuckNeeds(noMessage), j.stuckNeeds(noReceive)) {
		i := slices.IndexFunc(unstarted, func(u rankUse) bool {
			sends := mpi.Named(u.Call.Definition().Twin).Kind() == mpi.Send
			return sends == (n.reason == noMessage) && u.wouldMeet(n)
		})
		if i < 0 {
			continue
		}
		request := unstarted[i]
		d := j.newDraft(KindNeverStarted, ranksOfUses(where(unstarted, func(u rankUse) bool { return j.path(u.Site) == j.path(request.Site) })))
		d.say("%s never started the request from %s, for which %s.", d.Suspects.Phrase(), j.callAt(request.Shape()), j.clause(party{n}))
		d.detail("A persistent request does nothing before MPI_Start, and a wait for it returns at once.")
		d.place(j.site(request.Site), d.Suspects)
		d.placeNeeds([]*need{n})
		return d
	}
	return nil
}

// nullPeer finds a call with MPI_PROC_NULL where a rank was meant. At the edge of a grid such calls are right, so it takes more:
// the very call that a need lacks, or a line at which no rank has ever named a peer.
func (j *job) nullPeer(Finding) *draft {
	for _, kind := range []trail.UseKind{trail.Sent, trail.Received} {
		for _, u := range where(j.allUses(kind), func(u rankUse) bool { return u.Peer == journal.PeerNone }) {
			if evidence := j.againstNullPeer(u); evidence != "" {
				verb := map[trail.UseKind]string{trail.Sent: "sent to", trail.Received: "received from"}[kind]
				d := j.newDraft(KindMessageMismatch, only(u.rank))
				d.say("Rank %d %s MPI_PROC_NULL in %s, which returns at once and moves nothing. Meanwhile %s.", u.rank, verb, j.callAt(u.Shape()), evidence)
				d.detail("A computed rank can become MPI_PROC_NULL by mistake: that is -1 in MPICH and its relatives, and -2 in Open MPI.")
				d.place(j.site(u.Site), d.Suspects)
				return d
			}
		}
	}
	return nil
}

// againstNullPeer says what suggests that the call should have had a peer, or nothing.
func (j *job) againstNullPeer(u rankUse) string {
	hasPeers := slices.ContainsFunc(j.usesAt(u.Kind, u.Site), func(other rankUse) bool { return other.Peer != journal.PeerNone })
	for _, n := range where(j.stuckExchanges(), func(n *need) bool { return n.peer() == u.rank && n.counterpart() == u.Kind && u.fitsEnvelope(n) }) {
		usual, _ := j.usualCounterpart(n)
		if usual.Count == 0 || j.path(usual.Site) == j.path(u.Site) && u.Count < usual.Count {
			return j.clause(party{n})
		}
	}
	if u.Kind == trail.Sent {
		return ""
	}
	isLeft := func(q *queue) bool { return q.unreceived() && q.Comm == u.Comm && q.Tag == u.Tag }
	for _, q := range where(j.mail.to[u.rank], isLeft) {
		if !slices.ContainsFunc(j.usesOf(u.rank), func(own rankUse) bool { return own.Kind == trail.Received && own.Peer == q.From && own.Tag == q.Tag }) {
			return j.describeQueue(q) + ", lies unreceived"
		}
	}
	if own := where(j.mail.from[u.rank], isLeft); len(own) > 0 && !hasPeers {
		return "its own message with that tag was never received: " + j.describeQueue(own[0])
	}
	return ""
}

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
