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
	// FindStops stops each rank at its next receive. StoppedAt takes the answer.
	FindStops bool
	// Load asks for WindowFor this target. Loaded takes the answer.
	Load     protocol.Position
	Steering *protocol.Steering
	// Arrived says that the replay has got to where it was sent. It stays as it is until Rest.
	Arrived bool
}

// Stops is the controller's side of stepping: the receive at which each rank of a replay is to stop.
// It reads no clock and calls no agent.
type Stops struct {
	job  *session.Job // the recorded one that is stepped in
	mode Mode
	// stopAt is by rank. It is nil while the replay runs without stops.
	stopAt  []uint64
	target  protocol.Position // while it Steps
	waiting protocol.Position // asked for, and not yet turned into stops

	window    *history.Window   // of the latest target; nil for a record without a journal
	loadedFor protocol.Position // the target that it was asked for
	loading   bool
	past      *session.Past // all in the window that the targets so far need

	spinnersSuspended bool
	movedAt           time.Time // when the stops last moved
}

// NewStops starts with each rank's first receive if atStart, and else with no stops. until, if set, is the first target.
func NewStops(job *session.Job, atStart bool, until protocol.Position) *Stops {
	s := &Stops{job: job, waiting: until}
	if atStart {
		s.stopAt = slices.Repeat([]uint64{1}, job.Ranks)
	}
	return s
}

// Mode says how the replay moves.
func (s *Stops) Mode() Mode { return s.mode }

// Target is nil unless the replay Steps.
func (s *Stops) Target() protocol.Position { return s.target }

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

// load asks for the window of the target that waits, unless one is on its way.
func (s *Stops) load() Order {
	if s.loading {
		return Order{}
	}
	s.loading = true
	s.loadedFor = maps.Clone(s.waiting)
	return Order{Load: s.loadedFor}
}

func (s *Stops) hasWindowFor(target protocol.Position) bool {
	if s.loading || s.loadedFor == nil {
		return false
	}
	return s.window == nil || maps.Equal(target, s.loadedFor) || serves(s.window, target)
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
func (s *Stops) RunTo(position protocol.Position) {
	s.enter(Steps, maps.Clone(position))
	s.waiting = position
}

// Continue removes all stops.
func (s *Stops) Continue(now time.Time) Order {
	s.enter(Runs, nil)
	s.stopAt = nil
	s.waiting = nil
	return s.steer(protocol.Steering{Release: true}, now)
}

// Pause gives up the target.
func (s *Stops) Pause(t *ranks.Table) Order {
	s.waiting = nil
	if !s.inSteppedJob(t) {
		s.enter(Runs, nil)
		return Order{}
	}
	s.enter(Paused, nil)
	return Order{FindStops: true}
}

// Abandon gives up the target of a replay that hangs or has diverged.
func (s *Stops) Abandon() { s.enter(Runs, nil) }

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
		return s.load()
	case s.stopAt == nil:
		return Order{FindStops: true}
	}
	s.waiting = nil
	maps.DeleteFunc(s.target, func(rank int, _ uint64) bool { return rank < 0 || rank >= len(s.stopAt) })
	for rank, n := range s.target {
		s.include(rank, n)
	}
	moved := map[int]uint64{}
	s.raiseToPast(moved)
	for rank, n := range s.target {
		s.raise(moved, rank, n)
	}
	return s.steer(protocol.Steering{StopAt: moved, Hurry: true}, now)
}

// Follow comes after each status that was taken since the last Order.
func (s *Stops) Follow(t *ranks.Table, now time.Time) Order {
	switch {
	case !s.inSteppedJob(t):
		return Order{}
	case s.waiting != nil:
		return s.Pursue(t, now)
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

// include adds what must happen before a rank's n-th receive. One beyond its last needs all that the rank did.
func (s *Stops) include(rank int, n uint64) {
	switch h := s.window; {
	case h == nil:
	case n > h.Ranks[rank].Receives():
		s.past.Include(int32(rank), int32(len(h.Ranks[rank].Timeline)))
	default:
		s.past.IncludeReceive(rank, n)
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
			s.raise(moved, rank, s.window.ReceivesUntil(rank, untied)+1)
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

// neededStop returns the first receive at which a rank has done all that the targets need of it.
func (s *Stops) neededStop(rank int) uint64 {
	r, length := &s.window.Ranks[rank], s.past.Length[rank]
	if length == 0 {
		return 0
	}
	if last := r.Timeline[length-1]; !last.Completes() {
		return s.window.ReceivesBeforeStart(session.Ref{Rank: int32(rank), Index: last.Index()}) + 1
	}
	return r.ReceivesBefore(length-1) + 1
}

// raiseToWindow lets a rank do all that comes before the window's own marks.
func (s *Stops) raiseToWindow(moved map[int]uint64, rank int) {
	if s.window != nil {
		first, _ := s.window.OwnReceives(rank)
		s.raise(moved, rank, first)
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

// arrived is true when every target is stopped, or will never receive again.
func (s *Stops) arrived(t *ranks.Table, now time.Time) bool {
	if len(s.target) == 0 {
		return !t.RecordLeft() || t.Any(protocol.Stopped)
	}
	return len(s.lateTargets(t, now)) == 0
}

func (s *Stops) lateTargets(t *ranks.Table, now time.Time) (late []int) {
	const settling = 100 * time.Millisecond
	for number, n := range s.target {
		rank := &t.Ranks[number]
		// Another target may have needed it to go on. Its next stop is then no goal.
		passed := rank.Receives >= n && rank.StopAt > n
		if passed || rank.Phase == protocol.Stopped || rank.Phase >= protocol.Finalized {
			continue
		}
		// Past its record a rank has no receive to come to. It has arrived once it waits.
		if rank.RecordLeft || rank.Receives >= rank.StopAt || t.StillFor(number, now) < settling {
			late = append(late, number)
		}
	}
	return late
}
