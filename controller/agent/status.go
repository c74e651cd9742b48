package agent

import (
	"bytes"
	"slices"
	"time"

	"unhang/internal/mpi"
	"unhang/session"
)

// pollsAreRecent is how long after its last failed poll a rank still counts as polling.
const pollsAreRecent = time.Second

func (a *agent) status() Status {
	a.serveRanks()
	status := Status{
		Busy: a.busy > 0, Progress: a.progress + a.files.growth.Load(), Writes: a.writes,
		Notices: a.notices, Refused: a.refused, Unrecorded: a.unrecorded, Divergence: a.divergence(),
	}
	if a.AnyWriter {
		status.Writes += a.files.growth.Load()
	}
	j := a.runningJob()
	if j == nil && len(a.jobs) > 0 {
		j = a.jobs[len(a.jobs)-1]
	}
	if j == nil {
		return status
	}
	if len(j.unstoredSites) > 0 {
		j.storeDefinitions()
	}
	status.Job, status.Ranks = j.number, make([]Rank, len(j.ranks))
	for number := range j.ranks {
		status.Ranks[number] = j.rankStatus(number)
	}
	status.Active = slices.ContainsFunc(status.Ranks, func(r Rank) bool { return r.Phase > Unknown && r.Phase < Finalized }) && !j.closed
	if j.record != nil {
		status.Replaying, status.Gap = j.record.job.Number, j.gap()
	}
	return status
}

func (j *job) rankStatus(number int) Rank {
	r := j.ranks[number]
	if r == nil {
		return Rank{}
	}
	state := j.tracker.Rank(number, false)
	status := Rank{Phase: Computing, PID: r.process.PID, Receives: state.Receives, Progress: state.Progress, Activity: state.Operations + state.Progress}
	if len(state.Recent) > 0 {
		status.Call = state.Recent[len(state.Recent)-1]
	}
	for _, thread := range slices.Backward(state.Threads) {
		for _, wait := range slices.Backward(state.Waits(thread)) {
			if !wait.Polling || j.agent.clock.now()-thread.PolledAt < pollsAreRecent {
				status.Phase, status.Call, status.For = InMPI, wait.Event, slices.Concat(wait.For, status.For)
				if wait.Polling {
					status.Phase = Polling
				}
			}
		}
	}
	j.describe(&status)
	if !r.removed {
		r.describeProcess()
		r.addReplayStatus(&status)
	}
	switch p := j.processes[number]; {
	case p.Signal != 0 || p.Aborted || p.Gone && !p.Exited:
		status.Phase = Crashed
	case p.Gone:
		status.Phase = Exited
	case state.Finalized:
		status.Phase = Finalized
	case !p.Recorded:
		status.Phase = Unknown
	}
	if r.verifier != nil {
		status.RecordLeft = r.verifier.recordLeft(state.Counts)
	}
	return status
}

func (j *job) describe(status *Rank) {
	definitions := session.Definitions{Sites: j.sites, Comms: j.comms}
	if status.Call.Call == 0 {
		return
	}
	status.Doing, status.Site = definitions.Describe(status.Call.Shape), j.sites[status.Call.Site].String()
	if kind := status.Call.Call.Kind(); len(status.For) > 0 && (kind == mpi.WaitsForAll || kind == mpi.WaitsForAny || kind == mpi.Compound) {
		status.Doing = status.Call.Call.String() + ": " + definitions.Describe(status.For[0].Shape)
	}
}

func (r *rank) addReplayStatus(status *Rank) {
	for slot := range r.usedSlots() {
		status.Activity += r.shared.Slots[slot].Replayed.Load()
	}
	status.StopAt, status.Held = r.shared.StopAt.Load(), r.shared.Held.Load() > 0
	// The rank may have stopped since its ring was drained.
	if !r.stopped() || status.Receives < status.StopAt {
		return
	}
	status.Phase = Stopped
	if preview := &r.shared.Previews[status.StopAt%uint64(len(r.shared.Previews))]; preview.Receive.Load() == status.StopAt {
		element, _, _ := bytes.Cut(preview.Element[:], []byte{0})
		status.Payload = &Payload{string(element), int(preview.ElementSize), slices.Clone(preview.Data[:min(int(preview.Length), len(preview.Data))])}
	}
}
