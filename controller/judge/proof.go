package judge

import (
	"time"

	"unhang/controller/protocol"
)

// Proof is the result of a search for a deadlock.
type Proof struct {
	// Knot is true if, by the record, some ranks wait only for each other. Deadlocked is true if they were also seen to.
	Knot, Deadlocked bool
	// NoStacks is true if some of them could not be seen at all.
	NoStacks bool
	// Cost is how long the agents took to give the record's state.
	Cost time.Duration
}

// proofSearch paces the searches, so that they cost a job that only waits next to nothing.
type proofSearch struct {
	beganAt, dueAt time.Time
	doubts         int // searches in a row that found a knot, and no evidence for it
	toldNoStacks   bool
}

// isDue waits longer where no rank has moved since the last search. The answer can then change only
// by what the record does not show, such as the end of a thread.
func (p *proofSearch) isDue(f Facts) bool {
	const unmovedPause = 2500 * time.Millisecond
	mayDiffer := p.doubts > 0 || f.Ranks.MovedAt.After(p.beganAt)
	if mayDiffer {
		return !f.Now.Before(p.dueAt)
	}
	return !f.Now.Before(p.dueAt.Add(unmovedPause))
}

func (p *proofSearch) begin(now time.Time) Decision {
	p.beganAt = now
	return Decision{Action: Prove}
}

// SuspectsDeadlock is true while some rank stands still in a call, and nothing else explains that.
func (j *Judge) SuspectsDeadlock(f Facts) bool {
	const standstill = 2 * time.Second
	heldUp := j.silence.suspension.active() || j.silence.outage.lingers(f.Now)
	if anyStopped(f) || f.AgentsAreLate() || heldUp && !j.Hung() {
		return false
	}
	for number, rank := range f.Ranks.Ranks {
		if rank.Phase == protocol.InMPI && f.Ranks.StillFor(number, f.Now) >= standstill {
			return true
		}
	}
	return false
}

// Proved takes the result of Prove.
func (j *Judge) Proved(proof Proof, now time.Time) Decision {
	const leastPause, mostDoublings = 500 * time.Millisecond, 2
	p := &j.proof
	pause := max(leastPause, 10*min(proof.Cost, time.Second))
	if proof.Knot && !proof.Deadlocked {
		pause = max(pause, leastPause<<min(p.doubts, mostDoublings))
		p.doubts++
	} else {
		p.doubts = 0
	}
	p.dueAt = now.Add(pause)
	switch {
	case j.Hung() && !proof.Deadlocked:
		return j.recover()
	case j.Hung():
	case proof.Deadlocked:
		j.state = hungByProof
		return Decision{Action: Hang, Cause: "the job is deadlocked", Proven: true}
	case proof.NoStacks && p.doubts > mostDoublings && !p.toldNoStacks:
		p.toldNoStacks = true
		return Decision{Action: Warn, Cause: "the record shows a deadlock, but a proof needs the ranks' stacks, which cannot be read; " +
			"the job runs on (--timeout would end it, and `unhang doctor` says what is missing)"}
	}
	return Decision{}
}
