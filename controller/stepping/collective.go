package stepping

import (
	"slices"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
)

// Collective is one round on a communicator, as MPI has paired the members' calls.
type Collective struct {
	Comm  session.CommID
	Round uint64 // from 1; 0 if it is not known
	Parts []Part // by rank
	// Absent has the members that never entered it, or did so far from this place in the journal.
	Absent rankset.Set
}

// Part is one member's operation in a collective.
type Part struct {
	Rank      int
	Operation uint64
	Posted    session.Shape
	// Stop is in the call that corresponds to the one asked about: that which starts the operation, or that which completes it.
	Stop protocol.CallStop
}

// isCollective is true for the events that start a collective, or complete a nonblocking one.
func isCollective(shape *session.Shape) bool {
	if shape.Call.Kind() != mpi.Collective || shape.Call.Is(mpi.Persistent) {
		return false
	}
	return shape.Begins() || shape.Kind == journal.Done && shape.Call.Is(mpi.Nonblocking)
}

// CollectiveAt returns the collective that a rank's call makes, starts or completes, or nil. It keeps no window.
func CollectiveAt(job *store.Job, rank int, call uint64) (*Collective, error) {
	w, err := job.AroundCall(rank, call)
	if err != nil || w.Numbered(int32(rank), call) == session.None {
		return nil, err
	}
	r := &w.Ranks[rank]
	for _, mark := range r.Timeline[w.BeginningOfCall(rank, call):w.BeginningOfCall(rank, call+1)] {
		if isCollective(r.Operations[mark.Index()].Posted) {
			return collectiveOf(w, session.Ref{Rank: int32(rank), Index: mark.Index()}, mark.Completes()), nil
		}
	}
	return nil, nil
}

func collectiveOf(w *history.Window, own session.Ref, atCompletion bool) *Collective {
	operation := w.At(own)
	c := &Collective{Comm: operation.Posted.Comm, Round: operation.Clock}
	members := []int32{own.Rank}
	if comm := w.Comms[c.Comm]; comm != nil && slices.Contains(comm.All(), own.Rank) {
		members = slices.Sorted(slices.Values(comm.All()))
	}
	var absent []int
	for _, member := range members {
		ref := own
		if member != own.Rank {
			ref = w.Collective(member, c.Comm, c.Round)
		}
		if ref != session.None {
			c.Parts = append(c.Parts, partOf(w, ref, atCompletion))
		} else if member >= 0 {
			absent = append(absent, int(member))
		}
	}
	c.Absent = rankset.Of(absent...)
	return c
}

func partOf(w *history.Window, ref session.Ref, atCompletion bool) Part {
	rank, operation := int(ref.Rank), w.At(ref)
	place := operation.Begin
	if atCompletion && operation.End >= 0 {
		place = operation.End
	}
	stop := protocol.CallStop{Number: w.CallWith(rank, place+1)}
	if call := callOf(w, rank, stop.Point()); call != nil && !hasReturned(call) && !w.GoesOn(ref.Rank) {
		stop.Before = true
	}
	return Part{Rank: rank, Operation: w.Number(ref), Posted: *operation.Posted, Stop: stop}
}

// withMembers adds a rank's stop to a target. If its call is a collective, the other members that have no stop yet come to theirs.
func (r *Record) withMembers(target protocol.CallPosition, rank int, stop protocol.CallStop) {
	target[rank] = stop
	if !r.has(rank, stop.Number) {
		return
	}
	collective, err := CollectiveAt(r.job, rank, stop.Number)
	r.note(err)
	if collective == nil {
		return
	}
	for _, part := range collective.Parts {
		// Its end might need the rank that waits before its own.
		part.Stop.Before = part.Stop.Before || stop.Before
		if _, named := target[part.Rank]; !named && part.Stop.Number > 0 {
			target[part.Rank] = part.Stop
		}
	}
}
