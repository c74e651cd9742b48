package controller

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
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
	if r.termination != nil {
		return session.Interrupted
	}
	return session.Running
}

func (r *Run) sampleOnRequest() {
	switch r.view.Phase {
	case Queued:
	case Hung:
		r.sample(session.Hung, r.manifest.Cause)
	default:
		r.sample(r.outcomeNow(), "sampled on request")
	}
}

func (r *Run) endOnRequest() {
	switch r.view.Phase {
	case Hung, Ending:
		r.ending = &ending{session.Hung, ExitHung, r.manifest.Cause}
	case Diverged:
		r.ending = &ending{session.Stopped, ExitDiverged, r.view.Divergence.String()}
	case Stopped, Stepping:
		r.ending = &ending{session.Stopped, 0, "the replay was ended while it was stopped"}
	default:
		r.ending = &ending{session.Interrupted, interruptedStatus, "the job was ended on request"}
	}
	if r.ending.outcome != session.Hung && r.view.Phase != Diverged && r.view.Phase != Queued && !r.temporary {
		r.sample(r.ending.outcome, r.ending.cause)
	}
}

// closeRecordAndKill closes the record first, so that the job's last gasps are not in it.
// With Running, the launcher has ended by itself.
func (r *Run) closeRecordAndKill(outcome session.Outcome) {
	if r.view.Phase == Ending {
		return
	}
	r.view.Phase = Ending
	if r.publish(); r.agentIsLate() {
		r.network.home.Wake()
	}
	r.looks++
	var answered bool
	if r.notes, answered = ask(patienceWithAgents, r.network.agents.End, agent.Ending{Outcome: outcome, Serial: r.looks}); !answered {
		r.warn("the agent did not close the record, so its last second may be missing")
		r.watch.homeLost = true
	}
	if outcome != session.Running {
		r.output.mute()
		hadItsChance := r.termination != nil
		r.job.kill(outcome != session.Interrupted || hadItsChance)
		ask(5*time.Second, r.network.agents.Kill, struct{}{})
	}
}

func (r *Run) finish() {
	byItself := r.ending.outcome == session.Running
	r.watch.stopActions()
	r.closeRecordAndKill(r.ending.outcome)
	ended := r.ending
	r.hearComplaints(r.network.board.Knocks(), nil)
	r.ending = ended
	status := r.job.wait()
	if byItself && r.job.wasKilled() {
		r.job.kill(true) // its ranks would spin for ever
		ask(5*time.Second, r.network.agents.Kill, struct{}{})
	}
	r.forwarding.witness.Close()
	r.network.disconnect()
	outputErr := r.output.finish()
	summary := r.summarize()
	// Of a disk that is full the user hears once.
	toldOfDisk := slices.ContainsFunc(r.notes, stoppedRecording)
	if outputErr != nil && !toldOfDisk {
		r.warn(fmt.Sprintf("the session lacks some of the job's output: %v", outputErr))
	}
	if byItself && r.termination != nil {
		r.concludeTermination(status, summary)
	} else if byItself {
		r.concludeFromExit(status, summary)
	}
	r.intruders.putBack(r.ending.outcome == session.Finished)
	r.manifest.Outcome, r.manifest.ExitStatus, r.manifest.Cause = r.ending.outcome, r.ending.status, r.ending.cause
	r.manifest.Duration, r.manifest.Divergence = time.Since(r.manifest.Started), r.view.Divergence
	if err := r.closeSession(); err != nil && !toldOfDisk {
		r.notify(fmt.Sprintf("the session could not be closed: %v", err))
	}
	if summary.outcome != session.Finished && (byItself || !r.temporary) {
		r.reviewLastMoment(byItself || r.view.Sight == nil)
	}
	r.view.Phase, r.view.Outcome, r.view.ExitStatus = Ended, r.ending.outcome, r.ending.status
	r.view.ByItself = byItself && r.termination == nil
	r.publish()
	r.awaitVisitors()
	close(r.snapshots)
	close(r.done)
}

func (r *Run) concludeFromExit(status int, summary summary) {
	r.ending = &ending{outcome: session.Finished, status: status}
	const signalled = 128
	switch {
	case r.view.Err != nil:
		r.fail(r.view.Err)
		return
	case r.job.wasKilled() && summary.jobs > 0 && launcherName.MatchString(filepath.Base(r.options.Launch[0])):
		r.ending.outcome, r.ending.cause = session.Crashed, "the launcher was killed"
	case status != 0 && (summary.outcome == session.Interrupted || summary.outcome == session.Hung):
		r.ending.outcome, r.ending.cause = summary.outcome, "the ranks were told to end (SIGTERM), as at the scheduler's time limit"
	case status != 0 && (summary.outcome == session.Crashed || status > signalled):
		r.ending.outcome = session.Crashed
	}
	if r.recording() && !r.watch.homeLost && summary.jobs == 0 && !summary.Unrecorded {
		if r.explainMissingMPI(status); r.view.Err != nil {
			return
		}
	}
	if r.view.Divergence = cmp.Or(r.view.Divergence, summary.Divergence, r.checkAllRan(summary)); r.view.Divergence != nil {
		r.ending = &ending{session.Stopped, ExitDiverged, r.view.Divergence.String()}
	}
	if refused := cmp.Or(r.status.Refused, summary.Refused); refused != "" {
		r.refuseOverwrite(refused)
	} else if replay := r.options.Replay; replay != nil && !r.options.Flips() && r.ending.outcome == session.Finished {
		if fate := r.steps.job.Outcome(); fate == session.Hung || fate == session.Crashed {
			r.notify(fmt.Sprintf("the replay repeated every recorded call and then finished, whereas the recorded job %s: the cause lies outside the order of messages, or has been fixed", fate))
		}
	}
}
