package journal

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"unhang/cdc"
	"unhang/internal/mpi"
)

var send, irecv, wait, barrier, bcast = mpi.Named("Send"), mpi.Named("Irecv"), mpi.Named("Wait"), mpi.Named("Barrier"), mpi.Named("Bcast")

func blockOf(operations uint64, firstTime int, events []Shape) *Block {
	block := &Block{Operations: operations}
	for i, shape := range events {
		index := slices.Index(block.Shapes, shape)
		if index < 0 {
			index, block.Shapes = len(block.Shapes), append(block.Shapes, shape)
		}
		block.Sequence, block.Times = append(block.Sequence, uint16(index)), append(block.Times, int64(firstTime+i))
	}
	return block
}

// drawCalls makes up one rank's events, and may stop in the middle of a call.
func drawCalls(t *rapid.T) (events []Shape) {
	var operations uint64
	var posted []uint64
	for range rapid.IntRange(1, 30).Draw(t, "calls") {
		operations++
		switch tag := rapid.Int32Range(0, 2).Draw(t, "tag"); rapid.IntRange(0, 3).Draw(t, "call") {
		case 0:
			events = append(events, Shape{Call: send, Comm: World, Tag: tag, Bytes: 8}, Shape{Kind: Done, Flags: Returns, Call: send, Comm: World, Tag: tag, Back: 1})
		case 1:
			events, posted = append(events, Shape{Flags: Returns | AnySource, Call: irecv, Comm: World, Peer: PeerAny, Tag: tag}), append(posted, operations)
		case 2:
			events = append(events, Shape{Call: barrier, Comm: World, Peer: PeerNone}, Shape{Kind: Done, Flags: Returns, Call: barrier, Comm: World, Back: 1})
		default:
			if len(posted) == 0 {
				operations--
				continue
			}
			back := operations - posted[0] + 1
			events, posted = append(events, Shape{Call: wait, Back: back}, Shape{Kind: Match, Flags: Takes, Call: irecv, Comm: World, Tag: tag, Back: back},
				Shape{Kind: Done, Flags: Returns, Call: irecv, Comm: World, Tag: tag, Back: back}), posted[1:]
		}
	}
	return events[:rapid.IntRange(max(0, len(events)-2), len(events)).Draw(t, "length")]
}

func trackerOf(from State) *Tracker {
	return NewTracker(from, func(CommID) *Comm { return &Comm{Members: []int32{0, 1}[:len(from.Ranks)]} })
}

func TestStateDoesNotDependOnWhereBlocksEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := drawCalls(t)
		whole := trackerOf(State{Ranks: make([]RankState, 1)})
		whole.Fold(0, blockOf(0, 0, events), 0)

		pieces := trackerOf(State{Ranks: make([]RankState, 1)})
		for done := 0; done < len(events); {
			length := rapid.IntRange(1, len(events)-done).Draw(t, "block")
			part := rapid.IntRange(0, length).Draw(t, "part")
			operations := pieces.Counts(0).Operations
			pieces.Fold(0, blockOf(operations, done, events[done:done+part]), 0)
			pieces.Fold(0, blockOf(operations, done, events[done:done+length]), part)
			done += length

			// As at the cut of a capped journal.
			var stored State
			text, _ := json.Marshal(pieces.State())
			if err := json.Unmarshal(text, &stored); err != nil {
				t.Fatal(err)
			}
			pieces = trackerOf(stored)
		}
		// A channel that was once balanced has forgotten its last send, which matters only if sends are left.
		sendsLeft := cmp.Transformer("left", func(b Backlog) [2]any { return [2]any{b.Channel, b.Count} })
		if diff := cmp.Diff(whole.State(), pieces.State(), cmpopts.EquateEmpty(), sendsLeft); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestCollectivesThatDisagreeAreKept(t *testing.T) {
	tracker := trackerOf(State{Ranks: make([]RankState, 2)})
	for rank := range 2 {
		agreed, own := Shape{Flags: Returns, Call: bcast, Comm: World}, Shape{Flags: Returns, Call: bcast, Comm: World, Peer: int32(rank)}
		tracker.Fold(rank, blockOf(0, 0, []Shape{agreed, own, agreed, agreed}[:3+rank]), 0)
	}
	series := tracker.State().Collectives[0]
	if len(series.Disagreements) != 1 || series.Disagreements[0].Round.Number != 2 || series.Disagreements[0].Agreed.Number != 1 ||
		series.Agreed.Number != 3 || len(series.Open) != 1 || !slices.Equal(series.Open[0].Entries[0].Ranks, []int32{1}) {
		t.Errorf("the series is %+v", series)
	}
}

func TestBlocksDecodeAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		block := blockOf(rapid.Uint64().Draw(t, "operations"), rapid.IntRange(0, 1<<40).Draw(t, "time"), rapid.SliceOf(rapid.Make[Shape]()).Draw(t, "events"))
		var decoded Block
		if err := decoded.Decode(new(Encoder).Append(nil, block, cdc.Fast)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(*block, decoded, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzDecodeAndFold(f *testing.F) {
	f.Add(new(Encoder).Append(nil, blockOf(3, 9, []Shape{{Call: barrier, Comm: World}, {Kind: Match, Call: irecv, Back: 1}, {Kind: Done, Back: 7}}), cdc.Fast))
	f.Fuzz(func(t *testing.T, data []byte) {
		var block Block
		if block.Decode(data) != nil {
			return
		}
		tracker := trackerOf(State{Ranks: make([]RankState, 1)})
		if tracker.Fold(0, &block, 0); tracker.State().Ranks[0].Calls > uint64(len(block.Sequence)) {
			t.Fatal("more calls than events")
		}
	})
}

func TestRefusedCollectivesCountAsNeverEntered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		withRefusals, without := trackerOf(State{Ranks: make([]RankState, 2)}), trackerOf(State{Ranks: make([]RankState, 2)})
		fold := func(tracker *Tracker, rank int, event Shape) {
			tracker.Fold(rank, blockOf(tracker.Counts(rank).Operations, 0, []Shape{event}), 0)
		}
		var refusing [2]bool
		refusal := Shape{Kind: Done, Flags: Returns | Failed | NotEntered, Call: bcast, Comm: World, Back: 1}
		for range rapid.IntRange(1, 20).Draw(t, "steps") {
			rank := rapid.IntRange(0, 1).Draw(t, "rank")
			switch {
			case refusing[rank]:
				fold(withRefusals, rank, refusal)
				refusing[rank] = false
			case rapid.Bool().Draw(t, "refused"):
				fold(withRefusals, rank, Shape{Call: bcast, Comm: World})
				refusing[rank] = true
			default:
				for _, tracker := range []*Tracker{withRefusals, without} {
					fold(tracker, rank, Shape{Call: barrier, Comm: World})
					fold(tracker, rank, Shape{Kind: Done, Flags: Returns, Call: barrier, Comm: World, Back: 1})
				}
			}
		}
		for rank, open := range refusing {
			if open {
				fold(withRefusals, rank, refusal)
			}
		}
		got, want := withRefusals.State().Collectives[0], Series{Comm: World, Entered: map[int32]uint64{}}
		if series := without.State().Collectives; len(series) > 0 {
			want = series[0]
		}
		neverEntered := cmpopts.IgnoreMapEntries(func(_ int32, rounds uint64) bool { return rounds == 0 })
		if diff := cmp.Diff(want, got, neverEntered, cmpopts.IgnoreFields(Series{}, "Agreed"), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}
