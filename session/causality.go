package session

import (
	"maps"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Causes calls visit for each operation of another rank that must have begun before ref can complete.
// Only what MPI guarantees counts: a standard send may be buffered, and a broadcast's root waits for nobody.
func (h *History) Causes(ref Ref, visit func(Ref)) {
	operation := h.At(ref)
	posted := operation.Posted
	if kind := posted.Call.Kind(); kind != mpi.Collective {
		if operation.Partner != None && (kind != mpi.Send || posted.Call.Is(mpi.Synchronous)) {
			visit(operation.Partner)
		}
		return
	}
	for _, rank := range h.neededBy(ref.Rank, posted) {
		if part := h.Collective(rank, posted.Comm, operation.Clock); part != None && rank != ref.Rank {
			visit(part)
		}
	}
}

func (h *History) neededBy(rank int32, collective *Shape) []int32 {
	comm := h.Comms[collective.Comm]
	if comm == nil || collective.Call.Is(mpi.SameSize) && collective.Bytes == 0 {
		return nil
	}
	switch collective.Call.Definition().Flow {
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
	Length []int32
	joined map[CommID]uint64 // the latest collective whose members are all in the set
}

// NewPast returns the empty set.
func (h *History) NewPast() *Past {
	return &Past{h, make([]int32, len(h.Ranks)), map[CommID]uint64{}}
}

// Clone returns a copy that grows by itself.
func (p *Past) Clone() *Past { return &Past{p.history, slices.Clone(p.Length), maps.Clone(p.joined)} }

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

// alreadyJoined spares every member but the first from visiting all others.
func (p *Past) alreadyJoined(operation *Operation) bool {
	posted := operation.Posted
	if posted.Call.Definition().Flow != mpi.Everyone || posted.Call.Is(mpi.SameSize) && posted.Bytes == 0 {
		return false
	}
	if comm := p.history.Comms[posted.Comm]; comm == nil || len(comm.Remote) > 0 {
		return false
	}
	joined := p.joined[posted.Comm] >= operation.Clock
	p.joined[posted.Comm] = max(p.joined[posted.Comm], operation.Clock)
	return joined
}

// IncludeReceive adds all that must happen before the call that completes a rank's n-th receive can return.
func (p *Past) IncludeReceive(rank int, n uint64) {
	if r := &p.history.Ranks[rank]; r.Has(n) {
		p.Include(int32(rank), r.receives[n-r.Skipped-1].returned)
	}
}

// Alternatives returns the sends that a rank's n-th receive could have matched instead, at most one per sender.
func (h *History) Alternatives(rank int, n uint64) []Ref {
	r := &h.Ranks[rank]
	completed := r.receives[n-r.Skipped-1]
	chooser := completed.operation
	if completed.probe >= 0 && r.Operations[completed.probe].Posted.Has(journal.AnySource) {
		chooser = completed.probe
	}
	choice := &r.Operations[chooser]
	if !choice.Posted.Has(journal.AnySource) {
		return nil
	}
	before := h.NewPast()
	before.Include(int32(rank), choice.Begin)
	var alternatives []Ref
	for sender := range h.Ranks {
		send := h.firstUntaken(int32(sender), Ref{int32(rank), chooser})
		if send == None || send.Rank == choice.Result.Peer {
			continue
		}
		// A message that is sent only because this receive completed was never in the race.
		past := before.Clone()
		if past.Include(send.Rank, h.At(send).Begin+1); past.Length[rank] <= choice.End {
			alternatives = append(alternatives, send)
		}
	}
	return alternatives
}

// firstUntaken returns a sender's first message that fits a receive and that no earlier receive took.
func (h *History) firstUntaken(sender int32, receive Ref) Ref {
	wanted := h.At(receive).Posted
	for index := range h.Ranks[sender].Operations {
		send := &h.Ranks[sender].Operations[index]
		if send.Posted.Peer == receive.Rank && send.Posted.Comm == wanted.Comm && (wanted.Tag == journal.TagAny || wanted.Tag == send.Posted.Tag) &&
			(send.Partner == None || send.Partner.Index > receive.Index) && send.Sends() {
			return Ref{sender, int32(index)}
		}
	}
	return None
}
