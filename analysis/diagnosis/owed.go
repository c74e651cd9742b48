package diagnosis

import (
	"cmp"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/trail"
	"unhang/internal/words"
)

// When a rank waits for a message that is not sent, either of the two may be at fault. What is usual for them and for the other ranks tells which.

// usualCounterpart returns the peer's latest send or receive of those that have met such a need before.
func (j *job) usualCounterpart(n *need) (rankUse, bool) {
	uses := where(j.usesOf(n.peer()), func(u rankUse) bool { return u.Kind == n.counterpart() && u.wouldMeet(n) })
	if len(uses) == 0 {
		return rankUse{}, false
	}
	// Where several lines serve one channel, it is the one that has come once less often than the waiting call.
	waited, _ := j.useBehind(n.wait.rank, n.operation.Shape)
	return slices.MinFunc(uses, func(a, b rankUse) int {
		return cmp.Or(trueFirst(a.Count == waited.Count-1, b.Count == waited.Count-1), cmp.Compare(b.Last, a.Last))
	}), true
}

// skippedMessage finds the peer that has gone past its usual send or receive, where most ranks have made theirs.
func (j *job) skippedMessage(symptom Finding) *draft {
	const mostTried = 256
	for _, n := range first(j.stuckExchanges(), mostTried) {
		usual, found := j.usualCounterpart(n)
		if !found {
			continue
		}
		ahead, behind := j.standingsAt(usual)
		how := j.howPassed(usual, ahead)
		passed := where(behind, func(u rankUse) bool { return j.howPassed(u, ahead) != "" })
		if how == "" || len(passed) > len(ahead) {
			continue
		}
		d := j.newDraft(symptom.Kind, only(usual.rank))
		noun := map[trail.UseKind]string{trail.Sent: "a message", trail.Received: "a receive"}[usual.Kind]
		d.say("Rank %d owes rank %d %s: it %s %s, after %s.", usual.rank, n.wait.rank, noun, how, j.callAt(usual.Shape()), words.Count(usual.Count, "call"))
		now := j.ranks[usual.rank].lastCall()
		d.say("It is now at %s, while %s made the call once more.", j.callAt(now.Shape), subject(ranksOfUses(ahead), "has", "have"))
		if isStray := ranksOfUses(j.usesAt(trail.Received, now.Site)).Equal(d.Suspects); isStray && j.stuck().Contains(usual.rank) {
			d.place(j.site(now.Site), d.Suspects) // it waits at a receive that no other rank has made
		}
		d.place(j.site(usual.Site), d.Suspects)
		d.place(j.site(now.Site), d.Suspects)
		d.Leads = []Lead{j.omission(usual.rank, usual.Kind, usual.Site, int32(n.wait.rank), Known)}
		d.addOmissionGuards(usual.Site, now.Site)
		if len(passed) == len(ahead) {
			d.Suspects = d.Suspects.Union(only(n.wait.rank))
		}
		return d
	}
	return nil
}

// standingsAt divides the ranks that share a use's line by whether they have made its call more often. It has one use of each.
func (j *job) standingsAt(usual rankUse) (ahead, behind []rankUse) {
	for _, own := range groupBy(j.usesAt(usual.Kind, usual.Site), func(u rankUse) int { return u.rank }) {
		most := slices.MaxFunc(own, func(a, b rankUse) int { return cmp.Compare(a.Count, b.Count) })
		switch {
		case most.rank == usual.rank:
			behind = append(behind, usual)
		case most.Count > usual.Count:
			ahead = append(ahead, most)
		default:
			behind = append(behind, most)
		}
	}
	return ahead, behind
}

// howPassed says how a rank has gone past the next call of a use, or nothing if it may yet get there.
func (j *job) howPassed(usual rankUse, ahead []rankUse) string {
	later := where(j.usesOf(usual.rank), func(u rankUse) bool { return u.Kind <= trail.Received && u.Last > usual.Last })
	isNextInLoop := func(u rankUse) bool {
		return u.Count == usual.Count+1 && u.First > usual.First && (u.First < usual.Last || usual.Count == 1)
	}
	switch {
	case slices.ContainsFunc(later, isNextInLoop), j.hasCaughtUp(usual, ahead):
		return "went past"
	case len(ahead) > 0 && slices.ContainsFunc(later, func(u rankUse) bool { return j.isOneAhead(u, ahead) && !j.wasSharedByAll(u) }):
		return "stopped calling"
	}
	return ""
}

// wasSharedByAll is true for a collective that the rank has left, and that all ranks must have entered, if from other lines.
func (j *job) wasSharedByAll(u rankUse) bool {
	waitsForAll := u.Call.Definition().Flow == mpi.Everyone && !u.Call.Is(mpi.Nonblocking)
	return waitsForAll && u.Comm == journal.World && j.ranks[u.rank].lastCall().Operation > u.Last
}

// hasCaughtUp reports whether a rank is in step with a witness again, at a collective that follows the one call that it lacks.
func (j *job) hasCaughtUp(usual rankUse, ahead []rankUse) bool {
	isUneven := func(w rankUse) bool { return w.Count != usual.Count+1 }
	if len(ahead) == 0 || slices.ContainsFunc(ahead, isUneven) {
		return false
	}
	witness, met := ahead[0], j.lastInStep(usual, ahead)
	follows := func(u rankUse) bool { return u.Site == met.Site && u.Last > witness.Last }
	return met.Last > usual.Last && slices.ContainsFunc(j.usesOf(witness.rank), follows)
}

// isOneAhead reports whether a rank has made a call once more than the witnesses have, so that it comes after where they are.
func (j *job) isOneAhead(use rankUse, witnesses []rankUse) bool { return j.leadsBy(1, use, witnesses) }

// lastInStep returns the rank's latest collective that it has made as often as the witnesses, from a use on.
// Before that, a count that differs comes from a branch that ranks take in turns, and not from being ahead.
func (j *job) lastInStep(from rankUse, witnesses []rankUse) rankUse {
	for _, u := range j.usesOf(from.rank) {
		if u.Call.Kind() == mpi.Collective && u.Last > from.Last && j.leadsBy(0, u, witnesses) {
			from = u
		}
	}
	return from
}

func (j *job) leadsBy(lead int64, use rankUse, witnesses []rankUse) bool {
	const enough = 4
	counts := map[int]int64{}
	for _, u := range j.usesAt(use.Kind, use.Site) {
		counts[u.rank] = max(counts[u.rank], u.Count)
	}
	// Those that have made the fewest are the ones that wait for it.
	witnesses = slices.SortedFunc(slices.Values(witnesses), func(a, b rankUse) int { return cmp.Compare(a.Count, b.Count) })
	witnesses = where(witnesses, func(w rankUse) bool { return w.Count == witnesses[0].Count })
	return !slices.ContainsFunc(first(witnesses, enough), func(w rankUse) bool { return counts[w.rank] != use.Count-lead })
}

// skippedCollective finds the rank that is missing from a collective because it has gone past it.
func (j *job) skippedCollective(symptom Finding) *draft {
	for _, inside := range groupBy(j.stuckNeeds(notEntered), func(n *need) *round { return n.round }) {
		call, missing := inside[0].operation.Shape, inside[0].round.missing.ranks
		uses := j.usesAt(trail.Called, call.Site)
		waiters := waitersOf(inside)
		witnesses := where(uses, func(u rankUse) bool { return waiters.Contains(u.rank) })
		if len(witnesses) < 2 || len(j.partiesOf(inside)) > 1 {
			continue
		}
		hasPassed := func(usual rankUse) bool {
			since := j.lastInStep(usual, witnesses)
			isLater := func(u rankUse) bool {
				return u.Kind <= trail.Received && u.Last > since.Last && j.isOneAhead(u, witnesses)
			}
			return slices.ContainsFunc(j.usesOf(usual.rank), isLater)
		}
		const mostTried = 1024
		passed := where(first(where(uses, func(u rankUse) bool { return missing.Contains(u.rank) }), mostTried), hasPassed)
		if len(passed) == 0 || len(passed) >= len(witnesses) {
			continue
		}
		d := j.newDraft(symptom.Kind, ranksOfUses(passed))
		d.say("%s went past %s, after %s there.", d.Suspects.Phrase(), j.callAt(call), words.Count(passed[0].Count, "call"))
		d.say("%s in it, and %s already at %s.", subject(waiters, "waits", "wait"), subject(d.Suspects, "is", "are"), j.callAt(j.ranks[passed[0].rank].lastCall().Shape))
		d.Leads = []Lead{j.omittedCollective(d.Suspects, inside, Known)}
		d.place(j.site(call.Site), waiters)
		d.place(j.site(j.ranks[passed[0].rank].lastCall().Site), d.Suspects)
		d.addOmissionGuards(call.Site, j.ranks[passed[0].rank].lastCall().Site)
		return d
	}
	return nil
}

// addDebts makes suspects of the ranks that others wait for with a send or receive, and shows where they usually meet that need.
func (d *draft) addDebts(needs []*need) {
	j := d.job
	for _, alike := range first(groupBy(needs, (*need).peer), mostLines) {
		n := alike[0]
		owed := map[reason]string{noMessage: "that message", noReceive: "a receive"}[n.reason]
		usual, found := j.usualCounterpart(n)
		if !found {
			usual, found = j.similarCounterpart(n)
		}
		if !found {
			d.guess("Rank %d owes %s %s, unless the wait for it is the mistake.", n.peer(), waitersOf(alike).Phrase(), owed)
			continue
		}
		d.guess("Rank %d owes %s %s. The usual call for that is %s.", n.peer(), waitersOf(alike).Phrase(), owed, j.callAt(usual.Shape()))
		d.place(j.site(usual.Site), only(n.peer()))
	}
	d.Suspects = d.Suspects.Union(awaitedBy(needs))
}

// addQuitter is for a manager that waits for any of its workers. One that has sent far less than all others has probably left too early.
func (d *draft) addQuitter(needs []*need) {
	j := d.job
	if len(needs) != 1 || needs[0].reason != noMessage || needs[0].operation.Peer != journal.PeerAny {
		return
	}
	workers := groupBy(where(j.allUses(trail.Sent), func(u rankUse) bool { return u.wouldMeet(needs[0]) }), func(u rankUse) int { return u.rank })
	sent := func(uses []rankUse) (messages int64) {
		for _, u := range uses {
			messages += u.Count
		}
		return messages
	}
	slices.SortStableFunc(workers, func(a, b []rankUse) int { return cmp.Compare(sent(a), sent(b)) })
	if len(workers) < 3 || 3*sent(workers[0]) > sent(workers[1]) {
		return
	}
	least := workers[0][0]
	d.say("Rank %d may have stopped too early: it sent %s with %s, and each other rank at least %d.",
		least.rank, words.Count(sent(workers[0]), "such message"), j.callAt(least.Shape()), sent(workers[1]))
	d.Suspects = d.Suspects.Union(only(least.rank))
	d.place(j.site(least.Site), only(least.rank))
}

// similarCounterpart returns the call with which other ranks have met the same need at the same line.
func (j *job) similarCounterpart(n *need) (rankUse, bool) {
	for _, other := range first(j.usesAt(kindOfUse(n.operation.Shape), n.operation.Site), mostPlaces) {
		for _, u := range j.usesOf(int(other.Peer)) {
			if u.Kind == n.counterpart() && int(u.Peer) == other.rank && u.fitsEnvelope(n) {
				return u, true
			}
		}
	}
	return rankUse{}, false
}
