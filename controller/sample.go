package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/agent"
	"unhang/internal/process"
	"unhang/internal/smm"
	"unhang/session"
	"unhang/stat"
)

// sampleRounds is enough to tell a rank that is stuck from one that moves.
const sampleRounds = 3

func (r *Run) sample(outcome session.Outcome, cause string) {
	var sight agent.Sight
	if !r.watch.agentLost && !r.agentIsLate() {
		_ = r.agent.call("Look", agent.Look{Rounds: sampleRounds, Outcome: outcome}, &sight) // without an answer there are still the stacks
		r.heardAt = time.Now()
	}
	if sight.Moment == nil {
		var err error
		if sight.Moment, err = r.bare.sample(r.dir, r.job.process, outcome, time.Since(r.manifest.Started)); err != nil {
			r.notify(fmt.Sprintf("the stacks could not be stored: %v", err))
		}
	}
	r.show(sight.Moment, sight.Definitions, cause)
}

func (r *Run) show(moment *session.Moment, definitions session.Definitions, cause string) {
	output, _ := r.output.tail()
	findings := diagnosis.Diagnose(diagnosis.Input{Moment: moment, Definitions: definitions, Output: output, Models: r.modelsAt(moment)})
	r.view.Sight = &Sight{Moment: moment, Definitions: definitions, Findings: findings, Cause: cause}
}

// modelsAt reads back the models that the agent stored with the sample of a hang. The diagnosis does without them.
func (r *Run) modelsAt(moment *session.Moment) (models []*smm.Model) {
	if moment.Outcome != session.Hung {
		return nil
	}
	s, err := session.Open(string(r.dir))
	if err != nil {
		return nil
	}
	defer s.Close()
	if job, err := s.Job(r.view.Job); err == nil {
		models, _ = job.StoredModels()
	}
	return models
}

// showCrash reads back the sample that the agent took as the first rank died.
func (r *Run) showCrash() {
	s, err := session.Open(string(r.dir))
	if err != nil {
		return
	}
	defer s.Close()
	job, err := s.Job(0)
	if err != nil {
		return
	}
	moment, momentErr := job.Moment()
	definitions, definitionsErr := job.Definitions()
	if momentErr == nil && definitionsErr == nil {
		r.show(moment, definitions, "the job crashed")
	}
}

// bareSampler samples processes that have no shim, and stores them as a job without a record.
type bareSampler struct {
	sampler *stat.Sampler
	writer  *session.JobWriter
}

func (b *bareSampler) sample(dir session.Dir, launcher process.Process, outcome session.Outcome, now time.Duration) (_ *session.Moment, err error) {
	if b.sampler == nil {
		b.sampler = stat.NewSampler()
	}
	ranks := process.Ranks(launcher)
	var targets []stat.Target
	info := session.JobInfo{}
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		targets, info.Ranks = append(targets, stat.Target{Rank: rank, PID: ranks[rank].PID}), rank+1
	}
	moment := &session.Moment{
		Time: now, Outcome: outcome, Samples: agent.SampleRounds(b.sampler, targets, sampleRounds),
		State: session.State{Ranks: make([]session.RankState, info.Ranks)}, Processes: make([]session.Process, info.Ranks),
	}
	for rank, p := range ranks {
		moment.Processes[rank] = session.Process{PID: p.PID, Program: p.Program()}
	}
	if b.writer == nil {
		if b.writer, err = dir.CreateJob(info); err != nil {
			return moment, err
		}
		b.writer.Close()
	}
	return moment, errors.Join(b.writer.WriteInfo(info), b.writer.WriteMoment(moment), dir.AddSources(agent.FramesOf(moment.Samples)))
}

// Attach samples a job that unhang did not start, and leaves it running. It returns the new session's directory.
func Attach(pid int, output string) (string, error) {
	launcher, found := process.Find(pid)
	if !found || !launcher.Alive() {
		return "", fmt.Errorf("there is no process %d on this host; give the id of the job's mpirun, which `pgrep -a mpirun` shows", pid)
	}
	manifest := session.Manifest{
		Launch: launcher.Arguments(), Directory: launcher.Directory(), Started: time.Now(), Outcome: session.Stopped,
		Cause: "sampled by `unhang attach`; the job was left running", Owner: session.ThisProcess(),
	}
	dir, err := session.CreateListed(output, session.NewName(programOf(manifest.Launch, manifest.Directory)), manifest)
	if err == nil {
		_, err = new(bareSampler).sample(dir, launcher, session.Running, 0)
	}
	return string(dir), err
}
