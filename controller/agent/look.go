package agent

import (
	"context"
	"slices"
	"time"

	"unhang/internal/mpi"
	"unhang/internal/process"
	"unhang/session"
	"unhang/stat"
)

// look runs outside the loop, which keeps draining while stacks are read.
func (a *agent) look(look Look) (digest Digest) {
	var j *job
	a.do(func() {
		a.looks = max(a.looks, look.Serial)
		if at := slices.IndexFunc(a.jobs, func(j *job) bool { return j.number == look.Job }); at >= 0 {
			j = a.jobs[at]
		}
	})
	if j == nil {
		return digest
	}
	if look.Death {
		j.sampleDeath(look.Outcome)
		return digest
	}
	part := j.look(look)
	a.do(func() { digest = j.digest(part) })
	return digest
}

func (j *job) look(look Look) (part session.Part) {
	a := j.agent
	var targets []stat.Target
	a.do(func() {
		a.serveRanks()
		for _, r := range j.living() {
			targets = append(targets, stat.Target{Rank: r.number, PID: r.process.PID})
		}
	})
	samples := SampleRounds(a.sample, targets, look.Rounds)
	a.sites.settle()
	a.do(func() {
		if a.serveRanks(); j.closed {
			part = j.kept
			return
		}
		part = j.part(look.Outcome)
		if part.Final = look.Death; look.Rounds > 0 {
			j.keep(&part, samples)
		}
	})
	return part
}

// SampleRounds samples processes several times, to tell those that are stuck from those that move.
func SampleRounds(sample func(context.Context, []stat.Target) []stat.Sample, targets []stat.Target, rounds int) (samples [][]stat.Sample) {
	const between, limit = 50 * time.Millisecond, time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for round := range rounds {
		if round > 0 {
			time.Sleep(between)
		}
		samples = append(samples, sample(ctx, targets))
	}
	return samples
}

func (j *job) part(outcome session.Outcome) session.Part {
	for _, r := range j.living() {
		r.describeProcess()
		// The C library starts threads of its own, for timers, that the shim does not see until they call MPI.
		if !r.seen.ManyThreads {
			continue
		}
		if now, found := process.Find(r.process.PID); found {
			r.seen.Threads = max(r.seen.Threads, now.Threads-int(r.shared.ForeignThreads.Load()))
		}
	}
	part := session.Part{Time: j.agent.clock.now(), Outcome: outcome, Look: j.agent.looks, State: j.tracker.State()}
	for _, number := range part.State.Numbers {
		part.Processes = append(part.Processes, j.ranks[number].seen)
	}
	return part
}

// keep gives a part its stacks, and stores it.
func (j *job) keep(part *session.Part, samples [][]stat.Sample) {
	// The stack of a rank that has died since is still the one of interest.
	for _, earlier := range j.lastStacks {
		for i := range samples {
			if j.ranks[earlier.Rank].seen.Gone {
				samples[i] = append(slices.DeleteFunc(samples[i], func(s stat.Sample) bool { return s.Rank == earlier.Rank }), earlier)
			}
		}
	}
	if part.Final {
		j.lastStacks = samples[0]
	}
	part.Samples = stat.Pack(samples, j.info.Ranks <= mostInDetail)
	j.kept, j.keptAtProgress = *part, j.agent.progress
	j.storePart(*part)
}

// storePart leaves the encoding to the next sync, since the controller waits for the same part.
func (j *job) storePart(part session.Part) {
	j.storeModels(true)
	j.unstoredPart = &part
}

// sampleBeforeDeath samples the whole job when its first rank dies, since the launcher then kills the others.
func (j *job) sampleBeforeDeath(r *rank) {
	const patienceWithOtherHosts = 4 * time.Second
	a := j.agent
	if j.dying = append(j.dying, r); j.mourned {
		j.releaseDying()
		return
	}
	if len(j.dying) > 1 {
		return
	}
	r.describeProcess()
	outcome, spansHosts := session.Crashed, len(j.ranks) < j.info.Ranks && a.linked.Load()
	if r.seen.Terminated {
		outcome = session.Interrupted
	}
	if spansHosts {
		j.dyingOf = outcome
		a.announce()
	}
	go func() {
		if j.sampleDeath(outcome); spansHosts {
			time.Sleep(patienceWithOtherHosts)
		}
		a.do(j.releaseDying)
	}()
}

// sampleDeath returns once the sample is in the session: a scheduler kills the agent with the ranks.
func (j *job) sampleDeath(outcome session.Outcome) {
	a := j.agent
	j.deathSample.Do(func() {
		a.await(time.Second, func() bool { return !slices.ContainsFunc(a.ranks, j.expects) })
		a.do(func() {
			// A hang that the time limit ends is still a hang.
			if a.busy++; outcome == session.Interrupted && j.kept.Outcome == session.Hung && j.keptAtProgress == a.progress {
				outcome = session.Hung
			}
		})
		j.look(Look{Rounds: 1, Outcome: outcome, Death: true})
		a.do(func() {
			j.flush()
			if a.busy--; outcome == session.Interrupted && anyDied(j.kept, false) {
				j.kept.Outcome = session.Crashed // the launcher ends the others because of that
				j.storePart(j.kept)
			}
			j.outcome, a.notesChanged = j.kept.Outcome, true
		})
		a.sync()
	})
}

// expects is true for a process that is on its way into the job. In a crash right after MPI_Init, some have not left that call yet.
func (j *job) expects(r *rank) bool {
	return r.job == nil && r.library != "" && r.launch.key == j.info.Launch && j.ranks[r.launch.rank] == nil && len(j.ranks) < j.info.Ranks
}

func (j *job) releaseDying() {
	j.mourned, j.dyingOf = j.mourned || j.kept.Final, ""
	for _, r := range j.dying {
		if !r.removed {
			r.shared.Sampled.Store(1)
		}
	}
}

// lastPart is what there is to say once the ranks have ended, or are about to. With Running, the outcome follows from how they did.
func (j *job) lastPart(outcome session.Outcome) session.Part {
	part := j.part(outcome)
	part.Final, part.Look, part.Samples = true, part.Look+1, j.kept.Samples
	if outcome != session.Running {
		return part
	}
	if part.Outcome = session.Finished; anyDied(part, true) {
		part.Outcome = session.Crashed
	}
	// Nothing is learned from how the launcher killed the rest.
	if j.kept.Final && part.Outcome != session.Finished {
		part.Outcome, part.Time, part.Processes = j.kept.Outcome, j.kept.Time, slices.Clone(part.Processes)
		for i, number := range j.kept.State.Numbers {
			part.Processes[slices.Index(part.State.Numbers, number)] = j.kept.Processes[i]
		}
	}
	return part
}

// anyDied looks for a rank that ended without finalizing. Unless atEnd, those that live on or were told to end do not count.
func anyDied(part session.Part, atEnd bool) bool {
	for i, p := range part.Processes {
		state := &part.State.Ranks[i]
		// When one rank returns an error, the launcher kills those that are still finalizing.
		finalizing := len(state.Recent) > 0 && state.Recent[len(state.Recent)-1].Call.Kind() == mpi.End
		ended := atEnd || (p.Gone || p.Exited) && !p.Terminated
		if p.Signal != 0 || p.Aborted || atEnd && p.Terminated || ended && p.Recorded && !state.Finalized && !finalizing {
			return true
		}
	}
	return false
}

// close ends the job's record.
func (j *job) close(outcome session.Outcome) {
	if j.closed {
		return
	}
	j.kept = j.lastPart(outcome)
	if outcome == session.Running {
		j.checkRecordWasFinished(j.kept)
	}
	j.flush()
	j.storePart(j.kept)
	j.closed, j.outcome, j.agent.notesChanged = true, j.kept.Outcome, true
	j.turnstileMemory.Close()
	j.turnstiles = nil
	go j.agent.sync()
	j.agent.announce()
}
