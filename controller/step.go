package controller

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/controller/agent"
	"unhang/internal/rankset"
	"unhang/session"
)

// stepState is a replay's stops.
type stepState struct {
	job     *session.Job // the recorded one that is stepped in
	jobs    int          // to be replayed
	guarded bool
	// contested is that of a flip that the user has named.
	contested error
	// stopAt is where each rank is to stop; nil while the replay runs without stops.
	stopAt    []uint64
	history   *session.History // nil until loaded, and for a record without a journal
	loaded    bool
	past      *session.Past // all that the targets so far need
	waiting   Position      // asked for before the job or the history was there
	suspended bool          // the ranks that spin have been
	unheld    bool
	movedAt   time.Time // when the stops last moved
	arrivedAt time.Time
	excusedAt time.Time // when standing still last had a reason
}

// LastReceives returns each rank's last receive.
func LastReceives(h *session.History) Position {
	position := Position{}
	for rank := range h.Ranks {
		if last := h.Ranks[rank].Receives(); last > 0 {
			position[rank] = last
		}
	}
	return position
}

// StoredLastReceives is LastReceives for a job whose history is not at hand.
func StoredLastReceives(job *session.Job) (Position, error) {
	moment, err := job.Moment()
	if err != nil {
		return nil, err
	}
	position := Position{}
	for rank, state := range moment.State.Ranks {
		if state.Receives > 0 {
			position[rank] = state.Receives
		}
	}
	return position, nil
}

func (r *Run) loadHistory() {
	history, err := r.steps.job.History()
	r.enqueue(func() {
		r.steps.loaded = true
		if err == nil {
			r.steps.history, r.steps.past = history, history.NewPast()
		} else if !errors.Is(err, session.ErrNoJournal) {
			r.notify(fmt.Sprintf("stepping goes on without the journal: %v", err))
		}
	})
}

// inSteppedJob is true once all ranks of that job have reported.
func (r *Run) inSteppedJob() bool {
	return r.status.Replaying == r.steps.job.Number && !slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.PID == 0 })
}

func (r *Run) steerable() bool {
	return r.options.Replay != nil && r.view.Phase < Diverged && r.view.Phase != Hung
}

// followReplay runs after each status.
func (r *Run) followReplay() {
	s := &r.steps
	switch {
	case r.status.Refused != "":
		r.refuseOverwrite(r.status.Refused)
	case r.status.Unrecorded && r.status.Job == 0:
		why, _ := ask(patienceWithAgents, r.network.agents.WhyUnrecorded, struct{}{})
		r.fail(fmt.Errorf("the job cannot be replayed, because %s", cmp.Or(why, "unhang cannot follow its MPI calls")))
	case r.status.Divergence != nil:
		r.diverge(r.status.Divergence)
	case !r.steerable() || !r.inSteppedJob():
	case s.waiting != nil:
		r.runTo(s.waiting)
	case r.view.Phase == Stepping && r.arrived():
		r.rest()
	case r.view.Phase == Stepping:
		r.unblockTargets()
	case r.view.Phase == Stopped:
		r.suspendSpinners()
	case r.view.Phase == Running && s.stopAt != nil && (r.anyStopped() || time.Since(r.watch.activeAt) > time.Second && r.recordLeft()):
		r.rest()
	}
}

func (r *Run) rest() {
	s := &r.steps
	if r.options.Batch {
		// The stacks should show every rank where it comes to rest.
		const settling, longest = 200 * time.Millisecond, 2 * time.Second
		if s.arrivedAt.IsZero() {
			s.arrivedAt = time.Now()
		}
		if time.Since(r.watch.activeAt) < settling && time.Since(s.arrivedAt) < longest {
			return
		}
		r.arriveInBatch("the replay has stopped " + describePosition(r.options.Replay.Until))
		return
	}
	r.view.Phase, r.view.Target = Stopped, nil
	r.steer(agent.Steering{})
}

// suspendSpinners keeps a replay at rest from using the cores: MPI spins while it waits for a stopped rank.
func (r *Run) suspendSpinners() {
	const settling = 500 * time.Millisecond
	if r.steps.suspended || !r.anyStopped() || min(time.Since(r.watch.activeAt), time.Since(r.steps.movedAt)) < settling {
		return
	}
	var spinners []int
	for rank, status := range r.status.Ranks {
		if status.Phase == agent.Computing {
			return // it may yet let another come to its stop
		}
		if status.Phase.Waits() {
			spinners = append(spinners, rank)
		}
	}
	r.steer(agent.Steering{Suspend: rankset.Of(spinners...)})
	r.steps.suspended = true
}

func describePosition(position Position) string {
	if len(position) != 1 {
		return "at the end of the record, at each rank's last receive"
	}
	rank := slices.Collect(maps.Keys(position))[0]
	return fmt.Sprintf("at receive %d of rank %d", position[rank], rank)
}

func (r *Run) steer(steering agent.Steering) {
	r.steps.movedAt, r.steps.suspended, r.stale = time.Now(), false, true
	ask(patienceWithAgents, r.network.agents.Steer, steering)
}

func (r *Run) runTo(position Position) {
	s := &r.steps
	if !r.steerable() {
		return
	}
	r.view.Phase, r.view.Target = Stepping, maps.Clone(position)
	if s.waiting = position; !s.loaded || !r.inSteppedJob() {
		return
	}
	s.waiting = nil
	moved := map[int]uint64{}
	if s.stopAt == nil {
		r.stopAtNextReceives()
	}
	for rank, n := range position {
		if rank < 0 || rank >= len(s.stopAt) {
			delete(r.view.Target, rank)
			continue
		}
		s.raise(moved, rank, n)
		if h := s.history; h != nil && n > h.Ranks[rank].Receives() {
			s.past.Include(int32(rank), int32(len(h.Ranks[rank].Timeline)))
		} else if h != nil {
			s.past.IncludeReceive(rank, n)
		}
	}
	s.raiseToPast(moved)
	r.steer(agent.Steering{StopAt: moved, Hurry: true})
}

func (s *stepState) raise(moved map[int]uint64, rank int, n uint64) {
	if n > s.stopAt[rank] {
		s.stopAt[rank], moved[rank] = n, n
	}
}

// raiseToPast lets each rank get as far as the targets need it.
func (s *stepState) raiseToPast(moved map[int]uint64) {
	if s.past == nil || !slices.ContainsFunc(s.past.Length, func(length int32) bool { return length > 0 }) {
		return
	}
	for rank, length := range s.past.Length {
		s.raise(moved, rank, s.history.Ranks[rank].ReceivesBefore(length-1)+1)
	}
}

func (r *Run) stopAtNextReceives() {
	s := &r.steps
	s.suspended = false
	// A rank that is moving may be past any number that this side knows.
	stops, _ := ask(patienceWithAgents, r.network.agents.Pause, struct{}{})
	s.stopAt = make([]uint64, s.job.Ranks)
	for rank := range s.stopAt {
		s.stopAt[rank] = stops[rank]
	}
	if s.history != nil {
		s.past = s.history.NewPast()
	}
	r.stale = true
}

func (r *Run) resume() {
	if !r.steerable() {
		return
	}
	r.steps.stopAt, r.steps.waiting = nil, nil
	r.view.Phase, r.view.Target = Running, nil
	r.steer(agent.Steering{Release: true})
}

func (r *Run) pause() {
	if !r.steerable() {
		return
	}
	r.steps.waiting = nil
	r.view.Phase, r.view.Target = Running, nil
	if r.inSteppedJob() {
		r.stopAtNextReceives()
		r.view.Phase = Stopped
	}
}

// arrived is true when every target is stopped, or will never receive again.
func (r *Run) arrived() bool {
	if len(r.view.Target) == 0 {
		return !r.recordLeft() || r.anyStopped()
	}
	return len(r.lateTargets()) == 0
}

func (r *Run) lateTargets() (late []int) {
	for rank, n := range r.view.Target {
		status := r.status.Ranks[rank]
		// Another target may have needed it to go on. Its next stop is then no goal.
		passed := status.Receives >= n && status.StopAt > n
		if passed || status.Phase == agent.Stopped || status.Phase >= agent.Finalized {
			continue
		}
		// Past its record a rank has no receive to come to. It has arrived once it waits.
		if status.RecordLeft || status.Receives >= status.StopAt || time.Since(r.watch.stillSince[rank]) < 100*time.Millisecond {
			late = append(late, rank)
		}
	}
	return late
}
