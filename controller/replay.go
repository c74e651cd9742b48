package controller

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"unhang/controller/agent"
	"unhang/session"
)

// prepareReplay fills in the options that a replay takes from its record. Without a replay it returns nil.
func (r *Run) prepareReplay() (*agent.Replay, error) {
	o := &r.options
	if o.Replay == nil {
		return nil, nil
	}
	recorded := o.Replay.Session
	job, err := recorded.Job(o.Replay.Job)
	if err != nil {
		return nil, err
	}
	config := &agent.Replay{Session: recorded.Path}
	for _, each := range recorded.Jobs {
		// A launch line of the user's that names a job starts with that job.
		if each.Recorded && (len(o.Launch) == 0 || o.Replay.Job == 0 || each == job) {
			config.Jobs = append(config.Jobs, each.Number)
		}
	}
	if err := errors.Join(checkReplayable(recorded, job), checkPosition(job, o.Replay.Until)); err != nil {
		return nil, err
	}
	if o.Flips() {
		if err := r.prepareFlip(job, config); err != nil {
			return nil, err
		}
	}
	if len(o.Launch) == 0 {
		o.Launch = recorded.LaunchForReplay()
	}
	if config.Protected, err = r.prepareDirectory(); err != nil {
		return nil, err
	}
	o.Timeout, o.Checksums = cmp.Or(o.Timeout, recorded.Timeout), recorded.Checksums
	o.CallPaths, o.TraceIO = o.CallPaths || recorded.CallPaths, o.TraceIO || recorded.TraceIO
	if _, err := os.Stat(recorded.MPICC); err == nil && o.MPICC == "" && !isForeign(recorded) {
		o.MPICC = recorded.MPICC
	}
	for _, variable := range steeringVariables(recorded.Environment) {
		name, _, _ := strings.Cut(variable, "=")
		if _, set := os.LookupEnv(name); !set {
			o.Env = append([]string{variable}, o.Env...)
		}
	}
	if isEmpty(job) {
		r.notify("the record ends before the job's first call, so there is nothing to repeat, and the job runs free")
	}
	for _, warning := range job.Warnings {
		r.notify("in the record: " + warning)
	}
	r.steps.job, r.steps.jobs, r.steps.guarded, r.steps.waiting = job, len(config.Jobs), len(config.Protected) > 0, o.Replay.Until
	if o.Flips() {
		return config, nil
	}
	if o.Replay.Step || o.Replay.Until != nil {
		config.StopIn, r.steps.stopAt = job.Number, slices.Repeat([]uint64{1}, job.Ranks)
	}
	if !o.Batch || o.Replay.Until != nil {
		go r.loadHistory()
	}
	return config, nil
}

func checkReplayable(s *session.Session, job *session.Job) error {
	switch {
	case !job.Recorded:
		return errors.New("this session has only stacks and no record, so it cannot be replayed; record the job with `unhang run`, and heed its warnings")
	case !job.Missing.Empty() && (!isEmpty(job) || !outlivedItsRecord(s)):
		return fmt.Errorf("the record lacks %s, so it cannot be replayed; `unhang report` has the warnings that say why", job.Missing.Phrase())
	}
	return nil
}

// isEmpty is true for a job whose agents were killed within its first second, or whose files are gone.
func isEmpty(job *session.Job) bool { return job.Missing.Len() == job.Ranks }

func checkPosition(job *session.Job, position Position) error {
	if len(position) == 0 {
		return nil
	}
	moment, err := job.Moment()
	if err != nil {
		return err
	}
	for rank, n := range position {
		if rank < 0 || rank >= job.Ranks {
			return fmt.Errorf("there is no rank %d; the job has ranks 0 to %d", rank, job.Ranks-1)
		}
		// The last moment of a job that is still being recorded may be an old one.
		if last := moment.State.Ranks[rank].Receives; n == 0 || n > last+1 && moment.Outcome != session.Running {
			return fmt.Errorf("rank %d has no receive %d: it completed %d, numbered from 1; `unhang order --rank %d` lists them", rank, n, last, rank)
		}
	}
	return nil
}

// checkAllRan finds a replay whose launch line has ended without some of the recorded jobs or ranks.
func (r *Run) checkAllRan(ran summary) *session.Divergence {
	whole := func(expected, happened string) *session.Divergence {
		return &session.Divergence{Rank: -1, Expected: expected, Happened: happened}
	}
	switch {
	case r.options.Replay == nil:
	case ran.jobs == 0:
		return whole("an MPI job", "the launch line ended without one")
	case !ran.missing.Empty():
		return whole("all ranks", ran.missing.Phrase()+" never reported")
	case ran.jobs < r.steps.jobs:
		return whole(fmt.Sprint(r.steps.jobs, " MPI jobs"), fmt.Sprint("the launch line ended after ", ran.jobs))
	}
	return nil
}

func (r *Run) diverge(divergence *session.Divergence) {
	if r.view.Phase == Diverged {
		return
	}
	r.stopAtNextReceives()
	r.view.Phase, r.view.Target, r.view.Divergence = Diverged, nil, divergence
	if !r.options.Batch || !r.temporary {
		r.sample(session.Stopped, "the replay has diverged")
	}
	if r.options.Batch {
		r.endOnRequest()
	}
}

// Refusal is the error of a run that was stopped before it could write a protected file.
type Refusal struct{ Path string }

func (r Refusal) Error() string {
	return fmt.Sprintf("the replay tried to write %s, which may be a result of the recorded run, and was stopped; allow that with --yes", r.Path)
}

func (r *Run) refuseOverwrite(path string) { r.fail(Refusal{path}) }
