package trail

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/cdc"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// host feeds a recorder as an agent does, in a job of two ranks.
type host struct {
	*Recorder
	tracker    *journal.Tracker
	operations map[int]uint64
}

func newHost() *host {
	comm := func(id journal.CommID) *journal.Comm {
		return &journal.Comm{ID: id, MadeBy: mpi.Named("Comm_dup"), Site: 9, Members: []int32{0, 1}}
	}
	return &host{NewRecorder(2, comm), journal.NewTracker(journal.State{}, comm), map[int]uint64{}}
}

func (h *host) call(rank int, shapes []journal.Shape, sequence []uint16) {
	block := &journal.Block{Operations: h.operations[rank], Shapes: shapes, Sequence: sequence, Times: make([]int64, len(sequence))}
	h.tracker.Join(rank)
	h.tracker.Fold(rank, block, 0)
	h.Follow(rank, block, 0, h.tracker.Tallies())
	h.operations[rank] = h.tracker.Counts(rank).Operations
}

func summaryOf(t interface{ Fatal(...any) }, hosts ...*host) Summary {
	var pieces [][]byte
	for _, h := range hosts {
		pieces = append(pieces, h.Encode(nil))
	}
	s, err := Decode(2, pieces)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func sitesOf(trail *Trail) (sites []uint16) {
	for n := 0; len(sites) < trail.Length; n++ {
		for _, step := range trail.Stretch(n) {
			sites = append(sites, uint16(trail.Steps()[step].Site))
		}
	}
	return sites
}

func barriers(count int) (shapes []journal.Shape) {
	for site := range count {
		shapes = append(shapes, journal.Shape{Call: mpi.Named("Barrier"), Site: journal.SiteID(site), Comm: journal.World, Peer: journal.PeerNone, Flags: journal.Returns})
	}
	return shapes
}

func TestTrailsComeBackWholeAndEqualOnesAsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		loop := rapid.SliceOfN(rapid.Uint16Range(0, 199), 1, 20).Draw(t, "loop")
		sequence := slices.Repeat(loop, rapid.SampledFrom([]int{1, 7, StretchRounds / len(loop), 2 * StretchRounds / len(loop), 600}).Draw(t, "passes"))
		first, second := newHost(), newHost()
		first.call(0, barriers(200), sequence)
		cut := rapid.IntRange(0, len(sequence)).Draw(t, "cut")
		second.call(1, barriers(200), sequence[:cut])
		second.call(1, barriers(200), sequence[cut:])
		trails := summaryOf(t, first, second).Trails[journal.World]
		if len(trails) != 1 || trails[0].Ranks.String() != "0-1" || !slices.Equal(sitesOf(trails[0]), sequence) {
			t.Fatalf("got %+v", trails)
		}
	})
}

func TestACollectiveThatWasRefusedLeavesNoStep(t *testing.T) {
	h := newHost()
	refusal := journal.Shape{Kind: journal.Done, Flags: journal.Failed | journal.NotEntered, Call: mpi.Named("Barrier"), Comm: journal.World, Back: 1, Error: 2}
	h.call(0, append(barriers(2), refusal), []uint16{0, 1, 2, 0})
	h.call(1, barriers(2), []uint16{0, 0})
	s := summaryOf(t, h)
	failed := slices.IndexFunc(s.Uses[0], func(u Use) bool { return u.Kind == Failed && u.Site == 1 && u.Error == 2 })
	if len(s.Trails[journal.World]) != 1 || failed < 0 {
		t.Errorf("got %+v", s)
	}
}

func TestFreedCommunicatorsDoNotAddUp(t *testing.T) {
	h := newHost()
	counts := journal.Arguments{Type: "MPI_INT", Counts: []int64{0, 3}, ReceiveType: "MPI_INT", ReceiveCounts: []int64{0, 0}}.Pack()
	const made = 3000
	for id := journal.CommID(2); id < 2+made; id++ {
		h.call(0, []journal.Shape{
			{Call: mpi.Named("Alltoallv"), Site: 1, Comm: id, Peer: journal.PeerNone, Arguments: counts, Flags: journal.Returns},
			{Call: mpi.Named("Comm_free"), Site: 2, Comm: id, Peer: journal.PeerNone, Flags: journal.Returns},
		}, []uint16{0, 1})
	}
	s := summaryOf(t, h)
	if balances := s.Balances[0]; len(s.Trails) != keptFreedTrails || len(balances) != 1 || balances[0].Peers[1].Sent != 12*made {
		t.Errorf("got %d trails and %+v", len(s.Trails), balances)
	}
}

func FuzzDecode(f *testing.F) {
	h := newHost()
	h.call(0, barriers(3), slices.Repeat([]uint16{0, 1, 2}, 2000))
	text, _ := cdc.Decompress(nil, h.Encode(nil), 1<<20)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		s, _ := Decode(2, [][]byte{cdc.Compress(nil, text, cdc.Fast)})
		for _, trail := range s.Trails[journal.World] {
			for n := range 1 + trail.Length/StretchRounds {
				if slices.ContainsFunc(trail.Stretch(n), func(step uint32) bool { return int(step) >= len(trail.Steps()) }) {
					t.Fatal("a step lies outside its table")
				}
			}
		}
	})
}
