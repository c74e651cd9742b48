package benchgen

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
	"unhang/session"
)

// sizes is what the program needs to know about all ranks together.
type sizes struct {
	largest, buffered int64 // bytes
	negligible        map[*trace.Node]bool
}

func measure(t *trace.Trace) (sizes, error) {
	const overhead, mostBuffered = 256, 1 << 30
	s, spent := sizes{largest: 1, negligible: map[*trace.Node]bool{}}, map[*trace.Node]float64{}
	for rank := range t.Ranks {
		var buffered int64
		for step := range trace.Steps(t.Program(rank)) {
			if step.Has(trace.Loop) {
				continue
			}
			spent[step.Node] = max(spent[step.Node], step.Before.Mean()*float64(step.Runs))
			if step.Call.Kind() >= mpi.OneSided || step.Call.Kind() == mpi.Collective && collectives[blockingName(step.Call)] == "" {
				continue
			}
			_, sent := step.Values[trace.Bytes].Bounds(step.Runs)
			_, room := step.Values[trace.Room].Bounds(step.Runs)
			bytes := max(sent, room)
			if step.Call.Is(mpi.Buffered) {
				buffered = min(mostBuffered, buffered+step.Runs*(bytes+overhead))
			}
			if bytes > math.MaxInt32 {
				return s, fmt.Errorf("%s moves %s at once, and the generated program counts bytes in an int; record a smaller problem", step.Name(), session.Size(bytes))
			}
			peers := int64(len(t.Comms[step.Comm].PeersOf(rank)))
			if step.Call.Is(mpi.OwnSize) && step.Runs > trace.MostListed/max(1, peers) {
				return s, fmt.Errorf("%s is called too often to list the sizes of all its blocks; record a shorter run", step.Name())
			}
			s.largest = max(s.largest, bufferFor(step.Call, bytes, peers))
		}
		s.buffered = max(s.buffered, buffered)
	}
	nodes := slices.Collect(trace.Walk(t.Nodes))
	slices.SortStableFunc(nodes, func(a, b *trace.Node) int { return cmp.Compare(spent[a], spent[b]) })
	allowance := float64(t.Duration.Microseconds()) / 500
	for _, node := range nodes {
		allowance -= spent[node]
		s.negligible[node] = allowance >= 0
	}
	return s, nil
}

// bufferFor returns the bytes that a buffer needs for a call of that size among so many peers.
func bufferFor(call mpi.Call, bytes, peers int64) int64 {
	switch {
	case isDivided(call):
		return bytes + peers // each peer's share is rounded up
	case hasBlocks(call):
		return bytes * peers
	}
	return bytes
}
