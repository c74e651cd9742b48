package cdc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func everyRank(int) bool { return true }

// randomRun plays a program in which ranks send to anyone, themselves too, and take
// whichever message has arrived, or leave it for good.
func randomRun(seed uint64) []Timeline {
	random := rand.New(rand.NewPCG(seed, 0))
	timelines := make([]Timeline, 1+random.IntN(8))
	inboxes := make([][]int32, len(timelines))
	eagerness := random.Float64()
	for range random.IntN(400) {
		rank := random.IntN(len(timelines))
		timeline, inbox := &timelines[rank], inboxes[rank]
		if len(inbox) > 0 && random.Float64() < eagerness {
			i := random.IntN(len(inbox))
			timeline.Steps, timeline.Senders = append(timeline.Steps, Receive), append(timeline.Senders, inbox[i])
			inboxes[rank] = slices.Delete(inbox, i, i+1)
		} else {
			to := random.IntN(len(timelines))
			timeline.Steps, inboxes[to] = append(timeline.Steps, int32(to)), append(inboxes[to], int32(rank))
		}
	}
	return timelines
}

// checkSenders decodes without the senders of the ranks that have a block.
func checkSenders(t *testing.T, timelines []Timeline, blocks [][]byte) {
	t.Helper()
	blanked := slices.Clone(timelines)
	for rank, block := range blocks {
		if block != nil {
			blanked[rank].Senders = nil
		}
	}
	senders, err := DecodeSenders(blanked, blocks)
	if err != nil {
		t.Fatalf("%v for %v", err, timelines)
	}
	for rank, block := range blocks {
		if block != nil && !slices.Equal(senders[rank], timelines[rank].Senders) {
			t.Fatalf("rank %d got %v in %v", rank, senders[rank], timelines)
		}
	}
}

func TestSendersOfRandomProgramsComeBack(t *testing.T) {
	for seed := range uint64(1000) {
		timelines := randomRun(seed)
		blocks := EncodeSenders(timelines, everyRank)
		if slices.ContainsFunc(blocks, func(block []byte) bool { return block == nil }) {
			t.Fatalf("seed %d: a rank of a whole run has no block", seed)
		}
		checkSenders(t, timelines, blocks)
		for rank := range blocks {
			if seed>>rank&1 == 0 {
				blocks[rank] = nil
			}
		}
		checkSenders(t, timelines, blocks)
	}
}

func TestSendersComeBackBesideATimelineThatIsCutShort(t *testing.T) {
	for seed := range uint64(300) {
		timelines := randomRun(seed)
		timelines[0] = Timeline{Steps: timelines[0].Steps[:len(timelines[0].Steps)/2], Senders: timelines[0].Senders}
		checkSenders(t, timelines, EncodeSenders(timelines, func(rank int) bool { return rank > 0 }))
	}
}

func TestOnlyARankWithAllItsMessagesHasABlock(t *testing.T) {
	timelines := []Timeline{
		{Steps: []int32{Receive, -3, 1}, Senders: []int32{-3}}, // talks to the outside
		{Steps: []int32{Receive}, Senders: []int32{0}},
		{Steps: []int32{Receive}, Senders: []int32{0}}, // never sent
	}
	blocks := EncodeSenders(timelines, everyRank)
	if blocks[0] != nil || blocks[1] == nil || blocks[2] != nil {
		t.Fatalf("the blocks are %v", blocks)
	}
	checkSenders(t, timelines, blocks)
}

func TestATokenNeedsNoMove(t *testing.T) {
	random, timelines, holder := rand.New(rand.NewPCG(1, 2)), make([]Timeline, 8), int32(0)
	for range 10000 {
		next := random.Int32N(8)
		timelines[holder].Steps = append(timelines[holder].Steps, next)
		timelines[next] = Timeline{append(timelines[next].Steps, Receive), append(timelines[next].Senders, holder)}
		holder = next
	}
	blocks := EncodeSenders(timelines, everyRank)
	for _, block := range blocks {
		if !slices.Equal(block, make([]byte, 6)) {
			t.Fatalf("a block is %x", block)
		}
	}
	checkSenders(t, timelines, blocks)
}

func TestBlockOfMovesKeepsItsBytes(t *testing.T) {
	// Rank 0's messages are, as (clock, sender), (1,1) (1,2) (2,1) (2,2) (3,1). It leaves (2,2) and takes (1,2) last.
	timelines := []Timeline{
		{Steps: []int32{Receive, Receive, Receive, Receive}, Senders: []int32{1, 1, 1, 2}},
		{Steps: []int32{0, 0, 0}},
		{Steps: []int32{0, 0}},
	}
	const want = "01" + "00110006" + "00110002" + "100004" // one left: position 3; moved: index 1; delay 2
	blocks := EncodeSenders(timelines, func(rank int) bool { return rank == 0 })
	if got := fmt.Sprintf("%x", blocks[0]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	timelines[1].Steps = nil
	if _, err := DecodeSenders(timelines, blocks); !errors.Is(err, ErrCorrupt) {
		t.Errorf("without the sends of rank 1: %v", err)
	}
}

func FuzzDecodeSenders(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(seed, EncodeSenders(randomRun(seed), everyRank)[0])
	}
	f.Fuzz(func(t *testing.T, seed uint64, block []byte) {
		timelines := randomRun(seed)
		blocks := EncodeSenders(timelines, everyRank)
		checkSenders(t, timelines, blocks)
		blocks[0] = block
		senders, err := DecodeSenders(timelines, blocks)
		if err != nil || block == nil {
			return
		}
		// Whatever decodes is a possible run.
		for rank := range timelines {
			timelines[rank].Senders = senders[rank]
		}
		if slices.ContainsFunc(EncodeSenders(timelines, everyRank), func(block []byte) bool { return block == nil }) {
			t.Fatalf("%v cannot happen", timelines)
		}
	})
}
