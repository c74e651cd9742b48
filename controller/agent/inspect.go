package agent

import (
	"context"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/process"
	"unhang/internal/record"
	"unhang/session"
	"unhang/stat"
)

// inspect runs outside the loop, which keeps draining while stacks are read.
func (a *agent) inspect(request protocol.Inspection) (digest Digest) {
	var j *job
	a.do(func() {
		a.inspections = max(a.inspections, request.Serial)
		if at := slices.IndexFunc(a.jobs, func(j *job) bool { return j.number == request.Job }); at >= 0 {
			j = a.jobs[at]
		}
	})
	if j == nil {
		return digest
	}
	if request.Death {
		j.sampleDeath(request.Outcome)
		return digest
	}
	if !request.Watch.Empty() {
		j.gatherEvidence(request.Watch)
	}
	part := j.inspect(request)
	a.do(func() { digest = j.digest(part) })
	return digest
}

func (j *job) inspect(request protocol.Inspection) (part record.Part) {
	a := j.agent
	var targets []stat.Target
	a.do(func() {
		a.serveRanks()
		for _, r := range j.living() {
			targets = append(targets, stat.Target{Rank: r.number, PID: r.process.PID})
		}
	})
	awaited := map[int]session.Awaited{}
	if request.Rounds > 0 && !request.Death {
		for _, target := range targets {
			awaited[target.Rank] = session.Awaited(process.Process{PID: target.PID}.Blocked())
		}
	}
	storeGuards := j.findGuards(request)
	lastRound := a.sample
	if request.Variables {
		lastRound = func(ctx context.Context, targets []stat.Target) []stat.Sample {
			return a.readVariables(ctx, limitForVariables(request.Outcome), targets)
		}
	}
	samples := SampleInRounds(a.sample, lastRound, targets, request.Rounds)
	a.sites.settle()
	storeGuards()
	a.do(func() {
		if a.serveRanks(); j.closed {
			part = j.kept
			return
		}
		for number, object := range awaited {
			j.ranks[number].seen.Awaited = object
		}
		part = j.part(request.Outcome)
		if part.Final = request.Death; request.Rounds > 0 {
			j.keep(&part, samples, request.Variables)
		}
	})
	return part
}

// SampleInRounds samples processes several times, to tell those that are stuck from those that move.
// The last round has a function of its own, which may read more.
func SampleInRounds(sample, last func(context.Context, []stat.Target) []stat.Sample, targets []stat.Target, rounds int) (samples [][]stat.Sample) {
	const between, limit = 50 * time.Millisecond, time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for round := range rounds {
		if round > 0 {
			time.Sleep(between)
		}
		if round == rounds-1 {
			sample = last
		}
		samples = append(samples, sample(ctx, targets))
	}
	return samples
}

func (j *job) part(outcome session.Outcome) record.Part {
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
	part := record.Part{Time: j.agent.clock.now(), Outcome: outcome, Look: j.agent.inspections, State: j.tracker.State()}
	for i, number := range part.State.Numbers {
		r := j.ranks[number]
		r.seen.Doubt = r.doubt(&part.State.Ranks[i])
		r.seen.IdleThreads = r.idleThreads(&part.State.Ranks[i])
		part.Processes = append(part.Processes, r.seen)
	}
	return part
}

// keep gives a part its stacks, and stores it.
func (j *job) keep(part *record.Part, samples [][]stat.Sample, withVariables bool) {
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
	part.Samples = stat.Pack(samples, j.inDetail())
	if withVariables {
		part.Variables = tableOf(samples[len(samples)-1], j.inDetail())
	}
	j.kept, j.keptAtProgress = *part, j.agent.progress
	j.storePart(*part)
}

// storePart leaves the encoding to the next sync, since the controller waits for the same part.
func (j *job) storePart(part record.Part) {
	j.storeModels(true)
	j.storeSummary(true)
	j.unstoredPart = &part
}
