package stepping

import (
	"unhang/controller"
	"unhang/internal/mpi"
	"unhang/session"
)

// Back returns the position for a rerun that has one rank at its earlier n-th
// receive. The others stay where they are, unless they needed what it did since.
func Back(h *session.History, at controller.Position, rank int, n uint64) controller.Position {
	target := controller.Position{rank: n}
	if !h.Ranks[rank].Has(n) {
		return target
	}
	u := undoing{h: h, kept: make([]int32, len(h.Ranks)), rounds: map[round]bool{}}
	for other := range h.Ranks {
		u.kept[other] = int32(len(h.Ranks[other].Timeline))
		if next := at[other] + 1; h.Ranks[other].Has(next) {
			u.kept[other] = h.At(h.Receive(other, next).Operation).End
		}
	}
	u.undo(int32(rank), h.At(h.Receive(rank, n).Operation).End+1)
	for other := range h.Ranks {
		if reached := min(at[other], h.Ranks[other].ReceivesBefore(u.kept[other])); other != rank && reached > 0 {
			target[other] = reached
		}
	}
	return target
}

type round struct {
	comm   session.CommID
	number uint64
}

// undoing shortens timelines, and with each operation drops what it caused.
type undoing struct {
	h      *session.History
	kept   []int32 // the length of each rank's timeline
	rounds map[round]bool
}

func (u *undoing) undo(rank, length int32) {
	type cut struct{ rank, length int32 }
	cuts := []cut{{rank, length}}
	drop := func(effect session.Ref) {
		if effect != session.None && u.h.At(effect).End >= 0 {
			cuts = append(cuts, cut{effect.Rank, u.h.At(effect).End})
		}
	}
	for len(cuts) > 0 {
		next := cuts[len(cuts)-1]
		cuts = cuts[:len(cuts)-1]
		r := &u.h.Ranks[next.rank]
		for ; u.kept[next.rank] > next.length; u.kept[next.rank]-- {
			if mark := r.Timeline[u.kept[next.rank]-1]; !mark.Completes() {
				u.effects(&r.Operations[mark.Index()], drop)
			}
		}
	}
}

// effects takes every member of a collective to wait for every other, as MPI allows.
func (u *undoing) effects(operation *session.Operation, visit func(session.Ref)) {
	posted := operation.Posted
	if posted.Call.Kind() != mpi.Collective {
		if operation.Sends() || operation.Partner != session.None && u.h.At(operation.Partner).Posted.Call.Is(mpi.Synchronous) {
			visit(operation.Partner)
		}
		return
	}
	if comm, key := u.h.Comms[posted.Comm], (round{posted.Comm, operation.Clock}); comm != nil && !u.rounds[key] {
		u.rounds[key] = true
		for _, member := range comm.All() {
			visit(u.h.Collective(member, posted.Comm, operation.Clock))
		}
	}
}
