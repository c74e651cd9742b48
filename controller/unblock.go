package controller

import (
	"slices"
	"time"

	"unhang/controller/agent"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// unblockTargets releases ranks that the targets turn out to wait for, though
// MPI does not say that they must: the receiver of a large message, or the members of a collective.
func (r *Run) unblockTargets() {
	const brief, long = 10 * time.Millisecond, time.Second
	s := &r.steps
	blockers, waits, anyRuns := r.blockers()
	still := time.Since(s.movedAt)
	for rank := range waits {
		still = min(still, time.Since(r.watch.stillSince[rank]))
	}
	if still < brief || anyRuns && still < long {
		return
	}
	if len(blockers) == 0 && !anyRuns && still >= 20*brief {
		blockers = r.earliestStopped()
	}
	if len(blockers) == 0 {
		return
	}
	moved := map[int]uint64{}
	if s.history != nil {
		for rank, operations := range waits {
			s.includePartnersOfSimilar(rank, operations)
		}
		s.raiseToPast(moved)
	}
	for _, rank := range blockers {
		if len(moved) == 0 || s.history == nil {
			s.raise(moved, rank, r.status.Ranks[rank].Receives+1)
		}
	}
	r.steer(agent.Steering{StopAt: moved, Hurry: true})
}

// blockers follows the waits from the late targets. It returns the stopped ranks
// at which they end, what each waiting rank waits for, and whether one on the way still runs.
func (r *Run) blockers() (stopped []int, waits map[int][]session.Event, anyRuns bool) {
	ranks := r.status.Ranks
	waits = map[int][]session.Event{}
	seen := make([]bool, len(ranks))
	queue := r.lateTargets()
	reachedAll := false
	for ; len(queue) > 0; queue = queue[1:] {
		rank := queue[0]
		if seen[rank] {
			continue
		}
		seen[rank] = true
		switch phase := ranks[rank].Phase; {
		case phase == agent.Stopped:
			if _, isTarget := r.view.Target[rank]; !isTarget || len(r.view.Target) > 1 {
				stopped = append(stopped, rank)
			}
		case phase.Waits():
			waits[rank] = ranks[rank].For
			known := len(ranks[rank].For) > 0
			for _, operation := range ranks[rank].For {
				if operation.Peer >= 0 && operation.Call.Kind() != mpi.Collective {
					queue = append(queue, int(operation.Peer))
				} else if operation.Call.Kind() == mpi.Collective {
					queue = append(queue, r.steps.behindIn(operation.Comm, ranks)...)
				} else {
					known = false
				}
			}
			// The record has let a wildcard's sender go already, but that one may be waiting itself.
			for other := 0; !known && !reachedAll && other < len(ranks); other++ {
				if ranks[other].Phase != agent.Stopped {
					queue = append(queue, other)
				}
			}
			reachedAll = reachedAll || !known
		case phase == agent.Computing:
			anyRuns = true
		}
	}
	return stopped, waits, anyRuns
}

// behindIn returns the members of a communicator that are not waiting in one of its collectives.
func (s *stepState) behindIn(id session.CommID, ranks []agent.Rank) (behind []int) {
	definitions, _ := s.job.Definitions() // a replay has read them before
	if comm := definitions.Comms[id]; comm != nil {
		for _, member := range comm.All() {
			if member >= 0 && !slices.ContainsFunc(ranks[member].For, func(e session.Event) bool { return e.Comm == id && e.Call.Kind() == mpi.Collective }) {
				behind = append(behind, int(member))
			}
		}
	}
	return behind
}

// includePartnersOfSimilar learns from one wait: on the way to the target, every such operation
// of this rank will wait too. It follows only what was true in the record, which cannot be circular.
func (s *stepState) includePartnersOfSimilar(rank int, blocked []session.Event) {
	h := s.history
	for _, mark := range h.Ranks[rank].Timeline[:s.past.Length[rank]] {
		operation := &h.Ranks[rank].Operations[mark.Index()]
		posted := operation.Posted
		if !mark.Completes() || !slices.ContainsFunc(blocked, func(e session.Event) bool {
			return e.Call == posted.Call && e.Comm == posted.Comm && e.Peer == posted.Peer && e.Bytes <= posted.Bytes && !e.Has(journal.Wildcard)
		}) {
			continue
		}
		partners := []session.Ref{operation.Partner}
		if comm := h.Comms[posted.Comm]; comm != nil && posted.Call.Kind() == mpi.Collective {
			for _, member := range comm.All() {
				partners = append(partners, h.Collective(member, posted.Comm, operation.Clock))
			}
		}
		for _, partner := range partners {
			if partner != session.None && h.At(partner).Began <= operation.Ended {
				s.past.Include(partner.Rank, h.At(partner).Begin+1)
			}
		}
	}
}

// earliestStopped is the last resort: the stopped rank that moved on first in the record.
func (r *Run) earliestStopped() []int {
	best, bestTime := -1, time.Duration(0)
	for rank, status := range r.status.Ranks {
		if status.Phase != agent.Stopped {
			continue
		}
		when := time.Duration(status.Receives)
		if h := r.steps.history; h != nil && h.Ranks[rank].Has(status.Receives) {
			when = h.Receive(rank, status.Receives).Time
		}
		if best < 0 || when < bestTime {
			best, bestTime = rank, when
		}
	}
	if best < 0 {
		return nil
	}
	return []int{best}
}
