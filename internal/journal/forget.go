package journal

import (
	"cmp"
	"maps"
	"slices"

	"unhang/internal/mpi"
)

// A program can leave requests pending, and make communicators, without end. This file keeps a Tracker from growing with that.

const (
	// A host follows so many pending operations, and so many more for each of its ranks.
	mostPending        = 1 << 14
	morePendingPerRank = 1 << 10
	// keptFaultySeries is how many freed communicators stay because their collectives went wrong.
	keptFaultySeries = 64
)

// Forgotten is what a rank's state no longer holds.
type Forgotten struct {
	// UpTo is the number of the latest operation that was dropped while it was pending, or 0.
	UpTo uint64 `json:"up_to,omitempty"`
	// Partners is true if the rank may have receives or other operations that would release another rank, and that are not known.
	Partners bool `json:"partners,omitempty"`
	// Rounds is true if the rank may have entered collectives of a Series that lacks it, on a communicator that it has freed.
	Rounds bool `json:"rounds,omitempty"`
}

// IsPartial reports whether the state lacks messages or operations that are under way.
func (s *State) IsPartial() bool {
	return s.Forgetful || slices.ContainsFunc(s.Ranks, func(r RankState) bool { return r.Forgotten.UpTo > 0 || r.Forgotten.Partners })
}

// Forgotten returns what was dropped of a rank.
func (t *Tracker) Forgotten(rank int) Forgotten { return t.ranks[rank].Forgotten }

// LosePartners notes that some of a rank's operations cannot be followed.
func (t *Tracker) LosePartners(rank int) {
	t.ranks[rank].Forgotten.Partners = true
	t.ranks[rank].partnersStayLost = true
}

// forget drops a pending operation. A send still counts in its channel.
func (r *trackedRank) forget(operation uint64) {
	if r.pending[operation].Call.Kind() != mpi.Send {
		r.Forgotten.Partners = true
		r.forgottenPartners++
	}
	r.Forgotten.UpTo = max(r.Forgotten.UpTo, operation)
	delete(r.pending, operation)
}

// complete ends an operation that an earlier fold has begun. Once the forgotten ones have all ended, proofs hold again.
func (r *trackedRank) complete(operation uint64, done *Shape) {
	before := len(r.pending)
	delete(r.pending, operation)
	wasForgotten := operation <= r.Forgotten.UpTo && len(r.pending) == before
	if wasForgotten && r.forgottenPartners > 0 && done.Call.Kind() != mpi.Send {
		r.forgottenPartners--
		r.Forgotten.Partners = r.forgottenPartners > 0 || r.partnersStayLost
	}
}

// limitPending takes from the rank that has most. A tracker of a whole job serves a reader, which needs every operation.
func (t *Tracker) limitPending() {
	for t.isPart && t.pending > mostPending+morePendingPerRank*len(t.ranks) {
		r := t.ranks[slices.MaxFunc(slices.Sorted(maps.Keys(t.ranks)), func(a, b int) int {
			return cmp.Compare(len(t.ranks[a].pending), len(t.ranks[b].pending))
		})]
		before := len(r.pending)
		r.forgetOlderHalf()
		if len(r.pending) == before {
			return // blocking calls are never dropped
		}
		t.pending -= before - len(r.pending)
	}
}

// forgetOlderHalf drops only sends, unless there are few, since a proof of deadlock can do without those.
func (r *trackedRank) forgetOlderHalf() {
	var sends, requests []uint64
	for operation, event := range r.pending {
		if !event.Call.Is(mpi.Nonblocking) {
			continue
		}
		requests = append(requests, operation)
		if event.Call.Kind() == mpi.Send {
			sends = append(sends, operation)
		}
	}
	if 4*len(sends) > len(requests) {
		requests = sends
	}
	slices.Sort(requests)
	for _, operation := range requests[:len(requests)/2] {
		r.forget(operation)
	}
}

// InUse returns the communicators and the threads of a rank's pending operations. Those can outlive both.
func (t *Tracker) InUse(rank int) (comms map[CommID]bool, threads map[uint32]bool) {
	comms, threads = map[CommID]bool{}, map[uint32]bool{}
	for _, event := range t.ranks[rank].pending {
		comms[event.Comm] = true
		threads[event.Thread] = true
	}
	return comms, threads
}

// ForgetComm drops the series of a communicator that all its members here have freed.
// It keeps the first few that went wrong, and reports whether this one is gone.
func (t *Tracker) ForgetComm(id CommID) bool {
	series, comm := t.series[id], t.comm(id)
	if series == nil || comm == nil {
		return true
	}
	spansHosts := slices.ContainsFunc(comm.All(), func(rank int32) bool { return rank >= 0 && t.ranks[int(rank)] == nil })
	isFaulty := len(series.Disagreements) > 0 || !spansHosts && !series.settled()
	if isFaulty && t.faultySeries < keptFaultySeries {
		t.faultySeries++
		return false
	}
	for rank := range series.Entered {
		if r := t.ranks[int(rank)]; r != nil && spansHosts {
			r.Forgotten.Rounds = true
		}
	}
	delete(t.series, id)
	return true
}

// AddComms adds to a set the communicators that the state names.
func (s *State) AddComms(comms map[CommID]bool) {
	add := func(events []Event) {
		for i := range events {
			comms[events[i].Comm] = true
		}
	}
	for _, rank := range s.Ranks {
		add(rank.Pending)
		add(rank.Recent)
		add(rank.Locks)
		for _, thread := range rank.Threads {
			add(thread.Inside)
			for _, report := range thread.Reports {
				comms[report.Comm] = true
			}
		}
	}
	for _, backlog := range s.Channels {
		comms[backlog.Comm] = true
	}
	for _, series := range s.Collectives {
		comms[series.Comm] = true
	}
}
