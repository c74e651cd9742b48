package controller

import (
	"slices"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/agent"
	"unhang/session"
)

// proofState paces the search for a deadlock.
type proofState struct {
	dueAt       time.Time
	doubts      int // searches in a row that found a knot and no evidence for it
	toldNoStack bool
}

// deadlocked looks for a proof now and then. Between looks it answers as told.
func (r *Run) deadlocked(betweenLooks bool) bool {
	if time.Now().Before(r.watch.proof.dueAt) {
		return betweenLooks
	}
	return r.prove()
}

// prove finds the ranks that wait for each other by the record, and has their agents watch them.
func (r *Run) prove() bool {
	const every, mostDoublings = 250 * time.Millisecond, 3
	p := &r.watch.proof
	if !r.mayBeDeadlocked() {
		return false
	}
	asked := time.Now()
	record := r.lookForProof(agent.Look{})
	pause := max(2*every, 10*min(time.Since(asked), time.Second))
	defer func() { p.dueAt = time.Now().Add(pause) }()
	knot := diagnosis.Knot(record)
	if knot.Empty() {
		p.doubts = 0
		return false
	}
	// A job that is known to hang only has to stay as it is.
	if r.view.Phase == Hung && diagnosis.Deadlocked(record) {
		return true
	}
	watched := r.lookForProof(agent.Look{Watch: knot})
	if diagnosis.Deadlocked(watched) {
		return true
	}
	pause = max(pause, every<<min(p.doubts, mostDoublings))
	p.doubts++
	if p.doubts > mostDoublings && !p.toldNoStack && lacksStacks(watched.Moment) {
		p.toldNoStack = true
		r.notify("the record shows a deadlock, but a proof needs the ranks' stacks, which cannot be read; " +
			"the job runs on (--timeout would end it, and `unhang doctor` says what is missing)")
	}
	return false
}

// mayBeDeadlocked is true while some rank stands still in a call, and nothing else explains that.
func (r *Run) mayBeDeadlocked() bool {
	const standstill = 2 * time.Second
	w := &r.watch
	heldUp := w.suspension.active() || time.Now().Before(w.recoveredAt)
	if r.anyStopped() || r.agentIsLate() || heldUp && r.view.Phase != Hung {
		return false
	}
	for i, rank := range r.status.Ranks {
		if rank.Phase == agent.InMPI && time.Since(w.stillSince[i]) >= standstill {
			return true
		}
	}
	return false
}

func (r *Run) lookForProof(look agent.Look) diagnosis.Input {
	look.Outcome = session.Running
	sight := r.look(look, patienceWithAgents)
	return diagnosis.Input{Moment: sight.Moment, Definitions: sight.Definitions}
}

func lacksStacks(moment *session.Moment) bool {
	return moment != nil && slices.ContainsFunc(moment.Processes, func(p session.Process) bool { return p.Doubt == session.NoStack })
}
