package diagnosis

import (
	"cmp"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/trail"
	"unhang/internal/words"
	"unhang/session"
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
		d.say("%s made at least one more there.", subject(ranksOfUses(ahead), "has", "have"))
		d.place(j.site(usual.Site), d.Suspects)
		d.place(j.site(j.ranks[usual.rank].lastCall().Site), d.Suspects)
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
	later := where(j.usesOf(usual.rank), func(u rankUse) bool { return u.Kind <= trail.Received && u.First > usual.First && u.Last > usual.Last })
	if slices.ContainsFunc(later, func(u rankUse) bool { return u.Count == usual.Count+1 && (u.First < usual.Last || usual.Count == 1) }) {
		return "went past"
	}
	for _, u := range later {
		if u.First > usual.Last && len(ahead) > 0 && !j.hasComeBefore(u, ahead[0]) {
			return "left the loop with"
		}
	}
	return ""
}

// hasComeBefore reports whether a witness was at the line of a use before its own latest call, so that the line is no way out of the loop.
func (j *job) hasComeBefore(use, witness rankUse) bool {
	return slices.ContainsFunc(j.usesOf(witness.rank), func(u rankUse) bool { return j.path(u.Site) == j.path(use.Site) && u.First < witness.Last })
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

// wrongPeer finds a message that a receive lacks only because one of the two has named an unusual rank.
func (j *job) wrongPeer(Finding) *draft {
	const mostTried = 256
	for _, n := range first(where(j.stuckNeeds(noMessage), not((*need).vague)), mostTried) {
		for _, m := range j.missesOf(n) {
			q, receive := m.message, n.operation.Shape
			switch {
			case m.flaw == otherReceiver && j.isUnusualPeer(int(q.From), q.Last.Shape, n.wait.rank, q.left):
				d := j.newDraft(KindMessageMismatch, only(int(q.From)))
				d.say("Rank %d sent to %s what rank %d waits for: %s.", q.From, peerOrSelf(q.From, q.To), n.wait.rank, j.operationAt(q.Last.Shape))
				d.say("That message was never received, and %s.", j.clause(party{n}))
				d.place(j.site(q.Last.Site), d.Suspects)
				d.placeNeeds([]*need{n})
				return d
			case m.flaw == otherSender && j.isUnusualPeer(n.wait.rank, receive, int(q.From), 1):
				d := j.newDraft(KindMessageMismatch, only(n.wait.rank))
				d.say("%s, but that is the wrong neighbour: %s, and lies unreceived.", j.clause(party{n}), j.describeMiss(m))
				d.placeNeeds([]*need{n})
				d.place(j.site(q.Last.Site), only(int(q.From)))
				return d
			}
		}
	}
	return nil
}

func peerOrSelf(rank, peer int32) string {
	if rank == peer {
		return "itself"
	}
	return only(int(peer)).Phrase()
}

// isUnusualPeer reports whether a rank's latest calls at a line should have named another: that is where they used to go,
// or where all other ranks send theirs, counted from themselves. Some of those calls are unmatched.
func (j *job) isUnusualPeer(rank int, call session.Shape, instead int, unmatched int64) bool {
	own, found := j.useBehind(rank, call)
	if !found || own.Count > unmatched {
		return false // such calls have been matched before
	}
	offset := func(from int, to int32) int { return (int(to) - from + len(j.ranks)) % len(j.ranks) }
	var likeOwn, likeInstead int
	for _, u := range j.usesAt(own.Kind, own.Site) {
		switch {
		case u.Peer < 0 || !u.OtherTags && u.Tag != call.Tag && call.Tag != journal.TagAny:
		case u.rank == rank && int(u.Peer) == instead:
			return u.Count > 1 && u.Last < own.Last && !j.loopsOverPeers(own)
		case u.rank == rank:
		case offset(u.rank, u.Peer) == offset(rank, call.Peer):
			likeOwn++
		case offset(u.rank, u.Peer) == offset(rank, int32(instead)):
			likeInstead++
		}
	}
	return likeOwn == 0 && likeInstead > 1 || int(call.Peer) == rank && likeOwn == 0 && likeInstead > 0
}

// loopsOverPeers reports whether new peers are usual at a line, as at a manager's.
func (j *job) loopsOverPeers(use rankUse) bool {
	newcomers := where(j.usesAt(use.Kind, use.Site), func(u rankUse) bool { return u.rank == use.rank && u.Count == 1 })
	return len(newcomers) > 1
}
