package diagnosis

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// rerun plays a history again as if no standard send could complete before its receive is posted.
type rerun struct {
	*session.History
	ranks   []rerunRank
	ready   []int32
	waiters map[session.Ref][]int32 // by the operation that must begin
	arrived map[roundID]int         // how many members, in their order, are known to have entered
}

type rerunRank struct {
	place     int32          // in the timeline
	call      *session.Shape // the last that began
	threaded  bool
	wildcards map[int32]bool // posted and not completed
	awaited   int            // how many of its operations have waiters

	examined bool          // whether causes is that of the mark at place
	causes   []session.Ref // what must still begin before that mark can pass
	obstacle session.Ref
}

// bufferedCycle is sends that would have waited for each other's ranks.
type bufferedCycle struct {
	sends []session.Ref
	waits []session.Ref // of all ranks in the cycle
}

// cyclesWithoutBuffering calls visit each time the history would deadlock, and then lets it go on.
func cyclesWithoutBuffering(h *session.History, visit func(bufferedCycle)) {
	s := &rerun{History: h, ranks: make([]rerunRank, len(h.Ranks)), waiters: map[session.Ref][]int32{}, arrived: map[roundID]int{}}
	for rank := range s.ranks {
		s.ranks[rank].wildcards, s.ready = map[int32]bool{}, append(s.ready, int32(rank))
		s.ranks[rank].threaded = slices.ContainsFunc(h.Ranks[rank].Operations, func(o session.Operation) bool { return o.Posted.Thread != 0 })
	}
	for unfinished := 0; unfinished < len(s.ranks); {
		for len(s.ready) > 0 {
			rank := s.ready[0]
			s.ready = s.ready[1:]
			s.advance(rank)
		}
		if int(s.ranks[unfinished].place) == len(h.Ranks[unfinished].Timeline) {
			unfinished++
			continue
		}
		cycle := s.cycleFrom(int32(unfinished))
		if len(cycle.sends) == 0 {
			return // the journal contradicts itself
		}
		if !slices.ContainsFunc(cycle.waits, s.couldGoOtherwise) {
			visit(cycle)
		}
		for _, send := range cycle.sends {
			s.buffer(send.Rank)
		}
	}
}

func (s *rerun) advance(rank int32) {
	r, timeline := &s.ranks[rank], s.Ranks[rank].Timeline
	for ; int(r.place) < len(timeline); r.place++ {
		ref := session.Ref{Rank: rank, Index: timeline[r.place].Index()}
		if !timeline[r.place].Completes() {
			s.begin(ref)
			continue
		}
		if r.obstacle = s.obstacleTo(ref); r.obstacle != session.None {
			if len(s.waiters[r.obstacle]) == 0 {
				s.ranks[r.obstacle.Rank].awaited++
			}
			s.waiters[r.obstacle] = append(s.waiters[r.obstacle], rank)
			return
		}
		r.examined = false
		delete(r.wildcards, ref.Index)
	}
}

func (s *rerun) begin(ref session.Ref) {
	r, posted := &s.ranks[ref.Rank], s.At(ref).Posted
	if posted.Kind == journal.Enter {
		r.call = posted
	}
	if posted.Has(journal.Wildcard) {
		r.wildcards[ref.Index] = true
	}
	if r.awaited == 0 {
		return
	}
	if waiters, found := s.waiters[ref]; found {
		s.ready = append(s.ready, waiters...)
		delete(s.waiters, ref)
		r.awaited--
	}
}

func (s *rerun) hasBegun(ref session.Ref) bool {
	return ref == session.None || s.ranks[ref.Rank].place > s.At(ref).Begin
}

// obstacleTo returns an operation that must begin before this one can complete, or None.
func (s *rerun) obstacleTo(ref session.Ref) session.Ref {
	r, operation := &s.ranks[ref.Rank], s.At(ref)
	posted := operation.Posted
	if comm := s.Comms[posted.Comm]; posted.Call.CertainlyNeeds(posted.Bytes) == mpi.Everyone && comm != nil && len(comm.Remote) == 0 {
		return s.firstMissing(roundID{posted.Comm, operation.Clock}, comm.Members)
	}
	if !r.examined {
		r.examined, r.causes = true, r.causes[:0]
		s.Causes(ref, func(cause session.Ref) { r.causes = append(r.causes, cause) })
		if s.awaitsStandardSend(ref) {
			r.causes = append(r.causes, operation.Partner)
		}
	}
	for ; len(r.causes) > 0; r.causes = r.causes[:len(r.causes)-1] {
		if cause := r.causes[len(r.causes)-1]; !s.hasBegun(cause) {
			return cause
		}
	}
	return session.None
}

// firstMissing shares its progress among the members, so that a collective does not cost the square of their number.
func (s *rerun) firstMissing(id roundID, members []int32) session.Ref {
	for ; s.arrived[id] < len(members); s.arrived[id]++ {
		if part := s.Collective(members[s.arrived[id]], id.comm, id.number); !s.hasBegun(part) {
			return part
		}
	}
	return session.None
}

// awaitsStandardSend reports whether the rank, at its place, blocks until this send completes.
func (s *rerun) awaitsStandardSend(ref session.Ref) bool {
	send := s.At(ref)
	standard := send.Sends() && !send.Posted.Call.Is(mpi.Synchronous|mpi.Buffered) && !send.Result.Has(journal.Idle)
	return standard && s.blocks(ref.Rank)
}

// blocks reports whether the rank's current call leaves it no choice but to wait.
func (s *rerun) blocks(rank int32) bool {
	r := &s.ranks[rank]
	return r.call != nil && !r.threaded && !r.call.Call.Is(mpi.Polls) && r.call.Call.Kind() != mpi.WaitsForAny
}

func (s *rerun) current(rank int32) session.Ref {
	return session.Ref{Rank: rank, Index: s.Ranks[rank].Timeline[s.ranks[rank].place].Index()}
}

func (s *rerun) cycleFrom(rank int32) (cycle bufferedCycle) {
	seen := map[int32]bool{}
	for ; !seen[rank]; rank = s.ranks[rank].obstacle.Rank {
		seen[rank] = true
	}
	for start := rank; len(cycle.waits) == 0 || rank != start; rank = s.ranks[rank].obstacle.Rank {
		ref := s.current(rank)
		if cycle.waits = append(cycle.waits, ref); s.awaitsStandardSend(ref) {
			cycle.sends = append(cycle.sends, ref)
		}
	}
	return cycle
}

// couldGoOtherwise reports whether a run without buffering need not wait here, because it could match or complete something else.
func (s *rerun) couldGoOtherwise(ref session.Ref) bool {
	posted := s.At(ref).Posted
	if !s.blocks(ref.Rank) || posted.Has(journal.Wildcard) {
		return true
	}
	if !s.At(ref).Sends() {
		return false
	}
	for index := range s.ranks[posted.Peer].wildcards {
		receive := s.At(session.Ref{Rank: posted.Peer, Index: index})
		if s.Fits(receive.Posted, ref) && (receive.Partner == session.None || !s.hasBegun(receive.Partner)) {
			return true
		}
	}
	return false
}

// buffer lets the send that a rank waits in complete, as it did in the real run.
func (s *rerun) buffer(rank int32) {
	r := &s.ranks[rank]
	if s.waiters[r.obstacle] = slices.DeleteFunc(s.waiters[r.obstacle], func(waiter int32) bool { return waiter == rank }); len(s.waiters[r.obstacle]) == 0 {
		delete(s.waiters, r.obstacle)
		s.ranks[r.obstacle.Rank].awaited--
	}
	r.causes, s.ready = r.causes[:0], append(s.ready, rank)
}
