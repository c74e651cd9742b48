package controller

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/controller/network"
	"unhang/controller/protocol"
	"unhang/controller/rerun"
	"unhang/controller/slurm"
	"unhang/controller/stepping"
)

// manyRanks is the size from which the controller spares the agents and itself what it can.
const manyRanks = 10_000

// run is the loop: it takes one event, does what follows from it, and shows the result.
func (r *Run) run() {
	const idleTick = 250 * time.Millisecond
	ticker := time.NewTicker(idleTick)
	defer ticker.Stop()
	var reports <-chan network.Report
	for r.state.ending == nil {
		if reports == nil && r.agents.report {
			reports = r.askForStatus()
		}
		var askedAt time.Time // for a status that has just come
		select {
		case report := <-reports:
			reports = nil
			askedAt = report.AskedAt
			r.takeStatus(report.Status)
			ticker.Reset(idleTick)
		case <-r.homeLost():
			r.loseHome()
		case <-r.jobEnded():
			r.noteExit()
		case <-r.loop.wake:
		case <-ticker.C:
		}
		r.runPosted()
		r.followQueue()
		if r.mayAct() && !askedAt.IsZero() {
			r.followStatus(askedAt)
		}
		r.watch()
		r.runPosted()
		r.publish()
	}
	r.finish()
}

func (r *Run) runPosted() {
	for r.state.ending == nil {
		f := r.loop.next()
		if f == nil {
			return
		}
		f()
	}
}

// mayAct is true while nothing that was begun earlier is still under way.
func (r *Run) mayAct() bool { return r.loop.idle() && r.state.ending == nil && r.state.closing == nil }

// jobEnded waits for the task, whose result may say more than the exit status.
// After an action has killed the job, the actions after it still run.
func (r *Run) jobEnded() <-chan struct{} {
	if !r.mayAct() {
		return nil
	}
	if t := r.state.termination; t != nil && t.orphansEnded != nil {
		return t.orphansEnded
	}
	return r.job.Exited()
}

// followStatus does what a status demands.
func (r *Run) followStatus(askedAt time.Time) {
	switch {
	case r.ranks.Refused != "":
		r.fail(rerun.Refusal{Path: r.ranks.Refused})
	case r.replay != nil:
		r.followReplay(askedAt)
	}
}

// followQueue shows a job that waits for its scheduler as such.
func (r *Run) followQueue() {
	if r.ranks.Job != 0 {
		return
	}
	output, _ := r.output.Tail()
	id := slurm.QueuedJob(output)
	if id != "" && !r.state.queued {
		r.record.notify(fmt.Sprintf("job %s waits in the queue, which is no hang", id))
	}
	r.state.queued = id != ""
}

func (r *Run) obey(command protocol.Command) {
	if command == (protocol.Sample{}) {
		r.sampleOnRequest()
	} else if r.steerable() {
		r.step(command)
	}
}

func describeCommand(command protocol.Command) string {
	return fmt.Sprintf("%T%.200v", command, command)
}

func (r *Run) stage() protocol.Stage {
	mode := stepping.Runs
	if r.replay != nil {
		mode = r.replay.stops.Mode()
	}
	return r.state.stage(r.ranks.Job != 0, mode)
}

func (r *Run) snapshot() *protocol.Snapshot {
	view := r.view
	view.Stage = r.stage()
	view.Session = string(r.record.dir)
	view.Launch = r.options.Launch
	view.Started = r.record.manifest.Started
	view.Elapsed = time.Since(view.Started)
	view.Notices = slices.Clip(r.record.notices)
	view.Job, view.Ranks, view.Replaying = r.ranks.Job, r.ranks.Ranks, r.ranks.Replaying
	view.Verdict = r.judge.Verdict()
	if r.survey != nil { // the first snapshot comes before the launch
		view.Lingering = r.survey.Lingering()
	}
	view.Divergence = r.state.divergence
	view.Output, view.OutputLines = r.output.Tail()
	if view.Stage == protocol.Stepping {
		view.Target = maps.Clone(r.replay.stops.Target())
	}
	return &view
}

func (r *Run) publish() {
	snapshot := r.snapshot()
	if snapshot.Stage != r.view.Stage {
		r.view.Stage = snapshot.Stage
		r.record.log.Info("stage", "stage", snapshot.Stage, "job", snapshot.Job, "ranks", len(snapshot.Ranks))
	}
	r.visitors.Feed.Publish(snapshot)
}
