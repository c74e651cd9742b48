package journal

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func TestArgumentsUnpackAsPacked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arguments := rapid.Make[Arguments]().Draw(t, "arguments")
		signatures := rapid.SliceOf(rapid.SampledFrom([]string{"", "MPI_INT", "2*(MPI_INT, ?)"}))
		arguments.Types, arguments.ReceiveTypes = signatures.Draw(t, "types"), signatures.Draw(t, "receive types")
		var stored Shape
		text, _ := json.Marshal(Shape{Arguments: arguments.Pack()})
		if err := json.Unmarshal(text, &stored); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(arguments, stored.Arguments.Unpack(), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestStatesLeaveOutLongLists(t *testing.T) {
	whole := Arguments{Type: "MPI_INT", Counts: make([]int64, 4096)}.Pack()
	block := blockOf(0, 0, []Shape{{Call: bcast, Comm: World, Arguments: whole}})
	tracker := trackerOf(State{Ranks: make([]RankState, 1)})
	tracker.Fold(0, block, 0)
	if kept := tracker.State().Ranks[0].Pending[0].Arguments.Unpack(); kept.Type != "MPI_INT" || kept.Counts != nil {
		t.Errorf("the state has type %q and %d counts", kept.Type, len(kept.Counts))
	}
	for event := range block.Events() {
		if event.Arguments != whole {
			t.Error("the journal has lost the counts")
		}
	}
}

func FuzzUnpackArguments(f *testing.F) {
	f.Add(string(Arguments{Type: "MPI_INT", Counts: []int64{1, 2}, Types: []string{"a", ""}, Request: 3, Made: 9}.Pack()))
	f.Fuzz(func(t *testing.T, packed string) {
		once := PackedArguments(packed).Unpack().Pack()
		if twice := once.Unpack().Pack(); twice != once {
			t.Fatalf("%q became %q", once, twice)
		}
	})
}
