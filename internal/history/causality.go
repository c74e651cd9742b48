package history

import (
	"maps"
	"slices"

	"unhang/internal/mpi"
)

// Causes calls visit for each operation of another rank that must have begun before ref can complete.
// Only what MPI guarantees counts: a standard send may be buffered, and a broadcast's root waits for nobody.
func (h *History) Causes(ref Ref, visit func(Ref)) {
	operation := h.At(ref)
	posted := operation.Posted
	if kind := posted.Call.Kind(); kind != mpi.Collective {
		if operation.Partner != None && (kind != mpi.Send || posted.Call.Is(mpi.Synchronous) && !h.Ranks[operation.Partner.Rank].guessed[operation.Partner.Index]) {
			visit(operation.Partner)
		}
		return
	}
	for _, rank := range h.neededBy(ref.Rank, posted) {
		if part := h.Collective(rank, posted.Comm, operation.Clock); part != None && rank != ref.Rank && contributes(h.At(part).Posted) {
			visit(part)
		}
	}
}

// AppendCauses appends the marks at which an operation's Causes begin.
func (h *History) AppendCauses(places []Place, ref Ref) []Place {
	h.Causes(ref, func(cause Ref) { places = append(places, h.BeginningOf(cause)) })
	return places
}

func flowOf(collective *Shape) mpi.Flow { return collective.Call.NeedsContributors(collective.Bytes) }

func contributes(part *Shape) bool { return part.Call.Contributes(part.Bytes) }

func (h *History) neededBy(rank int32, collective *Shape) []int32 {
	comm := h.Comms[collective.Comm]
	if comm == nil {
		return nil
	}
	switch flowOf(collective) {
	case mpi.Everyone:
		return comm.PeersOf(rank)
	case mpi.FromRoot:
		return []int32{collective.Peer}
	case mpi.ToRoot:
		if collective.Peer == rank {
			return comm.Members
		}
	case mpi.Prefix:
		return comm.Members[:max(0, slices.Index(comm.Members, rank))]
	}
	return nil
}

// Past is a set of events that holds, with each event, all that happened before it.
type Past struct {
	history *History
	// Length says, for each rank, how much of its timeline the set holds.
	Length   []int32
	joined   map[CommID]uint64        // the latest collective whose members are all in the set
	gathered map[collectiveRound]bool // uneven ones whose contributors are
}

// NewPast returns the empty set.
func (h *History) NewPast() *Past {
	return &Past{h, make([]int32, len(h.Ranks)), map[CommID]uint64{}, map[collectiveRound]bool{}}
}

// Clone returns a copy that grows by itself.
func (p *Past) Clone() *Past {
	return &Past{p.history, slices.Clone(p.Length), maps.Clone(p.joined), maps.Clone(p.gathered)}
}

// Include adds the first length marks of a rank's timeline. It costs as much as the set grows.
func (p *Past) Include(rank, length int32) {
	type demand struct{ rank, length int32 }
	demands := []demand{{rank, length}}
	need := func(cause Ref) {
		if length := p.history.At(cause).Begin + 1; length > p.Length[cause.Rank] {
			demands = append(demands, demand{cause.Rank, length})
		}
	}
	for len(demands) > 0 {
		next := demands[len(demands)-1]
		demands = demands[:len(demands)-1]
		r := &p.history.Ranks[next.rank]
		from, to := p.Length[next.rank], min(next.length, int32(len(r.Timeline)))
		p.Length[next.rank] = max(from, to)
		for place := from; place < to; place++ {
			if mark := r.Timeline[place]; mark.Completes() && !p.alreadyJoined(&r.Operations[mark.Index()]) {
				p.history.Causes(Ref{next.rank, mark.Index()}, need)
			}
		}
	}
}

// joinsAll reports whether a call is a collective that no member leaves before all that contribute have entered.
func (h *History) joinsAll(posted *Shape) bool {
	if flowOf(posted) != mpi.Everyone {
		return false
	}
	comm := h.Comms[posted.Comm]
	return comm != nil && len(comm.Remote) == 0
}

// alreadyJoined spares every member but the first from visiting all others.
func (p *Past) alreadyJoined(operation *Operation) bool {
	posted := operation.Posted
	if !p.history.joinsAll(posted) {
		return false
	}
	joined := p.joined[posted.Comm] >= operation.Clock
	if round := (collectiveRound{posted.Comm, operation.Clock}); posted.Call.Is(mpi.OwnSize) {
		joined, p.gathered[round] = joined || p.gathered[round], true
		return joined
	}
	p.joined[posted.Comm] = max(p.joined[posted.Comm], operation.Clock)
	return joined
}

// IncludeReceive adds all that must happen before the call that completes a rank's n-th receive can return.
func (p *Past) IncludeReceive(rank int, n uint64) {
	if r := &p.history.Ranks[rank]; r.Has(n) {
		p.Include(int32(rank), r.receives[n-r.Skipped-1].returned)
	}
}
