package controller

import (
	"errors"
	"fmt"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/transport"
	"unhang/session"
)

// agentHealth is how well the agents serve a run.
type agentHealth struct {
	report     bool          // false where no shim could be built, or none is wanted
	heardAt    time.Time     // when they last answered
	interval   time.Duration // after which they were last asked
	jobBeganAt time.Time
	homeLost   bool // this host's has died, or did not close the record
	cutShort   bool // some host's record has ended before its ranks

	samplingDeath bool
	toldNoAgent   bool
	unreachable   string // the first such complaint
}

func (r *Run) takeStatus(status protocol.Status) {
	now := time.Now()
	r.agents.heardAt = now
	r.agents.cutShort = r.agents.cutShort || status.CutShort
	r.record.passOn(status.Notices)
	if status.Dying != "" && !r.agents.samplingDeath {
		r.sampleDeath(status)
	}
	if r.state.closing != nil {
		return
	}
	wasActive, lastJob := r.ranks.Active, r.ranks.Job
	for _, notice := range r.ranks.Update(status, now) {
		r.record.notify(notice)
	}
	if r.ranks.Active && (!wasActive || r.ranks.Job != lastJob) {
		r.survey.RanksBegan()
		r.agents.jobBeganAt = now
	}
	if wasActive && !r.ranks.Active && r.ranks.Absent.Empty() {
		r.survey.RanksEnded()
	}
}

// sampleDeath is no task, since the dying rank cannot wait for one to end.
func (r *Run) sampleDeath(status protocol.Status) {
	r.agents.samplingDeath = true
	r.record.log.Info("a rank is dying", "job", status.Job, "outcome", status.Dying)
	go func() {
		r.network.SampleDeath(status)
		r.loop.post(func() { r.agents.samplingDeath = false })
	}()
}

// homeLost is nil where there is no such news to come.
func (r *Run) homeLost() <-chan struct{} {
	if !r.agents.report || r.agents.homeLost {
		return nil
	}
	return r.network.HomeLost()
}

func (r *Run) loseHome() {
	r.agents.homeLost = true
	if r.replay != nil {
		r.fail(errors.New("the agent that feeds the replay has died; start the replay again"))
		return
	}
	r.record.manifest.RecordEnd = session.AgentLost
	r.record.warn("the agent has died, so the record of this host's ranks ends here; the job runs on")
}

func (r *Run) postComplaints(requests []transport.Request) {
	r.loop.post(func() {
		if err := r.hearComplaints(requests); err != nil {
			r.fail(err)
		}
	})
}

// hearComplaints tells the user of the first of each kind: a thousand hosts have the same trouble.
// It returns one that a replay cannot do with.
func (r *Run) hearComplaints(requests []transport.Request) (fatal error) {
	const remedy = "another network with --listen, or run unhang inside the allocation"
	for _, request := range requests {
		switch complaint := request.Complaint; {
		case request.Trouble == transport.NoAgent && !r.agents.toldNoAgent:
			r.agents.toldNoAgent = true
			if r.replay != nil {
				return fmt.Errorf("%s; a replay needs the session on a file system that all hosts share", complaint)
			}
			r.record.warn(complaint)
		case request.Trouble == transport.Unreachable && r.agents.unreachable == "":
			r.agents.unreachable = complaint
			if r.replay != nil && r.replay.stops.Any() {
				return fmt.Errorf("%s, so the replay cannot be stepped; choose %s", complaint, remedy)
			}
			r.record.warn(complaint + ", so its ranks show as unknown and a hang goes unnoticed; the job runs and is recorded all the same. Choose " + remedy)
		}
	}
	return nil
}
