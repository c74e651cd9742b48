package diagnosis

import (
	"iter"
	"math"
	"slices"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// rerun plays a journal again, a window at a time, as if no standard send could complete before its receive is posted.
type rerun struct {
	*history.Window
	visit  func(bufferedCycle)
	walker *history.Walker
	ranks  []rerunRank
	rounds map[roundID]*history.Meeting // of collectives that need everyone; nil once all have entered
	cycle  bufferedCycle                // only to reuse its memory
	trips  int                          // how often ranks were followed in search of a cycle

	// incomplete is true if some sends could not be checked, and lateThreads if a rank's threads showed only after its first window.
	incomplete, lateThreads bool
}

type rerunRank struct {
	call      *session.Shape // the last that began
	threaded  bool
	wildcards map[int32]bool // posted and not completed

	waitsFor *history.Meeting // at its current mark; nil until that is worked out
	own      history.Meeting  // for what it waits for alone
	causes   []session.Place  // only to reuse its memory

	heldUp bool // it cannot go on before a later window
	trip   int  // the last on which it was met
}

// bufferedCycle is sends that would have waited for each other's ranks.
type bufferedCycle struct {
	sends []waitingOperation
	waits []waitingOperation // of all ranks in the cycle
}

type waitingOperation struct {
	session.Ref
	posted *session.Shape
}

// unread stands for the mark of a receive that is not in the window, and may never come.
const unread = math.MaxInt32

// play calls visit each time the job would deadlock, and then lets it go on. A cycle is valid until the next.
// It keeps what an earlier play has learnt about threads.
func (s *rerun) play(windows iter.Seq2[*history.Window, error]) error {
	s.incomplete, s.lateThreads = false, false
	for w, err := range windows {
		if err != nil {
			return err
		}
		if w.Doubtful {
			s.incomplete = true
			return nil
		}
		s.enter(w)
		if !s.walk() {
			return nil // the journal contradicts itself
		}
		w.Postpone(s.walker.Passed())
	}
	return nil
}

func (s *rerun) enter(w *history.Window) {
	s.Window = w
	s.walker = history.NewWalkerFrom(w.From, w.To, s.step)
	s.rounds = map[roundID]*history.Meeting{}
	for rank := range s.ranks {
		before, r := s.ranks[rank], &s.ranks[rank]
		*r = rerunRank{threaded: before.threaded, wildcards: map[int32]bool{}}
		if !w.First {
			r.call = before.call
		}
		for index := range w.Ranks[rank].Operations {
			operation := &w.Ranks[rank].Operations[index]
			r.threaded = r.threaded || operation.Posted.Thread != 0
			isPending := operation.Begin < w.From[rank] && (operation.End < 0 || operation.End >= w.From[rank])
			if isPending && operation.Posted.Has(journal.Wildcard) {
				r.wildcards[int32(index)] = true
			}
		}
		s.lateThreads = s.lateThreads || !w.First && r.threaded != before.threaded
	}
}

// walk goes as far as the window allows. It returns false at a cycle without a send.
func (s *rerun) walk() bool {
	s.walker.Walk()
	for rank := range int32(len(s.ranks)) {
		for !s.walker.HasEnded(rank) && !s.ranks[rank].heldUp {
			last, inCycle := s.follow(rank)
			switch {
			case inCycle:
				if !s.breakCycle(last) {
					return false
				}
			case s.MustFinish:
				s.incomplete = true
				s.buffer(s.current(last))
			}
			s.walker.Walk()
		}
	}
	return true
}

// follow goes from a stuck rank to the one that it waits for, and so on. It ends in a cycle, or at a rank that waits for a later window.
func (s *rerun) follow(start int32) (last int32, inCycle bool) {
	s.trips++
	for last = start; s.ranks[last].trip != s.trips; last = s.awaitedBy(last) {
		s.ranks[last].trip = s.trips
		awaited := s.ranks[last].waitsFor.Missing[0]
		if awaited.Mark == unread || s.walker.HasEnded(awaited.Rank) || s.ranks[awaited.Rank].heldUp {
			s.holdUp(start, last)
			return last, false
		}
	}
	return last, true
}

func (s *rerun) holdUp(first, last int32) {
	if s.MustFinish {
		return
	}
	for rank := first; rank != last; rank = s.awaitedBy(rank) {
		s.ranks[rank].heldUp = true
	}
	s.ranks[last].heldUp = true
}

func (s *rerun) breakCycle(rank int32) bool {
	cycle := s.cycleFrom(rank)
	if len(cycle.sends) > 0 && !slices.ContainsFunc(cycle.waits, func(wait waitingOperation) bool { return s.couldGoOtherwise(wait.Ref) }) {
		s.visit(cycle)
	}
	for _, send := range cycle.sends {
		s.buffer(send.Ref)
	}
	return len(cycle.sends) > 0
}

// buffer lets a rank get past its send, as in the real run.
func (s *rerun) buffer(send session.Ref) {
	s.complete(send)
	s.walker.Skip(send.Rank)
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
	switch send := s.At(ref); {
	case !s.awaitsStandardSend(ref):
	case !s.Settled(ref):
		r.causes = append(r.causes, session.Place{Rank: send.Posted.Peer, Mark: unread})
	case send.Partner != session.None:
		r.causes = append(r.causes, s.BeginningOf(send.Partner))
	case s.Outside(ref) && s.Forgotten > 0:
		s.incomplete = true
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

func (s *rerun) cycleFrom(start int32) bufferedCycle {
	cycle := &s.cycle
	cycle.sends, cycle.waits = cycle.sends[:0], cycle.waits[:0]
	for rank := start; len(cycle.waits) == 0 || rank != start; rank = s.awaitedBy(rank) {
		ref := s.current(rank)
		wait := waitingOperation{ref, s.At(ref).Posted}
		cycle.waits = append(cycle.waits, wait)
		if s.awaitsStandardSend(ref) {
			cycle.sends = append(cycle.sends, wait)
		}
	}
	return *cycle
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
