package journal

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"unhang/internal/mpi"
)

// However a job's ranks lie on hosts, their parts merge to the state that one tracker finds.
func TestPartsMergeToTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 5).Draw(t, "ranks")
		world := &Comm{Members: Group{0, 1, 2, 3, 4}[:size]}
		comm := func(CommID) *Comm { return world }
		whole, hosts := NewTracker(State{Ranks: make([]RankState, size)}, comm), []*Tracker{NewTracker(State{}, comm), NewTracker(State{}, comm)}
		hostOf := rapid.SliceOfN(rapid.SampledFrom(hosts), size, size).Draw(t, "hosts")
		for rank, host := range hostOf {
			host.Join(rank)
		}
		call := func(rank int, name string, peer int32, flags Flags) {
			shape := Shape{Call: mpi.Named(name), Comm: World, Peer: peer}
			done := shape
			done.Kind, done.Flags, done.Back = Done, flags|Returns, 1
			block := &Block{Operations: whole.Counts(rank).Operations, Shapes: []Shape{shape, done}, Sequence: []uint16{0, 1}, Times: []int64{1, 2}}
			whole.Fold(rank, block, 0)
			hostOf[rank].Fold(rank, block, 0)
		}
		for range rapid.IntRange(0, 3*keptPassedRounds).Draw(t, "rounds") {
			for rank := range size {
				call(rank, "Barrier", PeerNone, 0)
			}
		}
		anyRank := rapid.IntRange(0, size-1)
		for range rapid.IntRange(0, keptOpenRounds).Draw(t, "calls") {
			switch name := rapid.SampledFrom([]string{"Barrier", "Allreduce", "Send", "Recv"}).Draw(t, "call"); name {
			case "Send":
				call(anyRank.Draw(t, "rank"), name, int32(anyRank.Draw(t, "peer")), 0)
			case "Recv":
				call(anyRank.Draw(t, "rank"), name, int32(anyRank.Draw(t, "peer")), Takes)
			default:
				call(anyRank.Draw(t, "rank"), name, PeerNone, 0)
			}
		}
		// A host cannot tell which earlier rounds were alike everywhere, nor whether the last send was taken.
		ignored := cmp.Options{
			cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Disagreement{}, "Agreed"), cmpopts.IgnoreFields(Series{}, "Agreed"), cmpopts.IgnoreFields(Backlog{}, "Last"),
			cmpopts.SortSlices(func(a, b int32) bool { return a < b }), cmpopts.SortSlices(func(a, b Entry) bool { return a.Call < b.Call }),
		}
		if diff := cmp.Diff(whole.State(), Merge(size, []State{hosts[0].State(), hosts[1].State()}, comm), ignored); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestGroupsSurviveTheirShortForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := Group(rapid.SliceOf(rapid.Int32Range(PeerOutside, 9)).Draw(t, "group"))
		var fromText, fromBinary Group
		text, _ := json.Marshal(group)
		data, _ := group.MarshalBinary()
		if json.Unmarshal(text, &fromText) != nil || fromBinary.UnmarshalBinary(data) != nil || !slices.Equal(group, fromText) || !slices.Equal(group, fromBinary) {
			t.Fatalf("%v became %v and %v", group, fromText, fromBinary)
		}
	})
}

func TestAPartForgetsChannelsToOtherHostsOnceTheyAreTooMany(t *testing.T) {
	part := NewTracker(State{}, nil)
	part.Join(0)
	for tag := range int32(mostChannelsOfPart + 1) {
		part.adjust(Channel{World, 0, 1, tag}, 1, Event{})
	}
	part.adjust(Channel{World, 0, 0, 0}, 1, Event{})
	if state := part.State(); !state.Forgetful || len(state.Channels) != 1 {
		t.Errorf("it has %d channels", len(state.Channels))
	}
}
