package agent

import (
	"cmp"
	"maps"
	"slices"
	"syscall"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/record"
	"unhang/session"
)

// Status returns what the ranks are doing.
func (t *Tree) Status(request protocol.StatusRequest, status *protocol.Status) error {
	t.parentAsked()
	*status = mergeStatuses(gather(t, "Status", request, func(a *agent, request protocol.StatusRequest) (status protocol.Status) {
		growth := a.growth.report(request.CheckFiles)
		a.do(func() { status = a.status() })
		status.Growth = growth
		return status
	}), t.detailLimit)
	return nil
}

// Inspect returns a job's state, with stacks if asked.
func (t *Tree) Inspect(request protocol.Inspection, digest *Digest) error {
	*digest = mergeDigests(gather(t, "Inspect", request, (*agent).inspect))
	return nil
}

// ReleaseDying lets dying ranks go: all hosts have been sampled.
func (t *Tree) ReleaseDying(nothing struct{}, _ *struct{}) error {
	return broadcast(t, "ReleaseDying", nothing, func(a *agent, _ struct{}) {
		a.do(func() {
			for _, j := range a.jobs {
				j.releaseDying()
			}
		})
	})
}

// Steer moves the stops of the current job.
func (t *Tree) Steer(steering protocol.Steering, _ *struct{}) error {
	return broadcast(t, "Steer", steering, func(a *agent, steering protocol.Steering) {
		a.steerLines(steering)
		a.do(func() {
			a.pace.alert(time.Now())
			if a.replay != nil {
				a.replay.steerLateRanks(steering)
			}
			for _, r := range a.ranks {
				r.steer(steering)
			}
			a.announce()
		})
	})
}

// Pause stops each rank of the current job at its next receive or call, unless it is stopped. It returns the stops by rank.
func (t *Tree) Pause(pausing protocol.Pausing, stops *map[int]uint64) error {
	*stops = map[int]uint64{}
	for _, some := range gather(t, "Pause", pausing, (*agent).pause) {
		maps.Copy(*stops, some)
	}
	return nil
}

func (a *agent) pause(pausing protocol.Pausing) map[int]uint64 {
	a.cancelLineSteps()
	stops := map[int]uint64{}
	a.do(func() {
		if j := a.runningJob(); j != nil {
			for _, r := range j.living() {
				stops[r.number] = r.pause(pausing)
			}
			a.announce()
		}
	})
	return stops
}

// Stalled explains why a replay stands still.
func (t *Tree) Stalled(nothing struct{}, stall *protocol.Stall) error {
	stall.Divergence = session.Divergence{Rank: -1, Expected: "the recorded calls", Happened: "nothing moves"}
	for _, each := range gather(t, "Stalled", nothing, (*agent).stalled) {
		if each.Behind(stall.Lag) {
			*stall = each
		}
	}
	return nil
}

func (a *agent) stalled(struct{}) (stall protocol.Stall) {
	a.sites.settle()
	a.do(func() {
		if j := a.runningJob(); j != nil {
			stall = j.stall()
		}
	})
	return stall
}

// WhyUnrecorded gives one host's reason for Status.Unrecorded.
func (t *Tree) WhyUnrecorded(nothing struct{}, why *string) error {
	*why = cmp.Or(gather(t, "WhyUnrecorded", nothing, func(a *agent, _ struct{}) (why string) {
		a.do(func() { why = a.whyUnrecorded })
		return why
	})...)
	return nil
}

// End closes every job. Whatever the ranks do afterwards, such as failing while they are killed, is not recorded.
// It returns each agent's notes, without the files.
func (t *Tree) End(closing protocol.Closing, notes *[]record.HostNotes) error {
	*notes = slices.Concat(gather(t, "End", closing, func(a *agent, closing protocol.Closing) []record.HostNotes {
		return []record.HostNotes{a.end(closing)}
	})...)
	return nil
}

func (a *agent) end(closing protocol.Closing) (notes record.HostNotes) {
	a.dropFollowers()
	if closing.Outcome == session.Running {
		a.awaitRanks()
	}
	a.do(func() { a.serveRanks() })
	a.sites.settle()
	a.do(func() {
		if a.ended {
			return
		}
		a.inspections = max(a.inspections, closing.Serial)
		for _, j := range a.jobs {
			j.close(closing.Outcome)
			j.flush()
		}
		for _, r := range a.ranks {
			r.suspend(false)
		}
		a.ended = true
		a.storeNotes(true)
	})
	a.sync()
	a.do(func() { notes = a.notes() })
	return notes
}

// awaitRanks gives the ranks a moment to follow their launcher, since how and when each ended says who is to blame.
func (a *agent) awaitRanks() {
	a.await(500*time.Millisecond, func() bool { return a.runningJob() == nil })
}

// await returns once a condition holds in the loop, or patience has run out.
func (a *agent) await(patience time.Duration, holds func() bool) {
	for start, done := time.Now(), false; time.Since(start) < patience; time.Sleep(shortestPause) {
		if a.do(func() { done = holds() }); done {
			return
		}
	}
}

// Kill ends the ranks at once. A launcher that is killed itself may leave those on other hosts behind.
func (t *Tree) Kill(nothing struct{}, _ *struct{}) error {
	return broadcast(t, "Kill", nothing, func(a *agent, _ struct{}) { a.killRanks() })
}

func (a *agent) killRanks() {
	a.do(func() {
		for _, r := range a.ranks {
			if r.job != nil || r.launch.numbered {
				r.process.Signal(syscall.SIGKILL)
			}
		}
	})
	a.await(2*time.Second, func() bool { return !slices.ContainsFunc(a.ranks, func(r *rank) bool { return r.job != nil }) })
}

// Quit comes after End. Each agent exits once its parent has hung up, which every parent then does.
func (t *Tree) Quit(nothing struct{}, _ *struct{}) error {
	err := broadcast(t, "Quit", nothing, func(a *agent, _ struct{}) {
		a.quitting.Store(true)
		a.stage.close()
	})
	for _, c := range t.currentChildren() {
		c.connection.Close()
	}
	return err
}

func (a *agent) runningJob() *job {
	for _, j := range slices.Backward(a.jobs) {
		if !j.closed {
			return j
		}
	}
	return nil
}
