package diagnosis

import (
	"unhang/internal/journal"
	"unhang/session"
)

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
	var likeOwn, likeInstead int
	for _, u := range j.usesAt(own.Kind, own.Site) {
		switch {
		case u.Peer < 0 || !u.OtherTags && u.Tag != call.Tag && call.Tag != journal.TagAny:
		case u.rank == rank && int(u.Peer) == instead:
			return u.Count > 1 && u.Last < own.Last && !j.loopsOverPeers(own)
		case u.rank == rank:
		case j.distance(u.rank, u.Peer) == j.distance(rank, call.Peer):
			likeOwn++
		case j.distance(u.rank, u.Peer) == j.distance(rank, int32(instead)):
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

// distance counts from a rank to its peer, round the world.
func (j *job) distance(from int, to int32) int { return (int(to) - from + len(j.ranks)) % len(j.ranks) }
