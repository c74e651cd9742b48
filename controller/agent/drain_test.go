package agent

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/rempi"
)

// drainWords gives a rank that has not joined a job these words in its ring, starting just before the ring's end.
func drainWords(t *testing.T, words []uint32) *rank {
	memory, shared, err := rempi.NewShared(false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(memory.Close)
	r := &rank{agent: &agent{clock: newClock(time.Now())}, shared: shared}
	r.tail = rempi.RingWords - 5
	for i, word := range words {
		shared.Ring[(r.tail+uint64(i))%rempi.RingWords] = word
	}
	shared.Head.Store(r.tail + uint64(len(words)))
	r.drain()
	return r
}

// barrierShape is the record that defines shape 0 as the entry into a barrier.
func barrierShape() []uint32 {
	words := make([]uint32, 1+binary.Size(rempi.Event{})/4)
	words[0] = rempi.RecordShape << 16
	words[1] = uint32(mpi.Named("Barrier")) << 16
	return words
}

func TestRecordsGoRoundTheRingsEnd(t *testing.T) {
	r := drainWords(t, append(barrierShape(), 0, 0, rempi.RecordTimedEvent<<16, 1, 0))
	if r.damaged || r.operations != 3 || r.block.Shapes[0].Call != mpi.Named("Barrier") {
		t.Errorf("%d operations of %+v", r.operations, r.block.Shapes)
	}
}

func TestAnOverwrittenRingEndsTheRecord(t *testing.T) {
	r := drainWords(t, append(barrierShape(), 0, 0xdeadbeef, 0, 0))
	if r.operations != 1 || r.shared.GaveUp.Load() == 0 || len(r.earlyWarnings) != 1 || r.shared.Tail.Load() != r.shared.Head.Load() {
		t.Errorf("%d operations, and the warnings %q", r.operations, r.earlyWarnings)
	}
}

func FuzzRing(f *testing.F) {
	seed, _ := binary.Append(nil, binary.NativeEndian, append(barrierShape(), 0, rempi.RecordTimedEvent<<16, 1, 0))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, written []byte) {
		words := make([]uint32, min(len(written)/4, 1<<12))
		_, _ = binary.Decode(written, binary.NativeEndian, words)
		if slices.ContainsFunc(words, func(word uint32) bool { return word>>16 == rempi.RecordNote }) {
			t.Skip("a note needs a rank that has joined a job")
		}
		if r := drainWords(t, words); r.tail != r.shared.Head.Load() {
			t.Error("the rank would wait for room for ever")
		}
	})
}

func TestMakingAPersistentRequestComparesAsInFormat1(t *testing.T) {
	old := journal.Shape{Call: mpi.Named("Send_init"), Comm: journal.World, Peer: journal.PeerNone}
	now := journal.Shape{Call: old.Call, Comm: journal.World, Peer: 3, Tag: 7, Bytes: 16, Count: 2}
	if fingerprint(&old) != fingerprint(&now) {
		t.Error("a replay of an old session would diverge")
	}
}
