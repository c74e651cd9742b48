package agent

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// pollsAreRecent is how long after its last failed poll a rank still counts as polling.
const pollsAreRecent = time.Second

func (a *agent) status() Status {
	a.serveRanks()
	a.statuses++
	status := Status{
		Busy: a.busy > 0, Progress: a.progress + a.files.growth.Load(), Writes: a.writes,
		Notices: a.notices, Refused: a.refused, Unrecorded: a.unrecorded,
	}
	if status.Divergence, status.DivergedAt = a.divergence(); a.AnyWriter {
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
	status.Job, status.Size, status.Open, status.Dying = j.number, j.info.Ranks, !j.closed, j.dyingOf
	status.Suspended = j.suspendedRanks(&a.suspension)
	for _, r := range j.members {
		own := j.rankStatus(r)
		status.Active = status.Active || own.Phase > Unknown && own.Phase < Finalized && !j.closed
		if j.info.Ranks > mostInDetail && j.record == nil {
			own = Rank{Phase: own.Phase, Doing: own.Call.Call.String(), Site: own.Site, Receives: own.Receives, Progress: own.Progress, Activity: own.Activity}
		}
		status.Groups = append(status.Groups, Group{rankset.Range(r.number, r.number), own})
	}
	if j.record != nil {
		status.Replaying = j.record.job.Number
		_, status.Lag = j.behind()
	}
	return status
}

// mergeStatuses reports the ranks of the latest job that has not ended.
func mergeStatuses(all []Status) (merged Status) {
	for _, s := range all {
		if s.Open && !merged.Open || s.Open == merged.Open && s.Job > merged.Job {
			merged.Job, merged.Size, merged.Open, merged.Replaying = s.Job, s.Size, s.Open, s.Replaying
		}
	}
	for _, s := range all {
		merged.Active, merged.Busy, merged.Unrecorded = merged.Active || s.Active, merged.Busy || s.Busy, merged.Unrecorded || s.Unrecorded
		merged.Progress, merged.Writes, merged.Refused = merged.Progress+s.Progress, merged.Writes+s.Writes, cmp.Or(merged.Refused, s.Refused)
		for _, notice := range s.Notices {
			if !slices.Contains(merged.Notices, notice) {
				merged.Notices = append(merged.Notices, notice)
			}
		}
		if s.Divergence != nil && (merged.Divergence == nil || s.DivergedAt < merged.DivergedAt) {
			merged.Divergence, merged.DivergedAt = s.Divergence, s.DivergedAt
		}
		if s.Job != merged.Job {
			continue
		}
		merged.Suspended = merged.Suspended.Union(s.Suspended)
		if merged.Groups, merged.Dying = append(merged.Groups, s.Groups...), cmp.Or(merged.Dying, s.Dying); s.behind(merged.Lag) {
			merged.Lag = s.Lag
		}
	}
	if merged.Size > mostInDetail && merged.Replaying == 0 {
		merged.Groups = mergeGroups(merged.Groups)
	}
	return merged
}

func mergeGroups(all []Group) (merged []Group) {
	type behaviour struct {
		phase       Phase
		doing, site string
	}
	places := map[behaviour]int{}
	var members [][]rankset.Set
	for _, group := range all {
		own := group.Status
		key := behaviour{own.Phase, own.Doing, own.Site}
		if _, seen := places[key]; !seen {
			places[key], merged, members = len(merged), append(merged, group), append(members, nil)
		}
		into := &merged[places[key]].Status
		into.Receives, into.Progress, into.Activity = max(into.Receives, own.Receives), max(into.Progress, own.Progress), max(into.Activity, own.Activity)
		members[places[key]] = append(members[places[key]], group.Ranks)
	}
	for i := range merged {
		merged[i].Ranks = rankset.Set{}.Union(members[i]...)
	}
	return merged
}

// Answered returns the ranks that some agent has answered for.
func (s *Status) Answered() rankset.Set {
	var sets []rankset.Set
	for _, group := range s.Groups {
		sets = append(sets, group.Ranks)
	}
	return rankset.Set{}.Union(sets...)
}

// EachRank returns the status of every rank of the job. Those that no agent has answered for are Unknown.
func (s *Status) EachRank() []Rank {
	ranks := make([]Rank, s.Size)
	for _, group := range s.Groups {
		for rank := range group.Ranks.All() {
			ranks[rank] = group.Status
		}
	}
	return ranks
}

func (j *job) rankStatus(r *rank) Rank {
	number := r.number
	state := j.tracker.Rank(number, false)
	status := Rank{Phase: Computing, Host: j.agent.hostName, PID: r.process.PID, Receives: state.Receives, Progress: state.Progress, Activity: activityOf(&state)}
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
	switch p := r.seen; {
	case p.Signal != 0 || p.Aborted || p.Terminated || p.Gone && !p.Exited:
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
