package controller

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"unhang/controller/protocol"
	"unhang/session"
)

// termination is the time after a SIGTERM. The job ends in its own time then, since it may be saving itself.
type termination struct {
	outcome    session.Outcome     // Interrupted, or Hung if it hung before
	diagnosis  *protocol.Diagnosis // shown only if the job does not end well
	reachedAll bool                // the sender has signalled every process itself
	// orphansEnded is set once a script has died and left its processes behind.
	orphansEnded <-chan struct{}
}

// terminate samples the job before it gets SIGTERM. It runs beside the loop.
func (r *Run) terminate(reachedAll bool) (passOn bool) {
	if r.options.Replay != nil {
		r.Do(protocol.End{}) // its ranks may stand at a stop, and a checkpoint would leave the record
		return false
	}
	// A scheduler's SIGKILL follows soon, and that time belongs to the job.
	const longestDelay = 3 * time.Second
	sampled := make(chan struct{})
	r.loop.post(func() { r.beginTermination(reachedAll, sampled) })
	select {
	case <-sampled:
	case <-r.Done():
	case <-time.After(longestDelay):
	}
	return true
}

func (r *Run) beginTermination(reachedAll bool, sampled chan<- struct{}) {
	if r.state.closing != nil {
		r.endOnRequest()
		return
	}
	r.actions.stop()
	t := &termination{outcome: session.Interrupted, reachedAll: reachedAll}
	r.state.termination = t
	r.loop.whenIdle(func() { r.sampleTermination(t) })
	r.loop.whenIdle(func() {
		r.record.notify("SIGTERM goes on to the job, which may take its time; a second signal ends it")
		close(sampled)
	})
}

func (r *Run) sampleTermination(t *termination) {
	cause := "the job was told to end (SIGTERM)"
	if r.state.hung {
		t.outcome = session.Hung
		cause = r.record.manifest.Cause
	}
	r.record.noteOutcome(t.outcome, cause)
	betweenJobs := r.ranks.Job != 0 && !r.ranks.Open
	worthSampling := r.stage() != protocol.Queued && !betweenJobs
	request := r.sampleRequest(t.outcome, cause)
	r.loop.start(func(ctx context.Context) func() {
		if t.reachedAll {
			r.network.Terminated()
		}
		var taken sampled
		if worthSampling {
			taken = r.sampler.take(ctx, request)
		}
		return func() {
			t.diagnosis = taken.diagnosis
			r.show(sampled{notice: taken.notice})
		}
	})
}

// noteExit follows the end of the launched process, and after SIGTERM that of what it has left behind.
func (r *Run) noteExit() {
	byItself := ending{outcome: session.Running}
	r.job.Wait()
	t := r.state.termination
	switch {
	case !r.job.DiedOf(syscall.SIGTERM), t != nil && t.orphansEnded != nil:
		r.end(byItself)
	case t != nil:
		t.orphansEnded = r.job.TerminateOrphans(t.reachedAll)
	default:
		// A scheduler may have signalled the script just before unhang.
		r.loop.start(func(context.Context) func() {
			time.Sleep(300 * time.Millisecond)
			return func() {
				if r.state.termination == nil {
					r.end(byItself)
				}
			}
		})
	}
}

// concludeTermination is for a job that has ended by itself after SIGTERM.
func (r *Run) concludeTermination(status int, summary summary) ending {
	t := r.state.termination
	// Without a record, only the status tells whether it ended well.
	if summary.jobs == 0 && status != 0 {
		r.show(sampled{diagnosis: t.diagnosis})
	}
	recovered := summary.jobs > 0 && summary.outcome == session.Finished
	if t.outcome == session.Hung && !recovered {
		return r.state.endingAt(protocol.Hung, r.record.manifest.Cause)
	}
	cause := fmt.Sprintf("the job was told to end (SIGTERM), and its launch line ended with status %d", status)
	return ending{outcome: session.Interrupted, status: protocol.ExitInterrupted, cause: cause}
}
