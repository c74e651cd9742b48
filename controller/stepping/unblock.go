package stepping

import (
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// unblockTargets releases ranks that the targets turn out to wait for, though
// MPI does not say that they must: the receiver of a large message, or the members of a collective.
func (s *Stops) unblockTargets(t *ranks.Table, now time.Time) Order {
	const brief, long = 10 * time.Millisecond, time.Second
	chain := s.followWaits(t, now)
	still := now.Sub(s.movedAt)
	for rank := range chain.waits {
		still = min(still, t.StillFor(rank, now))
	}
	if still < brief || chain.anyComputes && still < long {
		return Order{}
	}
	if len(chain.stopped) == 0 && !chain.anyComputes && still >= 20*brief {
		chain.stopped = s.earliestStopped(t)
	}
	if len(chain.stopped) == 0 {
		return Order{}
	}
	moved := map[int]uint64{}
	if s.window != nil {
		for rank, operations := range chain.waits {
			s.includePartnersOfSimilar(rank, operations)
		}
		s.raiseToPast(moved)
	}
	for _, rank := range chain.stopped {
		s.raiseToWindow(moved, rank)
		if len(moved) == 0 || s.window == nil {
			s.raise(moved, rank, t.Ranks[rank].Receives+1)
		}
	}
	return s.steer(protocol.Steering{StopAt: moved, Hurry: true}, now)
}

// waitChain is all that the late targets wait for, directly or through others.
type waitChain struct {
	stopped     []int                   // the ranks at which the waits end
	waits       map[int][]session.Event // of each rank on the way
	anyComputes bool
}

func (s *Stops) followWaits(t *ranks.Table, now time.Time) waitChain {
	chain := waitChain{waits: map[int][]session.Event{}}
	seen := make([]bool, len(t.Ranks))
	reachedAll := false
	for queue := s.lateTargets(t, now); len(queue) > 0; queue = queue[1:] {
		number := queue[0]
		if seen[number] {
			continue
		}
		seen[number] = true
		switch rank := &t.Ranks[number]; {
		case rank.Phase == protocol.Stopped:
			if _, isTarget := s.target[number]; !isTarget || len(s.target) > 1 {
				chain.stopped = append(chain.stopped, number)
			}
		case rank.Phase.Waits():
			chain.waits[number] = rank.For
			peers, known := s.awaitedBy(rank, t)
			queue = append(queue, peers...)
			// The record has let a wildcard's sender go already, but that one may be waiting itself.
			if !known && !reachedAll {
				queue = append(queue, notStopped(t)...)
				reachedAll = true
			}
		case rank.Phase == protocol.Computing:
			chain.anyComputes = true
		}
	}
	return chain
}

// awaitedBy returns the ranks that a rank waits for, and whether those are all.
func (s *Stops) awaitedBy(rank *protocol.Rank, t *ranks.Table) (peers []int, known bool) {
	known = len(rank.For) > 0
	for _, operation := range rank.For {
		switch {
		case operation.Call.Kind() == mpi.Collective:
			peers = append(peers, s.behindIn(operation.Comm, t)...)
		case operation.Peer >= 0:
			peers = append(peers, int(operation.Peer))
		default:
			known = false
		}
	}
	return peers, known
}

func notStopped(t *ranks.Table) (numbers []int) {
	for number := range t.Ranks {
		if t.Ranks[number].Phase != protocol.Stopped {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// behindIn returns the members of a communicator that are not waiting in one of its collectives.
func (s *Stops) behindIn(id session.CommID, t *ranks.Table) (behind []int) {
	definitions, _ := s.job.Definitions() // a replay has read them before
	comm := definitions.Comms[id]
	if comm == nil {
		return nil
	}
	isCollective := func(e session.Event) bool { return e.Comm == id && e.Call.Kind() == mpi.Collective }
	for _, member := range comm.All() {
		if member >= 0 && !slices.ContainsFunc(t.Ranks[member].For, isCollective) {
			behind = append(behind, int(member))
		}
	}
	return behind
}

// includePartnersOfSimilar learns from one wait: on the way to the target, every such operation
// of this rank will wait too. It follows only what was true in the record, which cannot be circular.
func (s *Stops) includePartnersOfSimilar(rank int, blocked []session.Event) {
	h := s.window
	for _, mark := range h.Ranks[rank].Timeline[:s.past.Length[rank]] {
		operation := &h.Ranks[rank].Operations[mark.Index()]
		posted := operation.Posted
		isSimilar := func(e session.Event) bool {
			alike := e.Call == posted.Call && e.Comm == posted.Comm && e.Peer == posted.Peer
			return alike && e.Bytes <= posted.Bytes && !e.Has(journal.Wildcard)
		}
		if !mark.Completes() || !slices.ContainsFunc(blocked, isSimilar) {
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
func (s *Stops) earliestStopped(t *ranks.Table) (earliest []int) {
	var earliestTime time.Duration
	for number, rank := range t.Ranks {
		if rank.Phase != protocol.Stopped {
			continue
		}
		when := time.Duration(rank.Receives)
		if h := s.window; h != nil && h.Ranks[number].Has(rank.Receives) {
			when = h.Receive(number, rank.Receives).Time
		}
		if earliest == nil || when < earliestTime {
			earliest = []int{number}
			earliestTime = when
		}
	}
	return earliest
}
