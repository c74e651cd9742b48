package stepping

import (
	"maps"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/session"
)

// Mode is how a replay moves.
type Mode uint8

// The modes.
const (
	Runs   Mode = iota // to its first stops, or without any
	Steps              // to a target
	Paused             // it waits for a command
)

// Order is what the controller must do for the stops. The zero value is nothing.
type Order struct {
	// FindStops stops each rank as Pausing says. StoppedAt takes the answer.
	FindStops bool
	// Load reads the journal, which may take long. Loaded takes the answer.
	Load     func() (*history.Window, error)
	Steering *protocol.Steering
	// Arrived says that the replay has got to where it was sent. It stays as it is until Rest.
	Arrived bool
}

// Stops is the controller's side of stepping: the receive or call at which each rank of a replay is to stop.
// It reads no clock and calls no agent.
type Stops struct {
	job  *session.Job // the recorded one that is stepped in
	mode Mode
	by   scale // of all numbers here
	// lastReceives is nil unless the replay has started with stops.
	lastReceives protocol.Position
	// stopAt is by rank. It is nil while the replay runs without stops, or with ones that are not known.
	stopAt  []uint64
	target  protocol.Position // while it Steps
	waiting protocol.Position // asked for, and not yet turned into stops

	window    *history.Window   // of the latest target; nil for a record without a journal
	loadedFor protocol.Position // the target that it was asked for
	loading   bool
	past      *session.Past // all in the window that the targets so far need

	lines lineMoves

	spinnersSuspended bool
	movedAt           time.Time // when the stops last moved
}

// Start says where the ranks of a replay first stop. With the zero value they do not.
type Start struct {
	// Step stops each at its first receive, or in a job without any at its first call.
	Step bool
	// Either of these implies Step, and is the first target.
	Until     protocol.Position
	UntilCall protocol.CallPosition
}

// NewStops may read the job's last moment.
func NewStops(job *session.Job, start Start) *Stops {
	s := &Stops{job: job, by: byReceives{}, waiting: start.Until}
	if !start.Step && start.Until == nil && start.UntilCall == nil {
		return s
	}
	s.lastReceives, _ = StoredLastReceives(job) // without them it goes by receives
	first := uint64(1)
	if receivesNothing := s.lastReceives != nil && len(s.lastReceives) == 0; start.UntilCall != nil || receivesNothing && start.Until == nil {
		s.by = byCalls{}
		first = pointAfter(1)
	}
	if start.UntilCall != nil {
		s.waiting = pointsOf(start.UntilCall)
	}
	s.stopAt = slices.Repeat([]uint64{first}, job.Ranks)
	return s
}

// ByCalls reports whether the stops are at calls, and not at receives.
func (s *Stops) ByCalls() bool { return s.by == byCalls{} }

// Pausing is what FindStops asks of the agents.
func (s *Stops) Pausing() protocol.Pausing { return protocol.Pausing{ByCalls: s.ByCalls()} }

// goBy leaves the ranks where they are. Their stops are then found anew, in the other scale.
func (s *Stops) goBy(by scale) {
	if by != s.by {
		s.by = by
		s.stopAt = nil
		s.loadedFor = nil
	}
}

// Mode says how the replay moves.
func (s *Stops) Mode() Mode { return s.mode }

// Target is nil unless the replay Steps to receives.
func (s *Stops) Target() protocol.Position {
	if s.ByCalls() {
		return nil
	}
	return s.target
}

// Any reports whether there are stops.
func (s *Stops) Any() bool { return s.stopAt != nil }

// MovedAt is when the stops last moved.
func (s *Stops) MovedAt() time.Time { return s.movedAt }

// Loaded takes the answer to Load, which is nil if it cannot be had. Targets wait for it.
func (s *Stops) Loaded(window *history.Window) {
	s.loading = false
	s.window = window
	s.forgetPast()
}

// load asks for the window of a target, unless one is on its way.
func (s *Stops) load(target protocol.Position) Order {
	if s.loading {
		return Order{}
	}
	s.loading = true
	s.loadedFor = maps.Clone(target)
	job, by, target := s.job, s.by, s.loadedFor
	return Order{Load: func() (*history.Window, error) { return windowFor(job, by, target) }}
}

func (s *Stops) hasWindowFor(target protocol.Position) bool {
	if s.loading || s.loadedFor == nil {
		return false
	}
	return s.window == nil || maps.Equal(target, s.loadedFor) || serves(s.window, s.by, target)
}

func (s *Stops) forgetPast() {
	s.past = nil
	if s.window != nil {
		s.past = s.window.NewPast()
	}
}

func (s *Stops) enter(mode Mode, target protocol.Position) {
	s.mode = mode
	s.target = target
}

// RunTo sets a target, which Follow pursues.
func (s *Stops) RunTo(position protocol.Position) { s.runTo(byReceives{}, position) }

// RunToCall does likewise.
func (s *Stops) RunToCall(calls protocol.CallPosition) { s.runTo(byCalls{}, pointsOf(calls)) }

func (s *Stops) runTo(by scale, target protocol.Position) {
	s.lines.beginMove()
	s.goBy(by)
	s.enter(Steps, maps.Clone(target))
	s.waiting = target
}

// Hold moves some stops by hand, and ends a step that is under way. The next target takes up from wherever the ranks are by then.
func (s *Stops) Hold(hold protocol.Hold, now time.Time) Order {
	s.lines.beginMove()
	if s.mode == Steps {
		s.enter(Paused, nil)
	}
	s.stopAt = nil
	s.waiting = nil
	return s.steer(protocol.Steering{Holds: hold.Calls, Hurry: true}, now)
}

// Continue removes all stops.
func (s *Stops) Continue(now time.Time) Order {
	s.lines.beginMove()
	s.enter(Runs, nil)
	s.stopAt = nil
	s.waiting = nil
	return s.steer(protocol.Steering{Release: true}, now)
}

// Pause gives up the target.
func (s *Stops) Pause(t *ranks.Table) Order {
	s.lines.endStep()
	s.waiting = nil
	if !s.inSteppedJob(t) {
		s.enter(Runs, nil)
		return Order{}
	}
	if !s.anyReceiveIsLeft(t) {
		s.goBy(byCalls{})
	}
	s.enter(Paused, nil)
	return Order{FindStops: true}
}

// anyReceiveIsLeft is false where a stop at the next receive may never come.
func (s *Stops) anyReceiveIsLeft(t *ranks.Table) bool {
	for rank, last := range s.lastReceives {
		if rank < len(t.Ranks) && t.Ranks[rank].Receives != last {
			return true // a rank that is past its last goes on receiving
		}
	}
	return s.lastReceives == nil
}

// Abandon gives up the target of a replay that hangs or has diverged.
func (s *Stops) Abandon() {
	s.lines.abandon()
	s.enter(Runs, nil)
}

// Rest follows Arrived.
func (s *Stops) Rest(now time.Time) Order {
	s.enter(Paused, nil)
	return s.steer(protocol.Steering{}, now)
}

// Unhold lets the ranks post the receives that they hold back.
func (s *Stops) Unhold(now time.Time) Order { return s.steer(protocol.Steering{Unhold: true}, now) }

// StoppedAt takes the answer to FindStops. A rank that was moving may be past any number that this side knew.
func (s *Stops) StoppedAt(stops map[int]uint64) {
	s.spinnersSuspended = false
	s.stopAt = make([]uint64, s.job.Ranks)
	for rank := range s.stopAt {
		s.stopAt[rank] = stops[rank]
	}
	s.forgetPast()
}

// Pursue turns a target into stops, once the job and its window are there. It needs no fresh status.
func (s *Stops) Pursue(t *ranks.Table, now time.Time) Order {
	if s.waiting == nil || !s.inSteppedJob(t) {
		return Order{}
	}
	s.enter(Steps, maps.Clone(s.waiting))
	switch {
	case !s.hasWindowFor(s.waiting):
		return s.load(s.waiting)
	case s.stopAt == nil:
		return Order{FindStops: true}
	}
	s.waiting = nil
	maps.DeleteFunc(s.target, func(rank int, _ uint64) bool { return rank < 0 || rank >= len(s.stopAt) })
	if s.window != nil {
		for rank, n := range s.target {
			s.by.include(s.past, s.window, rank, n)
		}
	}
	moved := map[int]uint64{}
	s.raiseToPast(moved)
	for rank, n := range s.target {
		s.raise(moved, rank, n)
	}
	return s.steer(s.by.steering(moved), now)
}

// Follow comes after each status that was taken since the last Order.
func (s *Stops) Follow(t *ranks.Table, now time.Time) Order {
	switch {
	case !s.inSteppedJob(t):
		return Order{}
	case s.waiting != nil:
		return s.Pursue(t, now)
	}
	if order, decides := s.followLines(t, now); decides {
		return order
	}
	switch {
	case s.mode == Steps && s.arrived(t, now):
		return Order{Arrived: true}
	case s.mode == Steps:
		return s.unblockTargets(t, now)
	case s.mode == Paused:
		return s.suspendSpinners(t, now)
	}
	// All ranks may wait for each other before any has come to a receive.
	standsStill := now.Sub(t.MovedAt) > time.Second && t.RecordLeft()
	return Order{Arrived: s.Any() && (t.Any(protocol.Stopped) || standsStill)}
}

// inSteppedJob is true once all ranks of that job have reported.
func (s *Stops) inSteppedJob(t *ranks.Table) bool {
	unreported := func(rank protocol.Rank) bool { return rank.PID == 0 }
	return t.Replaying == s.job.Number && !slices.ContainsFunc(t.Ranks, unreported)
}

func (s *Stops) steer(steering protocol.Steering, now time.Time) Order {
	steering.Lines = s.lines.takeUnsent()
	s.movedAt = now
	s.spinnersSuspended = false
	return Order{Steering: &steering}
}

func (s *Stops) raise(moved map[int]uint64, rank int, n uint64) {
	if n > s.stopAt[rank] {
		s.stopAt[rank] = n
		moved[rank] = n
	}
}

// raiseToPast lets each rank get as far as the targets need it.
// What they need from before the window is not known, so all other ranks may go up to there.
// The same holds for the time in which the window's marks are untied.
func (s *Stops) raiseToPast(moved map[int]uint64) {
	if s.past == nil || !slices.ContainsFunc(s.past.Length, func(length int32) bool { return length > 0 }) {
		return
	}
	untied := min(s.window.UntiedUntil, s.targetTime())
	for rank := range s.stopAt {
		s.raise(moved, rank, s.neededStop(rank))
		if _, isTarget := s.target[rank]; isTarget {
			continue
		}
		s.raiseToWindow(moved, rank)
		if s.window.Resumed {
			s.raise(moved, rank, s.by.stopAtTime(s.window, rank, untied))
		}
	}
}

// targetTime returns when the last mark that the targets are known to need was passed in the record.
func (s *Stops) targetTime() (latest time.Duration) {
	for rank, length := range s.past.Length {
		if length == 0 {
			continue
		}
		r := &s.window.Ranks[rank]
		last := r.Timeline[length-1]
		if operation := &r.Operations[last.Index()]; last.Completes() {
			latest = max(latest, operation.Ended)
		} else {
			latest = max(latest, operation.Began)
		}
	}
	return latest
}

// neededStop returns the first at which a rank has done all that the targets need of it.
func (s *Stops) neededStop(rank int) uint64 {
	if length := s.past.Length[rank]; length > 0 {
		return s.by.stopWithin(s.window, rank, length)
	}
	return 0
}

// raiseToWindow lets a rank do all that comes before the window's own marks.
func (s *Stops) raiseToWindow(moved map[int]uint64, rank int) {
	if s.window != nil {
		s.raise(moved, rank, s.by.firstStop(s.window, rank))
	}
}

// suspendSpinners keeps a replay at rest from using the cores: MPI spins while it waits for a stopped rank.
func (s *Stops) suspendSpinners(t *ranks.Table, now time.Time) Order {
	const settling = 500 * time.Millisecond
	settled := min(now.Sub(t.MovedAt), now.Sub(s.movedAt)) >= settling
	// A rank that computes may yet let another come to its stop.
	if s.spinnersSuspended || !settled || !t.Any(protocol.Stopped) || t.Any(protocol.Computing) {
		return Order{}
	}
	var spinners []int
	for number, rank := range t.Ranks {
		if rank.Phase.Waits() {
			spinners = append(spinners, number)
		}
	}
	order := s.steer(protocol.Steering{Suspend: rankset.Of(spinners...)}, now)
	s.spinnersSuspended = true
	return order
}

// arrived is true when every target is stopped, or will never come to its stop.
func (s *Stops) arrived(t *ranks.Table, now time.Time) bool {
	if len(s.target) == 0 {
		return !t.RecordLeft() || t.Any(protocol.Stopped)
	}
	return len(s.lateTargets(t, now)) == 0
}

func (s *Stops) lateTargets(t *ranks.Table, now time.Time) (late []int) {
	const settling = 100 * time.Millisecond
	if s.lines.stepping {
		return slices.Clone(s.lines.late)
	}
	for number, n := range s.target {
		rank := &t.Ranks[number]
		// Another target may have needed it to go on. Its next stop is then no goal.
		passed := s.by.reached(rank) >= n && s.stopAt[number] > n
		if passed || rank.Phase == protocol.Stopped || rank.Phase >= protocol.Finalized {
			continue
		}
		// Past its record a rank may have no stop to come to. It has arrived once it waits.
		if rank.RecordLeft || !s.by.mayNeverCome(s.window, number, rank, n) || t.StillFor(number, now) < settling {
			late = append(late, number)
		}
	}
	return late
}
