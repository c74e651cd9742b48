package controller

import (
	"cmp"
	"fmt"
	"time"

	"unhang/controller/agent"
	"unhang/session"
)

// ending is why unhang ends the job.
type ending struct {
	outcome session.Outcome
	status  int
	cause   string
}

// outcomeNow is what the session would say if the job were ended at this moment.
func (r *Run) outcomeNow() session.Outcome {
	switch r.view.Phase {
	case Hung:
		return session.Hung
	case Stopped, Stepping, Diverged:
		return session.Stopped
	}
	return session.Running
}

func (r *Run) endOnRequest() {
	const interruptedStatus = 130
	switch r.view.Phase {
	case Hung, Ending:
		r.ending = &ending{session.Hung, ExitHung, r.view.Sight.Cause}
	case Diverged:
		r.ending = &ending{session.Stopped, ExitDiverged, r.view.Divergence.String()}
	case Stopped, Stepping:
		r.ending = &ending{session.Stopped, 0, "the replay was ended while it was stopped"}
	default:
		r.ending = &ending{session.Interrupted, interruptedStatus, "the job was ended on request"}
	}
	if r.ending.outcome != session.Hung && r.view.Phase != Diverged && !r.temporary {
		r.sample(r.ending.outcome, r.ending.cause)
	}
}

// closeRecordAndKill closes the record first, so that the job's last gasps are not in it.
// With Running, the launcher has ended by itself.
func (r *Run) closeRecordAndKill(outcome session.Outcome) {
	if r.summary != nil {
		return
	}
	r.view.Phase, r.summary = Ending, &agent.Summary{}
	r.publish()
	if r.agentIsLate() {
		r.agent.wake()
	}
	if err := r.agent.call("End", agent.Ending{Outcome: outcome}, r.summary); err != nil && !r.watch.agentLost {
		r.warn(fmt.Sprintf("the agent did not close the record (%v), so its last second may be missing", err))
		r.watch.agentLost = true
	}
	if outcome != session.Running {
		r.output.mute()
		r.job.kill(outcome != session.Interrupted)
	}
}

func (r *Run) finish() {
	byItself := r.ending.outcome == session.Running
	r.watch.stopActions()
	r.closeRecordAndKill(r.ending.outcome)
	r.agent.close()
	summary := *r.summary
	status := r.job.wait()
	if err := r.output.finish(); err != nil {
		r.warn(fmt.Sprintf("the session lacks some of the job's output: %v", err))
	}
	r.passOn(summary.Notices)
	r.manifest.Warnings = append(r.manifest.Warnings, summary.Warnings...)
	if byItself {
		r.concludeFromExit(status, summary)
	}
	r.intruders.putBack(r.ending.outcome == session.Finished)
	r.manifest.Outcome, r.manifest.ExitStatus, r.manifest.Cause = r.ending.outcome, r.ending.status, r.ending.cause
	r.manifest.Duration, r.manifest.Divergence = time.Since(r.manifest.Started), r.view.Divergence
	if err := r.dir.WriteManifest(r.manifest); err != nil {
		r.notify(fmt.Sprintf("the session could not be closed: %v", err))
	}
	if summary.Crashed && byItself {
		r.showCrash()
	}
	r.view.Phase, r.view.Outcome, r.view.ExitStatus = Ended, r.ending.outcome, r.ending.status
	r.publish()
	close(r.snapshots)
	close(r.done)
}

func (r *Run) concludeFromExit(status int, summary agent.Summary) {
	r.ending = &ending{outcome: session.Finished, status: status}
	const signalled = 128
	if status != 0 && (summary.Crashed || status > signalled) {
		r.ending.outcome = session.Crashed
	}
	if r.agent != nil && !r.watch.agentLost && summary.Jobs == 0 && !summary.Unrecorded {
		if r.explainMissingMPI(status); r.view.Err != nil {
			return
		}
	}
	if r.view.Divergence = cmp.Or(r.view.Divergence, summary.Divergence); r.view.Divergence != nil {
		r.ending = &ending{session.Stopped, ExitDiverged, r.view.Divergence.String()}
	}
	if refused := cmp.Or(r.status.Refused, summary.Refused); refused != "" {
		r.refuseOverwrite(refused)
	} else if replay := r.options.Replay; replay != nil && !r.options.Flips() && r.ending.outcome == session.Finished {
		if fate := replay.Session.Outcome; fate == session.Hung || fate == session.Crashed {
			r.notify(fmt.Sprintf("the replay repeated every recorded call and then finished, whereas the recorded job %s: the cause lies outside the order of messages, or has been fixed", fate))
		}
	}
}
