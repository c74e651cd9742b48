package diagnosis

import (
	"slices"
	"sync"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// comm is a communicator, window or file. Its groups are nil if they reach into another job.
type comm struct {
	ranks                          rankset.Set // of both sides
	local                          rankset.Set
	inter                          bool
	anyMember, anyLocal, anyRemote *group
	holdersOfRoom                  *group // once it has been asked for
}

// comm returns nil for one that is not known.
func (j *job) comm(id session.CommID) *comm {
	definition := j.Definitions.Comms[id]
	if c, known := j.comms[id]; known || definition == nil {
		return c
	}
	anyOf := func(members []int32) *group {
		if ranks := j.setOf(members...); !ranks.Empty() && ranks.Len() == len(members) {
			return &group{ranks, true}
		}
		return nil
	}
	j.comms[id] = &comm{
		ranks: j.setOf(definition.All()...), local: j.setOf(definition.Members...), inter: len(definition.Remote) > 0,
		anyMember: anyOf(definition.All()), anyLocal: anyOf(definition.Members), anyRemote: anyOf(definition.Remote),
	}
	return j.comms[id]
}

func (c *comm) anyPeerOf(rank int) *group {
	if c.inter && c.local.Contains(rank) {
		return c.anyRemote
	}
	return c.anyLocal
}

type roundID struct {
	comm   session.CommID
	number uint64
}

// round is one collective as all members of its communicator make it.
type round struct {
	roundID
	members *comm
	series  *journal.Series
	entries []journal.Entry // empty if the state does not keep them
	missing *group          // nil once all have entered
	differs difference
	// shifted is true if an earlier round disagreed, after which numbers may no longer say which calls belong together.
	shifted bool
	// uncounted is true if only some members' collectives have failed or are forgotten, so that no one can say which round each is in.
	uncounted bool
	absent    func() *group // the members that have entered and not completed it, and are not in MPI
	strangers func() *group // any rank that is no member
}

// difference is the gravest way in which the entries of a round disagree.
type difference uint8

const (
	noDifference difference = iota
	inSize
	inRoot
	inCall
)

func differenceIn(entries []journal.Entry, inter bool) (found difference) {
	for _, entry := range entries {
		switch first := entries[0]; {
		case entry.Call != first.Call:
			return inCall
		case inter: // the two sides name roots and sizes differently
		case entry.Peer != first.Peer:
			found = inRoot
		case entry.Call.Is(mpi.SameSize) && entry.Bytes != first.Bytes:
			found = max(found, inSize)
		}
	}
	return found
}

// keptRounds returns the rounds whose entries a series has and that may disagree, oldest first.
func keptRounds(series *journal.Series) (rounds []journal.Round) {
	for _, kept := range series.Disagreements {
		rounds = append(rounds, kept.Round)
	}
	return append(rounds, series.Open...)
}

// roundOf returns the round of a rank's pending collective, or nil if that is not known.
func (j *job) roundOf(rank int, collective session.Event) *round {
	series := j.series[collective.Comm]
	if series == nil {
		return nil
	}
	if collective.Call.Is(mpi.Nonblocking) {
		return j.round(roundID{collective.Comm, collective.Round})
	}
	return j.round(roundID{collective.Comm, series.Entered[int32(rank)]})
}

func (j *job) round(id roundID) *round {
	members := j.comm(id.comm)
	if r, known := j.rounds[id]; known || members == nil || id.number == 0 {
		return r
	}
	r := &round{roundID: id, members: members, series: j.series[id.comm]}
	j.rounds[id] = r
	mayHaveLeft := func(member *rank) bool { return member.Forgotten.Rounds && r.series.Entered[int32(member.number)] == 0 }
	r.uncounted = failuresDiffer(r.series, members) || !j.among(members.ranks, mayHaveLeft).Empty()
	r.missing = allOf(j.among(members.ranks, func(member *rank) bool { return r.series.Entered[int32(member.number)] < id.number }))
	for _, kept := range keptRounds(r.series) {
		if differs := differenceIn(kept.Entries, members.inter); kept.Number == id.number {
			r.entries, r.differs = kept.Entries, differs
		} else if kept.Number < id.number && differs != noDifference {
			r.shifted = true
		}
	}
	r.strangers = sync.OnceValue(func() *group {
		if others := rankset.Range(0, len(j.ranks)-1).Minus(members.ranks); !others.Empty() {
			return &group{others, true}
		}
		return nil
	})
	r.absent = sync.OnceValue(func() *group {
		return allOf(j.among(members.ranks, func(member *rank) bool { return member.isAbsent() && j.hasPending(member, r) }))
	})
	return r
}

func failuresDiffer(series *journal.Series, members *comm) bool {
	for _, failures := range series.Failed {
		if len(series.Failed) < members.ranks.Len() || failures != series.Failed[int32(members.ranks.First())] {
			return true
		}
	}
	return false
}

func (j *job) hasPending(member *rank, r *round) bool {
	return slices.ContainsFunc(member.Pending, func(operation session.Event) bool {
		return operation.Comm == r.comm && operation.Call.Kind() == mpi.Collective && j.roundOf(member.number, operation) == r
	})
}

func allOf(ranks rankset.Set) *group {
	if ranks.Empty() {
		return nil
	}
	return &group{ranks: ranks}
}

func (j *job) explainCollective(n *need) {
	call := n.operation
	r := j.roundOf(n.wait.rank, call)
	if n.round = r; r == nil {
		// A series is forgotten once all members have entered its last call.
		if j.comm(call.Comm) != nil {
			n.reason = underWay
		}
		return
	}
	switch {
	case r.differs != noDifference:
		n.reason, n.likely = disagreement, r.members.anyMember
	case r.missing != nil:
		n.reason, n.likely = notEntered, r.missing
	case call.Call == callIntercommCreate && r.strangers() != nil:
		n.reason, n.likely = noPartner, r.strangers()
		return
	case r.members.anyMember != nil && !call.Call.Is(mpi.JoinsJobs):
		n.reason = underWay
		return
	default:
		return
	}
	if r.uncounted {
		return
	}
	if needed := j.guaranteedNeed(n); needed != nil {
		if n.certain = needed; n.reason == notEntered {
			n.likely = needed
		}
		return
	}
	// MPI promises nothing here. But once every member stands still, a call that has little to do is not merely slow.
	switch {
	case r.differs >= inRoot && !r.shifted && !call.Call.Is(mpi.OnFile):
		n.certain = r.members.anyMember
	case isQuick(call, r.members.inter):
		n.certain = j.holdersOfRoomIn(call.Comm)
	}
}

// guaranteedNeed returns the missing members without which the collective cannot have its result, or nil.
func (j *job) guaranteedNeed(n *need) *group {
	call, r := n.operation, n.round
	if r.missing == nil || r.shifted || r.members.inter {
		return nil
	}
	switch flow := call.Call.CertainlyNeeds(call.Bytes); {
	case flow == mpi.Everyone, flow == mpi.ToRoot && int(call.Peer) == n.wait.rank:
		return r.missing
	case flow == mpi.FromRoot && r.missing.ranks.Contains(int(call.Peer)):
		return j.ranks[call.Peer].alone
	}
	return nil
}

var callIntercommCreate = mpi.Named("Intercomm_create")

// isQuick reports whether a collective is known to move too little data to take seconds.
func isQuick(call session.Event, inter bool) bool {
	const little = 64 << 10
	if call.Call.Is(mpi.SameSize) {
		return !inter && call.Bytes <= little
	}
	return call.Call.Is(mpi.MovesNoData)
}
