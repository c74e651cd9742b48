package controller

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"unhang/internal/process"
	"unhang/session"
)

// termination is the time after a SIGTERM. The job ends in its own time then, since it may be saving itself.
type termination struct {
	outcome       session.Outcome // Interrupted, or Hung if it hung before
	sight         *Sight          // shown only if the job does not end well
	reachedAll    bool            // the sender has signalled every process itself
	awaitsOrphans bool
}

// terminate samples the job and passes SIGTERM on. It runs beside the loop.
func (r *Run) terminate(signal arrival) {
	if r.options.Replay != nil {
		r.Do(End{}) // its ranks may stand at a stop, and a checkpoint would leave the record
		return
	}
	// A scheduler's SIGKILL follows soon, and that time belongs to the job.
	const longestDelay = 3 * time.Second
	reachedAll := r.forwarding.witness.AlsoGot(signal.number, signal.at)
	sampled := make(chan struct{})
	r.enqueue(func() {
		defer close(sampled)
		r.beginTermination(reachedAll)
	})
	select {
	case <-sampled:
	case <-r.done:
	case <-time.After(longestDelay):
	}
	if !reachedAll {
		r.job.process.Signal(syscall.SIGTERM)
	}
}

func (r *Run) beginTermination(reachedAll bool) {
	if r.view.Phase == Ending {
		r.endOnRequest()
		return
	}
	r.watch.stopActions()
	t := &termination{outcome: session.Interrupted, reachedAll: reachedAll}
	cause := "the job was told to end (SIGTERM)"
	if r.view.Phase == Hung {
		t.outcome = session.Hung
		cause = r.manifest.Cause
	}
	r.termination = t
	r.noteOutcome(r.outcomeNow(), cause)
	if reachedAll {
		ask(time.Second, r.network.agents.Terminated, struct{}{})
	}
	betweenJobs := r.status.Job != 0 && !r.status.Open
	if r.view.Phase != Queued && !betweenJobs {
		shown := r.view.Sight
		r.sample(t.outcome, cause)
		if r.view.Sight != shown {
			t.sight = r.view.Sight
		}
		r.view.Sight = shown
	}
	r.notify("SIGTERM goes on to the job, which may take its time; a second signal ends it")
}

// awaitOrphans handles a script without a trap, which dies of SIGTERM at once and leaves its mpirun running.
// What it has left gets the signal in its place. The result is closed once all of that has ended, and is nil if there is nothing to wait for.
func (r *Run) awaitOrphans() <-chan struct{} {
	r.job.wait()
	if !r.job.diedOf(syscall.SIGTERM) {
		return nil
	}
	if r.termination == nil {
		// A scheduler may have signalled the script just before unhang.
		time.Sleep(300 * time.Millisecond)
		r.runQueue()
	}
	t := r.termination
	if t == nil || t.awaitsOrphans {
		return nil
	}
	t.awaitsOrphans = true
	members := r.job.members()
	for _, p := range members {
		hasParent := slices.ContainsFunc(members, func(other process.Process) bool { return other.PID == p.Parent })
		if !hasParent && !t.reachedAll {
			p.Signal(syscall.SIGTERM)
		}
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for _, p := range members {
			p.Wait()
		}
	}()
	return ended
}

// concludeTermination is for a job that has ended by itself after SIGTERM.
func (r *Run) concludeTermination(status int, summary summary) {
	cause := fmt.Sprintf("the job was told to end (SIGTERM), and its launch line ended with status %d", status)
	r.ending = &ending{session.Interrupted, interruptedStatus, cause}
	recovered := summary.jobs > 0 && summary.outcome == session.Finished
	if r.termination.outcome == session.Hung && !recovered {
		r.ending = &ending{session.Hung, ExitHung, r.manifest.Cause}
	}
	// Without a record, only the status tells whether it ended well.
	if summary.jobs == 0 && status != 0 && r.termination.sight != nil {
		r.view.Sight = r.termination.sight
	}
}
