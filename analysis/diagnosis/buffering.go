package diagnosis

import (
	"slices"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// rerun plays a history again as if no standard send could complete before its receive is posted.
type rerun struct {
	*session.History
	walker *history.Walker
	ranks  []rerunRank
	rounds map[roundID]*history.Meeting // of collectives that need everyone; nil once all have entered
}

type rerunRank struct {
	call      *session.Shape // the last that began
	threaded  bool
	wildcards map[int32]bool // posted and not completed

	waitsFor *history.Meeting // at its current mark; nil until that is worked out
	own      history.Meeting  // for what it waits for alone
	causes   []session.Place  // only to reuse its memory
}

// bufferedCycle is sends that would have waited for each other's ranks.
type bufferedCycle struct {
	sends []session.Ref
	waits []session.Ref // of all ranks in the cycle
}

// cyclesWithoutBuffering calls visit each time the history would deadlock, and then lets it go on.
func cyclesWithoutBuffering(h *session.History, visit func(bufferedCycle)) {
	s := &rerun{History: h, ranks: make([]rerunRank, len(h.Ranks)), rounds: map[roundID]*history.Meeting{}}
	for rank := range s.ranks {
		s.ranks[rank].wildcards = map[int32]bool{}
		s.ranks[rank].threaded = slices.ContainsFunc(h.Ranks[rank].Operations, func(o session.Operation) bool { return o.Posted.Thread != 0 })
	}
	s.walker = history.NewWalker(h.Lengths(), s.step)
	for {
		stuck, deadlocked := s.walker.Walk()
		if !deadlocked {
			return
		}
		cycle := s.cycleFrom(stuck)
		if len(cycle.sends) == 0 {
			return // the journal contradicts itself
		}
		if !slices.ContainsFunc(cycle.waits, s.couldGoOtherwise) {
			visit(cycle)
		}
		for _, send := range cycle.sends {
			s.complete(send) // from a buffer, as in the real run
			s.walker.Skip(send.Rank)
		}
	}
}

func (s *rerun) step(at session.Place) bool {
	mark := s.Ranks[at.Rank].Timeline[at.Mark]
	ref := session.Ref{Rank: at.Rank, Index: mark.Index()}
	if !mark.Completes() {
		s.begin(ref)
		return true
	}
	if !s.waitForCauses(ref) {
		return false
	}
	s.complete(ref)
	return true
}

func (s *rerun) begin(ref session.Ref) {
	r, posted := &s.ranks[ref.Rank], s.At(ref).Posted
	if posted.Kind == journal.Enter {
		r.call = posted
	}
	if posted.Has(journal.Wildcard) {
		r.wildcards[ref.Index] = true
	}
}

func (s *rerun) complete(ref session.Ref) {
	r := &s.ranks[ref.Rank]
	r.waitsFor = nil
	delete(r.wildcards, ref.Index)
}

func (s *rerun) hasBegun(ref session.Ref) bool { return s.walker.HasPassed(s.BeginningOf(ref)) }

func (s *rerun) waitForCauses(ref session.Ref) bool {
	if members := s.allNeededBy(s.At(ref).Posted); members != nil {
		return s.waitForMembers(ref, members)
	}
	r := &s.ranks[ref.Rank]
	if r.waitsFor == nil {
		r.waitsFor = s.causesOf(ref)
	}
	return s.walker.WaitForAll(ref.Rank, r.waitsFor)
}

// allNeededBy returns the members of a collective in which each needs all others, or nil.
func (s *rerun) allNeededBy(posted *session.Shape) []int32 {
	if posted.Call.CertainlyNeeds(posted.Bytes) != mpi.Everyone {
		return nil
	}
	if comm := s.Comms[posted.Comm]; comm != nil && len(comm.Remote) == 0 {
		return comm.Members
	}
	return nil
}

func (s *rerun) waitForMembers(ref session.Ref, members []int32) bool {
	id := roundID{s.At(ref).Posted.Comm, s.At(ref).Clock}
	meeting, found := s.rounds[id]
	if found && meeting == nil {
		return true
	}
	if !found {
		meeting = &history.Meeting{Missing: make([]session.Place, 0, len(members))}
		for _, member := range members {
			if part := s.Collective(member, id.comm, id.number); part != session.None {
				meeting.Missing = append(meeting.Missing, s.BeginningOf(part))
			}
		}
		s.rounds[id] = meeting
	}
	s.ranks[ref.Rank].waitsFor = meeting
	if !s.walker.WaitForAll(ref.Rank, meeting) {
		return false
	}
	s.rounds[id] = nil
	return true
}

// causesOf returns what must begin before an operation can complete without buffering.
func (s *rerun) causesOf(ref session.Ref) *history.Meeting {
	r := &s.ranks[ref.Rank]
	r.causes = s.AppendCauses(r.causes[:0], ref)
	if receive := s.At(ref).Partner; receive != session.None && s.awaitsStandardSend(ref) {
		r.causes = append(r.causes, s.BeginningOf(receive))
	}
	slices.Reverse(r.causes) // a cycle is followed through the last that is missing
	r.own = history.Meeting{Missing: r.causes}
	return &r.own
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
	return session.Ref{Rank: rank, Index: s.Ranks[rank].Timeline[s.walker.At(rank).Mark].Index()}
}

// awaitedBy returns the rank that a stuck one waits for.
func (s *rerun) awaitedBy(rank int32) int32 { return s.ranks[rank].waitsFor.Missing[0].Rank }

func (s *rerun) cycleFrom(rank int32) (cycle bufferedCycle) {
	seen := map[int32]bool{}
	for ; !seen[rank]; rank = s.awaitedBy(rank) {
		seen[rank] = true
	}
	for start := rank; len(cycle.waits) == 0 || rank != start; rank = s.awaitedBy(rank) {
		ref := s.current(rank)
		cycle.waits = append(cycle.waits, ref)
		if s.awaitsStandardSend(ref) {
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
