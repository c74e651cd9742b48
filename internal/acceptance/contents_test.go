package acceptance

import (
	"slices"
	"strings"
	"testing"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/session"
)

// summedCollective is one rank's part in a collective of contents.c. A checksum that it lacks is -1.
type summedCollective struct {
	call  mpi.Call
	bytes int64
	sums  [2]int64
}

func summedCollectives(u *User, name string) (byRank [4][]*summedCollective) {
	u.T.Helper()
	s, err := session.Open(u.Path(name))
	if err != nil {
		u.T.Fatal(err)
	}
	defer s.Close()
	for rank := range byRank {
		begun := map[uint64]*summedCollective{}
		for event, err := range s.Jobs[0].Events(rank) {
			switch {
			case err != nil:
				u.T.Fatal(err)
			case event.Begins() && event.Call.Is(mpi.SameSize|mpi.OwnSize) && !event.Call.Is(mpi.Persistent):
				begun[event.Operation] = &summedCollective{event.Call, event.Bytes, [2]int64{-1, -1}}
				byRank[rank] = append(byRank[rank], begun[event.Operation])
			case event.SumsCollective():
				begun[event.About()].sums[event.Tag] = event.Bytes
			}
		}
	}
	return byRank
}

func TestChecksumsCoverExactlyWhatCollectivesReadAndWrite(t *testing.T) {
	t.Parallel()
	ownSizes := map[string][4]int64{
		"gatherv": {4, 8, 12, 16}, "scatterv": {0, 40, 0, 0}, "allgatherv": {4, 8, 12, 16}, "alltoallv": {16, 32, 48, 64},
		"alltoallw": {16, 32, 48, 64}, "reduce_scatter": {40, 40, 40, 40}, "neighbor_allgather": {8, 8, 8, 8}, "neighbor_allgatherv": {8, 8, 8, 8},
		"neighbor_alltoall": {8, 16, 16, 8}, "neighbor_alltoallv": {8, 16, 16, 8}, "neighbor_alltoallw": {8, 8, 8, 8},
	}
	EachLibrary(t, func(t *testing.T, u *User, library Library) {
		record := func(name, how string) [4][]*summedCollective {
			u.Unhang("run", "-t", "60", "--checksum", "-o", name, "--", library.Launch(4, library.Build(t, "contents.c"), how)).Exits(0)
			return summedCollectives(u, name)
		}
		first, other := record("first", "same"), record("other", "other")
		u.Unhang("replay", "first").Exits(0).Says("result done")
		if findings := reportOf(u, "first").Findings; len(findings) > 0 {
			t.Errorf("sizes that may differ led to %v", findings)
		}
		for i, collective := range first[0] {
			var sizes [4]int64
			var summed [2]bool
			for rank := range first {
				sizes[rank] = first[rank][i].bytes
				for side, sum := range first[rank][i].sums {
					if summed[side] = summed[side] || sum >= 0; sum >= 0 && sum == other[rank][i].sums[side] {
						t.Errorf("collective %d, %s: checksum %d of rank %d misses a change", i, collective.call, side, rank)
					}
				}
			}
			if slices.Contains(summed[:], false) {
				t.Errorf("collective %d, %s: checksums of input and result: %v", i, collective.call, summed)
			}
			name := strings.TrimPrefix(strings.ToLower(collective.call.Definition().Name), "i")
			if collective.call.Is(mpi.OwnSize) && sizes != ownSizes[name] {
				t.Errorf("%s has sizes %v, want %v", collective.call, sizes, ownSizes[name])
			}
		}
		if first[0][0].sums[journal.SumOfInput] >= 0 || first[0][0].sums[journal.SumOfResult] != first[1][0].sums[journal.SumOfInput] {
			t.Errorf("a broadcast's result %v is not its root's input %v", first[0][0], first[1][0])
		}
	})
}
