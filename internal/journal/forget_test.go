package journal

import (
	"slices"
	"testing"

	"unhang/internal/mpi"
)

// leak posts three times as many requests as a host follows, after one receive, and waits for none.
func leak(tracker *Tracker, call string) RankState {
	tracker.Join(0)
	tracker.Fold(0, blockOf(0, 0, []Shape{{Flags: Returns, Call: irecv, Comm: World, Tag: 7}}), 0)
	posts := slices.Repeat([]Shape{{Flags: Returns, Call: mpi.Named(call), Comm: World}}, mostPending/4)
	for range 12 {
		tracker.Fold(0, blockOf(tracker.Counts(0).Operations, 0, posts), 0)
	}
	return tracker.Rank(0, true)
}

func TestAHostForgetsTheOldestOfTooManyRequests(t *testing.T) {
	for call, losesPartners := range map[string]bool{"Isend": false, "Irecv": true} {
		tracker := NewTracker(State{}, nil)
		rank := leak(tracker, call)
		if len(rank.Pending) > mostPending+morePendingPerRank || rank.Pending[len(rank.Pending)-1].Operation != rank.Operations {
			t.Errorf("%s: %d are pending, or not the latest", call, len(rank.Pending))
		}
		keepsReceive := rank.Pending[0].Tag == 7
		if state := tracker.State(); !state.IsPartial() || rank.Forgotten.Partners != losesPartners || keepsReceive == losesPartners {
			t.Errorf("%s: forgotten is %+v, and the oldest is %+v", call, rank.Forgotten, rank.Pending[0])
		}
	}
}

func TestPartnersAreKnownAgainOnceTheForgottenHaveEnded(t *testing.T) {
	tracker := NewTracker(State{}, nil)
	rank := leak(tracker, "Irecv")
	for operation := rank.Forgotten.UpTo; operation > 0; operation-- {
		if !tracker.Forgotten(0).Partners {
			t.Fatalf("operation %d is overlooked", operation)
		}
		done := Shape{Kind: Done, Call: irecv, Comm: World, Back: rank.Operations - operation + 1}
		tracker.Fold(0, blockOf(rank.Operations, 0, []Shape{done}), 0)
	}
	if tracker.Forgotten(0).Partners {
		t.Error("no deadlock can be proven, though all that is pending is known")
	}
}

func TestAReaderForgetsNoRequest(t *testing.T) {
	rank := leak(trackerOf(State{Ranks: make([]RankState, 1)}), "Isend")
	if uint64(len(rank.Pending)) != rank.Operations || rank.Forgotten != (Forgotten{}) {
		t.Errorf("%d of %d are pending, and forgotten is %+v", len(rank.Pending), rank.Operations, rank.Forgotten)
	}
}

func TestFreedCommunicatorsAreForgottenButForTheFirstFaulty(t *testing.T) {
	const made = 2 * keptFaultySeries
	for name, c := range map[string]struct {
		here, kept  int
		losesRounds bool
	}{
		"a member on this host skips the barrier": {here: 2, kept: keptFaultySeries},
		"the other member is on another host":     {here: 1, losesRounds: true},
	} {
		tracker := NewTracker(State{}, func(CommID) *Comm { return &Comm{Members: []int32{0, 1}} })
		for rank := range c.here {
			tracker.Join(rank)
		}
		for i := range uint64(made) {
			id := World + 1 + CommID(i)
			tracker.Fold(0, blockOf(i, 0, []Shape{{Call: barrier, Comm: id}, {Kind: Done, Flags: Returns, Call: barrier, Comm: id, Back: 1}}), 0)
			tracker.ForgetComm(id)
		}
		if state := tracker.State(); len(state.Collectives) != c.kept || state.Ranks[0].Forgotten.Rounds != c.losesRounds {
			t.Errorf("%s: %d are kept, and forgotten is %+v", name, len(state.Collectives), state.Ranks[0].Forgotten)
		}
	}
}
