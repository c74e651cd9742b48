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
	chain := s.followWaits(t, now)
	peers := s.peersToRelease(chain, t, now)
	if len(peers) == 0 {
		return Order{}
	}
	moved := map[int]uint64{}
	if s.window != nil {
		for rank, operations := range chain.waits {
			s.includePartnersOfSimilar(rank, operations)
		}
		s.raiseToPast(moved)
	}
	for _, rank := range peers {
		s.raiseToWindow(moved, rank)
		if len(moved) == 0 || s.window == nil {
			s.raise(moved, rank, s.by.next(&t.Ranks[rank]))
		}
	}
	return s.steer(s.by.steering(moved), now)
}

// peersToRelease is empty until the waits have lasted.
func (s *Stops) peersToRelease(chain waitChain, t *ranks.Table, now time.Time) []int {
	const brief, long = 10 * time.Millisecond, time.Second
	still := now.Sub(s.movedAt)
	for rank := range chain.waits {
		still = min(still, t.StillFor(rank, now))
	}
	if still < brief || chain.anyComputes && still < long {
		return nil
	}
	// Stops at calls go by what each operation lacks. Where that is nothing, the ranks are most likely only slow.
	lastResort := 20 * brief
	if chain.lacksNothing {
		lastResort = 2 * long
	}
	if len(chain.stopped) == 0 && !chain.anyComputes && still >= lastResort {
		return s.earliestStopped(t)
	}
	return chain.stopped
}

// waitChain is all that the late targets wait for, directly or through others.
type waitChain struct {
	stopped      []int                   // the ranks at which the waits end
	waits        map[int][]session.Event // of each rank on the way
	anyComputes  bool
	lacksNothing bool // as far as the journal tells
}

func (s *Stops) followWaits(t *ranks.Table, now time.Time) waitChain {
	chain := waitChain{waits: map[int][]session.Event{}, lacksNothing: s.ByCalls() && s.window != nil}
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
			peers, known := s.awaitedBy(number, t)
			chain.lacksNothing = chain.lacksNothing && !rank.Threaded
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
func (s *Stops) awaitedBy(number int, t *ranks.Table) (peers []int, known bool) {
	rank := &t.Ranks[number]
	known = len(rank.For) > 0
	for _, operation := range rank.For {
		var partners []int
		switch {
		case operation.Call.Kind() == mpi.Collective:
			partners = s.behindIn(operation.Comm, t)
		case operation.Peer >= 0:
			partners = []int{int(operation.Peer)}
		default:
			known = false
		}
		peers = append(peers, slices.DeleteFunc(partners, func(peer int) bool { return s.owesNothing(peer, number, operation, t) })...)
	}
	return peers, known
}

// owesNothing is true for a peer whose stop need not move for a rank's operation:
// it has begun its part in that, or the operation never completed in the record. Only stops at calls tell.
func (s *Stops) owesNothing(peer, rank int, waiting session.Event, t *ranks.Table) bool {
	w, status := s.window, &t.Ranks[peer]
	if !s.ByCalls() || w == nil || status.Phase != protocol.Stopped || status.Threaded || t.Ranks[rank].Threaded {
		return false
	}
	ref := w.Numbered(int32(rank), waiting.Operation)
	if ref == session.None {
		return false
	}
	operation := w.At(ref)
	if operation.End < 0 && !w.GoesOn(ref.Rank) {
		return true
	}
	part := operation.Partner
	if waiting.Call.Kind() == mpi.Collective {
		part = w.Collective(int32(peer), waiting.Comm, operation.Clock)
	}
	return part != session.None && int(part.Rank) == peer && status.At.Point() >= s.by.stopWithin(w, peer, w.At(part).Begin+1)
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
		reached := s.by.reached(&rank)
		when := time.Duration(reached)
		if s.window != nil {
			if recorded, known := s.by.timeOf(s.window, number, reached); known {
				when = recorded
			}
		}
		if earliest == nil || when < earliestTime {
			earliest = []int{number}
			earliestTime = when
		}
	}
	return earliest
}
