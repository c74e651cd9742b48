package stepping

import (
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
)

// lineMoves is the part of Stops that is about lines. A rank that steps by lines, or that gdb runs, has no stop:
// its tracer holds it. Its peers are released whenever it turns out to wait for them.
type lineMoves struct {
	unsent *protocol.LineSteering // it goes with the next steering

	wanted []protocol.LineBreakpoint // for the next move
	arming uint64
	armed  bool
	hitAt  time.Time // when the first rank was seen at one of those that are armed

	stepping bool
	late     []int       // the ranks that the step waits for
	releases map[int]int // how often it has released each peer
}

// beginMove ends a step by lines, and sets or removes the breakpoints.
func (l *lineMoves) beginMove() {
	l.endStep()
	l.hitAt = time.Time{}
	if len(l.wanted) > 0 || l.armed {
		l.arming++
		l.unsent = &protocol.LineSteering{Breakpoints: l.wanted, Arming: l.arming}
	}
	l.armed = len(l.wanted) > 0
	l.wanted = nil
}

func (l *lineMoves) endStep() {
	l.stepping = false
	l.late = nil
}

// abandon leaves the breakpoints set, but a rank that is at one no longer counts as news.
func (l *lineMoves) abandon() {
	l.endStep()
	l.arming++
}

func (l *lineMoves) takeUnsent() *protocol.LineSteering {
	unsent := l.unsent
	l.unsent = nil
	return unsent
}

// BreakAt lets the next move end at these lines.
func (s *Stops) BreakAt(breakpoints []protocol.LineBreakpoint) { s.lines.wanted = breakpoints }

// StepLines begins a step by lines.
func (s *Stops) StepLines(step protocol.StepLines, t *ranks.Table, now time.Time) Order {
	if !s.inSteppedJob(t) {
		return Order{}
	}
	step.Ranks = step.Ranks.Intersect(rankset.Range(0, len(t.Ranks)-1))
	s.lines.beginMove()
	s.lines.unsent = &protocol.LineSteering{Step: step}
	return s.awaitLines(slices.Collect(step.Ranks.All()), now)
}

// awaitLines leaves the other ranks at their stops. The next target takes up from wherever all are by then.
func (s *Stops) awaitLines(late []int, now time.Time) Order {
	s.goBy(byCalls{})
	s.enter(Steps, nil)
	s.stopAt = nil
	s.waiting = nil
	s.lines.stepping = true
	s.lines.late = late
	s.lines.releases = map[int]int{}
	return s.steer(protocol.Steering{Hurry: true}, now)
}

// followLines is Follow's first part. It reports whether lines decide what happens now.
func (s *Stops) followLines(t *ranks.Table, now time.Time) (_ Order, decides bool) {
	switch {
	case s.mode == Paused:
		return s.followDebugger(t, now)
	case s.lines.stepping && s.mode == Steps:
		return s.followLineStep(t, now), true
	}
	return s.followBreakpoints(t, now)
}

// followBreakpoints gives the other ranks a moment to come to the breakpoint too, or as far as they can.
func (s *Stops) followBreakpoints(t *ranks.Table, now time.Time) (_ Order, decides bool) {
	const settling, longest = 100 * time.Millisecond, 2 * time.Second
	l := &s.lines
	hasHit := func(rank protocol.Rank) bool { return rank.Line != nil && rank.Line.Arming == l.arming }
	if !l.armed || l.unsent != nil || !slices.ContainsFunc(t.Ranks, hasHit) {
		return Order{}, false
	}
	if l.hitAt.IsZero() {
		l.hitAt = now
	}
	moves := func(rank protocol.Rank) bool { return rank.Phase != protocol.Stopped }
	isSettled := !slices.ContainsFunc(t.Ranks, moves) || !t.Any(protocol.Computing) && now.Sub(t.MovedAt) >= settling
	if !isSettled && now.Sub(l.hitAt) < longest {
		return Order{}, true
	}
	return s.Pause(t), true
}

// followDebugger begins a step for a rank that gdb has set running.
func (s *Stops) followDebugger(t *ranks.Table, now time.Time) (_ Order, decides bool) {
	var running []int
	for number := range t.Ranks {
		if t.Ranks[number].Debugged && s.isOnItsWay(number, t) {
			running = append(running, number)
		}
	}
	if len(running) == 0 {
		return Order{}, false
	}
	return s.awaitLines(running, now), true
}

// isOnItsWay is false for a rank in the call in which it hung. No peer could help it, so none loses its place for it.
func (s *Stops) isOnItsWay(number int, t *ranks.Table) bool {
	rank := &t.Ranks[number]
	if !rank.StepsLines && !rank.Debugged || rank.Phase == protocol.Stopped || rank.Phase >= protocol.Exited {
		return false
	}
	hasCome := rank.Phase == protocol.InMPI && !rank.RecordLeft && s.job.Outcome() == session.Hung
	if !hasCome || s.window == nil {
		return true
	}
	call := callOf(s.window, number, rank.At.Point())
	return call == nil || hasReturned(call)
}

func (s *Stops) followLineStep(t *ranks.Table, now time.Time) Order {
	const brief = 10 * time.Millisecond
	s.lines.late = slices.DeleteFunc(s.lines.late, func(number int) bool { return !s.isOnItsWay(number, t) })
	if len(s.lines.late) == 0 {
		s.lines.endStep()
		return Order{Arrived: true}
	}
	returns := protocol.Position{}
	still := now.Sub(s.movedAt)
	for _, number := range s.lines.late {
		if rank := &t.Ranks[number]; rank.Phase.Waits() {
			returns[number] = pointAfter(rank.At.Number)
			still = min(still, t.StillFor(number, now))
		}
	}
	switch {
	case len(returns) == 0 || still < brief:
		return Order{}
	case !s.hasWindowFor(returns):
		return s.load(returns)
	}
	if needed := s.neededFor(returns, t); len(needed) > 0 {
		return s.releasePeers(needed, true, t, now)
	}
	// What is left are the waits that the library adds. A rank at a line does not even drive MPI's progress.
	chain := s.followWaits(t, now)
	needed := protocol.Position{}
	for _, peer := range s.peersToRelease(chain, t, now) {
		needed[peer] = byCalls{}.next(&t.Ranks[peer])
	}
	if len(needed) == 0 {
		return Order{}
	}
	return s.releasePeers(needed, len(chain.stopped) > 0, t, now)
}

// neededFor returns how far the stopped peers must get, by the journal, for some calls to return.
func (s *Stops) neededFor(returns protocol.Position, t *ranks.Table) protocol.Position {
	needed := protocol.Position{}
	if s.window == nil {
		return needed
	}
	s.forgetPast()
	for number, point := range returns {
		if !t.Ranks[number].Threaded {
			s.by.include(s.past, s.window, number, point)
		}
	}
	for number := range t.Ranks {
		peer := &t.Ranks[number]
		if point := s.neededStop(number); peer.Phase == protocol.Stopped && !peer.Threaded && point > peer.At.Point() {
			needed[number] = point
		}
	}
	return needed
}

// releasePeers moves a peer that is at a line by one line, so that ranks which step through a collective stay abreast.
// A step that keeps needing a peer, as over a whole solver, lets it go further each time.
func (s *Stops) releasePeers(needed protocol.Position, byLines bool, t *ranks.Table, now time.Time) Order {
	const mostLines, exactReleases, longestStride = 24, 4, 20
	moved := map[int]uint64{}
	var stepped []int
	for peer, point := range needed {
		s.lines.releases[peer]++
		count := s.lines.releases[peer]
		if byLines && t.Ranks[peer].Line != nil && count <= mostLines {
			stepped = append(stepped, peer)
			continue
		}
		if t.Ranks[peer].Line != nil {
			count = 1
			s.lines.releases[peer] = count
		}
		further := uint64(1)<<min(max(0, count-exactReleases), longestStride) - 1
		moved[peer] = point + 2*further // a call has two points
	}
	if len(stepped) > 0 {
		s.lines.unsent = &protocol.LineSteering{Step: protocol.StepLines{Ranks: rankset.Of(stepped...), Kind: stat.StepOver, Count: 1}}
	}
	return s.steer(s.by.steering(moved), now)
}

// SlowsRanks is true while a rank computes under a tracer. That may take any time, whatever the record says.
func SlowsRanks(t *ranks.Table) bool {
	return slices.ContainsFunc(t.Ranks, func(rank protocol.Rank) bool { return rank.Traced && rank.Phase == protocol.Computing })
}
