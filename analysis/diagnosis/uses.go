package diagnosis

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/trail"
	"unhang/session"
)

// A rank's uses say what it has done at each site over the whole run, and so what is usual for it.

// rankUse is a use with the rank whose it is.
type rankUse struct {
	trail.Use
	rank int
}

// usesOf has one for each line and peer, however many copies of the call the compiler has made.
func (j *job) usesOf(rank int) []rankUse {
	if uses, known := j.uses[rank]; known {
		return uses
	}
	type key struct {
		kind trail.UseKind
		call mpi.Call
		path string
		peer int32
	}
	var uses []rankUse
	for _, copies := range groupBy(j.Summary.Uses[rank], func(u trail.Use) key { return key{u.Kind, u.Call, j.path(u.Site), u.Peer} }) {
		use := copies[0]
		for _, other := range copies[1:] {
			use.Count += other.Count
			use.OtherTags = use.OtherTags || other.OtherTags || other.Tag != use.Tag
			if other.Last > use.Last {
				use.Last, use.Tag, use.Comm = other.Last, other.Tag, other.Comm
			}
		}
		uses = append(uses, rankUse{use, rank})
	}
	j.uses[rank] = uses
	return uses
}

// allUses returns those of one kind, of all ranks.
func (j *job) allUses(kind trail.UseKind) (uses []rankUse) {
	for _, r := range j.ranks {
		if slices.ContainsFunc(j.Summary.Uses[r.number], func(u trail.Use) bool { return u.Kind == kind }) {
			uses = append(uses, where(j.usesOf(r.number), func(u rankUse) bool { return u.Kind == kind })...)
		}
	}
	return uses
}

// usesAt returns those of all ranks that have come the same way to a call as a site has.
func (j *job) usesAt(kind trail.UseKind, site session.SiteID) []rankUse {
	if j.usesByPath == nil {
		j.usesByPath = map[usePath][]rankUse{}
		for _, r := range j.ranks {
			for _, u := range j.usesOf(r.number) {
				key := usePath{u.Kind, j.path(u.Site)}
				j.usesByPath[key] = append(j.usesByPath[key], u)
			}
		}
	}
	return j.usesByPath[usePath{kind, j.path(site)}]
}

type usePath struct {
	kind trail.UseKind
	path string
}

// useBehind returns the use that counts one of a rank's sends or receives.
func (j *job) useBehind(rank int, operation session.Shape) (rankUse, bool) {
	kind := kindOfUse(operation)
	for _, u := range j.usesOf(rank) {
		if u.Kind == kind && u.Peer == operation.Peer && j.path(u.Site) == j.path(operation.Site) {
			return u, true
		}
	}
	return rankUse{}, false
}

func kindOfUse(operation session.Shape) trail.UseKind {
	if operation.Call.Kind() == mpi.Send {
		return trail.Sent
	}
	return trail.Received
}

// counterpart is the kind of use that would meet a need.
func (n *need) counterpart() trail.UseKind {
	if n.reason == noMessage {
		return trail.Sent
	}
	return trail.Received
}

// fitsEnvelope reports whether a use has the communicator and tag that a need lacks.
func (u rankUse) fitsEnvelope(n *need) bool {
	anyTag := n.operation.Tag == journal.TagAny || u.Tag == journal.TagAny
	return u.Comm == n.operation.Comm && (anyTag || u.OtherTags || u.Tag == n.operation.Tag)
}

// wouldMeet reports whether a use is of the very send or receive that a need lacks.
func (u rankUse) wouldMeet(n *need) bool {
	fromPeer := u.rank == n.peer() || n.operation.Peer == journal.PeerAny
	return fromPeer && (int(u.Peer) == n.wait.rank || u.Peer == journal.PeerAny) && u.fitsEnvelope(n)
}

func ranksOfUses(uses []rankUse) (ranks rankset.Set) {
	return ranksOf(uses, func(u rankUse) int { return u.rank })
}
