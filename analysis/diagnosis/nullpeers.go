package diagnosis

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/trail"
)

// nullPeer finds a call with MPI_PROC_NULL where a rank was meant. At the edge of a grid such calls are right, so it takes more:
// the line has had that very peer before, or all other ranks have such a peer there, or no rank has any.
func (j *job) nullPeer(symptom Finding) *draft {
	for _, kind := range []trail.UseKind{trail.Sent, trail.Received} {
		for _, u := range where(j.allUses(kind), func(u rankUse) bool { return u.Peer == journal.PeerNone }) {
			if evidence := j.againstNullPeer(u, symptom); evidence != "" {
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
func (j *job) againstNullPeer(u rankUse, symptom Finding) string {
	hasPeers := slices.ContainsFunc(j.usesAt(u.Kind, u.Site), func(other rankUse) bool { return other.Peer != journal.PeerNone })
	for _, n := range where(j.stuckExchanges(), func(n *need) bool { return n.peer() == u.rank && n.counterpart() == u.Kind && u.fitsEnvelope(n) }) {
		usual, isUsual := j.usualCounterpart(n)
		switch {
		case isUsual && j.path(usual.Site) == j.path(u.Site) && 2*u.Count <= usual.Count: // a rare slip
		case j.isHeldUpElsewhere(n):
			continue
		case isUsual && j.path(usual.Site) == j.path(u.Site) && u.First > usual.Last:
		case !isUsual && symptom.Kind != KindMessageMismatch && (!hasPeers || j.isPeerOfAllOthers(u, n)):
		default:
			continue
		}
		return j.clause(party{n})
	}
	if u.Kind == trail.Sent || hasPeers || symptom.Kind == KindMessageMismatch {
		return ""
	}
	isLeft := func(q *queue) bool { return q.unreceived() && q.Comm == u.Comm && q.Tag == u.Tag }
	if left := where(j.mail.to[u.rank], isLeft); len(left) > 0 {
		return j.describeQueue(left[0]) + ", lies unreceived"
	}
	if own := where(j.mail.from[u.rank], isLeft); len(own) > 0 {
		return "its own message with that tag was never received: " + j.describeQueue(own[0])
	}
	return ""
}

// isPeerOfAllOthers reports whether the rank of a need is to a use what other ranks' peers are to them at its line, and waits where those do.
func (j *job) isPeerOfAllOthers(u rankUse, n *need) bool {
	alike := where(j.usesAt(u.Kind, u.Site), func(other rankUse) bool {
		return other.Peer >= 0 && j.distance(other.rank, other.Peer) == j.distance(u.rank, int32(n.wait.rank))
	})
	return len(alike) > 0 && ranksOfUses(j.usesAt(kindOfUse(n.operation.Shape), n.operation.Site)).Len() > 1
}
