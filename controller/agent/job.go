package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/process"
	"unhang/internal/rankset"
	"unhang/rempi"
	"unhang/session"
	"unhang/stat"
)

// job is one launch of MPI.
type job struct {
	agent      *agent
	number     int
	key        string
	started    time.Time
	info       session.JobInfo
	infoDirty  bool
	writer     *session.JobWriter
	ranks      []*rank // nil where none has joined
	processes  []session.Process
	tracker    *journal.Tracker
	turnstiles *rempi.Memory
	record     *record // what it replays, or nil

	groups        map[uint64][]int32
	comms         map[session.CommID]*session.Comm
	sites         map[session.SiteID]session.Site
	unstoredComms []*session.Comm
	unstoredSites map[session.SiteID]bool

	kept          *session.Moment // the latest with stacks
	sampledFrames []stat.Frame
	guessed       rankset.Set // whose pending wildcards, in the latest moment, have matches that are only likely
	dying         []*rank
	deathSampled  bool
	closed        bool
	outcome       session.Outcome
}

func (a *agent) join(r *rank, number, size int, manyThreads bool) error {
	r.drain()
	j := a.jobFor(r.launch.key, number, size)
	if j == nil {
		var err error
		if j, err = a.newJob(r, size); err != nil {
			return err
		}
	}
	r.job, r.number, j.ranks[number] = j, number, r
	j.processes[number] = session.Process{PID: r.process.PID, Program: r.launch.program, Recorded: true, ManyThreads: manyThreads}
	if !slices.Contains(j.info.Programs, r.launch.program) {
		j.info.Programs, j.infoDirty = append(j.info.Programs, r.launch.program), true
		a.files.addProgram(r.launch.program)
	}
	for _, o := range r.origins {
		for _, site := range o.sites {
			j.addSite(site)
		}
	}
	for _, text := range r.earlyWarnings {
		j.warn(text)
	}
	if r.droppedAt != 0 {
		j.warn("the program read clocks over a million times before MPI_Init; replay does not repeat the first of them")
	}
	if a.replay != nil {
		a.replay.begin(r)
	}
	r.provoke()
	r.fold()
	a.announce()
	return nil
}

// jobFor finds the running job that this rank is still missing from.
func (a *agent) jobFor(key string, number, size int) *job {
	for _, j := range slices.Backward(a.jobs) {
		if !j.closed && j.key == key && j.info.Ranks == size && j.ranks[number] == nil {
			return j
		}
	}
	return nil
}

func (a *agent) newJob(first *rank, size int) (*job, error) {
	j := &job{
		agent: a, number: len(a.jobs) + 1, key: first.launch.key, started: time.Now(),
		info:  session.JobInfo{Ranks: size, Library: first.library, Recorded: true},
		ranks: make([]*rank, size), processes: make([]session.Process, size),
		groups: map[uint64][]int32{}, comms: map[session.CommID]*session.Comm{},
		sites: map[session.SiteID]session.Site{}, unstoredSites: map[session.SiteID]bool{},
	}
	j.tracker = journal.NewTracker(session.State{Ranks: make([]session.RankState, size)}, func(id session.CommID) *session.Comm { return j.comms[id] })
	memory, turnstiles, err := rempi.NewTurnstiles()
	if err != nil {
		return nil, err
	}
	j.turnstiles = memory
	a.store(func() (err error) {
		if j.writer, err = a.Session.CreateJob(j.info); err == nil {
			j.number = j.writer.Number
		}
		return err
	})
	if a.replay != nil {
		j.record = a.replay.recordFor(a, j, turnstiles)
	}
	a.jobs = append(a.jobs, j)
	return j, nil
}

func (j *job) warn(text string) {
	if !slices.Contains(j.info.Warnings, text) {
		j.info.Warnings, j.infoDirty = append(j.info.Warnings, text), true
		j.agent.notify("%s", text)
	}
}

func (j *job) addSite(id session.SiteID) {
	if _, stored := j.sites[id]; !stored {
		j.unstoredSites[id] = true
	}
}

func (j *job) missing() rankset.Set {
	var missing []int
	for number, r := range j.ranks {
		if r == nil {
			missing = append(missing, number)
		}
	}
	return rankset.Of(missing...)
}

// noteMissingRanks tells the user of ranks that have had time enough to follow the first out of MPI_Init.
func (j *job) noteMissingRanks() {
	const patience = 10 * time.Second
	if j.closed || time.Since(j.started) < patience {
		return
	}
	j.setMissing()
}

func (j *job) setMissing() {
	if missing := j.missing(); !missing.Equal(j.info.Missing) {
		j.info.Missing, j.infoDirty = missing, true
		if !missing.Empty() {
			j.warn(fmt.Sprintf("%s never reported, so this job cannot be replayed; only ranks on this host that inherit LD_PRELOAD are recorded", missing.Phrase()))
		}
	}
}

func (j *job) living() []*rank {
	return slices.DeleteFunc(slices.Clone(j.ranks), func(r *rank) bool { return r == nil || r.removed })
}

func (j *job) flush() {
	for _, r := range j.living() {
		if !j.closed {
			r.flush()
		}
	}
	j.storeDefinitions()
	j.storeModels(false)
	if j.infoDirty {
		j.infoDirty = false
		j.agent.store(func() error { return j.writer.WriteInfo(j.info) })
	}
}

func (j *job) storeDefinitions() {
	var sites []session.Site
	for id := range j.unstoredSites {
		if site, resolved := j.agent.sites.find(id); resolved {
			sites, j.sites[id] = append(sites, site), site
			delete(j.unstoredSites, id)
		}
	}
	if len(sites)+len(j.unstoredComms) > 0 {
		j.agent.store(func() error { return j.writer.AppendDefinitions(sites, j.unstoredComms) })
		j.unstoredComms = nil
	}
}

func (j *job) keepJournalWithinLimit() {
	a := j.agent
	if j.closed || j.writer == nil || a.storageFailed || !j.writer.SegmentIsFull(a.JournalLimit) {
		return
	}
	for _, r := range j.living() {
		r.finishBlock()
	}
	a.store(func() error { return j.writer.NextSegment(j.tracker.State(), a.JournalLimit) })
}

func (j *job) definitions() session.Definitions {
	j.storeDefinitions()
	return session.Definitions{Sites: maps.Clone(j.sites), Comms: maps.Clone(j.comms)}
}

func (j *job) targets() (targets []stat.Target) {
	for _, r := range j.living() {
		targets = append(targets, stat.Target{Rank: r.number, PID: r.process.PID})
	}
	return targets
}

// completeSamples adds the ranks that could not be looked at, so that a tree shows all.
func (j *job) completeSamples(rounds [][]stat.Sample) [][]stat.Sample {
	for i, round := range rounds {
		all := make([]stat.Sample, len(j.ranks))
		for number := range all {
			all[number] = stat.Sample{Rank: number, Problem: "has ended"}
			if j.ranks[number] == nil {
				all[number].Problem = "never reported; it may run on another host"
			}
		}
		for _, sample := range round {
			all[sample.Rank] = sample
		}
		rounds[i] = all
	}
	return rounds
}

func (j *job) moment(outcome session.Outcome) *session.Moment {
	for _, r := range j.living() {
		r.describeProcess()
		// The C library starts threads of its own, for timers, that the shim does not see until they call MPI.
		if now, found := process.Find(r.process.PID); found && j.processes[r.number].ManyThreads {
			j.processes[r.number].Threads = max(j.processes[r.number].Threads, now.Threads-int(r.shared.ForeignThreads.Load()))
		}
	}
	moment := &session.Moment{Time: j.agent.clock.now(), Outcome: outcome, State: j.tracker.State(), Processes: slices.Clone(j.processes)}
	j.guessed = rankset.Of(moment.State.InferMatches()...)
	return moment
}

func (j *job) keep(moment *session.Moment) {
	// The stack of a rank that has died since is still the one of interest.
	if j.kept != nil && j.deathSampled {
		for _, round := range moment.Samples {
			for number := range round {
				if j.processes[number].Gone {
					round[number] = j.kept.Samples[0][number]
				}
			}
		}
	}
	j.kept, j.sampledFrames = moment, FramesOf(moment.Samples)
	j.flush()
	j.storeModels(true)
	j.agent.store(func() error { return j.writer.WriteMoment(moment) })
}

// sampleBeforeDeath samples the whole job when its first rank dies, since the launcher then kills the others.
func (j *job) sampleBeforeDeath(r *rank) {
	if j.deathSampled {
		r.shared.Sampled.Store(1)
		return
	}
	a := j.agent
	if j.dying = append(j.dying, r); len(j.dying) > 1 {
		return
	}
	a.busy++
	go func() {
		a.look(j, Look{Rounds: 1, Outcome: session.Crashed})
		a.do(func() {
			a.busy--
			j.deathSampled = true
			for _, r := range j.dying {
				if !r.removed {
					r.shared.Sampled.Store(1)
				}
			}
		})
	}()
}

// close ends the job's record. With Running, the outcome follows from how the ranks ended.
func (j *job) close(outcome session.Outcome) {
	if j.closed {
		return
	}
	moment := j.moment(outcome)
	if outcome == session.Running {
		moment.Outcome = outcomeOf(moment)
		j.checkRecordWasFinished(moment)
	}
	if j.kept != nil && moment.Outcome != session.Finished {
		moment.Samples = j.kept.Samples
		// Nothing is learned from how the launcher killed the rest.
		if j.kept.Outcome == session.Crashed && outcome == session.Running {
			moment.Time, moment.Processes = j.kept.Time, j.kept.Processes
		}
	}
	if !j.guessed.Empty() && moment.Outcome != session.Finished {
		j.warn(fmt.Sprintf("%s had no chance to report which message a pending wildcard receive took; the one sent first is assumed, so a replay may differ", j.guessed.Phrase()))
	}
	if outcome == session.Running || time.Since(j.started) > time.Second {
		j.setMissing()
	}
	j.flush()
	j.storeModels(true)
	j.closed, j.outcome = true, moment.Outcome
	j.agent.store(func() error { return j.writer.WriteMoment(moment) })
	j.turnstiles.Close()
	j.agent.announce()
}

func outcomeOf(moment *session.Moment) session.Outcome {
	for number, p := range moment.Processes {
		state := &moment.State.Ranks[number]
		// When one rank returns an error, the launcher kills those that are still finalizing.
		finalizing := len(state.Recent) > 0 && state.Recent[len(state.Recent)-1].Call.Kind() == mpi.End
		if p.Signal != 0 || p.Aborted || p.Recorded && !state.Finalized && !finalizing {
			return session.Crashed
		}
	}
	return session.Finished
}
